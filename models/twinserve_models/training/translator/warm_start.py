"""First embeddings from a multilingual encoder, in which translations already lie close."""

import math

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from twinserve_models.errors import LoadError
from twinserve_models.kermit.network.checkpoint import Kermit
from twinserve_models.kermit.network.vocabulary import JOINER, RESERVED_PIECES, SPACE, Vocabulary

_BATCH = 256
_FIRST = len(RESERVED_PIECES)
_RIDGE = 0.3


@torch.no_grad()
def warm_start(embeddings: Tensor, vocabulary: Vocabulary, encoder_name: str) -> None:
    """Mix the encoder's view of each piece, reduced by PCA, into random [pieces, width] ones."""
    features = _encode_pieces(vocabulary, encoder_name)
    left, singular, _ = torch.linalg.svd(features, full_matrices=False)
    width = min(embeddings.shape[1], len(singular))
    # The square root keeps the weak directions, which tell near synonyms apart.
    reduced = F.normalize(left[:, :width] * singular[:width].sqrt())
    noise = 0.35
    embeddings[_FIRST:] *= noise
    embeddings[_FIRST:, :width] += reduced * math.sqrt(1 - noise**2)


@torch.no_grad()
def guess_new_pieces(model: Kermit, old: Vocabulary, counts: np.ndarray, encoder_name: str) -> None:
    """Give new pieces the embeddings and biases that trained pieces like them have.

    Alike means to the encoder, in the use of each language, `counts` [languages, pieces], and in
    being part of a word. A ridge regression from those is fitted on the pieces that `old` had.
    """
    network, pieces = model.network, model.vocabulary.pieces[_FIRST:]
    use = torch.from_numpy(counts[:, _FIRST:].T).float() + 0.1
    form = torch.tensor([[1.0, p[0] == SPACE, p[-1].isalpha(), len(p) > 4] for p in pieces])
    traits = [use / use.sum(1, keepdim=True), use.sum(1, keepdim=True).log() / 4, form]
    features = torch.cat([_encode_pieces(model.vocabulary, encoder_name), *traits], 1)
    known = set(old.pieces)
    is_old = torch.tensor([piece in known for piece in pieces])
    inputs = features[is_old]
    gram = inputs.T @ inputs + _RIDGE * torch.eye(inputs.shape[1])
    embeddings, biases = network.piece.weight[_FIRST:], network.piece_bias[_FIRST:, None]
    for table in (embeddings, biases):
        guessed = features @ torch.linalg.solve(gram, inputs.T @ table[is_old])
        # Some noise tells apart the forms of a word, which the encoder sees as one.
        noise = 0.5 * (table - guessed)[is_old].std() * torch.randn_like(guessed)
        table[~is_old] = (guessed + noise)[~is_old]


def _encode_pieces(vocabulary: Vocabulary, encoder_name: str) -> Tensor:
    """Each ordinary piece's spelling and meaning, side by side."""
    from transformers import AutoModel, AutoTokenizer

    try:
        tokenizer = AutoTokenizer.from_pretrained(encoder_name)
        encoder = AutoModel.from_pretrained(encoder_name).eval()
    except OSError as error:
        raise LoadError(
            f"The warm start needs {encoder_name}, which could not be loaded. Check the network, "
            'or set warm_start = "" in the recipe.'
        ) from error
    texts = [piece.strip(SPACE + JOINER) or piece for piece in vocabulary.pieces[_FIRST:]]
    spellings, meanings = [], []
    for start in range(0, len(texts), _BATCH):
        batch = tokenizer(texts[start : start + _BATCH], padding=True, return_tensors="pt")
        mask = batch["attention_mask"][..., None]
        spellings.append((encoder.get_input_embeddings()(batch["input_ids"]) * mask).sum(1))
        meanings.append((encoder(**batch).last_hidden_state * mask).sum(1) / mask.sum(1))
    views = [torch.cat(view) for view in (spellings, meanings)]
    return torch.cat([F.normalize(view - view.mean(0)) for view in views], 1)
