"""Choosing the device that the models run on, and what it can compute in."""

import torch

from twinserve_models.errors import LoadError
from twinserve_models.runtime.profiles import PROFILES, parse_device
from twinserve_models.runtime.profiles import Profile as Profile

_PRECISIONS = ("auto", "float32", "bfloat16", "float16", "int8")


def profile(device: torch.device) -> Profile:
    return PROFILES[device.type]


def resolve_device(name: str = "auto") -> torch.device:
    """`auto` is CUDA when present and else the CPU. A named device is never swapped for another."""
    kind, index = parse_device(name)
    if kind == "cpu" or (kind == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu")
    if not torch.cuda.is_available():
        remedy = (
            f"torch {torch.__version__} was built without CUDA. Install a CUDA build"
            if torch.version.cuda is None
            else f"no GPU is visible. Check CUDA_VISIBLE_DEVICES, and that the driver runs CUDA "
            f"{torch.version.cuda}, as this build of torch needs (`nvidia-smi` says). If it is "
            "older, update it, or set TORCH_INDEX_URL to an index of torch's builds for your CUDA "
            "version and install again (see docs/configuration.md)"
        )
        raise LoadError(f"Device {name} was asked for, but {remedy}, or use --device cpu.")
    if index >= (count := torch.cuda.device_count()):
        raise LoadError(f"Device {name} does not exist: choose from cuda:0 to cuda:{count - 1}.")
    return torch.device("cuda", index)


def free_memory(device: torch.device) -> int | None:
    """A GPU's free bytes. None for a CPU, whose memory belongs to other programs too."""
    if device.type == "cpu":
        return None
    torch.cuda.empty_cache()
    return torch.cuda.mem_get_info(device)[0]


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
    from twinserve_models.kernels import int8  # late: a GPU needs neither it nor numba

    return int8.is_available()
