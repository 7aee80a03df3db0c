"""The GPU's pass: one upload, up to three graphs, and one download, with no wait between them.

The graphs read all rows, draw for some and rate some. Each depends on its number of rows alone.
"""

from bisect import bisect_left
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor

from twinserve_models.options import options_of
from twinserve_models.runtime.graphs import Capture, Captured, steps_up_to
from twinserve_models.runtime.transfers import download, upload
from twinserve_models.steering.backbone.attention import Indices
from twinserve_models.steering.backbone.paged import PagedAttention, read_paged, tile_sizes
from twinserve_models.steering.requests import GenerationRequest
from twinserve_models.steering.runners.interface import Batch, Outcome, Parts, rate
from twinserve_models.steering.sampling.gpu import GraphSampler
from twinserve_models.steering.sampling.reference import CANDIDATES, wide_groups

# The inbox's columns. The first three describe the rows; the others list draws and ratings.
_LANE, _POSITION, _TILE, _DRAWN_ROW, _UNIFORM, _RATED_ROW = range(6)
_ALTERNATIVES = int(max(options_of(GenerationRequest)["logprobs"].bounds or ()))
_RATED_AT_ONCE = 256  # bounds the memory of their logits


class Stages:
    """The work of the graphs, on tensors that never move."""

    def __init__(self, parts: Parts, max_rows: int) -> None:
        attributes, lanes = parts.attributes, parts.lanes
        self._parts = parts
        self.memory = torch.tensor(lanes.memory, device=attributes.device)
        self._tables = lanes.tables_in(self.memory)
        attributes.make_tables()  # now, or a graph would capture their making
        self.sampler = GraphSampler(attributes, self._tables, parts.kinds)
        # Padding reads the spare lane, and draws and rates the spare last row.
        self.padding = np.array([lanes.count, 0, 1, max_rows, 0, max_rows])
        self.inbox = self.memory.new_tensor(self.padding).repeat(max_rows + 1, 1)
        self._states = torch.zeros(max_rows + 1, attributes.state_width, device=attributes.device)
        alternatives = min(_ALTERNATIVES, parts.backbones[0].vocabulary_size)
        self.widths = [1, attributes.score_count, 1, 1 + 2 * alternatives]
        self.outbox = self._states.new_zeros(max_rows, sum(self.widths))  # float32 holds any id
        self._tokens, self._heard, self._sums, self._ratings = self.outbox.split(self.widths, 1)

    def read(self, size: int) -> None:
        parts, tables = self._parts, self._tables
        lanes, positions, tiles = (self._column(c, size) for c in (_LANE, _POSITION, _TILE))
        tokens, start = tables.tokens[lanes, positions], 0
        for backbone, cache in zip(parts.backbones, parts.caches, strict=True):
            attention = PagedAttention(lanes, positions, tiles, tables.slots, cache)
            own = read_paged(backbone.layers, tokens, positions, attention)
            self._states[:size, start : start + backbone.width] = own
            start += backbone.width
        last_layers = tables.last_layers[lanes]
        self._heard[:size] = parts.attributes.probabilities(self._states[:size], last_layers)
        self._sums[:size] = self._states[:size].sum(1, keepdim=True)

    def draw(self, size: int) -> None:
        self.draw_some(slice(size), CANDIDATES)

    def draw_some(self, draws: slice | Tensor, candidates: int) -> None:
        listed = self.inbox[draws]
        states, lanes, positions = self._rows(listed[:, _DRAWN_ROW])
        uniforms = listed.view(torch.float64)[:, _UNIFORM]
        logits = self._parts.logits(states)
        tokens = self.sampler(logits, states, lanes, positions, uniforms, candidates)
        self._tables.tokens[lanes, positions + 1] = tokens
        self._tokens[draws] = tokens[:, None].float()

    def rate(self, size: int) -> None:
        for start in range(0, size, _RATED_AT_ONCE):
            some = slice(start, min(start + _RATED_AT_ONCE, size))
            states, lanes, positions = self._rows(self.inbox[some, _RATED_ROW])
            following = self._tables.tokens[lanes, positions + 1]
            self._ratings[some] = rate(self._parts.logits(states), following, _ALTERNATIVES)

    def _rows(self, rows: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        return self._states[rows], self.inbox[rows, _LANE], self.inbox[rows, _POSITION]

    def _column(self, column: int, size: int) -> Tensor:
        return self.inbox[:size, column].clone(memory_format=torch.contiguous_format)


class CapturedRunner:
    runs_ahead = True

    @torch.inference_mode()
    def __init__(self, parts: Parts, max_rows: int, capture: Capture | None) -> None:
        self._lanes = parts.lanes
        self._device = parts.attributes.device
        self._vocabulary_size = parts.backbones[0].vocabulary_size
        self.stages = stages = Stages(parts, max_rows)
        self._sizes, self._draw_sizes = steps_up_to(max_rows), steps_up_to(parts.lanes.count)
        self._rate = Captured(stages.rate, self._sizes, capture)
        self._read = Captured(stages.read, self._sizes, capture)
        self._draw = Captured(stages.draw, self._draw_sizes, capture)

    @torch.inference_mode()
    def start(self, batch: Batch) -> Callable[[], Outcome]:
        rows, draws, rated = len(batch.lanes), len(batch.uniforms), len(batch.rated)
        size = _fit(self._sizes, rows)
        self._send(batch, size)
        self._read(size)
        if draws:
            self._draw(_fit(self._draw_sizes, draws))
            settings = self._lanes.settings.take(batch.lanes[-draws:])
            for wide, candidates in wide_groups(settings, self._vocabulary_size):
                # Outside a graph, Triton launches on the thread's current device.
                with torch.accelerator.device_index(self._device.index):
                    self.stages.draw_some(upload(wide, self._device), candidates)
        if rated:
            self._rate(_fit(self._sizes, rated))
        return partial(self._unpack, download(self.stages.outbox[:rows]), draws, rated)

    def _send(self, batch: Batch, size: int) -> None:
        """The inbox, then the places and the values of all that has changed in the lanes."""
        stages, rows, draws = self.stages, len(batch.lanes), len(batch.uniforms)
        inbox: Indices = np.empty((size, len(stages.padding)), np.int64)
        inbox[:] = stages.padding
        inbox[:rows, _LANE], inbox[:rows, _POSITION] = batch.lanes, batch.positions
        inbox[:rows, _TILE] = 1 if rows == draws else tile_sizes(batch.lanes, batch.positions)
        inbox[:draws, _DRAWN_ROW] = np.arange(rows - draws, rows)
        inbox[:draws, _UNIFORM] = batch.uniforms.view(np.int64)
        inbox[: len(batch.rated), _RATED_ROW] = batch.rated
        if not self._lanes.changes:
            stages.inbox[:size] = upload(inbox, self._device)
            return
        starts, stops = np.array(self._lanes.changes).T
        sizes = stops - starts
        places = np.arange(sizes.sum()) + (stops - sizes.cumsum()).repeat(sizes)
        message = upload(
            np.concatenate([inbox.ravel(), places, self._lanes.memory[places]]), self._device
        )
        head, where, values = message.split([inbox.size, len(places), len(places)])
        stages.inbox[:size] = head.view(inbox.shape)
        stages.memory.index_copy_(0, where, values)
        self._lanes.changes.clear()

    def _unpack(self, wait: Callable[[], np.ndarray], draws: int, rated: int) -> Outcome:
        outbox, labels = wait(), self.stages.widths[1]
        return Outcome(
            tokens=outbox[:draws, 0].astype(np.int64),
            heard=outbox[:, 1 : 1 + labels],
            is_finite=np.isfinite(outbox[:, 1 + labels]),
            ratings=outbox[:rated, 2 + labels :],
        )


def _fit(sizes: list[int], count: int) -> int:
    return sizes[bisect_left(sizes, count)]
