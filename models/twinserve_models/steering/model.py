"""A backbone with its heads: the way into steered generation and scoring."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, Self, cast

import torch

from twinserve_models.errors import LoadError
from twinserve_models.runtime.decoding import run_to_end
from twinserve_models.runtime.devices import profile, resolve_device
from twinserve_models.runtime.graphs import Capture, CudaCapture
from twinserve_models.steering.backbone.backbone import Backbone
from twinserve_models.steering.backbone.pretrained import default_model, load_pretrained
from twinserve_models.steering.backbone.runner import Reader
from twinserve_models.steering.decoding.decoder import SteeringDecoder
from twinserve_models.steering.heads.attributes import Attributes
from twinserve_models.steering.heads.choice import choose_heads, load_guide
from twinserve_models.steering.heads.store import BackboneMark, HeadSet, load_heads
from twinserve_models.steering.jobs import GenerationJob, JobFactory, ScoreJob
from twinserve_models.steering.presets import PAPER, PLAIN, STEERED
from twinserve_models.steering.requests import Generation, GenerationRequest, Score, ScoreRequest
from twinserve_models.steering.sampling.gpu import StaticSampler
from twinserve_models.steering.sampling.interface import Sampler

__all__ = ["SteeredModel", "download"]


class SteeredModel:
    def __init__(
        self, backbone: Backbone, head_sets: Sequence[HeadSet] = (), guide: Backbone | None = None
    ) -> None:
        self.backbone = backbone
        self.guide = guide
        self.head_sets = head_sets
        self.name = backbone.name
        self.precision = backbone.precision
        self._attributes = Attributes(head_sets, backbone, guide)
        self.attributes = self._attributes.names
        parts = [backbone.identity, self.precision, *(heads.fingerprint for heads in head_sets)]
        self.fingerprint = hashlib.sha256(" ".join(parts).encode()).hexdigest()[:12]
        self._backbones = [backbone] if guide is None else [backbone, guide]
        self.context_length = min(each.context_length for each in self._backbones)
        self._jobs = JobFactory(
            backbone.vocabulary, backbone.vocabulary_size, self.context_length, self.attributes
        )

    @classmethod
    def load(
        cls,
        model: str | None = None,
        *,
        revision: str | None = None,
        device: torch.device,
        precision: str = "auto",
        heads: Sequence[Path] = (),
    ) -> Self:
        """Load a backbone by name or from a folder, with `heads` and the bundled ones that fit."""
        own_heads = [load_heads(Path(folder)) for folder in dict.fromkeys(heads)]
        pretrained = load_pretrained(model or default_model(device), revision)
        mark = BackboneMark.of(pretrained)
        head_sets = choose_heads(mark, own_heads)
        guide = load_guide(mark, head_sets)
        return cls(
            Backbone(pretrained, device, precision),
            head_sets,
            None if guide is None else Backbone(guide, device, precision),
        )

    def describe(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "device": str(self.backbone.device),
            "precision": self.precision,
            "fingerprint": self.fingerprint,
            "context_length": self.context_length,
            "attributes": list(self.attributes),
            "guide": None if self.guide is None else self.guide.name,
            "checkpoints": [
                {
                    "name": heads.folder.resolve().name,
                    "attributes": heads.labels,
                    "backbone": heads.backbone.name,
                    "format_version": heads.format_version,
                    "fingerprint": heads.fingerprint,
                    "terms": heads.terms,
                }
                for heads in self.head_sets
            ],
            "defaults": {
                "steered": asdict(STEERED),
                "plain": asdict(PLAIN),
                "paper": asdict(PAPER),
            },
        }

    def prepare_generation(self, request: GenerationRequest) -> GenerationJob:
        """Check and tokenise a request, from any thread. Raises InputError."""
        return self._jobs.generation(request)

    def prepare_score(self, request: ScoreRequest) -> ScoreJob:
        """Check and tokenise a request, from any thread. Raises InputError."""
        return self._jobs.score(request)

    def decoder(self, cache_tokens: int | None = None) -> SteeringDecoder:
        """A decoder with a KV cache of its own, for both kinds of job."""
        device = self.backbone.device
        return self._decoder(cache_tokens, CudaCapture(device) if device.type == "cuda" else None)

    def generate(self, requests: Sequence[GenerationRequest]) -> list[Generation]:
        """Run requests as one batch, with no engine."""
        jobs = [self.prepare_generation(request) for request in requests]
        return cast(list[Generation], run_to_end(self._decoder(), jobs))

    def score(self, requests: Sequence[ScoreRequest]) -> list[Score]:
        """Run requests as one batch, with no engine."""
        jobs = [self.prepare_score(request) for request in requests]
        return cast(list[Score], run_to_end(self._decoder(), jobs))

    def _decoder(
        self, cache_tokens: int | None = None, capture: Capture | None = None
    ) -> SteeringDecoder:
        """Capturing takes seconds, which a decoder for a single batch would not win back."""
        limits = profile(self.backbone.device)
        if cache_tokens is None:
            token_bytes = sum(each.cache_bytes_per_token for each in self._backbones)
            cache_tokens = max(limits.cache_bytes // token_bytes, self.context_length)
        if cache_tokens < self.context_length:
            raise LoadError(
                f"A cache of {cache_tokens} tokens cannot hold one full context. "
                f"Give it at least {self.context_length}."
            )
        try:
            reader = Reader(self.backbone, self.guide, cache_tokens, capture)
        except RuntimeError as error:
            raise LoadError(
                f"There is no memory for a cache of {cache_tokens} tokens. Make it smaller."
            ) from error
        return SteeringDecoder(
            reader,
            self._sampler(capture),
            self._attributes,
            self.backbone.vocabulary,
            max_sequences=limits.max_sequences,
            chunk_tokens=limits.chunk_tokens,
        )

    def _sampler(self, capture: Capture | None) -> Sampler:
        if self.backbone.device.type == "cuda" or capture is not None:
            return StaticSampler(self._attributes, self.backbone.vocabulary_size, capture)
        # Imported late, because a GPU needs neither the kernels nor numba.
        from twinserve_models.steering.sampling.cpu import KernelSampler

        return KernelSampler(self._attributes)


def download(model: str | None = None, revision: str | None = None) -> list[str]:
    """Fetch and check all that `SteeredModel.load` needs, and return the models' names."""
    pretrained = load_pretrained(model or default_model(resolve_device()), revision)
    mark = BackboneMark.of(pretrained)
    guide = load_guide(mark, choose_heads(mark, []))
    return [each.name for each in (pretrained, guide) if each is not None]
