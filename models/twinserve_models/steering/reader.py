"""A backbone, its guide if it has one, and their KV caches.

In guide mode the heads belong to a smaller model with the same vocabulary, which reads the same
tokens. A state is then the two models' states side by side, and each head looks at its own columns.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from twinserve_models.steering.attention import Span
from twinserve_models.steering.backbone import Backbone

__all__ = ["Reader"]


class Reader:
    def __init__(self, backbone: Backbone, guide: Backbone | None, capacity: int) -> None:
        self.capacity = capacity
        self._backbone = backbone
        self._cache = backbone.new_cache(capacity)
        self._guide = None if guide is None else (guide, guide.new_cache(capacity))
        # The slots freed last are used first, so the memory of the others is never touched.
        self._free = list(reversed(range(capacity)))

    @property
    def free_slots(self) -> int:
        return len(self._free)

    def reserve(self, count: int) -> Tensor:
        return torch.tensor([self._free.pop() for _ in range(count)])

    def release(self, slots: Tensor) -> None:
        self._free.extend(reversed(slots.tolist()))

    def open(self, token: int, slot: int) -> Tensor:
        """The state [1, width] of a sequence's first token."""
        state = self._backbone.open(token, slot, self._cache)
        if self._guide is None:
            return state
        guide, cache = self._guide
        return torch.cat([state, guide.open(token, slot, cache)], 1)

    def read(self, spans: Sequence[Span], need_heads: Sequence[bool]) -> Tensor:
        """States [tokens, width]. The guide skips spans that need no heads, and leaves zeros."""
        states = self._backbone.read(spans, self._cache)
        if self._guide is None:
            return states
        guide, cache = self._guide
        guide_states = states.new_zeros(len(states), guide.width)
        pairs = list(zip(spans, need_heads, strict=True))
        if guided := [span for span, needs in pairs if needs]:
            rows = [needs for span, needs in pairs for _ in span.tokens]
            guide_states[torch.tensor(rows, device=states.device)] = guide.read(guided, cache)
        return torch.cat([states, guide_states], 1)

    def logits(self, states: Tensor) -> Tensor:
        return self._backbone.logits(states[:, : self._backbone.width])
