"""What a transformer does between its matrix products. Each thread takes its own rows."""

import numpy as np

from twinserve_models.kernels.compiling import Array, inlined, kernel, own_share
from twinserve_models.kernels.vectors import LANES, load, sigmoid, splat, store, total


@kernel
def add_and_normalise(
    stream: Array, states: Array, norm: Array, epsilon: float, centre: bool = True
) -> None:
    """Add `states` to the stream, and replace them with its layer norm, or uncentred RMS norm."""
    width = states.shape[1]
    for row in own_share(len(states)):
        sums = squares = splat(0)
        for start in range(0, width, LANES):
            x = load(stream, (row, start)) + load(states, (row, start))
            store(stream, (row, start), x)
            sums += x
        mean = total(sums) / width if centre else 0.0
        for start in range(0, width, LANES):
            x = load(stream, (row, start)) - mean
            squares += x * x
        factor = 1 / np.sqrt(total(squares) / width + epsilon)
        for start in range(0, width, LANES):
            x = (load(stream, (row, start)) - mean) * factor
            store(states, (row, start), x * load(norm, (0, start)) + load(norm, (1, start)))


@inlined
def gelu(hidden: Array) -> None:
    for row in own_share(len(hidden)):
        for start in range(0, hidden.shape[1], LANES):
            x = load(hidden, (row, start))
            # The tanh formula, with (1 + tanh y) / 2 written as sigmoid 2y.
            store(hidden, (row, start), x * sigmoid(x * (1.5957691216 + 0.0713548163 * x * x)))


@inlined
def swiglu(hidden: Array, gated: Array) -> None:
    """The first half of each row of `hidden` gates the second."""
    width = gated.shape[1]
    for row in own_share(len(gated)):
        for start in range(0, width, LANES):
            gate = load(hidden, (row, start))
            store(gated, (row, start), gate * sigmoid(gate) * load(hidden, (row, width + start)))
