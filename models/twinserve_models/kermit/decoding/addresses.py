"""The pieces that a second try at a form of address may not write."""

import re

import torch
from torch import Tensor

from twinserve_models.kermit.network.checkpoint import Kermit
from twinserve_models.kermit.network.tags import Tag
from twinserve_models.kermit.network.vocabulary import SPACE
from twinserve_models.translation.languages.language import language

_STEM = "musí"


def other_address_pieces(model: Kermit) -> Tensor:
    """[tags up to INFORMAL, languages, pieces]: the words and endings of the other form.

    A first try bans none: `du` also opens `duplizieren`, and a piece cannot tell Sie from sie.
    """
    # A piece that goes on with a word stands behind a stem, since it may be a verb's ending.
    words = [
        piece[1:] if piece.startswith(SPACE) else _STEM + piece for piece in model.vocabulary.pieces
    ]
    shape = Tag.INFORMAL + 1, len(model.languages), len(model.vocabulary)
    banned = torch.zeros(shape, dtype=torch.bool)
    for tag in model.tags.get("formality", ()):
        own, place = language(tag), model.languages.index(tag)
        others = {
            Tag.FORMAL: f"{own.informal}|{own.familiar_pronouns}",
            Tag.INFORMAL: f"{own.formal}|{own.polite_pronouns}",
        }
        for wanted, pattern in others.items():
            is_other = re.compile(rf"(?i)(?:{pattern})\b").match
            banned[wanted, place] = torch.tensor([bool(is_other(word)) for word in words])
    return banned
