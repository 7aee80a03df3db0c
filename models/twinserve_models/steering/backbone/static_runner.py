"""Reading a few tokens through a captured forward pass, which spares a GPU its launches."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import torch
from torch import Tensor

from twinserve_models.runtime.graphs import BATCH_SIZES, Capture, Graphs
from twinserve_models.steering.backbone.attention import KVCache, PackedBatch, Span
from twinserve_models.steering.backbone.backbone import Backbone

__all__ = ["StaticReader"]

_LENGTHS = (64, 128, 256, 512, 1024)
_MAX_GATHERED = 65_536  # slots that one pass copies out of the cache, padding included


class StaticReader:
    """Gives each token a row, so a short prompt can join the streams in a graph.

    What no graph has room for is left to the backbone's ordinary pass.
    """

    def __init__(self, backbone: Backbone, cache: KVCache, capture: Capture | None) -> None:
        """`cache` must be empty: capturing writes to it."""
        self.backbone = backbone
        self.cache = cache
        shapes = [
            (rows, length)
            for rows, length in product(BATCH_SIZES, _LENGTHS)
            if rows * length <= _MAX_GATHERED and rows <= cache.keys.shape[1]
        ]
        self._graphs = Graphs(backbone.name, self._read_table, shapes, self._example, capture)

    def read(self, spans: Sequence[Span]) -> Tensor:
        rows = sum([len(span.tokens) for span in spans])
        shape = self._graphs.smallest_for(rows, max([len(span.slots) for span in spans]))
        if shape is None:
            return self.backbone.read(spans, self.cache)
        return self._graphs.run(shape, _tabulate(spans, *shape))[:rows]

    def _read_table(self, table: Tensor) -> Tensor:
        return self.backbone.run(PackedBatch.of_table(table, self.cache))

    def _example(self, shape: tuple[int, ...], generator: torch.Generator) -> list[Tensor]:
        """Each row writes a slot of its own, and reads those of random others."""
        rows, length = shape
        longest = min(length, self.backbone.context_length)
        tokens = torch.randint(self.backbone.vocabulary_size, (rows, 1), generator=generator)
        positions = torch.randint(longest, (rows, 1), generator=generator)
        slots = torch.randint(rows, shape, generator=generator)
        slots.scatter_(1, positions, torch.arange(rows)[:, None])
        return [torch.cat([tokens, positions, slots], 1).to(self.backbone.device)]


def _tabulate(spans: Sequence[Span], rows: int, length: int) -> Tensor:
    """The table that `PackedBatch.of_table` takes."""
    table = np.empty((rows, 2 + length), np.int64)
    start = 0
    for span in spans:
        own = table[start : start + len(span.tokens)]
        own[:, 0] = span.tokens
        own[:, 1] = range(span.start, len(span.slots))
        # An unwritten slot may hold NaN, which a mask does not hide: pad with a written one.
        own[:, 2:] = span.slots[0]
        own[:, 2 : 2 + len(span.slots)] = span.slots
        start += len(own)
    table[start:] = table[0]  # spare rows repeat the first one's work, which does no harm
    return torch.from_numpy(table)
