"""GPT-2's int8 matrix products with nothing around them: the limit of any engine built on them."""

import time
import warnings
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import torch
from loadtest.benchmark.workload import Request

from twinserve_models.kernels.int8 import Int8Linear
from twinserve_models.kernels.products import Levels, linear

# Outputs and inputs: four matrices in each of twelve layers, then the vocabulary's.
_SHAPES = [(2304, 768), (768, 768), (3072, 768), (768, 3072)] * 12 + [(50257, 768)]

_Product = Callable[[int], Callable[[], object]]  # from a number of rows to a call that is ready


class Products:
    def __init__(self, kernels: str) -> None:
        pack = {"fbgemm": _fbgemm, "twinserve": _twinserve}[kernels]
        self._products = [pack(torch.randn(shape)) for shape in _SHAPES]

    def generate(self, requests: Sequence[Request], new_tokens: int) -> list[list[float]]:
        calls = [product(len(requests)) for product in self._products]
        start, times = time.perf_counter(), []
        for _ in range(new_tokens):
            for call in calls:
                call()
            times.append(time.perf_counter() - start)
        return [times] * len(requests)


def _fbgemm(weight: torch.Tensor) -> _Product:
    with warnings.catch_warnings(action="ignore"):  # torch deprecates its quantized tensors
        quantized = torch.quantize_per_tensor(weight, 0.1, 0, torch.qint8)
    packed = torch.ops.quantized.linear_prepack(quantized, None)
    multiply = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32
    channels = weight.shape[1]
    return lambda rows: partial(multiply, torch.randn(rows, channels), 0.1, 128, packed)


def _twinserve(weight: torch.Tensor) -> _Product:
    outputs, channels = weight.shape
    matrices = Int8Linear(weight, None, torch.randn(8, channels)).matrices
    return lambda rows: partial(
        linear,
        torch.get_num_threads(),
        torch.randn(rows, channels).numpy(),
        matrices,
        Levels.empty(rows, channels),
        np.zeros((rows, outputs), np.float32),
    )
