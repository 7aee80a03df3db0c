"""Recording a function's kernels once for each of a few shapes, and replaying them at each step.

Only `CudaCapture` needs a GPU. Tests put a tracer in its place, and run the rest on the CPU.
"""

import logging
from collections.abc import Callable, Sequence
from functools import partial
from typing import Generic, TypeVar

import torch

from twinserve_models.runtime.devices import profile

logger = logging.getLogger(__name__)

ShapeT = TypeVar("ShapeT")
# Records a call. Replaying it runs the same kernels on the same memory, and no Python.
Capture = Callable[[Callable[[], object]], Callable[[], object]]


class CudaCapture:
    """Its graphs share their working memory, so they must not run at the same time."""

    def __init__(self, device: torch.device) -> None:
        self._device = device
        self._stream = torch.cuda.Stream(device)
        self._pool = torch.cuda.graph_pool_handle()

    def __call__(self, function: Callable[[], object]) -> Callable[[], object]:
        graph = torch.cuda.CUDAGraph()
        torch.cuda.synchronize(self._device)
        # A capture that fails leaves its stream current; this block puts the usual one back.
        with torch.cuda.device(self._device), torch.cuda.stream(self._stream):
            for _ in range(2):  # libraries set themselves up in their first calls
                function()
            with torch.cuda.graph(graph, self._pool, self._stream, "thread_local"):
                function()
        return graph.replay


def capture_for(device: torch.device) -> Capture | None:
    return CudaCapture(device) if profile(device).has_graphs else None


class Captured(Generic[ShapeT]):
    """`function(shape)`, replayed from a graph. With no `capture`, it is simply called.

    It must read and write only tensors that outlive it, never wait for the device, and do no harm
    when it is called here, a few times for each shape. `shapes` go from the cheapest up.
    """

    def __init__(
        self,
        function: Callable[[ShapeT], None],
        shapes: Sequence[ShapeT],
        capture: Capture | None,
    ) -> None:
        record: Capture = capture or (lambda call: call)
        # The largest first: the others then fit into its memory.
        self._calls = {shape: record(partial(function, shape)) for shape in reversed(shapes)}

    def __call__(self, shape: ShapeT) -> None:
        self._calls[shape]()


def steps_up_to(largest: int) -> list[int]:
    """1, 2, 3, 4, 6, 8, 12… up to `largest`. Padding to the next wastes under a third."""
    steps = {factor << power for factor in (1, 3) for power in range(largest.bit_length())}
    return [*sorted(step for step in steps if step < largest), largest]


def fall_back(name: str, error: Exception) -> str:
    """Log that a fast path could not be set up or failed its check, and return the cause."""
    first_line = str(error).strip().partition("\n")[0]
    cause = f"{type(error).__name__}: {first_line}"
    logger.warning("%s runs on the reference path, which is far slower. %s", name, cause)
    return cause
