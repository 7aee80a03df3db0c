"""All of KERMIT's blocks as one kernel, in int8. A canvas gives the same bits in any batch."""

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
    splat,
    store,
    total,
)

_EPSILON = 1e-5


class Weights(NamedTuple):
    norm: Array  # [2, width]: a gain of 1 and a bias of 0
    attention_in: Matrices
    attention_out: Matrices
    up: Matrices
    down: Matrices


class Work(NamedTuple):
    """One row for each token, with no padding."""

    states: Array  # [rows, width]: the embeddings at the start, and the result at the end
    rotation: Array  # [2, rows, 64]
    spans: Array  # of `spans_of`
    stream: Array  # the residual stream, zero at the start
    attention: Array  # queries, keys and values side by side
    hidden: Array
    scratch: Array  # [heads, rows + 128]
    levels: Levels

    @classmethod
    def of(cls, weights: Weights, states: Array, rotation: Array, spans: Array) -> "Work":
        (rows, width), hidden = states.shape, weights.down.gain.shape[1]
        shapes = (rows, 3 * width), (rows, hidden), (width // LANES, rows + 2 * LANES)
        attention, between, scratch = (np.empty(shape, np.float32) for shape in shapes)
        stream, levels = np.zeros_like(states), Levels.empty(rows, max(width, hidden))
        return cls(states, rotation, spans, stream, attention, between, scratch, levels)


@kernel
def forward(threads: int, weights: Weights, work: Work) -> None:
    in_parallel(_forward_share, threads, (weights, work))


@kernel
def _forward_share(weights: Weights, work: Work) -> None:
    states, levels = work.states, work.levels
    add_and_normalise(work.stream, states, weights.norm, _EPSILON)
    for layer in range(len(weights.up.gain)):
        linear_share(states, weights.attention_in, layer, levels, work.attention)
        for head in own_share(len(work.scratch)):
            _rotate(work, head)
            _attend(work, head)
        barrier()
        linear_share(states, weights.attention_out, layer, levels, states)
        add_and_normalise(work.stream, states, weights.norm, _EPSILON)
        linear_share(states, weights.up, layer, levels, work.hidden)
        gelu(work.hidden)
        linear_share(work.hidden, weights.down, layer, levels, states)
        add_and_normalise(work.stream, states, weights.norm, _EPSILON)


@inlined
def _rotate(work: Work, head: int) -> None:
    rows, width = work.states.shape
    for row in range(rows):
        cos, sin = load(work.rotation, (0, row, 0)), load(work.rotation, (1, row, 0))
        for column in (head * LANES, width + head * LANES):
            vector = load(work.attention, (row, column))
            # The middle of two copies is the vector with its halves exchanged.
            store(work.scratch, (head, 0), vector)
            store(work.scratch, (head, LANES), vector)
            rolled = load(work.scratch, (head, LANES // 2))
            store(work.attention, (row, column), multiply_add(vector, cos, rolled * sin))


@inlined
def _attend(work: Work, head: int) -> None:
    attention, scores = work.attention, work.scratch[head]
    column, width = head * LANES, work.states.shape[1]
    for start, end, first, last in work.spans:
        sources = last - first
        for row in range(start, end):
            query = load(attention, (row, column))
            for n in range(sources + end - start):
                other = first + n if n < sources else start + n - sources
                scores[n] = total(query * load(attention, (other, width + column)))
            mass = exponentiate(scores[: sources + end - start], LANES**-0.5, scores)
            output = splat(0)
            for n in range(sources + end - start):
                other = first + n if n < sources else start + n - sources
                output = multiply_add(
                    load(attention, (other, 2 * width + column)), scores[n], output
                )
            store(work.states, (row, column), output * (1 / mass))
