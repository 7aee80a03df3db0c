"""Text to token ids and back, for any number of threads."""

import hashlib
import json
from collections.abc import Sequence
from functools import partial

from tokenizers import Tokenizer

_CONTEXT_TOKENS = 4  # a character is at most four bytes, so at most four tokens
_MAX_HELD_TOKENS = 16
_SHORT_WORD = 5  # characters


class _Pieces(dict[int, str]):
    """What each token adds to a text. One that holds only part of a character has a U+FFFD."""

    def __init__(self, tokenizer: Tokenizer, start: int) -> None:
        self._decode = partial(tokenizer.decode, skip_special_tokens=False)
        self._start = start

    def __missing__(self, token: int) -> str:
        before = self._decode([self._start])
        self[token] = self._decode([self._start, token]).removeprefix(before)
        return self[token]


class Vocabulary:
    """A tokenizer that is never reconfigured after loading, which is what makes it thread-safe."""

    def __init__(self, tokenizer: Tokenizer, fallback_start: int) -> None:
        tokenizer.no_padding()
        tokenizer.no_truncation()
        tokenizer.encode_special_tokens = True  # "<|endoftext|>" in a prompt is plain text
        self._tokenizer = tokenizer
        # Chat models name a turn marker as their first token; documents follow this one.
        separator = tokenizer.token_to_id("<|endoftext|>")
        self.start: int = fallback_start if separator is None else separator
        added = tokenizer.get_added_tokens_decoder()
        self.ends = frozenset({self.start, *(id_ for id_, token in added.items() if token.special)})
        ids: dict[str, int] = tokenizer.get_vocab()
        self.ids = ids  # by the tokenizer's own spelling
        self.word_starts = frozenset(id_ for piece, id_ in ids.items() if piece[:1] in "Ġ▁")
        self.identity = hashlib.sha256(json.dumps(ids, sort_keys=True).encode()).hexdigest()[:12]
        self.pieces = _Pieces(tokenizer, self.start)

    def encode(self, text: str) -> list[int]:
        """The start-of-text token, then the text's own."""
        # The batch call releases the GIL, which the single one does not.
        [encoding] = self._tokenizer.encode_batch_fast([text], add_special_tokens=False)
        return [self.start, *encoding.ids]

    def long_words(self) -> list[str]:
        """The tokens that begin a word and are likely to name something."""
        words = (self.pieces[token] for token in sorted(self.word_starts))
        return [word for word in words if len(word) > _SHORT_WORD]

    def decode(self, tokens: Sequence[int]) -> str:
        return str(self._tokenizer.decode(list(tokens), skip_special_tokens=False))


class Detokeniser:
    """Turns tokens into text one at a time, holding back a character until it is whole."""

    def __init__(self, vocabulary: Vocabulary, context: Sequence[int] = ()) -> None:
        self._decode, self._piece = vocabulary.decode, vocabulary.pieces.__getitem__
        # Some tokenizers drop the space of a first token, so a few earlier ones are decoded too.
        self._context = list(context[-_CONTEXT_TOKENS:])
        self._held: list[int] = []

    def extend(self, tokens: list[int]) -> str:
        """`push` for each, but far quicker where they hold whole characters."""
        text = "".join(map(self._piece, tokens))
        if self._held or not (self._context and tokens) or "\ufffd" in text:
            return "".join(map(self.push, tokens))
        self._context = tokens[-1:]
        return text

    def push(self, token: int) -> str:
        if self._context and not self._held and "\ufffd" not in (text := self._piece(token)):
            self._context = [token]
            return text
        self._held = [*self._held, token]  # a new list, so that a shallow copy can look ahead
        text = self._text_of(self._held)
        if text.endswith("\ufffd") and len(self._held) < _MAX_HELD_TOKENS:
            return ""
        self._context, self._held = self._held, []
        return text

    def flush(self) -> str:
        """What is still held back, in which half a character shows as U+FFFD."""
        held, self._held = self._held, []
        return self._text_of(held)

    def peek(self, token: int) -> str:
        """The text that `token` would add, or its own if it would leave a character broken."""
        if (self._held or not self._context) and "\ufffd" not in (
            text := self._text_of([*self._held, token])
        ):
            return text
        return self._piece(token)

    def _text_of(self, tokens: list[int]) -> str:
        known = self._decode(self._context)
        text = self._decode(self._context + tokens)
        return text[len(known) :] if text.startswith(known) else text[len(known.rstrip("\ufffd")) :]


class AfterSpace(Detokeniser):
    """For a text whose first space the caller has already written."""

    _is_first = True

    def extend(self, tokens: list[int]) -> str:
        return "".join(map(self.push, tokens)) if self._is_first else super().extend(tokens)

    def push(self, token: int) -> str:
        text = super().push(token)
        if not (self._is_first and text):
            return text
        self._is_first = False
        return text.removeprefix(" ")
