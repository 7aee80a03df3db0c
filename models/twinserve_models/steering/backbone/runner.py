"""A backbone, its guide if it has one, and their KV caches.

In guide mode the heads belong to a smaller model with the same vocabulary, which reads the same
tokens. A state is then the two models' states side by side, and each head looks at its own columns.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from twinserve_models.runtime.graphs import Capture
from twinserve_models.steering.backbone.attention import Slots, Span
from twinserve_models.steering.backbone.backbone import Backbone
from twinserve_models.steering.backbone.static_runner import StaticReader

__all__ = ["Reader"]


class Reader:
    def __init__(
        self, backbone: Backbone, guide: Backbone | None, capacity: int, capture: Capture | None
    ) -> None:
        self.capacity = capacity
        self._models = [
            StaticReader(model, model.new_cache(capacity), capture)
            for model in (backbone, guide)
            if model is not None
        ]
        # The slots freed last are used first, so the memory of the others is never touched.
        self._free = list(reversed(range(capacity)))

    @property
    def free_slots(self) -> int:
        return len(self._free)

    def reserve(self, count: int) -> Slots:
        # In order, so that attention runs through memory in as few stretches as there can be.
        return np.sort([self._free.pop() for _ in range(count)])

    def release(self, slots: Slots) -> None:
        self._free.extend(reversed(slots.tolist()))

    def open(self, token: int, slot: int) -> Tensor:
        """The state [1, width] of a sequence's first token."""
        return torch.cat([m.backbone.open(token, slot, m.cache) for m in self._models], 1)

    def read(self, spans: Sequence[Span], need_heads: Sequence[bool]) -> Tensor:
        """States [tokens, width]. The guide skips spans that need no heads, and leaves zeros."""
        if len(self._models) == 1:
            return self._models[0].read(spans)
        main, guide = self._models
        guided = [span for span, needs in zip(spans, need_heads, strict=True) if needs]
        is_guided = np.repeat(need_heads, [len(span.tokens) for span in spans])
        rows = torch.from_numpy(is_guided.nonzero()[0]).to(guide.backbone.device)
        states = main.read(spans)
        guide_states = states.new_zeros(len(states), guide.backbone.width)
        if guided:
            guide_states.index_copy_(0, rows, guide.read(guided))
        return torch.cat([states, guide_states], 1)

    def logits(self, states: Tensor) -> Tensor:
        backbone = self._models[0].backbone
        return backbone.logits(states if len(self._models) == 1 else states[:, : backbone.width])
