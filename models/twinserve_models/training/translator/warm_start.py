"""First embeddings from a multilingual encoder, in which translations already lie close."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from twinserve_models.errors import LoadError
from twinserve_models.kermit.network.vocabulary import JOINER, RESERVED_PIECES, SPACE, Vocabulary

_BATCH = 256


@torch.no_grad()
def warm_start(embeddings: Tensor, vocabulary: Vocabulary, encoder_name: str) -> None:
    """Mix the encoder's view of each piece, reduced by PCA, into random [pieces, width] ones."""
    from transformers import AutoModel, AutoTokenizer

    try:
        tokenizer = AutoTokenizer.from_pretrained(encoder_name)
        encoder = AutoModel.from_pretrained(encoder_name).eval()
    except OSError as error:
        raise LoadError(
            f"The warm start needs {encoder_name}, which could not be loaded. Check the network, "
            'or set warm_start = "" in the recipe.'
        ) from error
    first = len(RESERVED_PIECES)
    texts = [piece.strip(SPACE + JOINER) or piece for piece in vocabulary.pieces[first:]]
    spellings, meanings = [], []
    for start in range(0, len(texts), _BATCH):
        batch = tokenizer(texts[start : start + _BATCH], padding=True, return_tensors="pt")
        mask = batch["attention_mask"][..., None]
        spellings.append((encoder.get_input_embeddings()(batch["input_ids"]) * mask).sum(1))
        meanings.append((encoder(**batch).last_hidden_state * mask).sum(1) / mask.sum(1))
    views = [torch.cat(view) for view in (spellings, meanings)]
    features = torch.cat([F.normalize(view - view.mean(0)) for view in views], 1)
    left, singular, _ = torch.linalg.svd(features, full_matrices=False)
    width = min(embeddings.shape[1], len(singular))
    # The square root keeps the weak directions, which tell near synonyms apart.
    reduced = F.normalize(left[:, :width] * singular[:width].sqrt())
    noise = 0.35
    embeddings[first:] *= noise
    embeddings[first:, :width] += reduced * math.sqrt(1 - noise**2)
