"""Attention and its gradient on a CPU, over just the pairs of tokens that see each other."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from twinserve_models.kermit.network.attention import Attend, masked_attention, spans_of
from twinserve_models.kernels.compiling import Array, kernel
from twinserve_models.kernels.vectors import (
    LANES,
    exponentiate,
    load,
    multiply_add,
    splat,
    store,
    total,
)

_SCALE = LANES**-0.5


def span_attention(rotation: Tensor, canvas: Tensor, version: Tensor) -> Attend:
    """Stands in for `masked_attention`, on one row of tokens."""
    if rotation.shape[-1] != LANES or len(canvas) > 1:
        return masked_attention(rotation, canvas, version)
    spans = spans_of(canvas[0].numpy(), version[0].numpy())
    phases = np.ascontiguousarray(rotation[:, 0, 0].numpy())

    def attend(*parts: Tensor) -> Tensor:
        heard: Tensor = _Attention.apply(phases, spans, *(p.squeeze(0).float() for p in parts))  # type: ignore[no-untyped-call]
        return heard[None]

    return attend


class _Attention(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, phases: Array, spans: Array, *parts: Tensor) -> Tensor:
        query, key, value = (part.detach().contiguous().numpy() for part in parts)
        query, key = _rotated(query, phases, 1), _rotated(key, phases, 1)
        keys = (spans[:, 1] - spans[:, 0] + spans[:, 3] - spans[:, 2]).max()
        shares = np.empty((query.shape[1] // LANES, len(query), keys + LANES), np.float32)
        heard = np.empty_like(value)
        _forward(query, key, value, spans, shares, heard)
        ctx.saved = phases, query, key, value, spans, shares
        return torch.from_numpy(heard)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        phases, *saved = ctx.saved
        found = np.zeros((3, *gradients[0].shape), np.float32)
        _backward(*saved, gradients[0].contiguous().numpy(), found)  # type: ignore[call-arg]
        parts = _rotated(found[0], phases, -1), _rotated(found[1], phases, -1), found[2]
        return None, None, *map(torch.from_numpy, parts)


@kernel
def _rotated(vectors: Array, phases: Array, direction: int) -> Array:
    rotated, twice = np.empty_like(vectors), np.empty(2 * LANES, np.float32)
    for row in range(len(vectors)):
        cos, sin = load(phases, (0, row, 0)), load(phases, (1, row, 0)) * float(direction)
        for column in range(0, vectors.shape[1], LANES):
            vector = load(vectors, (row, column))
            # The middle of two copies is the vector with its halves exchanged.
            store(twice, (0,), vector)
            store(twice, (LANES,), vector)
            store(
                rotated, (row, column), multiply_add(vector, cos, load(twice, (LANES // 2,)) * sin)
            )
    return rotated


@kernel
def _forward(
    query: Array, key: Array, value: Array, spans: Array, shares: Array, heard: Array
) -> None:
    for start, end, first, last in spans:
        seen = np.append(np.arange(first, last), np.arange(start, end))
        for head in range(len(shares)):
            column = head * LANES
            for row in range(start, end):
                own, share = load(query, (row, column)), shares[head, row]
                for n in range(len(seen)):
                    share[n] = total(own * load(key, (seen[n], column)))
                scale = np.float32(1 / exponentiate(share[: len(seen)], _SCALE, share))
                output = splat(0)
                for n in range(len(seen)):
                    share[n] *= scale
                    output = multiply_add(load(value, (seen[n], column)), share[n], output)
                store(heard, (row, column), output)


@kernel
def _backward(
    query: Array,
    key: Array,
    value: Array,
    spans: Array,
    shares: Array,
    gradient: Array,
    found: Array,
) -> None:
    """`found` gets the gradients of the queries, keys and values."""
    for start, end, first, last in spans:
        seen = np.append(np.arange(first, last), np.arange(start, end))
        pull = np.empty((end - start, len(seen)), np.float32)  # the scores' gradient
        for head in range(len(shares)):
            column = head * LANES
            for row in range(start, end):
                own, mean = load(gradient, (row, column)), np.float32(0)
                for n in range(len(seen)):
                    pull[row - start, n] = total(own * load(value, (seen[n], column)))
                    mean += pull[row - start, n] * shares[head, row, n]
                summed = splat(0)
                for n in range(len(seen)):
                    each = (pull[row - start, n] - mean) * shares[head, row, n] * np.float32(_SCALE)
                    pull[row - start, n] = each
                    summed = multiply_add(load(key, (seen[n], column)), each, summed)
                store(found, (0, row, column), summed)
            # Key by key, so that each sum stays in the registers.
            for n in range(len(seen)):
                summed = load(found, (1, seen[n], column))
                for row in range(start, end):
                    summed = multiply_add(load(query, (row, column)), pull[row - start, n], summed)
                store(found, (1, seen[n], column), summed)
                summed = load(found, (2, seen[n], column))
                for row in range(start, end):
                    summed = multiply_add(
                        load(gradient, (row, column)), shares[head, row, n], summed
                    )
                store(found, (2, seen[n], column), summed)
