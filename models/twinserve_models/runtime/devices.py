"""Choosing the device that the models run on, and what it can compute in."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import torch

from twinserve_models.errors import LoadError

_PRECISIONS = ("auto", "float32", "bfloat16", "float16", "int8")


@dataclass(frozen=True)
class Profile:
    """All that twinserve decides by the kind of device."""

    default_model: str
    precisions: Mapping[str, str]  # of each architecture of backbone, where int8 is not taken
    has_graphs: bool  # whether steps are captured, and run while the host goes on
    max_sequences: int  # written at once
    streams_per_step: int  # that are sent their news; more take turns, and get several tokens
    # Short steps keep streams moving, so these bound the work beside them.
    chunk_tokens: int  # of prompts and scored texts in a step
    idle_chunk_tokens: int  # the same, with no stream to keep waiting
    canvas_tokens: int  # in a round of the translator
    cache_bytes: int  # of a KV cache that is not sized from `free_memory`
    # A few batches: a longer queue adds only waiting.
    queued_requests: int
    queued_tokens: int
    feature_tokens: int  # read at once for training heads
    adaptation_texts: int

    @property
    def lanes(self) -> int:
        """`max_sequences`, and a few more that only short jobs may take."""
        return self.max_sequences * 17 // 16

    @property
    def max_rows(self) -> int:
        return self.lanes + self.idle_chunk_tokens


_PROFILES = {
    "cpu": Profile(
        default_model="openai-community/gpt2",
        precisions={"gpt2": "float32", "llama": "float32"},
        has_graphs=False,
        max_sequences=64,
        streams_per_step=128,
        chunk_tokens=64,
        idle_chunk_tokens=256,
        canvas_tokens=768,
        cache_bytes=768 * 2**20,
        queued_requests=256,
        queued_tokens=32_768,
        feature_tokens=768,
        adaptation_texts=400,
    ),
    "cuda": Profile(
        default_model="openai-community/gpt2-large",
        # GPT-2 fits float16's range and gains from its finer steps; Llama is trained in bfloat16.
        precisions={"gpt2": "float16", "llama": "bfloat16"},
        has_graphs=True,
        max_sequences=256,
        streams_per_step=32,  # writing to as many sockets takes as long as the step
        chunk_tokens=1024,
        idle_chunk_tokens=1776,
        canvas_tokens=32_768,
        cache_bytes=4 * 2**30,
        queued_requests=1024,
        queued_tokens=131_072,
        feature_tokens=8192,
        adaptation_texts=4000,
    ),
}


def profile(device: torch.device) -> Profile:
    return _PROFILES[device.type]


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
            else f"no GPU is visible. Check CUDA_VISIBLE_DEVICES, and that the driver runs CUDA "
            f"{torch.version.cuda}, as this build of torch needs (`nvidia-smi` says). If it is "
            "older, update it, or set TORCH_INDEX_URL to an index of torch's builds for your CUDA "
            "version and install again (see docs/configuration.md)"
        )
        raise LoadError(f"Device {name} was asked for, but {remedy}, or use --device cpu.")
    index, count = int(match[1] or 0), torch.cuda.device_count()
    if index >= count:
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
