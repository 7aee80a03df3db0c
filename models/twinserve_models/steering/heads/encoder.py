"""The sentence encoder, which turns a description into a vector. It always runs on the CPU."""

import re
from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from twinserve_models.errors import LoadError
from twinserve_models.runtime.hub import cache_first
from twinserve_models.steering.backbone.pretrained import LOADING
from twinserve_models.steering.backbone.vocabulary import Vocabulary

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
_WORD = re.compile(r" [A-Za-z]{3,}")


class SentenceEncoder:
    def __init__(self, name: str, *, update: bool = False) -> None:
        """The hub is asked only for what its cache lacks, unless this is to `update` that."""
        self.name = name
        try:
            with LOADING:
                network, tokenizer = _read(name) if update else cache_first(partial(_read, name))
        # The hub client, JSON, safetensors and tokenizers share no base class for their errors.
        except Exception as error:
            cause = str(error).strip().partition("\n")[0]
            raise LoadError(
                f"The sentence encoder {name} could not be loaded: {cause} "
                "For offline use, run `twinserve download` first."
            ) from error
        self._network = network.float().eval().requires_grad_(False)
        self._tokenizer = tokenizer.backend_tokenizer
        self._tokenizer.enable_padding()
        self._tokenizer.enable_truncation(network.config.max_position_embeddings)
        self.size: int = network.config.hidden_size

    def embed(self, texts: Sequence[str]) -> Tensor:
        """[texts, size], each of length 1."""
        vectors, _ = self.read(texts)
        return F.normalize(vectors.sum(1))

    def read(self, texts: Sequence[str]) -> tuple[Tensor, Tensor]:
        """Each piece's vector [texts, pieces, size], which is 0 for padding, and the character at
        which it ends [texts, pieces], which is 0 for the encoder's own markers too."""
        encodings = self._tokenizer.encode_batch(list(texts))
        pieces = torch.tensor([each.ids for each in encodings])
        mask = torch.tensor([each.attention_mask for each in encodings])
        vectors = self._network(pieces, attention_mask=mask).last_hidden_state * mask[..., None]
        return vectors, torch.tensor([each.offsets for each in encodings])[..., 1]

    def words_of(self, vocabulary: Vocabulary, size: int) -> tuple[list[int], Tensor]:
        """The tokens that are whole words to the encoder too, and its centred input for each."""
        known = self._tokenizer.get_vocab()
        texts = ((token, vocabulary.pieces[token]) for token in sorted(vocabulary.word_starts))
        pieces = {
            token: known[text[1:].lower()]
            for token, text in texts
            if token < size and _WORD.fullmatch(text) and text[1:].lower() in known
        }
        inputs = self._network.get_input_embeddings().weight[list(pieces.values())]
        return list(pieces), F.normalize(inputs - inputs.mean(0))


def _read(name: str, *, local_files_only: bool = False) -> tuple[Any, Any]:
    from transformers import AutoModel, AutoTokenizer
    from transformers.utils import logging as transformers_logging

    transformers_logging.disable_progress_bar()
    source: dict[str, Any] = {"local_files_only": local_files_only}
    network = AutoModel.from_pretrained(name, use_safetensors=True, **source)
    tokenizer: Any = AutoTokenizer.from_pretrained(name, **source)
    # Given no tokenizer files, transformers builds an empty tokenizer.
    if len(tokenizer) < network.config.vocab_size // 2:
        raise LoadError("It has no tokenizer.")
    return network, tokenizer
