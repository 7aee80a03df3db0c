"""Recording a function's kernels once for each of a few shapes, and replaying them at each step.

Only `CudaCapture` needs a GPU. Tests put a tracer in its place, and run the rest on the CPU.
"""

import logging
from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor

__all__ = ["BATCH_SIZES", "Capture", "CudaCapture", "Graphs"]

logger = logging.getLogger(__name__)

BATCH_SIZES = (1, 8, 32, 64, 128, 256)

Shape = tuple[int, ...]
# Records a call. Replaying it reads the same input tensors again, with their new values.
Capture = Callable[[Callable[[], Tensor]], Callable[[], Tensor]]


class CudaCapture:
    """Its graphs share their memory, so a result has to be copied before the next replay."""

    def __init__(self, device: torch.device) -> None:
        self._device = device
        self._stream = torch.cuda.Stream(device)
        self._pool = torch.cuda.graph_pool_handle()

    def __call__(self, function: Callable[[], Tensor]) -> Callable[[], Tensor]:
        graph = torch.cuda.CUDAGraph()
        torch.cuda.synchronize(self._device)
        # A capture that fails leaves its stream current; this block puts the usual one back.
        with torch.cuda.device(self._device), torch.cuda.stream(self._stream):
            for _ in range(2):  # libraries set themselves up in their first calls
                function()
            with torch.cuda.graph(graph, pool=self._pool, stream=self._stream):
                result = function()

        def replay() -> Tensor:
            graph.replay()
            return result

        return replay


class Graphs:
    """It holds no graph if there is no `capture`, or if one fails or differs from `function`."""

    @torch.no_grad()
    def __init__(
        self,
        name: str,
        function: Callable[..., Tensor],
        shapes: Sequence[Shape],
        example: Callable[[Shape, torch.Generator], Sequence[Tensor]],
        capture: Capture | None,
    ) -> None:
        """`shapes` go from the cheapest up, and `example` makes random inputs for one."""
        self._shapes = shapes
        self._graphs: dict[Shape, tuple[Sequence[Tensor], Callable[[], Tensor]]] = {}
        if capture is None:
            return
        generator = torch.Generator().manual_seed(0)
        try:
            for shape in reversed(shapes):  # the others then fit into the largest one's memory
                inputs = example(shape, generator)
                self._graphs[shape] = inputs, capture(partial(function, *inputs))
            for shape in shapes:
                others = example(shape, generator)
                replayed = self.run(shape, *others)
                torch.testing.assert_close(replayed, function(*others), atol=0.02, rtol=0)
        except Exception as error:
            self._graphs.clear()
            cause = str(error).strip().partition("\n")[0]
            logger.warning("Running %s without CUDA graphs, which is slower: %s", name, cause)

    def smallest_for(self, *sizes: int) -> Shape | None:
        for shape in self._shapes if self._graphs else ():
            if all(size <= room for size, room in zip(sizes, shape, strict=True)):
                return shape
        return None

    def run(self, shape: Shape, *inputs: Tensor) -> Tensor:
        """Rows that `inputs` lack keep their values from earlier calls."""
        own_inputs, replay = self._graphs[shape]
        for own, given in zip(own_inputs, inputs, strict=True):
            own[: len(given)].copy_(given)
        return replay().clone()
