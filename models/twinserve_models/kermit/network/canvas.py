"""Canvases, the partly written sentences that KERMIT reads, and their packing into tensors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from twinserve_models.kermit.network.tags import NO_TAG, Tag

BOUNDARY = 1  # the piece that opens every segment
LINKS = 4
# Attention costs the square of a row's width, so rows are only as wide as packs well.
_ROW_WIDTH = 64


class Case(IntEnum):
    LOWER = 0
    TITLE = 1
    UPPER = 2


class Token(NamedTuple):
    """A lower-case vocabulary piece and how it is written.

    Equal links, from 1 to LINKS, tie a source term to the words that stand for it in a target.
    """

    piece: int
    case: int = Case.LOWER
    link: int = 0


@dataclass
class Segment:
    """One language's tokens. An open segment has a slot before, between and after them."""

    language: int
    tokens: list[Token]
    is_open: bool
    tags: Tag = NO_TAG
    counts: Mapping[int, Tag] = field(default_factory=dict)  # by the piece of each placeholder

    def tag_column(self) -> list[int]:
        """The tags of its boundary and of each token."""
        tags = int(self.tags)
        if not self.counts:
            return [tags] * (1 + len(self.tokens))
        return [tags, *(tags | int(self.counts.get(token.piece, 0)) for token in self.tokens)]


Canvas = Sequence[Segment]


class PackedTokens(NamedTuple):
    """Canvases laid end to end in rows. Fields are [rows, width]."""

    piece: Tensor
    case: Tensor
    link: Tensor
    language: Tensor
    is_open: Tensor
    position: Tensor  # in its segment; the boundary is 0
    remaining: Tensor  # from this token to the segment's end, itself included
    canvas: Tensor  # numbered from 1; 0 is padding
    # 0 for a canvas's sources, which come first. Several versions of its targets may follow them.
    version: Tensor
    tags: Tensor


class PackedCanvases(NamedTuple):
    tokens: PackedTokens
    neighbours: Tensor  # [2, slots]: the flat indices left and right of each slot, in reading order


def size(canvas: Canvas) -> int:
    return sum(len(segment.tokens) + 1 for segment in canvas)


def pack(canvases: Sequence[Canvas], device: torch.device) -> PackedCanvases:
    sizes = [size(canvas) for canvas in canvases]
    width = max(*sizes, min(sum(sizes), _ROW_WIDTH))
    starts, rows = _first_fit(sizes, width)
    fields = np.zeros((rows * width, len(PackedTokens._fields)), dtype=np.int64)
    left: list[int] = []
    right: list[int] = []
    for number, (canvas, start) in enumerate(zip(canvases, starts, strict=True), 1):
        for segment in canvas:
            length = len(segment.tokens) + 1
            is_open = segment.is_open
            fields[start : start + length, -1] = segment.tag_column()
            fields[start : start + length, :-1] = [
                (*token, segment.language, is_open, position, length - position, number, is_open)
                for position, token in enumerate([Token(BOUNDARY), *segment.tokens])
            ]
            if segment.is_open:
                # The boundary closes the ring: it is the neighbour of the first and last slots.
                left += range(start, start + length)
                right += [*range(start + 1, start + length), start]
            start += length
    grid = torch.from_numpy(fields).to(device).view(rows, width, -1)
    neighbours = torch.tensor([left, right], dtype=torch.int64, device=device)
    return PackedCanvases(PackedTokens(*grid.unbind(-1)), neighbours)


def _first_fit(sizes: Sequence[int], width: int) -> tuple[list[int], int]:
    """The flat start of each canvas, the largest placed first, and the number of rows."""
    starts = [0] * len(sizes)
    filled: list[int] = []
    for number in sorted(range(len(sizes)), key=lambda n: -sizes[n]):
        row = next((r for r, used in enumerate(filled) if used + sizes[number] <= width), None)
        if row is None:
            row = len(filled)
            filled.append(0)
        starts[number] = row * width + filled[row]
        filled[row] += sizes[number]
    return starts, len(filled)
