"""Text to a model's tokens and back, without transformers."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Protocol

FAST_TOKENIZER = "tokenizer.json"
END, _UNKNOWN = "</s>", "<unk>"
GAP = "\ufffd"  # where a model wrote a character that its vocabulary lacks

_SPECIAL = r"</?s>|<(?:pad|unk|mask|extra_id_\d+)>"
_PLAIN_MARKS = dict(zip("‘’‚“”„«»–—", '\'\'\'"""""--', strict=True))  # which NLLB lacks
# Normalisation would make 102 of 10², and TM of ™.
_LOSSY_FORMS = ("<super>", "<sub>", "<fraction>", "<circle>", "<square>", "<font>")
_CACHED_CHARACTERS = 20_000


class _Tokenizer(Protocol):
    def encode(self, text: str) -> list[str]: ...
    def decode(self, tokens: Sequence[str]) -> str: ...
    def knows(self, text: str) -> bool: ...


class Pieces:
    """One side's tokenizer. A text can never hold one of the model's special tokens."""

    def __init__(self, path: Path, language_token: str) -> None:
        self._tokenizer: _Tokenizer = (
            _FastTokenizer(path) if path.name == FAST_TOKENIZER else _SentencePiece(path)
        )
        self._is_reserved = re.compile(f"{_SPECIAL}|{language_token}").fullmatch
        self._spells_character = lru_cache(_CACHED_CHARACTERS)(self._is_kept)
        knows = self._tokenizer.knows
        self._plain = {ord(mark): plain for mark, plain in _PLAIN_MARKS.items() if not knows(mark)}

    def encode(self, text: str) -> list[str]:
        tokens: list[str] = []
        for token in self._tokenizer.encode(text.translate(self._plain)):
            tokens += token if self._is_reserved(token) else [token]
        return tokens

    def decode(self, tokens: Sequence[str]) -> str:
        shown = (GAP if token == _UNKNOWN else token for token in tokens)
        text = self._tokenizer.decode([token for token in shown if not self._is_reserved(token)])
        # Marian shares one vocabulary between its sides, so it may write a piece of the source's.
        return text.replace("▁", " ").strip()

    def spells(self, text: str) -> bool:
        return all(map(self._spells_character, text.translate(self._plain)))

    def _is_kept(self, character: str) -> bool:
        is_lossy = unicodedata.decomposition(character).startswith(_LOSSY_FORMS)
        return self._tokenizer.knows(character) and (character.isalpha() or not is_lossy)


class _SentencePiece:
    def __init__(self, path: Path) -> None:
        from sentencepiece import SentencePieceProcessor

        self._model = SentencePieceProcessor(model_proto=path.read_bytes())

    def encode(self, text: str) -> list[str]:
        return list(self._model.encode(text, out_type=str))

    def decode(self, tokens: Sequence[str]) -> str:
        return str(self._model.decode_pieces(tokens))

    def knows(self, text: str) -> bool:
        return self._model.unk_id() not in self._model.encode(text)


class _FastTokenizer:
    """For a model that transformers has saved without its SentencePiece file."""

    def __init__(self, path: Path) -> None:
        from tokenizers import Tokenizer

        self._model = Tokenizer.from_file(str(path))
        self._model.no_padding()
        self._model.no_truncation()
        self._unknown = self._model.token_to_id(_UNKNOWN)

    def encode(self, text: str) -> list[str]:
        return list(self._model.encode(text, add_special_tokens=False).tokens)

    def decode(self, tokens: Sequence[str]) -> str:
        return str(self._model.decoder.decode(tokens))

    def knows(self, text: str) -> bool:
        return self._unknown not in self._model.encode(text, add_special_tokens=False).ids
