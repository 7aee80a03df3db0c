"""A Gemini head (Eq. 12 and 13) for a whole batch. `GeminiHead` is the readable original."""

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
    load,
    load_padded,
    log_sigmoid,
    maximum,
    multiply_add,
    prefetch,
    sigmoid,
    splat,
    store,
    store_clipped,
    total,
)
from twinserve_models.steering.sampling.nucleus_kernel import Candidates

_LOOKAHEAD = 8  # candidates, whose rows of the token table lie anywhere in memory


class Head(NamedTuple):
    """Its width is padded with zeros to whole vectors. Matrices have one row for each input."""

    first_column: int  # of its part of a state
    first_label: int  # among all scores
    max_deviations: float
    state_mean: Array
    state_spread: Array
    shared: Array  # [backbone_width + 1, width]: the last row is the bias
    prefix_gates: Array  # [width + 1, 3 * width]: reset, update, new
    token_gates: Array  # [vocabulary, 3 * width]


class LastLayers(NamedTuple):
    """Each row's own, or one for all."""

    weights: Array  # [rows or 1, labels, width]
    biases: Array  # [rows or 1, labels]
    strengths: Array  # [rows, labels]
    counts: Array  # [rows]: how many of the labels the row wants


@kernel
def listen(
    threads: int, head: Head, last: LastLayers, states: Array, found: Candidates, heard: Array
) -> None:
    """Write the normal discriminator's probabilities into `heard`, and add the faster one's
    evidence to the candidates. `heard` is [rows, scores]."""
    in_parallel(_listen_share, threads, (head, last, states, found, heard))


@kernel
def _listen_share(
    head: Head, last: LastLayers, states: Array, found: Candidates, heard: Array
) -> None:
    _, most_labels, width = last.weights.shape
    inputs = np.empty(len(head.state_mean), np.float32)
    prefix, mixed = np.empty(width, np.float32), np.empty(width, np.float32)
    gates = np.empty(3 * width, np.float32)
    logits = np.empty((most_labels, found.tokens.shape[1]), np.float32)
    for row in own_share(len(states)):
        labels, own = last.counts[row], last.strengths[row]
        if labels == 0:
            continue
        output, biases = last.weights[row % len(last.weights)], last.biases[row % len(last.biases)]
        state = states[row, head.first_column :]
        for column in range(len(inputs)):
            deviation = (state[column] - head.state_mean[column]) / head.state_spread[column]
            inputs[column] = min(max(deviation, -head.max_deviations), head.max_deviations)
        _affine(inputs, head.shared, prefix)
        is_steered = False
        for label in range(labels):
            logit = _logit(prefix, output, label) + biases[label]
            heard[row, head.first_label + label] = 1 / (1 + np.exp(-logit))
            is_steered |= own[label] != 0
        if not is_steered:
            continue

        _affine(prefix, head.prefix_gates, gates)
        count = found.counts[row]
        for place in range(count):
            coming = found.tokens[row, min(place + _LOOKAHEAD, count - 1)]
            for start in range(0, 3 * width, 16):
                prefetch(head.token_gates, (coming, start))
            _mix(prefix, gates, head.token_gates, found.tokens[row, place], mixed)
            for label in range(labels):
                if own[label] != 0:
                    logits[label, place] = _logit(mixed, output, label) + biases[label]
        for label in range(labels):
            if own[label] != 0:
                _add_evidence(logits[label, :count], own[label], found.evidence[row, :count])


@inlined
def _add_evidence(logits: Array, strength: float, evidence: Array) -> None:
    for start in range(0, len(logits), LANES):
        log_p = log_sigmoid(load_padded(logits, (start,), 0) * np.sign(strength))
        store_clipped(
            evidence, (start,), load_padded(evidence, (start,), 0) + log_p * abs(strength)
        )


@inlined
def _affine(inputs: Array, matrix: Array, outputs: Array) -> None:
    for start in range(0, len(outputs), LANES):
        store(outputs, (start,), load(matrix, (len(inputs), start)))
    for row in range(len(inputs)):
        for start in range(0, len(outputs), LANES):
            sums = multiply_add(load(matrix, (row, start)), inputs[row], load(outputs, (start,)))
            store(outputs, (start,), sums)


@inlined
def _mix(prefix: Array, gates: Array, token_gates: Array, token: int, mixed: Array) -> None:
    """The gated cell of Eq. 13."""
    width = len(prefix)
    for first in range(0, width, LANES):
        second, third = first + width, first + 2 * width
        reset = sigmoid(load(token_gates, (token, first)) + load(gates, (first,)))
        update = sigmoid(load(token_gates, (token, second)) + load(gates, (second,)))
        new = load(token_gates, (token, third)) + reset * load(gates, (third,))
        new = 2 * sigmoid(2 * new) - 1  # tanh
        store(mixed, (first,), new + update * (load(prefix, (first,)) - new))


@inlined
def _logit(features: Array, output: Array, label: int) -> float:
    sums = splat(0)
    for start in range(0, len(features), LANES):
        sums += maximum(load(features, (start,)), 0) * load(output, (label, start))
    return float(total(sums))
