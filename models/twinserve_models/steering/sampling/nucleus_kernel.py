"""The plain model's nucleus (Eq. 10), with no sort of the vocabulary."""

from typing import NamedTuple

import numpy as np

from twinserve_models.kernels.compiling import (
    Array,
    in_parallel,
    inlined,
    kernel,
    own_share,
)
from twinserve_models.kernels.vectors import (
    LANES,
    above,
    count_lanes,
    exponentiate,
    lanes_above,
    load,
    load_padded,
    lowest_lane,
    splat,
    store,
    total,
)

_FEW = 2048  # up to here, comparing all pairs by vectors is faster than a merge sort


class Candidates(NamedTuple):
    """The tokens that each row may take, the likeliest first. Only `counts[row]` are filled in."""

    counts: Array  # [rows]
    tokens: Array  # [rows, room]
    weights: Array  # in proportion to the plain model's probabilities
    evidence: Array  # log p(attributes), which the heads add to

    @classmethod
    def empty(cls, rows: int, room: int) -> "Candidates":
        tokens = np.empty((rows, room), np.int64)
        return cls(np.empty(rows, np.int64), tokens, *np.empty((2, rows, room), np.float32))


@kernel
def find_candidates(
    threads: int, logits: Array, table: Array, uniforms: Array, found: Candidates
) -> None:
    """Eq. 10. A plain row with no cap gets a single candidate, which is already its sample."""
    in_parallel(_find_share, threads, (logits, table, uniforms, found))


@kernel
def _find_share(logits: Array, table: Array, uniforms: Array, found: Candidates) -> None:
    size = logits.shape[1]
    weights, likely = np.empty(size + -size % LANES, np.float32), np.empty(size, np.int64)
    for row in own_share(len(logits)):
        settings = table[row]
        # Steering takes the temperature last: a cold nucleus would leave it nothing to choose.
        temperature = 1.0 if settings.is_steered else settings.temperature
        goal = exponentiate(logits[row], 1 / temperature, weights) * settings.top_p
        cap, count = int(settings.top_k), 1
        if cap < size or settings.is_steered:
            listed = _list_likely(weights, cap, goal if cap == size else np.inf, likely)
            ranked = likely[descending(weights[likely[:listed]])[:cap]]
            if cap < size:
                goal = mass_of(weights[ranked]) * settings.top_p
            count = shortest_start(weights[ranked], goal)
            for place in range(count):
                found.tokens[row, place] = ranked[place]
        else:
            found.tokens[row, 0] = _sample_by_rejection(weights, goal, uniforms[row])
        found.counts[row] = count
        for place in range(count):
            found.weights[row, place] = weights[found.tokens[row, place]]
            found.evidence[row, place] = 0


@inlined
def _list_likely(weights: Array, count: int, mass: float, likely: Array) -> int:
    """Lower a bar until `count` tokens or `mass` lie above it, and list those. The top is 1."""
    bar = 2.0**-6
    while True:
        listed, listed_mass = 0, 0.0
        for start in range(0, len(weights), LANES):
            lanes = lanes_above(load(weights, (start,)), bar)
            while lanes:
                likely[listed] = start + lowest_lane(lanes)
                listed_mass += weights[likely[listed]]
                listed += 1
                lanes &= lanes - 1
        if listed == 0:  # every token is barred
            likely[0] = 0
            return 1
        if listed >= count or listed_mass >= mass or bar == 0:
            return listed
        # Word frequencies follow Zipf's law, so this is about the step that is needed.
        bar = bar * min(0.5, 0.7 * listed / count) if mass == np.inf else bar / 4
        bar = bar if bar > 1e-20 else 0.0


@inlined
def _sample_by_rejection(weights: Array, goal: float, uniform: float) -> int:
    """Draw from all tokens. If the likelier ones already reach `goal`, the token lies outside the
    nucleus, and so do all that are no likelier: draw again from the rest."""
    bar, mass, token = 0.0, _mass_above(weights, 0.0), 0
    while mass > 0 and (bar == 0 or mass >= goal):
        token = _draw_above(weights, bar, uniform * mass)
        bar = weights[token]
        mass = _mass_above(weights, bar)
        uniform = (int(uniform * 2**48) * 0x5DEECE66D + 11) % 2**48 / 2**48  # as drand48
    return token


@inlined
def _mass_above(weights: Array, bar: float) -> float:
    sums = splat(0)
    for start in range(0, len(weights), LANES):
        sums += above(load(weights, (start,)), bar)
    return float(total(sums))


@inlined
def _draw_above(weights: Array, bar: float, target: float) -> int:
    """The token at which the running sum of the weights above `bar` passes `target`."""
    block, left, token = 0, target, 0
    for start in range(0, len(weights), LANES):
        mass = total(above(load(weights, (start,)), bar))
        if mass > 0:
            block, left = start, target
            target -= mass
            if target <= 0:
                break
    for place in range(block, block + LANES):
        if weights[place] > bar:
            token = place
            left -= weights[place]
            if left <= 0:
                break
    return token


@kernel
def descending(values: Array) -> Array:
    """The places of `values` from the largest down; equal values keep their order."""
    size = len(values)
    if size > _FEW:
        return np.argsort(-values, kind="mergesort")
    order, padded = np.full(size, -1), np.empty(size + LANES, np.float32)
    for start in range(0, size, LANES):
        store(padded, (start,), load_padded(values, (start,), -np.inf))
    for place in range(size):
        rank = 0
        for start in range(0, size, LANES):
            rank += count_lanes(lanes_above(load(padded, (start,)), values[place]))
        while order[rank] >= 0:
            rank += 1
        order[rank] = place
    return order


@inlined
def mass_of(weights: Array) -> float:
    mass = 0.0
    for weight in weights:
        mass += weight
    return mass


@inlined
def shortest_start(weights: Array, goal: float) -> int:
    """How many weights it takes to reach `goal`, the crossing one included."""
    mass = 0.0
    for place in range(len(weights)):
        mass += weights[place]
        if mass >= goal:
            return place + 1
    return len(weights)
