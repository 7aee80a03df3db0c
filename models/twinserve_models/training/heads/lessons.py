"""The same texts as a backbone and a teacher with another vocabulary read them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from twinserve_models.data.features import Report, read_states
from twinserve_models.runtime.devices import profile
from twinserve_models.steering.backbone.attention import Indices, Rows
from twinserve_models.steering.backbone.backbone import Backbone
from twinserve_models.steering.backbone.vocabulary import Detokeniser, Vocabulary


class Passage(NamedTuple):
    context: Sequence[int]  # which the backbone reads first, and the teacher never sees
    text: str


class Lessons(NamedTuple):
    """For each text a row for the end of its context, then one for each of its tokens."""

    tokens: Tensor
    states: Tensor
    teacher_states: Tensor  # after the teacher's token in which the last word ends
    texts: Tensor  # the number of each row's text

    def joined(self, other: "Lessons") -> "Lessons":
        later = other._replace(texts=other.texts + self.texts[-1] + 1)
        return Lessons(*map(torch.cat, zip(self, later, strict=True)))


def read_lessons(
    backbone: Backbone, teacher: Backbone, passages: Sequence[Passage], report: Report
) -> Lessons:
    own = [backbone.vocabulary.encode(each.text)[1:] for each in passages]
    taught = [teacher.vocabulary.encode(each.text) for each in passages]
    wholes = [[*each.context, *text] for each, text in zip(passages, own, strict=True)]
    readings = zip(_read_sharing(backbone, wholes), read_states(teacher, taught), strict=True)
    parts = []
    for number, (states, teacher_states) in enumerate(readings):
        teacher_ends = _ends(teacher.vocabulary, taught[number][1:])
        places = teacher_ends.searchsorted(_ends(backbone.vocabulary, own[number]))
        # The teacher has learnt from prose, and takes the marks of lists and code for vandalism.
        pieces = (backbone.vocabulary.pieces[token] for token in own[number])
        places = np.maximum.accumulate(places * [0, *(any(map(str.isalpha, p)) for p in pieces)])
        rows = slice(-len(places), None)
        tokens = torch.tensor(wholes[number][rows], device=states.device)
        aligned = teacher_states[places.clip(max=len(teacher_states) - 1)]
        parts.append((tokens, states[rows], aligned, torch.full_like(tokens, number)))
        report(f"Reading with {backbone.name}", len(parts), len(passages))
    return Lessons(*map(torch.cat, zip(*parts, strict=True)))


def _ends(vocabulary: Vocabulary, tokens: Sequence[int]) -> Indices:
    """0, then the number of characters up to the end of each token."""
    return np.cumsum([0, *map(len, map(Detokeniser(vocabulary).push, tokens))])


def _read_sharing(backbone: Backbone, texts: Sequence[Sequence[int]]) -> Iterator[Tensor]:
    """Each text's states. What several of a batch begin with, as chats do, is read once."""
    size = max(1, 2 * profile(backbone.device).feature_tokens * len(texts) // sum(map(len, texts)))
    for start in range(0, len(texts), size):
        batch = texts[start : start + size]
        slots = np.zeros((len(batch), max(map(len, batch))), np.int64)
        known: dict[tuple[int, int], int] = {}
        rows: list[tuple[int, int, int]] = []
        for lane, text in enumerate(batch):
            slot = -1
            for position, token in enumerate(text):
                slots[lane, position] = slot = known.setdefault((slot, token), len(known))
                if slot == len(rows):
                    rows.append((token, position, lane))
        tokens, positions, lanes = np.array(rows).T.copy()
        states = backbone.read(Rows(tokens, positions, lanes, slots), backbone.new_cache(len(rows)))
        yield from (states[slots[lane, : len(text)]] for lane, text in enumerate(batch))
