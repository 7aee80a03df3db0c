"""A backbone with its heads: the way into steered generation and scoring."""

import copy
import hashlib
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Self

import torch

from twinserve_models.errors import InputError, LoadError
from twinserve_models.runtime.decoding import run_to_end
from twinserve_models.runtime.devices import free_memory, profile, resolve_device
from twinserve_models.steering.backbone.attention import KVCache
from twinserve_models.steering.backbone.backbone import Backbone
from twinserve_models.steering.backbone.pretrained import default_model, load_pretrained
from twinserve_models.steering.backbone.slots import RESERVED_SLOTS, SlotPool
from twinserve_models.steering.decoding.decoder import SteeringDecoder, SteeringJob
from twinserve_models.steering.enforcement import Enforcement
from twinserve_models.steering.heads.attributes import Attributes
from twinserve_models.steering.heads.choice import choose_heads, load_guide
from twinserve_models.steering.heads.descriptions import Describer
from twinserve_models.steering.heads.encoder import SentenceEncoder
from twinserve_models.steering.heads.store import BackboneMark, HeadSet, load_heads
from twinserve_models.steering.jobs import NO_ABOUT_HEAD, GenerationJob, JobFactory
from twinserve_models.steering.lanes import Lanes
from twinserve_models.steering.presets import DEFAULTS
from twinserve_models.steering.requests import (
    Generation,
    GenerationRequest,
    Score,
    ScoreRequest,
    split_strength,
)
from twinserve_models.steering.runners.choice import choose_runner, eager_runner
from twinserve_models.steering.runners.interface import Parts
from twinserve_models.steering.sampling.interface import TokenKinds
from twinserve_models.steering.scoring import Scoring

_CACHE_SHARE = 0.7  # of a GPU's free memory; graphs and logits need some of the rest


class SteeredModel:
    def __init__(
        self,
        backbone: Backbone,
        head_sets: Sequence[HeadSet] = (),
        guide: Backbone | None = None,
        earlier: Attributes | None = None,
    ) -> None:
        self.backbone = backbone
        self.guide = guide
        self.head_sets = head_sets
        self.name = backbone.name
        self.precision = backbone.precision
        self.can_chat = not isinstance(backbone.chat, str)
        self._attributes = Attributes(head_sets, backbone, guide, earlier)
        self.attributes = self._attributes.names
        parts = [backbone.identity, self.precision, *(heads.fingerprint for heads in head_sets)]
        self.fingerprint = hashlib.sha256(" ".join(parts).encode()).hexdigest()[:12]
        self._backbones = [backbone] if guide is None else [backbone, guide]
        self.context_length = min(each.context_length for each in self._backbones)
        self.limits = profile(backbone.device)
        self.fallback: str | None = None  # why the last decoder did not get the fast path
        self._kinds = TokenKinds.of(backbone.vocabulary, backbone.vocabulary_size)
        words, about = (backbone.vocabulary, backbone.vocabulary_size), self._attributes.about
        self._describer = None if about is None else Describer(about.head, *words)
        self.job_factory = JobFactory(
            *words, self.context_length, self.attributes, self._describer, backbone.chat
        )
        self._enforced: Sequence[str] = ()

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
        own_heads = _load_own(heads)
        pretrained = load_pretrained(model or default_model(device), revision)
        mark = BackboneMark.of(pretrained)
        head_sets = choose_heads(mark, own_heads)
        guide = load_guide(mark, head_sets)
        return cls(
            Backbone(pretrained, device, precision),
            head_sets,
            None if guide is None else Backbone(guide, device, precision),
        )

    def with_heads(self, heads: Sequence[Path]) -> Self:
        """The same backbones, with the heads read again."""
        head_sets = choose_heads(BackboneMark.of(self.backbone), _load_own(heads))
        loaded = {each.identity for each in self._backbones}
        if lacking := [each for each in head_sets if each.backbone.identity not in loaded]:
            raise LoadError(
                f"The heads in {lacking[0].folder} need {lacking[0].backbone.name} as a guide, "
                "which is not loaded. Restart the server to use them."
            )
        model = type(self)(self.backbone, head_sets, self.guide, self._attributes)
        model = model.enforcing(self._enforced)
        if model._describer and self._describer:
            model._describer.inherit(self._describer)
        model.load_the_rest()
        return model

    def enforcing(self, entries: Sequence[str]) -> Self:
        """The same model, with each `name` or `name=strength` added to every generation."""
        try:
            strengths = self.job_factory.strengths(dict(map(split_strength, entries)))
        except InputError as error:
            raise LoadError(f"--enforce: {error}") from None
        if not all(strengths.values()):
            raise LoadError("--enforce: a strength of 0 enforces nothing.")
        model, heads = copy.copy(self), [each.head.labels for each in self._attributes.heads]
        model._enforced = entries
        model.job_factory = replace(self.job_factory, enforcement=Enforcement(strengths, heads))
        return model

    def load_encoder(self) -> str | None:
        """Get ready for `about` now, and not at its first use. Returns why it cannot be had."""
        if self._describer is None:
            return NO_ABOUT_HEAD
        self._describer.load()
        return self._describer.failure

    def load_the_rest(self) -> str | None:
        """All that a start leaves for its first use, from any thread. Returns as `load_encoder`."""
        self._attributes.make_tables()
        for backbone in self._backbones:
            backbone.float_layers()
        return self.load_encoder()

    def describe(self) -> dict[str, Any]:
        describer = self._describer
        reason = NO_ABOUT_HEAD if describer is None else describer.failure
        encoder = None if describer is None else describer.head.encoder
        return {
            "name": self.name,
            "device": str(self.backbone.device),
            "precision": self.precision,
            "fingerprint": self.fingerprint,
            "fast_path": self.fallback is None,
            "fallback": self.fallback,
            "context_length": self.context_length,
            "chat": self.can_chat,
            "attributes": list(self.attributes),
            "about": {"available": reason is None, "encoder": encoder, "reason": reason},
            "enforced": dict(self.job_factory.enforcement.strengths),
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
            "defaults": {name: asdict(sampling) for name, sampling in DEFAULTS.items()},
        }

    def prepare_generation(self, request: GenerationRequest) -> GenerationJob:
        """Check and tokenise a request, from any thread. Raises InputError."""
        return self.job_factory.generation(request)

    def decoder(
        self,
        cache_tokens: int | None = None,
        *,
        cache_share: float | None = None,
        prefix_cache: bool = True,
        fast_path: bool = True,
        beside: SteeringDecoder | None = None,
    ) -> SteeringDecoder:
        """A decoder for both kinds of job.

        Its KV cache holds `cache_tokens`, or takes `cache_share` of a GPU's free memory. Or it is
        that of `beside`, a decoder of the same backbones, which one thread must then step too.
        """
        if beside is None:
            pool, caches = self._new_cache(cache_tokens or self._cache_tokens(cache_share))
        else:
            pool, caches = beside.pool, beside.caches
        parts = self._parts(caches)
        if fast_path or not self.limits.has_graphs:
            runner, self.fallback = choose_runner(parts, self.limits)
        else:
            runner, self.fallback = eager_runner(parts), "It is turned off."
        return SteeringDecoder(parts, runner, pool, self.limits, prefix_cache=prefix_cache)

    def generate(self, requests: Sequence[GenerationRequest]) -> list[Generation]:
        """Run requests as one batch, with no engine."""
        return self._run([self.prepare_generation(request) for request in requests])

    def score(self, requests: Sequence[ScoreRequest]) -> list[Score]:
        """Run requests as one batch, with no engine."""
        texts = [Scoring(self.job_factory, request) for request in requests]
        scores = iter(self._run([job for text in texts for job in text.jobs]))
        return [text.join(scores) for text in texts]

    def _run(self, jobs: Sequence[SteeringJob]) -> list[Any]:
        """Capturing takes seconds, which a decoder for a single batch would not win back."""
        pool, caches = self._new_cache(self._tokens_in(self.limits.cache_bytes))
        parts = self._parts(caches)
        decoder = SteeringDecoder(parts, eager_runner(parts), pool, self.limits, prefix_cache=True)
        return run_to_end(decoder, jobs)

    def _parts(self, caches: Sequence[KVCache]) -> Parts:
        size, about = self.backbone.vocabulary_size, self._attributes.about
        width = 0 if about is None else about.head.width
        lanes = Lanes(self.limits.lanes, self.context_length, self.attributes, size, width)
        return Parts(self._backbones, caches, self._attributes, lanes, self._kinds)

    def _cache_tokens(self, share: float | None) -> int:
        if (free := free_memory(self.backbone.device)) is None:
            return self._tokens_in(self.limits.cache_bytes)
        fitting = self._tokens_in(int(free * (share or _CACHE_SHARE)))
        return min(fitting, self.limits.lanes * self.context_length)  # all that can be in use

    def _tokens_in(self, size: int) -> int:
        token_bytes = sum(each.cache_bytes_per_token for each in self._backbones)
        return max(size // token_bytes, self.context_length)

    def _new_cache(self, tokens: int) -> tuple[SlotPool, Sequence[KVCache]]:
        if tokens < self.context_length:
            raise LoadError(
                f"A cache of {tokens} tokens cannot hold one full context. "
                f"Give it at least {self.context_length}."
            )
        try:
            caches = [each.new_cache(RESERVED_SLOTS + tokens) for each in self._backbones]
        except RuntimeError as error:
            raise LoadError(
                f"There is no memory for a cache of {tokens} tokens. Make it smaller."
            ) from error
        return SlotPool(tokens), caches


def _load_own(heads: Sequence[Path]) -> list[HeadSet]:
    return [load_heads(Path(folder)) for folder in dict.fromkeys(heads)]


def download(model: str | None = None, revision: str | None = None) -> list[str]:
    """Fetch or update all that `SteeredModel.load` needs, and return the models' names."""
    pretrained = load_pretrained(model or default_model(resolve_device()), revision, update=True)
    mark = BackboneMark.of(pretrained)
    head_sets = choose_heads(mark, [])
    encoders = [
        SentenceEncoder(each.about.encoder, update=True) for each in head_sets if each.about
    ]
    models = (pretrained, load_guide(mark, head_sets), *encoders)
    return [each.name for each in models if each is not None]
