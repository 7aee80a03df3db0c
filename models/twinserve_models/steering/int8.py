"""Linear layers on fbgemm's int8 kernels. Only this file uses torch's quantized operators.

Plain int8 ruins GPT-2, because a few channels of its activations are huge. Here each input channel
is centred and evened out against the weights first, and each row has a scale of its own, which
also keeps a request independent of its neighbours.
"""

import warnings

import torch
import torch.nn.functional as F
from torch import Tensor, nn

__all__ = ["Int8Linear", "is_available"]

_LEVELS = 127


def is_available() -> bool:
    has_vectors = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    return has_vectors and torch.backends.quantized.engine in ("x86", "fbgemm")


class Int8Linear(nn.Module):
    def __init__(self, weight: Tensor, bias: Tensor | None, inputs: Tensor) -> None:
        """`weight` is [outputs, channels]; `inputs` [samples, channels] are typical inputs."""
        super().__init__()
        centre = inputs.mean(0)
        spread = inputs.std(0)
        spread = spread + 0.1 * spread.median() + 1e-8  # a channel may be quiet in the sample only
        smoothing = (spread / weight.norm(dim=0).clamp(min=1e-8)).sqrt()
        self._gain = 1 / smoothing
        self._shift = -centre / smoothing
        self._bias = F.linear(centre, weight, bias)
        self._packed = _pack((weight * smoothing).contiguous())

    def forward(self, inputs: Tensor) -> Tensor:
        rows = torch.addcmul(self._shift, inputs, self._gain)
        scale = rows.abs().amax(-1, keepdim=True).clamp_(min=1e-12)
        outputs = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32(
            rows.div_(scale), 1 / _LEVELS, _LEVELS + 1, self._packed
        )
        return torch.addcmul(self._bias, outputs, scale, out=outputs)


def _pack(weight: Tensor) -> object:
    # Without VNNI the kernel adds two neighbouring products in 16 bits. Keeping each pair of
    # weights within 128 together means that 255 times their sum cannot saturate.
    pairs = weight[:, :-1:2] + weight[:, 1::2]
    largest = torch.maximum(_largest(weight), _largest(pairs)).clamp(min=1e-12)
    zero_points = torch.zeros(len(weight), dtype=torch.long)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*quantized tensor creation functions")
        quantized = torch.quantize_per_channel(
            weight, largest.double() / _LEVELS, zero_points, 0, torch.qint8
        )
    return torch.ops.quantized.linear_prepack(quantized, None)


def _largest(matrix: Tensor) -> Tensor:
    return torch.maximum(matrix.amax(1), -matrix.amin(1))
