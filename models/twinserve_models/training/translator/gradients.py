"""One step's gradient, worked out in the way that suits the device."""

import math
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from functools import partial
from itertools import count

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.data import DataLoader

from twinserve_models.kermit.network.canvas import PackedTokens
from twinserve_models.kermit.network.checkpoint import Kermit
from twinserve_models.kermit.network.network import Network
from twinserve_models.kernels import int8
from twinserve_models.runtime.devices import has_fast_bfloat16
from twinserve_models.training.translator.attention_kernel import span_attention
from twinserve_models.training.translator.batches import Batches
from twinserve_models.training.translator.examples import SAMPLE_ROWS, Examples
from twinserve_models.training.translator.loss import insertion_loss, slot_loss
from twinserve_models.training.translator.mix import Mix
from twinserve_models.training.translator.products_kernel import Int8Products
from twinserve_models.training.translator.recipe import Recipe
from twinserve_models.training.translator.shortlists import Shortlister

_PART_TOKENS = 2048
_CPU_WORKERS = 2  # more would wait on each other for the interpreter
_DATA_WORKERS = 14
_GPU_ATTENTION = [SDPBackend.CUDNN_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]

# Called with a step's number, it sets every gradient and returns the mean loss of a slot.
Backpropagate = Callable[[int], Tensor]


class InParts:
    """For a CPU: threads take parts of a batch, since these matrices are too small to share."""

    def __init__(self, model: Kermit, mix: Mix, recipe: Recipe) -> None:
        self._network = model.network
        self._network.attention = span_attention
        self._network.piece.sparse = True  # a part uses a fraction of the table
        self._parameters = list(model.network.parameters())
        self._pool = _start_workers()
        self._seed = abs(recipe.seed)
        self._parts = 2 * math.ceil(recipe.batch_tokens / (2 * _PART_TOKENS))
        sample = mix.sample(SAMPLE_ROWS)
        self._shortlist = Shortlister(model, sample[::2], recipe.shortlist)
        self.batches = Batches(
            Examples(mix, sample, model, recipe).draw,
            recipe,
            math.ceil(recipe.batch_tokens / self._parts),
            is_fixed=False,
            is_single=model.network.shape.sources_read_targets,
        )

    def __call__(self, step: int) -> Tensor:
        numbers = range(step * self._parts, (step + 1) * self._parts)
        losses, slots, gradients = zip(*self._pool.map(self._differentiate, numbers), strict=True)
        # Summed in a fixed order, so that the result does not depend on which thread was first.
        for parameter, *parts in zip(self._parameters, *gradients, strict=True):
            parameter.grad = torch.zeros_like(parameter)
            for part in parts:
                parameter.grad.add_(part, alpha=1 / sum(slots))
        return torch.stack(losses).sum().div(sum(slots))

    def _differentiate(self, number: int) -> tuple[Tensor, int, Sequence[Tensor]]:
        batch = self.batches[number]
        shortlists = self._shortlist(batch, (self._seed, number))
        with fast_products(self._network):
            loss = insertion_loss(self._network, [*map(torch.from_numpy, batch)], shortlists)
        gradients = torch.autograd.grad(loss, self._parameters, materialize_grads=True)
        return loss.detach(), len(batch.gap), gradients


class Compiled:
    """For a GPU: processes build batches of one shape, and nothing waits for the device."""

    def __init__(self, model: Kermit, mix: Mix, recipe: Recipe, backend: str = "inductor") -> None:
        self._network = model.network
        compiled = partial(torch.compile, dynamic=False, fullgraph=True, backend=backend)
        # The blocks share one graph, so a deep network compiles as quickly as a shallow one.
        for block in self._network.blocks:
            block.forward = compiled(block.forward)
        self._loss = compiled(slot_loss)
        self.batches = Batches(
            Examples(mix, mix.sample(SAMPLE_ROWS), model, recipe).draw,
            recipe,
            recipe.batch_tokens,
            is_fixed=True,
            is_single=model.network.shape.sources_read_targets,
        )
        self._loaded: Iterator[Sequence[Tensor]] | None = None

    def __call__(self, step: int) -> Tensor:
        """Steps must come in order."""
        device = self._network.piece.weight.device
        if self._loaded is None:
            self.batches[step]  # compiles the sampling once, before the workers fork
            workers = min(_DATA_WORKERS, torch.get_num_threads() - 1)
            is_cuda = device.type == "cuda"
            self._loaded = iter(
                DataLoader(
                    self.batches, None, sampler=count(step), num_workers=workers, pin_memory=is_cuda
                )
            )
        batch = [part.to(device, non_blocking=True) for part in next(self._loaded)]
        with _autocast(self._network), sdpa_kernel(_GPU_ATTENTION, set_priority=True):
            states = self._network.token_states(PackedTokens(*batch[0]))
            loss: Tensor = self._loss(self._network, states, batch) / (batch[2] >= 0).sum()
            loss.backward()
        return loss.detach()


@contextmanager
def fast_products(network: Network) -> Iterator[None]:
    """On a CPU, in this thread."""
    with _autocast(network), Int8Products() if int8.is_available() else nullcontext():
        yield


def _autocast(network: Network) -> torch.autocast:
    device = network.piece.weight.device
    return torch.autocast(device.type, torch.bfloat16, enabled=has_fast_bfloat16(device))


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
