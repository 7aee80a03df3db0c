"""One batch's gradient, worked out in the way that suits the device."""

import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate, groupby

import torch
from torch import Tensor

from twinserve_models.kermit.network.canvas import size
from twinserve_models.kermit.network.network import Network
from twinserve_models.runtime.devices import has_fast_bfloat16
from twinserve_models.training.translator.loss import Example, insertion_loss

_CPU_PARTS = 4
_CPU_WORKERS = 2  # more would wait on each other for the interpreter


class Backpropagator:
    """On a CPU, threads take parts of the batch: these matrices are too small to share well."""

    def __init__(self, network: Network, tree_temperature: float) -> None:
        self._network = network
        self._parameters = list(network.parameters())
        self._tree_temperature = tree_temperature
        self._device = network.piece.weight.device
        self._pool = _start_workers()

    def __call__(self, examples: Sequence[Example]) -> float:
        """Set every parameter's gradient, and return the mean loss of a slot."""
        slots = sum(len(example.gaps) for example in examples)
        if self._device.type == "cuda":
            results = [self._differentiate(examples, slots)]
        else:
            parts = split_by_size(examples, _CPU_PARTS)
            results = list(self._pool.map(lambda part: self._differentiate(part, slots), parts))
        losses, gradients = zip(*results, strict=True)
        # Summed in a fixed order, so that the result does not depend on which thread was first.
        for parameter, (first, *others) in zip(
            self._parameters, zip(*gradients, strict=True), strict=True
        ):
            parameter.grad = sum(others, first)
        return float(sum(losses))

    def _differentiate(
        self, examples: Sequence[Example], slots: int
    ) -> tuple[Tensor, Sequence[Tensor]]:
        in_bfloat16 = has_fast_bfloat16(self._device)
        with torch.autocast(self._device.type, torch.bfloat16, enabled=in_bfloat16):
            loss = insertion_loss(self._network, examples, self._tree_temperature) / slots
        return loss.detach(), torch.autograd.grad(loss, self._parameters, materialize_grads=True)


def split_by_size(examples: Sequence[Example], parts: int) -> list[list[Example]]:
    """At most `parts` parts of about equal tokens, the largest canvases first.

    Canvases of like size pack into narrow rows, and a part stays in the cache.
    """
    ordered = sorted(examples, key=lambda example: -size(example.canvas))
    *starts, total = accumulate((size(example.canvas) for example in ordered), initial=0)
    placed = groupby(zip(starts, ordered, strict=True), lambda pair: pair[0] * parts // total)
    return [[example for _, example in part] for _, part in placed]


def _start_workers() -> ThreadPoolExecutor:
    """Threads that divide torch's own among them."""
    threads = torch.get_num_threads()
    workers = min(_CPU_WORKERS, threads)
    everyone = threading.Barrier(workers)

    def prepare(_: int) -> None:
        torch.get_num_threads()  # a thread's first use of torch would undo the next line
        torch.set_num_threads(threads // workers)
        torch.set_flush_denormal(True)
        everyone.wait()

    pool = ThreadPoolExecutor(workers)
    list(pool.map(prepare, range(workers)))
    torch.set_num_threads(threads)  # threads yet to start inherit the last value set
    return pool
