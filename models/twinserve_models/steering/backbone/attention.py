"""Causal attention over a KV cache of single-token slots, plugged into transformers' models.

A sequence is any list of slots. So the cache never fragments, and sequences that begin alike can
share their first slots. This is the plain torch version; `paged.py` has the GPU's.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from twinserve_models.errors import LoadError

_NAME = "twinserve_slots"
_WITHOUT_EFFECT = frozenset({"position_ids", "cache_position"})  # the rows carry their positions

Indices = NDArray[np.int64]


@dataclass(frozen=True)
class KVCache:
    keys: Tensor  # [layers, slots, kv_heads, head_width]
    values: Tensor


class Rows(NamedTuple):
    """The tokens of one pass. A row comes after any that fills an earlier slot of its sequence."""

    tokens: Indices
    positions: Indices
    lanes: Indices  # each row's sequence, as a row of `slots`
    slots: Indices  # [lanes, positions]

    @classmethod
    def of_texts(cls, texts: Sequence[Sequence[int]]) -> "Rows":
        """Whole texts, in the first slots of a cache."""
        lengths = np.array([len(text) for text in texts])
        places = np.arange(lengths.max())
        lanes, positions = np.nonzero(places < lengths[:, None])
        slots = (lengths.cumsum() - lengths)[:, None] + places
        return cls(np.concatenate(texts), positions.copy(), lanes.copy(), slots)

    def select(self, is_kept: NDArray[np.bool_]) -> "Rows":
        return Rows(self.tokens[is_kept], self.positions[is_kept], self.lanes[is_kept], self.slots)


class Attention(Protocol):
    """How each row of one pass attends to its own sequence."""

    def __call__(
        self, layer: int, query: Tensor, key: Tensor, value: Tensor, scale: float
    ) -> Tensor:
        """Store the new keys and values, then attend. All are [rows, heads, head_width]."""


class PlainAttention:
    """Each run of one sequence's rows is attended to by itself, and all single rows together."""

    def __init__(self, rows: Rows, cache: KVCache, heads: int) -> None:
        device = cache.keys.device
        self._cache = cache
        self._new_slots = torch.from_numpy(rows.slots[rows.lanes, rows.positions]).to(device)
        self._parts: list[tuple[Tensor, _Gathered | _InPlace]] = []

        def sequence(row: int) -> Tensor:
            return torch.from_numpy(rows.slots[rows.lanes[row], : rows.positions[row] + 1])

        is_first = (np.diff(rows.lanes) != 0) | (np.diff(rows.positions) != 1)
        runs = np.split(np.arange(len(rows.lanes)), is_first.nonzero()[0] + 1)
        for run in runs:
            if len(run) > 1:
                chunk = _Gathered.chunk(sequence(run[-1]), len(run), device)
                self._parts.append((torch.from_numpy(run).to(device), chunk))
        if singles := [run[0] for run in runs if len(run) == 1]:
            steps = [sequence(row) for row in singles]
            # The sparse kernels take float32 on a CPU only. With 16 sequences of 550 tokens, a
            # small Llama's step takes half as long with them.
            in_place = cache.keys.is_cpu and cache.keys.dtype == torch.float32
            part = _InPlace(steps, cache, heads) if in_place else _Gathered.steps(steps, device)
            self._parts.append((torch.tensor(singles, device=device), part))

    def __call__(
        self, layer: int, query: Tensor, key: Tensor, value: Tensor, scale: float
    ) -> Tensor:
        keys, values = self._cache.keys[layer], self._cache.values[layer]
        keys.index_copy_(0, self._new_slots, key)
        values.index_copy_(0, self._new_slots, value)
        output = query.new_empty(query.shape)
        for rows, part in self._parts:
            own = part.attend(query.index_select(0, rows), keys, values, scale)
            output.index_copy_(0, rows, own)
        return output


@dataclass(frozen=True)
class _Gathered:
    """Fused attention over a copy of the slots."""

    slots: Tensor  # [sequences, length]
    mask: Tensor  # [sequences, 1, queries, length]

    @classmethod
    def chunk(cls, slots: Tensor, queries: int, device: torch.device) -> "_Gathered":
        visible = torch.ones(queries, len(slots), dtype=torch.bool).tril(len(slots) - queries)
        return cls(slots[None].to(device), visible[None, None].to(device))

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
    slot_attention: Attention,
    **others: object,
) -> tuple[Tensor, None]:
    """transformers passes [1, heads, tokens, head_width] and wants tokens before heads back."""
    for name, setting in others.items():
        if name not in _WITHOUT_EFFECT and (isinstance(setting, Tensor) or setting):
            raise LoadError(f"The model's attention uses {name}, which is not supported.")
    query, key, value = (tensor[0].transpose(0, 1) for tensor in (query, key, value))
    return slot_attention(module.layer_idx, query, key, value, scaling)[None], None


def register_attention() -> str:
    """The name under which transformers now knows it."""
    from transformers import AttentionInterface

    AttentionInterface.register(_NAME, _attention)
    return _NAME


# torch says once that sparse tensors are in beta. Let it say so here, to nobody.
with warnings.catch_warnings(action="ignore"):
    torch.sparse_csr_tensor([0, 0], [], [], (1, 1), check_invariants=False)
