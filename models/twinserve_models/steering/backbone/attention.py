"""Causal attention over a KV cache of single-token slots, plugged into transformers' models.

A sequence is any list of slots. So the cache never fragments, and all continuations of a prompt
share the prompt's slots.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any, NamedTuple, Self

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers import AttentionInterface

__all__ = ["ATTENTION_NAME", "KVCache", "PackedBatch", "Slots", "Span"]

ATTENTION_NAME = "twinserve_slots"

Slots = NDArray[np.int64]


@dataclass(frozen=True)
class KVCache:
    keys: Tensor  # [layers, slots, kv_heads, head_width]
    values: Tensor


class Span(NamedTuple):
    """The next tokens of one sequence."""

    tokens: Sequence[int]
    slots: Slots  # the whole sequence so far, ending with `tokens`

    @property
    def start(self) -> int:
        return len(self.slots) - len(self.tokens)


@dataclass(frozen=True)
class PackedBatch:
    """The tokens of many sequences, laid end to end, and how each attends to its own."""

    tokens: Tensor
    positions: Tensor
    new_slots: Tensor
    cache: KVCache
    parts: "Sequence[_Gathered | _InPlace]"
    sizes: list[int]  # how many of the tokens each part takes

    @classmethod
    def of_spans(cls, spans: Sequence[Span], cache: KVCache, heads: int) -> Self:
        """Leading one-token spans are attended to together."""
        device = cache.keys.device
        columns = [
            [token for span in spans for token in span.tokens],
            [position for span in spans for position in range(span.start, len(span.slots))],
            [slot for span in spans for slot in span.slots[span.start :].tolist()],
        ]
        tokens, positions, new_slots = torch.tensor(columns, device=device)

        singles = takewhile(lambda span: len(span.tokens) == 1, spans)
        steps = [torch.from_numpy(span.slots) for span in singles]
        chunks = spans[len(steps) :]
        sizes = [len(chunk.tokens) for chunk in chunks]
        parts: list[_Gathered | _InPlace] = [_Gathered.chunk(chunk, device) for chunk in chunks]
        if steps:
            # The sparse kernels take float32 only, and their shapes change at every step.
            in_place = device.type == "cpu" and cache.keys.dtype == torch.float32
            part = _InPlace(steps, cache, heads) if in_place else _Gathered.steps(steps, device)
            parts.insert(0, part)
            sizes.insert(0, len(steps))
        return cls(tokens, positions, new_slots, cache, parts, sizes)

    @classmethod
    def of_table(cls, table: Tensor, cache: KVCache) -> Self:
        """With static shapes. A row holds a token, its position, and its sequence's slots."""
        positions, slots = table[:, 1:2], table[:, 2:].contiguous()
        is_hidden = torch.arange(slots.shape[1], device=table.device) > positions
        # Made once here: given booleans, each layer's attention would convert them again.
        mask = cache.keys.new_zeros(slots.shape).masked_fill(is_hidden, -torch.inf)
        new_slots = slots.gather(1, positions)[:, 0]
        part = _Gathered(slots, mask[:, None, None])
        return cls(table[:, 0], positions[:, 0], new_slots, cache, [part], [len(table)])

    def attend(self, layer: int, query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
        """Store the new keys and values, then attend. All are [tokens, heads, head_width]."""
        keys, values = self.cache.keys[layer], self.cache.values[layer]
        keys.index_copy_(0, self.new_slots, key)
        values.index_copy_(0, self.new_slots, value)
        pairs = zip(self.parts, query.split(self.sizes), strict=True)
        outputs = [part.attend(rows, keys, values, scale) for part, rows in pairs]
        return outputs[0] if len(outputs) == 1 else torch.cat(outputs)


@dataclass(frozen=True)
class _Gathered:
    """Fused attention over a copy of the slots, for prompt chunks and for steps on a GPU."""

    slots: Tensor  # [sequences, length]
    mask: Tensor  # [sequences, 1, queries, length]

    @classmethod
    def chunk(cls, span: Span, device: torch.device) -> "_Gathered":
        visible = torch.ones(len(span.tokens), len(span.slots), dtype=torch.bool).tril(span.start)
        return cls(torch.from_numpy(span.slots)[None].to(device), visible[None, None].to(device))

    @classmethod
    def steps(cls, sequences: list[Tensor], device: torch.device) -> "_Gathered":
        slots = pad_sequence(sequences, batch_first=True, padding_value=-1)
        visible = slots >= 0
        # An unwritten slot may hold NaN, which a mask does not hide: pad with a written one.
        return cls(slots.where(visible, slots[:, :1]).to(device), visible[:, None, None].to(device))

    def attend(self, query: Tensor, keys: Tensor, values: Tensor, scale: float) -> Tensor:
        def gather(stored: Tensor) -> Tensor:
            rows = stored.index_select(0, self.slots.flatten())
            return rows.view(*self.slots.shape, *rows.shape[1:]).transpose(1, 2)

        output = F.scaled_dot_product_attention(
            query.unflatten(0, (len(self.slots), -1)).transpose(1, 2),
            gather(keys),
            gather(values),
            attn_mask=self.mask,
            scale=scale,
            enable_gqa=query.shape[1] != keys.shape[1],
        )
        return output.transpose(1, 2).flatten(0, 1)


class _InPlace:
    """One query a sequence, reading keys and values where they lie: no copy and no padding.

    With the cache seen as a matrix of one row per slot and head, the scores are a product sampled
    at each query's own rows, and the output is a weighted sum of those rows.
    """

    def __init__(self, sequences: list[Tensor], cache: KVCache, heads: int) -> None:
        _, capacity, kv_heads, _ = cache.keys.shape
        # A sparse row lists its columns in order, and the order of keys does not matter.
        slots = pad_sequence(sequences, batch_first=True, padding_value=capacity).sort().values
        kv_head = torch.arange(heads) // (heads // kv_heads)
        rows = (slots[:, None] * kv_heads + kv_head[:, None]).flatten(0, 1)  # [queries, length]
        is_real = rows < capacity * kv_heads
        self._places = is_real.flatten().nonzero()[:, 0]
        self._rows = rows.flatten()[self._places]
        self._offsets = F.pad(is_real.sum(1).cumsum(0), (1, 0))
        self._scores = torch.full(rows.shape, -torch.inf)
        self._pattern = torch.sparse_csr_tensor(
            self._offsets,
            self._rows,
            torch.zeros(len(self._rows)),
            (len(rows), capacity * kv_heads),
            check_invariants=False,
        )

    def attend(self, query: Tensor, keys: Tensor, values: Tensor, scale: float) -> Tensor:
        scores = torch.sparse.sampled_addmm(
            self._pattern, query.flatten(0, 1), keys.flatten(0, 1).T, beta=0, alpha=scale
        )
        weights = self._scores.put_(self._places, scores.values()).softmax(1).take(self._places)
        output = F.embedding_bag(
            self._rows,
            values.flatten(0, 1),
            self._offsets,
            mode="sum",
            per_sample_weights=weights,
            include_last_offset=True,
        )
        return output.view(query.shape)


def _attention(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: None,
    *,
    scaling: float,
    packed_batch: PackedBatch,
    **_: object,
) -> tuple[Tensor, None]:
    """transformers passes [1, heads, tokens, head_width] and wants tokens before heads back."""
    query, key, value = (tensor[0].transpose(0, 1) for tensor in (query, key, value))
    return packed_batch.attend(module.layer_idx, query, key, value, scaling)[None], None


AttentionInterface.register(ATTENTION_NAME, _attention)

# torch says once that sparse tensors are in beta. Let it say so here, to nobody.
with warnings.catch_warnings(action="ignore"):
    torch.sparse_csr_tensor([0, 0], [], [], (1, 1), check_invariants=False)
