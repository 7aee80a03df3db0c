"""Work on several corpora at once, so that a GPU does not wait minutes for its first step."""

from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import TypeVar

import torch

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def side_by_side(work: Callable[[_Item], _Result], items: Sequence[_Item]) -> list[_Result]:
    if (workers := min(len(items), torch.get_num_threads())) < 2:
        return list(map(work, items))
    with ProcessPoolExecutor(workers) as pool:
        return list(pool.map(work, items))
