"""Fitting linear layers to the int8 kernels.

Plain int8 ruins GPT-2, because a few channels of its activations are huge. Here each input channel
is centred and evened out against the weights first, the mean of the outputs' weights stays in
float32, and each row has a range of its own, which also keeps a request independent of its
neighbours.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from twinserve_models.kernels.compiling import CPU_FEATURES, HAS_THREADS, Array
from twinserve_models.kernels.dots import HAS_VNNI
from twinserve_models.kernels.products import Levels, Matrices, linear
from twinserve_models.kernels.vectors import LANES

_CACHE_LINE = 64


def is_available() -> bool:
    return HAS_THREADS and {"avx2", "fma", "f16c"} <= CPU_FEATURES


class Int8Linear(nn.Module):
    def __init__(
        self, weight: Tensor, bias: Tensor | None, inputs: Tensor, *, mix: bool = False
    ) -> None:
        """`weight` is [outputs, channels]; `inputs` [samples, channels] are typical inputs.

        `mix` spreads each channel over 64, for inputs whose peaks move from token to token.
        """
        super().__init__()
        self._outputs, self._channels = weight.shape
        centre = inputs.mean(0)
        spread = inputs.std(0)
        spread = spread + 0.1 * spread.median() + 1e-8  # a channel may be quiet in the sample only
        common = weight.mean(0)
        own = weight - common
        smoothing = (spread / own.norm(dim=0).clamp(min=1e-8)).sqrt()
        own, common = _padded(own.mul_(smoothing)), _padded(common * smoothing)
        if mix:
            own, common = _unmixing(own), _unmixing(common)
        levels, scale = _quantise(own)
        tiles = levels.to(torch.int8).contiguous().view(torch.int32).unflatten(0, (-1, LANES))
        layer = Matrices(
            gain=_padded(1 / smoothing).numpy(),
            shift=_padded(-centre / smoothing).numpy(),
            is_mixed=np.array(mix),
            common=common.numpy(),
            weights=tiles.transpose(1, 2).numpy(),
            scale=scale.numpy(),
            weight_sums=levels.sum(1).numpy(),
            bias=_padded(F.linear(centre, weight, bias)).numpy(),
        )
        self.matrices = Matrices(*(join_aligned([part[None]]) for part in layer))

    def forward(self, inputs: Tensor) -> Tensor:
        return multiply(inputs, self.matrices, self._channels, self._outputs)


def multiply(inputs: Tensor, matrices: Matrices, channels: int, width: int) -> Tensor:
    """[..., channels] in float32 to [..., width]."""
    if inputs.dtype != torch.float32 or inputs.shape[-1] != channels:
        raise ValueError(f"The layer takes rows of {channels} float32 numbers.")
    rows = np.ascontiguousarray(inputs.numpy()).reshape(-1, inputs.shape[-1])
    levels = Levels.empty(len(rows), matrices.gain.shape[1])
    outputs = np.empty((len(rows), width), np.float32)
    linear(torch.get_num_threads(), rows, matrices, levels, outputs)
    return torch.from_numpy(outputs.reshape(*inputs.shape[:-1], width))


@contextmanager
def recording_inputs(layers: Iterable[nn.Module]) -> Iterator[dict[nn.Module, Tensor]]:
    """What each layer is given inside the block, as [samples, channels], to fit it to."""
    inputs: dict[nn.Module, Tensor] = {}

    def record(layer: nn.Module, arguments: tuple[Tensor]) -> None:
        inputs[layer] = arguments[0].flatten(0, -2)

    with ExitStack() as hooks:
        for layer in layers:
            hooks.enter_context(layer.register_forward_pre_hook(record))
        yield inputs


def stacked(layers: Iterable[Int8Linear]) -> Matrices:
    """The same layer of each block, for a kernel that runs them all."""
    return Matrices(*map(join_aligned, zip(*(layer.matrices for layer in layers), strict=True)))


def named_arrays(matrices: Matrices, name: str) -> dict[str, Array]:
    return {f"{name}.{field}": array for field, array in matrices._asdict().items()}


def matrices_from(arrays: Mapping[str, Array], name: str) -> Matrices:
    return Matrices(*(arrays[f"{name}.{field}"] for field in Matrices._fields))


def _quantise(weight: Tensor) -> tuple[Tensor, Tensor]:
    """Whole numbers within ±127, and the scale of each output."""
    largest = _largest(weight)
    if not HAS_VNNI:
        # Two neighbouring products are then added in 16 bits. Keeping each pair of weights within
        # 128 together means that 255 times their sum cannot saturate.
        largest = torch.maximum(largest, _largest(weight[:, ::2] + weight[:, 1::2]))
    scale = largest.clamp(min=1e-12) / 127
    return weight.div_(scale[:, None]).round_(), scale


def _unmixing(weight: Tensor) -> Tensor:
    """Weights that give the same outputs from inputs after the kernel's Hadamard transform."""
    hadamard = signs = torch.tensor([[1.0, 1.0], [1.0, -1.0]])
    while len(hadamard) < LANES:
        hadamard = hadamard.kron(signs)
    return torch.matmul(weight.unflatten(-1, (-1, LANES)), hadamard / LANES).flatten(-2)


def _largest(matrix: Tensor) -> Tensor:
    return torch.maximum(matrix.amax(1), -matrix.amin(1))


def _padded(tensor: Tensor) -> Tensor:
    """With zeros to whole vectors, in every dimension."""
    return F.pad(tensor, [n for size in reversed(tensor.shape) for n in (0, -size % LANES)])


def join_aligned(parts: Sequence[Array]) -> Array:
    """Concatenate into memory that starts on a cache line. numpy asks for huge pages too."""
    size = sum(part.nbytes for part in parts)
    memory = np.empty(size + _CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % _CACHE_LINE
    joined = memory[start : start + size].view(parts[0].dtype).reshape(-1, *parts[0].shape[1:])
    return np.concatenate(parts, out=joined)
