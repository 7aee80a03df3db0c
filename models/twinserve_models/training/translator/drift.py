"""Noticing that two sides of a corpus have slipped against each other, from line lengths."""

from collections.abc import Sequence

import numpy as np

from twinserve_models.errors import DataError

_WINDOW = 60
_SHIFTS = (1, -1, 2, -2, 3, -3)


def check_alignment(
    name: str,
    lines: Sequence[str],
    other_name: str,
    other_lines: Sequence[str],
    line_numbers: Sequence[int] | None = None,
) -> None:
    slip = _first_slip(lines, other_lines)
    if slip is not None:
        raise DataError(
            f"{other_name}, near line {line_numbers[slip] if line_numbers else slip + 1}: from "
            f"here the lines do not match those of {name}. Look for a missing or split line."
        )
    if len(lines) != len(other_lines):
        raise DataError(
            f"{other_name}, line {min(len(lines), len(other_lines)) + 1}: it has "
            f"{len(other_lines):,} lines and {name} has {len(lines):,}. Each line must "
            "translate the same line of the other."
        )


def _first_slip(lines: Sequence[str], other_lines: Sequence[str]) -> int | None:
    """The index from which lengths agree with those of a neighbouring line, and not their own."""
    count = min(len(lines), len(other_lines))
    first, second = (
        np.log1p([len(line) for line in side[:count]]) for side in (lines, other_lines)
    )
    for start in range(0, count - _WINDOW + 1, _WINDOW // 2):
        window = slice(start, start + _WINDOW)
        if _correlation(first[window], second[window]) > 0.25:
            continue
        for shift in _SHIFTS:
            shifted = np.roll(second, shift)
            if _correlation(first[window], shifted[window]) > 0.75:
                offset = np.median(first - second)
                gain = abs(first - shifted - offset) - abs(first - second - offset)
                return int(np.argmax(np.cumsum(np.append(0, gain[: window.stop]))))
    return None


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    spread = first.std() * second.std()
    return (
        float(((first - first.mean()) * (second - second.mean())).mean() / spread) if spread else 0
    )
