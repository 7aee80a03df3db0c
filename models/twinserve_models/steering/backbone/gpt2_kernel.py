"""GPT-2's whole forward pass as one kernel, in int8 with a float16 cache.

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
from twinserve_models.kernels.layers import add_and_normalise, gelu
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

__all__ = ["Batch", "Weights", "Workspace", "forward"]

_LOOKAHEAD = 16  # slots


class Weights(NamedTuple):
    token_embeddings: Array
    position_embeddings: Array
    norms: Array  # [2 * layers + 1, 2, width]: gain and bias, in the order of use
    epsilon: float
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
    keys: Array  # [layers, heads, slots, 64]
    values: Array


class Workspace(NamedTuple):
    states: Array  # [rows, width]: any layer's input or output, and the result at the end
    stream: Array  # the residual stream
    attention: Array  # queries, keys and values side by side
    hidden: Array  # the MLP's
    scores: Array  # [heads, positions]
    levels: Levels

    @classmethod
    def empty(cls, weights: Weights, rows: int) -> "Workspace":
        positions, width = weights.position_embeddings.shape
        hidden = weights.mlp_out.gain.shape[1]
        states, stream, attention, mlp = (
            np.empty((rows, columns), np.float32) for columns in (width, width, 3 * width, hidden)
        )
        scores = np.empty((width // LANES, positions + LANES), np.float32)
        return cls(states, stream, attention, mlp, scores, Levels.empty(rows, max(width, hidden)))


@kernel
def forward(threads: int, weights: Weights, batch: Batch, work: Workspace) -> None:
    """Fill the batch's slots of the cache, and leave the final states in `work.states`."""
    in_parallel(_forward_share, threads, (weights, batch, work))


@kernel
def _forward_share(weights: Weights, batch: Batch, work: Workspace) -> None:
    states, levels = work.states, work.levels
    for row in own_share(len(states)):
        for start in range(0, states.shape[1], LANES):
            token = load(weights.token_embeddings, (batch.tokens[row], start))
            position = load(weights.position_embeddings, (batch.positions[row], start))
            store(work.stream, (row, start), token)
            store(states, (row, start), position)
    for layer in range(len(batch.keys)):
        add_and_normalise(work.stream, states, weights.norms[2 * layer], weights.epsilon)
        linear_share(states, weights.attention_in, layer, levels, work.attention)
        for head in own_share(batch.keys.shape[1]):
            _attend(batch, layer, head, work)
        barrier()
        linear_share(states, weights.attention_out, layer, levels, states)
        add_and_normalise(work.stream, states, weights.norms[2 * layer + 1], weights.epsilon)
        linear_share(states, weights.mlp_in, layer, levels, work.hidden)
        gelu(work.hidden)
        linear_share(work.hidden, weights.mlp_out, layer, levels, states)
    add_and_normalise(work.stream, states, weights.norms[-1], weights.epsilon)


@inlined
def _attend(batch: Batch, layer: int, head: int, work: Workspace) -> None:
    """One head, for every row. It reads the cache in place, and only each row's own slots."""
    keys, values, scores = batch.keys[layer, head], batch.values[layer, head], work.scores[head]
    column, width = head * LANES, work.states.shape[1]
    for row in range(len(batch.tokens)):
        length = batch.positions[row] + 1
        slots = batch.slots[batch.starts[row] :]
        store(keys, (slots[length - 1], 0), load(work.attention, (row, width + column)))
        store(values, (slots[length - 1], 0), load(work.attention, (row, 2 * width + column)))

        query = load(work.attention, (row, column))
        for place in range(length):
            coming = slots[min(place + _LOOKAHEAD, length - 1)]
            for line in (0, 32):
                prefetch(keys, (coming, line))
                prefetch(values, (coming, line))
            scores[place] = total(query * load(keys, (slots[place], 0)))
        mass = exponentiate(scores[:length], LANES**-0.5, scores)
        output = splat(0)
        for place in range(length):
            output = multiply_add(load(values, (slots[place], 0)), scores[place], output)
        store(work.states, (row, column), output * (1 / mass))
