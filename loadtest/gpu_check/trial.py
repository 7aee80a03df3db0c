"""What is tried, and at which size: on a GPU, or in a rehearsal on the CPU."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import torch
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from loadtest.benchmark.workload import Scenario
from tokenizers import Tokenizer

from twinserve_models.steering.model import SteeredModel

_REHEARSED = {"has_graphs": True, "max_sequences": 4, "chunk_tokens": 12, "idle_chunk_tokens": 60}


class NoModelError(Exception):
    """A check cannot run, since its model is not in the cache and the hub is out of reach."""


def require_models(*names: str) -> None:
    for name in names:
        try:
            try_to_load_from_cache(name, "config.json") or hf_hub_download(name, "config.json")
        except OSError:
            raise NoModelError(f"{name} cannot be downloaded") from None


class Size(NamedTuple):
    layers: int  # of the random model
    width: int
    vocabulary: int
    clients: tuple[int, int, int]
    long_prompt: int
    new_tokens: int
    seconds: float  # of each load
    sentences: int
    steps: int  # of each trainer

    @property
    def loads(self) -> list[Scenario]:
        short = [Scenario(clients, 8, self.new_tokens) for clients in self.clients]
        long = [Scenario(n, self.long_prompt, self.new_tokens) for n in self.clients[:2]]
        return short + long


FULL = Size(36, 1280, 50257, (1, 64, 256), 500, 50, 3.0, 32, 200)
REHEARSAL = Size(1, 64, 500, (1, 2, 3), 20, 2, 0.1, 4, 2)


@dataclass(frozen=True)
class Trial:
    device: torch.device
    size: Size
    model: str  # a name or a folder
    heads: list[Path]
    tokenizer: Tokenizer

    @property
    def is_rehearsal(self) -> bool:
        return self.device.type == "cpu"

    @property
    def model_flags(self) -> list[str]:
        precision = "float32" if self.is_rehearsal else "auto"  # int8 would compile more
        return ["--model", self.model, "--precision", precision]

    def load(self) -> SteeredModel:
        """A rehearsal takes the GPU's path too, with its kernels in Triton's interpreter."""
        precision = "float16" if self.is_rehearsal else "auto"
        model = SteeredModel.load(
            self.model, device=self.device, precision=precision, heads=self.heads
        )
        if self.is_rehearsal:
            model.limits = replace(model.limits, **_REHEARSED, cache_bytes=2**20)
        return model
