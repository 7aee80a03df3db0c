"""Noticing that two sides of a corpus have slipped against each other, from line lengths."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from twinserve_models.errors import DataError

_WINDOW = 60
_SHIFTS = (1, -1, 2, -2, 3, -3)


def check_alignment(sides: Mapping[str, Sequence[int]], lines: Sequence[int] = ()) -> None:
    """`sides` has the lengths of each side's lines, under its name; `lines` has their numbers."""
    (name, lengths), *others = sides.items()
    for other_name, other in others:
        count = min(len(lengths), len(other))
        both = np.log1p([lengths[:count], other[:count]])
        filled = np.flatnonzero(both.all(0))
        if (slip := _first_slip(*both[:, filled])) is not None:
            line = lines[filled[slip]] if lines else filled[slip] + 1
            raise DataError(
                f"{other_name}, near line {line}: from here the lines do not match those of "
                f"{name}. Look for a missing or split line."
            )
        if len(lengths) != len(other):
            raise DataError(
                f"{other_name}, line {count + 1}: it has {len(other):,} lines and {name} has "
                f"{len(lengths):,}. Each line must translate the same line of the other."
            )


def _first_slip(first: np.ndarray, second: np.ndarray) -> int | None:
    """The index from which lengths agree with those of a neighbouring line, and not their own."""
    if len(first) < _WINDOW:
        return None
    windows = _standard_windows(first)
    own, *shifted = (
        (windows * _standard_windows(np.roll(second, shift))).mean(1) for shift in (0, *_SHIFTS)
    )
    for window, shift in np.argwhere(((own <= 0.25) & (np.array(shifted) > 0.75)).T)[:1]:
        moved = first - np.median(first - second)
        gain = abs(moved - np.roll(second, _SHIFTS[shift])) - abs(moved - second)
        return int(np.argmax(np.cumsum(np.append(0, gain[: (window + 2) * _WINDOW // 2 - 1]))))
    return None


def _standard_windows(values: np.ndarray) -> np.ndarray:
    """Half-overlapping windows, scaled so that the mean of a product of two is a correlation."""
    windows = sliding_window_view(values, _WINDOW)[:: _WINDOW // 2]
    centred: np.ndarray = windows - windows.mean(1, keepdims=True)
    return centred / np.maximum(centred.std(1, keepdims=True), 1e-6)  # type: ignore[no-any-return]
