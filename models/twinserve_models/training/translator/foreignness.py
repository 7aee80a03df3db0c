"""How out of place each piece is in each language.

Translations lie close among the embeddings, so a small network that knows what to say often says
it in the wrong language: `tuto bouteille vody`. The corpus's counts tell them apart.
"""

import math

import torch
from torch import Tensor

from twinserve_models.kermit.network.checkpoint import Kermit
from twinserve_models.kermit.network.vocabulary import SPACE

_WORDS = 50_000  # of each language; rarer ones add little to the counts of pieces
_TOLERATED = math.log(10)  # names and loan words are used unevenly too
_MOST = 3.0  # a network that is sure of a word, as after fine-tuning, still writes it


def measure_foreignness(model: Kermit) -> Tensor:
    """[languages, pieces]: in nats, by how much more another language uses a piece."""
    counts = torch.stack([_count_pieces(model, language) for language in model.languages])
    totals = counts.sum(1).clamp(min=1)
    # A language with little text is expected to have seen less, and proves little about others.
    shares = (totals[:, None] / totals).clamp(max=1)
    expected = (shares[:, :, None] * counts).amax(1)
    return ((expected / (counts + 0.5)).log() - _TOLERATED).clamp(0, _MOST)


def _count_pieces(model: Kermit, language: str) -> Tensor:
    counts = [0.0] * len(model.vocabulary)
    for word, count in model.lexicon.counts[language].most_common(_WORDS):
        for token in model.vocabulary.encode_unit(SPACE + word):
            counts[token.piece] += count
    return torch.tensor(counts)
