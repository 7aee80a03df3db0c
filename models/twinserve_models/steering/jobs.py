"""Checking and tokenising requests, so that nothing a caller sends can fail inside a batch."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from twinserve_models.errors import InputError
from twinserve_models.options import check_number, check_options
from twinserve_models.steering.backbone.vocabulary import Vocabulary
from twinserve_models.steering.presets import Sampling, resolve_sampling
from twinserve_models.steering.requests import (
    MAX_CHARACTERS,
    MAX_LOGIT_BIASES,
    MAX_STOP_CHARACTERS,
    MAX_STOPS,
    MAX_STRENGTH,
    GenerationRequest,
    ScoreRequest,
)

__all__ = ["GenerationJob", "JobFactory", "ScoreJob", "check_text"]

_SEPARATOR = "<|endoftext|>"


@dataclass(frozen=True, eq=False)
class GenerationJob:
    request: GenerationRequest
    tokens: Sequence[int]  # all that the backbone reads before it writes
    strengths: Mapping[str, float]
    stops: Sequence[str]
    sampling: Sampling
    seed: int

    @property
    def own_tokens(self) -> Sequence[int]:
        """The prompt without the start-of-text token that a string is given."""
        return self.tokens[1:] if isinstance(self.request.prompt, str) else self.tokens

    @property
    def cost(self) -> int:
        return len(self.tokens) + self.request.n * self.request.max_tokens


@dataclass(frozen=True, eq=False)
class ScoreJob:
    request: ScoreRequest
    tokens: Sequence[int]
    attributes: Sequence[str]

    @property
    def cost(self) -> int:
        return len(self.tokens)


@dataclass(frozen=True)
class JobFactory:
    vocabulary: Vocabulary
    vocabulary_size: int
    context_length: int
    attributes: Sequence[str]

    def generation(self, request: GenerationRequest) -> GenerationJob:
        check_options(request)
        if request.min_tokens > request.max_tokens:
            raise InputError(
                f"min_tokens ({request.min_tokens}) is above max_tokens ({request.max_tokens}).",
                "min_tokens",
            )
        self._check_logit_bias(request.logit_bias)
        prompt = request.prompt
        if request.separators and isinstance(prompt, str) and prompt.startswith(_SEPARATOR):
            # It brings its own start-of-text token, so it is read exactly as given.
            request = replace(request, prompt=self._encode(prompt, "prompt", separators=True)[1:])
        strengths = self._strengths(request.attributes)
        return GenerationJob(
            request=request,
            tokens=self._prompt_tokens(request),
            strengths=strengths,
            stops=_stops(request.stop),
            sampling=resolve_sampling(request, strengths),
            seed=secrets.randbits(31) if request.seed is None else request.seed,
        )

    def score(self, request: ScoreRequest) -> ScoreJob:
        names = self.attributes if request.attributes is None else request.attributes
        tokens = self._encode(request.text, "text")
        if len(tokens) == 1:
            raise InputError("The text is empty, so there is nothing to score.", "text")
        if len(tokens) > self.context_length:
            raise InputError(
                f"The text has {len(tokens) - 1} tokens, and the limit is {self.context_length - 1}"
                f": the model's context of {self.context_length}, less the start-of-text token. "
                "Ask for `windows`, or score it in parts.",
                "text",
            )
        return ScoreJob(request, tokens, list(self._strengths(names)))

    def _prompt_tokens(self, request: GenerationRequest) -> list[int]:
        if isinstance(request.prompt, str):
            tokens, added = self._encode(request.prompt, "prompt", request.separators), 1
        else:
            tokens, added = list(request.prompt), 0
            if not tokens:
                raise InputError("A prompt of token ids needs at least one.", "prompt")
        if len(tokens) + request.max_tokens > self.context_length:
            raise InputError(
                f"The prompt has {len(tokens) - added} tokens and max_tokens is "
                f"{request.max_tokens}, but together they must fit the model's context of "
                f"{self.context_length}{', less the start-of-text token' if added else ''}. "
                "Shorten the prompt or lower max_tokens.",
                "prompt" if len(tokens) >= self.context_length else "max_tokens",
            )
        for token in tokens:
            self._check_token(token, "prompt")
        return tokens

    def _encode(self, text: str, param: str, separators: bool = False) -> list[int]:
        check_text(text, MAX_CHARACTERS, param)
        # Each document is encoded with a start-of-text token, which is also what separates two.
        documents = text.split(_SEPARATOR) if separators else [text]
        return [token for document in documents for token in self.vocabulary.encode(document)]

    def _strengths(self, attributes: Sequence[str] | Mapping[str, float]) -> dict[str, float]:
        if not isinstance(attributes, Mapping):
            attributes = dict.fromkeys(
                [attributes] if isinstance(attributes, str) else attributes, 1
            )
        strengths: dict[str, float] = {}
        for given, strength in attributes.items():
            name = given.strip().casefold()
            if name not in self.attributes:
                known = ", ".join(self.attributes) or "none; `twinserve train heads` makes some"
                raise InputError(
                    f"Unknown attribute {given[:64]!r}. This model has: {known}.", "attributes"
                )
            check_number(strength, -MAX_STRENGTH, MAX_STRENGTH, "attributes", f"{name}'s strength")
            if strengths.setdefault(name, float(strength)) != strength:
                raise InputError(f"{name} is given twice, with different strengths.", "attributes")
        return strengths

    def _check_logit_bias(self, biases: Mapping[int, float]) -> None:
        if len(biases) > MAX_LOGIT_BIASES:
            raise InputError(
                f"logit_bias has {len(biases)} tokens; the limit is {MAX_LOGIT_BIASES}.",
                "logit_bias",
            )
        for token, bias in biases.items():
            self._check_token(token, "logit_bias")
            check_number(bias, -100, 100, "logit_bias", "A bias")

    def _check_token(self, token: int, param: str) -> None:
        check_number(token, 0, self.vocabulary_size - 1, param, "A token id", whole=True)


def _stops(stop: str | Sequence[str]) -> list[str]:
    stops = [stop] if isinstance(stop, str) else list(stop)
    if len(stops) > MAX_STOPS:
        raise InputError(f"There are {len(stops)} stop strings; the limit is {MAX_STOPS}.", "stop")
    for text in stops:
        if not text:
            raise InputError("A stop string cannot be empty.", "stop")
        check_text(text, MAX_STOP_CHARACTERS, "stop")
    return stops


def check_text(text: str, limit: int, param: str) -> None:
    if len(text) > limit:
        raise InputError(f"{param} has {len(text)} characters; the limit is {limit}.", param)
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise InputError(
            f"{param} has half of a surrogate pair at character {error.start}. Send valid Unicode.",
            param,
        ) from None
