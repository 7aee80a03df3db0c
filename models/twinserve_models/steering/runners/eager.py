"""A pass that is done when `start` returns: the CPU's, and the reference on any device."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from twinserve_models.steering.backbone.attention import Rows
from twinserve_models.steering.runners.interface import Batch, Outcome, Parts, rate
from twinserve_models.steering.sampling.interface import Sampler


class EagerRunner:
    runs_ahead = False

    def __init__(self, parts: Parts, sampler: Sampler) -> None:
        self._parts = parts
        self._sample = sampler

    @torch.inference_mode()
    def start(self, batch: Batch) -> Callable[[], Outcome]:
        parts, first = self._parts, batch.first_draw
        parts.lanes.changes.clear()  # it reads the host's own tables
        states = self._read(batch)
        is_finite = np.isfinite(states.sum(1).cpu().numpy())
        if not is_finite.all():
            states[~is_finite] = 0

        size = parts.backbones[0].vocabulary_size
        logits = parts.logits(states[first:]) if len(batch.uniforms) else states.new_empty(0, size)
        # Ratings are the plain model's, so their rows are set aside before the penalties.
        plain = []
        if len(given := batch.rated[batch.rated < first]):
            plain.append(parts.logits(states[given]))
        if len(drawn := batch.rated[len(given) :] - first):
            plain.append(logits[drawn])
        tokens, heard = self._sample(logits, states, batch.lanes, batch.draws)

        ratings = np.empty((0, 1), np.float32)
        if plain:
            following = parts.lanes.tables.tokens[batch.lanes[given], batch.positions[given] + 1]
            targets = torch.from_numpy(np.append(following, tokens[drawn])).to(states.device)
            joined = plain[0] if len(plain) == 1 else torch.cat(plain)
            ratings = rate(joined, targets, batch.alternatives).cpu().numpy()
        return lambda: Outcome(tokens, heard, is_finite, ratings)

    def _read(self, batch: Batch) -> Tensor:
        """A guide skips the lanes that need no heads, and leaves zeros."""
        parts, tables = self._parts, self._parts.lanes.tables
        tokens = tables.tokens[batch.lanes, batch.positions]
        rows = Rows(tokens, batch.positions, batch.lanes, tables.slots)
        states = parts.backbones[0].read(rows, parts.caches[0])
        if len(parts.backbones) == 1:
            return states
        guide, is_heard = parts.backbones[1], parts.lanes.settings["is_heard"][batch.lanes] > 0
        guide_states = states.new_zeros(len(states), guide.width)
        if is_heard.any():
            own = guide.read(rows.select(is_heard), parts.caches[1])
            guide_states[torch.from_numpy(is_heard).to(guide.device)] = own
        return torch.cat([states, guide_states], 1)
