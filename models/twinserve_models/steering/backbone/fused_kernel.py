"""A backbone's whole forward pass as one kernel, in int8 with a float16 cache.

No operation mixes rows, so a token's state is the same to the bit in any batch.
"""

from typing import NamedTuple

import numpy as np

from twinserve_models.kernels.compiling import (
    Array,
    barrier,
    in_parallel,
    inlined,
    kernel,
    own_share,
)
from twinserve_models.kernels.layers import add_and_normalise, gelu, swiglu
from twinserve_models.kernels.products import Levels, Matrices, linear_share
from twinserve_models.kernels.vectors import (
    LANES,
    exponentiate,
    load,
    multiply_add,
    prefetch,
    splat,
    store,
    total,
)

_LOOKAHEAD = 16  # slots


class Weights(NamedTuple):
    is_gpt2: bool  # layer norm, GELU and learnt positions; else RMS norm, SwiGLU and rotary ones
    epsilon: float
    embeddings: Array
    positions: Array  # [context, width] to add; or [context, head_width]: cosines, then sines
    norms: Array  # [2 * layers + 1, 2, width]: gain and bias, in the order of use
    head_norms: Array  # [layers or 0, 2, head_width]: the gains of queries and of keys
    attention_in: Matrices
    attention_out: Matrices
    mlp_in: Matrices
    mlp_out: Matrices


class Batch(NamedTuple):
    """One row for each token. Its sequence is `slots[start : start + position + 1]`."""

    tokens: Array
    positions: Array
    starts: Array
    slots: Array
    keys: Array  # [layers, kv_heads, slots, head_width]
    values: Array


class Workspace(NamedTuple):
    states: Array  # [rows, width]: a layer's input or output, and the result at the end
    stream: Array  # the residual stream
    attention: Array  # queries, keys and values side by side
    attended: Array
    hidden: Array  # the MLP's
    gated: Array  # half as wide, after SwiGLU
    levels: Levels

    @classmethod
    def empty(cls, weights: Weights, rows: int) -> "Workspace":
        width = weights.embeddings.shape[1]
        attention = weights.attention_in.bias.shape[1], weights.attention_out.gain.shape[1]
        mlp = weights.mlp_in.bias.shape[1], weights.mlp_out.gain.shape[1]
        widths = width, width, *attention, *mlp
        levels = Levels.empty(rows, max(width, attention[1], mlp[1]))
        return cls._make([*(np.empty((rows, each), np.float32) for each in widths), levels])


@kernel
def forward(threads: int, weights: Weights, batch: Batch, work: Workspace) -> None:
    """Fill the batch's slots of the cache, and leave the final states in `work.states`."""
    in_parallel(_forward_share, threads, (weights, batch, work))


@kernel
def _forward_share(weights: Weights, batch: Batch, work: Workspace) -> None:
    states, levels, is_gpt2 = work.states, work.levels, weights.is_gpt2
    for row in own_share(len(states)):
        for start in range(0, states.shape[1], LANES):
            store(work.stream, (row, start), load(weights.embeddings, (batch.tokens[row], start)))
            place = load(weights.positions, (batch.positions[row], start)) if is_gpt2 else splat(0)
            store(states, (row, start), place)
    scores = np.empty(len(weights.positions) + LANES, np.float32)
    for layer in range(len(batch.keys)):
        add_and_normalise(work.stream, states, weights.norms[2 * layer], weights.epsilon, is_gpt2)
        linear_share(states, weights.attention_in, layer, levels, work.attention)
        for row in own_share(len(states)):
            _remember(weights, batch, layer, row, work)
        barrier()
        _attend(batch, layer, work, scores)
        barrier()
        linear_share(work.attended, weights.attention_out, layer, levels, states)
        norm = weights.norms[2 * layer + 1]
        add_and_normalise(work.stream, states, norm, weights.epsilon, is_gpt2)
        linear_share(states, weights.mlp_in, layer, levels, work.hidden)
        if is_gpt2:
            gelu(work.hidden)
        else:
            swiglu(work.hidden, work.gated)
        linear_share(work.hidden if is_gpt2 else work.gated, weights.mlp_out, layer, levels, states)
    add_and_normalise(work.stream, states, weights.norms[-1], weights.epsilon, is_gpt2)


@inlined
def _remember(weights: Weights, batch: Batch, layer: int, row: int, work: Workspace) -> None:
    """Give a row's queries and keys their position, and put its keys and values in the cache."""
    _, kv_heads, _, size = batch.keys.shape
    first_key = work.attended.shape[1]
    first_value, position = first_key + kv_heads * size, batch.positions[row]
    if not weights.is_gpt2:
        for column in range(0, first_value, size):
            head = work.attention[row, column : column + size]
            if len(weights.head_norms):
                gain = weights.head_norms[layer, int(column >= first_key)]
                _normalise(head, gain, weights.epsilon)
            _rotate(head, weights.positions[position])
    slot = batch.slots[batch.starts[row] + position]
    for column in range(0, kv_heads * size, LANES):
        place = layer, column // size, slot, column % size
        store(batch.keys, place, load(work.attention, (row, first_key + column)))
        store(batch.values, place, load(work.attention, (row, first_value + column)))


@inlined
def _normalise(head: Array, gain: Array, epsilon: float) -> None:
    squares = splat(0)
    for start in range(0, len(head), LANES):
        squares += load(head, (start,)) * load(head, (start,))
    factor = 1 / np.sqrt(total(squares) / len(head) + epsilon)
    for start in range(0, len(head), LANES):
        store(head, (start,), load(head, (start,)) * factor * load(gain, (start,)))


@inlined
def _rotate(head: Array, angles: Array) -> None:
    half = len(head) // 2
    lows, highs, cosines, sines = head[:half], head[half:], angles[:half], angles[half:]
    for n in range(half):
        low, high = lows[n], highs[n]
        lows[n], highs[n] = low * cosines[n] - high * sines[n], high * cosines[n] + low * sines[n]


@inlined
def _attend(batch: Batch, layer: int, work: Workspace, scores: Array) -> None:
    """It reads the cache in place. Queries that share keys come one after another."""
    _, kv_heads, _, size = batch.keys.shape
    rows, group = len(batch.tokens), work.attended.shape[1] // size // kv_heads
    for task in own_share(kv_heads * rows * group):
        kv_head, row = divmod(task // group, rows)
        column = (kv_head * group + task % group) * size
        keys, values = batch.keys[layer, kv_head], batch.values[layer, kv_head]
        slots, length = batch.slots[batch.starts[row] :], batch.positions[row] + 1
        scores[:length] = 0
        for part in range(0, size, LANES):
            query = load(work.attention, (row, column + part))
            for place in range(length):
                coming = slots[min(place + _LOOKAHEAD, length - 1)]
                for line in (part, part + LANES // 2):
                    prefetch(keys, (coming, line))
                    prefetch(values, (coming, line))
                scores[place] += total(query * load(keys, (slots[place], part)))
        mass = exponentiate(scores[:length], size**-0.5, scores)
        for part in range(0, size, LANES):
            output = splat(0)
            for place in range(length):
                output = multiply_add(load(values, (slots[place], part)), scores[place], output)
            store(work.attended, (row, column + part), output * (1 / mass))
