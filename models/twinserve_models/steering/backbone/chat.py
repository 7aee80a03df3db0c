"""A conversation as tokens, by the model's own chat template."""

import re
import secrets
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from tokenizers import AddedToken, Tokenizer

from twinserve_models.errors import InputError

Messages = Sequence[Mapping[str, str]]

_TRIAL = [
    {"role": "user", "content": "Hello there."},
    {"role": "assistant", "content": "Good day!"},
    {"role": "user", "content": "What is new?"},
]


class ChatTemplate:
    """No message can hold a special token, whatever the template does with its text.

    The template is rewritten to spell those tokens as secret marks, and only marks are read as
    special. A message that spells a token as usual is plain text.
    """

    def __init__(self, tokenizer: Any) -> None:
        """`tokenizer` is one of transformers'. Raises InputError if its template cannot serve."""
        self._render = tokenizer.apply_chat_template
        self._tokenizer = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._tokenizer.encode_special_tokens = True
        self._originals: dict[int | None, int] = {}
        marks, secret = {}, secrets.token_hex(16)
        for id_, token in self._tokenizer.get_added_tokens_decoder().items():
            if token.special:
                marks[token.content] = mark = f"<{secret}:{id_}>"
                kept = {name: getattr(token, name) for name in ("lstrip", "rstrip", "normalized")}
                self._tokenizer.add_tokens([AddedToken(mark, **kept)])
                self._originals[self._tokenizer.token_to_id(mark)] = id_
        special = re.compile("|".join(map(re.escape, sorted(marks, key=len, reverse=True))))
        texts = {**tokenizer.special_tokens_map, "chat_template": tokenizer.get_chat_template()}
        self._marked = {
            name: special.sub(lambda match: marks.get(match[0], ""), text)
            for name, text in texts.items()
            if isinstance(text, str)
        }
        own = self.encode(_TRIAL)
        if own != self._render(_TRIAL, add_generation_prompt=True, return_dict=False):
            raise InputError("The template builds special tokens from pieces.")

    @cached_property
    def takes_system(self) -> bool:
        try:
            return bool(self.encode([{"role": "system", "content": "Be brief."}, *_TRIAL]))
        except InputError:
            return False

    def encode(self, messages: Messages) -> list[int]:
        """The conversation, and the opening of the assistant's next turn."""
        try:
            text = self._render(
                list(messages), add_generation_prompt=True, tokenize=False, **self._marked
            )
        # A template is a program, and can raise any error.
        except Exception as error:
            raise InputError(f"The chat template refuses these: {error}", "messages") from error
        [encoding] = self._tokenizer.encode_batch_fast([text], add_special_tokens=False)
        return [self._originals.get(token, token) for token in encoding.ids]
