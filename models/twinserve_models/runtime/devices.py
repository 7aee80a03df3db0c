"""Choosing the device that the models run on, and what it can compute in."""

import re

import torch

from twinserve_models.errors import LoadError

_PRECISIONS = ("auto", "float32", "bfloat16", "float16", "int8")


def resolve_device(name: str = "auto") -> torch.device:
    """`auto` is CUDA when present and else the CPU. A named device is never swapped for another."""
    name = name.strip().lower()
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name == "cpu":
        return torch.device("cpu")
    match = re.fullmatch(r"cuda(?::(\d+))?", name)
    if match is None:
        raise LoadError(f"Unknown device {name!r}: use auto, cpu, cuda or cuda:N.")
    if not torch.cuda.is_available():
        remedy = (
            f"torch {torch.__version__} was built without CUDA. Install a CUDA build"
            if torch.version.cuda is None
            else "no GPU is visible. Check the NVIDIA driver and CUDA_VISIBLE_DEVICES"
        )
        raise LoadError(f"Device {name} was asked for, but {remedy}, or use --device cpu.")
    index, count = int(match[1] or 0), torch.cuda.device_count()
    if index >= count:
        raise LoadError(f"Device {name} does not exist: choose from cuda:0 to cuda:{count - 1}.")
    return torch.device("cuda", index)


def check_precision(precision: str, device: torch.device) -> None:
    if precision not in _PRECISIONS:
        raise LoadError(f"Unknown precision {precision!r}: use one of {', '.join(_PRECISIONS)}.")
    if precision == "int8" and not has_int8(device):
        raise LoadError(
            "int8 needs --device cpu, Linux and an x86 CPU with AVX2. Use --precision auto."
        )


def has_fast_bfloat16(device: torch.device) -> bool:
    """True where the hardware multiplies bfloat16 itself. Emulation is slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu._is_avx512_bf16_supported())


def has_int8(device: torch.device) -> bool:
    if device.type != "cpu":
        return False
    from twinserve_models import int8  # late, because a GPU needs neither it nor numba

    return int8.is_available()
