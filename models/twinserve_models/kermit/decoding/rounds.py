"""Running a round for a batch of beams: their tables go to the device and come back grown."""

import threading
from collections import deque
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch

from twinserve_models.kermit.decoding import columns as c
from twinserve_models.kermit.decoding.beam import Beam
from twinserve_models.kermit.decoding.columns import Table
from twinserve_models.kermit.decoding.draft import Draft
from twinserve_models.kermit.decoding.insertion import Insertion
from twinserve_models.kermit.network.canvas import Segment, Token
from twinserve_models.kermit.network.checkpoint import Kermit
from twinserve_models.runtime.graphs import Capture, Captured, capture_for, fall_back, steps_up_to
from twinserve_models.runtime.transfers import download, upload

# Attention costs the square of a row's width, so rows are only as wide as packs well.
_WIDTHS = (64, 128, 384)
_CAPTURED_TOKENS = 8192  # a larger round keeps a GPU busy without a graph

Shape = tuple[int, int]  # rows and their width


class Inserter:
    def __init__(self, model: Kermit, capture: Capture | None = None) -> None:
        """`capture` stands in for the device's own."""
        self._device = model.network.piece.weight.device
        self._shares_sources = not model.network.shape.sources_read_targets
        self._needs_rows = model.network.blocks.needs_rows
        capture = capture or capture_for(self._device)
        self._insertion = Insertion(model, is_static=capture is not None)
        self._lock = threading.Lock()  # for the graphs' buffers
        self._shapes: list[Shape] = []
        self.fallback: str | None = None  # why there are no graphs, where there should be
        if capture is not None:
            try:
                self._capture(capture, model)
            except Exception as error:
                self._shapes, self.fallback = [], fall_back("The translator", error)

    def finish(self, beams: Sequence[Beam]) -> None:
        while unfinished := [beam for beam in beams if not beam.is_done]:
            self.run_round(unfinished)

    def run_round(self, beams: Sequence[Beam]) -> None:
        """If this raises, no canvas has changed."""
        tables = [beam.table(self._shares_sources) for beam in beams]
        order, packed = self._pack(tables)
        grown = self.insert(packed)
        bounds = [*grown[:, c.IS_FIRST].nonzero()[0].tolist(), int(grown[:, c.IS_TOKEN].sum())]
        for number, (start, end) in zip(order, pairwise(bounds), strict=True):
            beams[number].advance(grown[start:end].copy())

    @torch.inference_mode()
    def insert(self, packed: Table) -> Table:
        """All of the device's work, with one transfer each way."""
        table, (rows, width, _) = upload(packed, self._device), packed.shape
        if (rows, width) not in self._shapes:
            return download(self._insertion(table))()
        with self._lock:
            self._input[: rows * width] = table.flatten(0, 1)
            self._captured((rows, width))
            return download(self._output[: 2 * rows * width])()

    def _pack(self, tables: Sequence[Table]) -> tuple[Sequence[int], Table]:
        """The tables in rows, [rows, width, COLUMNS], and the order in which they lie there."""
        if not self._needs_rows:
            return range(len(tables)), np.concatenate(tables)[None]
        sizes = [len(table) for table in tables]
        widths = _WIDTHS if self._shapes else [min(sum(sizes), _WIDTHS[0])]
        width = next((width for width in widths if width >= max(sizes)), max(sizes))
        starts = _fill_rows(sizes, width)
        rows = max(starts.values()) // width + 1
        rows = next((r for r, w in self._shapes if w == width and r >= rows), rows)
        packed = np.zeros((rows * width, c.COLUMNS), np.int32)
        for number, start in starts.items():
            packed[start : start + sizes[number]] = tables[number]
        return list(starts), packed.reshape(rows, width, -1)

    @torch.inference_mode()
    def _capture(self, capture: Capture, model: Kermit) -> None:
        """Record each shape, and check that a replay writes what the function does."""
        self._input, self._output = (
            torch.zeros(tokens, c.COLUMNS, dtype=torch.int32, device=self._device)
            for tokens in (_CAPTURED_TOKENS, 2 * _CAPTURED_TOKENS)
        )

        def run(shape: Shape) -> None:
            table = self._input[: shape[0] * shape[1]].view(*shape, -1)
            self._output[: 2 * shape[0] * shape[1]] = self._insertion(table)

        shapes = [(rows, w) for w in _WIDTHS for rows in steps_up_to(_CAPTURED_TOKENS // w)]
        self._shapes = sorted(shapes, key=lambda shape: shape[0] * shape[1])
        self._captured = Captured(run, self._shapes, capture)
        last = len(model.vocabulary) - 1
        draft = Draft([Segment(0, [Token(last - n) for n in range(8)], is_open=False)])
        draft.add_target(len(model.languages) - 1, max_tokens=20)
        _, packed = self._pack([Beam(draft, width=3).table(self._shares_sources)])
        expected = download(self._insertion(upload(packed, self._device)))()
        if not np.array_equal(self.insert(packed)[:, c.PIECE], expected[:, c.PIECE]):
            raise RuntimeError("a captured round wrote other tokens than the function")


def _fill_rows(sizes: Sequence[int], width: int) -> dict[int, int]:
    """Each table's flat start, in order. A row takes the largest that fit, then the smallest."""
    waiting = deque(sorted(range(len(sizes)), key=sizes.__getitem__))
    starts, end, at = {}, width, 0
    while waiting:
        if at + sizes[waiting[0]] > end:
            at, end = end, end + width
        number = waiting.pop() if at + sizes[waiting[-1]] <= end else waiting.popleft()
        starts[number] = at
        at += sizes[number]
    return starts
