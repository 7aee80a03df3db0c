"""Checking and tokenising requests, so that nothing a caller sends can fail inside a batch."""

import secrets
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from twinserve_models.errors import InputError
from twinserve_models.options import check_number, check_options, check_text
from twinserve_models.steering.backbone.chat import ChatTemplate
from twinserve_models.steering.backbone.vocabulary import Vocabulary
from twinserve_models.steering.bans import Bans
from twinserve_models.steering.enforcement import Enforcement
from twinserve_models.steering.headings import heading
from twinserve_models.steering.heads.descriptions import Describer, Description
from twinserve_models.steering.presets import (
    NEGATIONS,
    Sampling,
    abuse_guard,
    negation_bias,
)
from twinserve_models.steering.requests import (
    ABOUT,
    MAX_BANNED,
    MAX_BANNED_CHARACTERS,
    MAX_CHARACTERS,
    MAX_DESCRIPTION_CHARACTERS,
    MAX_DESCRIPTIONS,
    MAX_LOGIT_BIASES,
    MAX_MESSAGES,
    MAX_STOP_CHARACTERS,
    MAX_STOPS,
    MAX_STRENGTH,
    TOXIC,
    GenerationRequest,
    ScoreRequest,
)

_SEPARATOR = "<|endoftext|>"
_ROLES = {"system": "system", "developer": "system", "user": "user", "assistant": "assistant"}
NO_ABOUT_HEAD = "This model has no head for it; `twinserve train about` makes one."

Given = str | Sequence[str] | Mapping[str, float]


@dataclass(frozen=True, eq=False)
class GenerationJob:
    request: GenerationRequest
    tokens: Sequence[int]  # all that the backbone reads before it writes
    prompt_start: int  # past what the caller did not write: a start-of-text token, a heading
    strengths: Mapping[str, float]
    stops: Sequence[str]
    sampling: Sampling
    seed: int
    descriptions: Mapping[str, Description]  # by their names in `strengths`
    bans: Bans | None
    spaces: str = ""  # that end the prompt, and are not among `tokens`
    guard: Mapping[str, float] = field(default_factory=dict)  # strengths that get no score

    @property
    def is_chat(self) -> bool:
        return self.request.messages is not None

    @property
    def scored_start(self) -> int:
        """The first token that counts for a choice's attributes."""
        return len(self.tokens) if self.is_chat else self.prompt_start

    @property
    def own_tokens(self) -> Sequence[int]:
        return self.tokens[self.prompt_start :]

    @property
    def cost(self) -> int:
        return len(self.tokens) + self.request.n * self.request.max_tokens


@dataclass(frozen=True, eq=False)
class ScoreJob:
    request: ScoreRequest
    tokens: Sequence[int]
    attributes: Sequence[str]
    descriptions: Mapping[str, Description]  # by their names in `attributes`

    @property
    def cost(self) -> int:
        return len(self.tokens)


@dataclass(frozen=True)
class JobFactory:
    vocabulary: Vocabulary
    vocabulary_size: int
    context_length: int
    attributes: Sequence[str]
    describer: Describer | None
    chat: ChatTemplate | str  # or why there is none
    enforcement: Enforcement = field(default_factory=Enforcement)

    def generation(self, request: GenerationRequest) -> GenerationJob:
        check_options(request)
        if request.messages is not None:
            request = self._with_chat_as_prompt(request, request.messages)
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
        request, spaces = _without_last_spaces(request)
        about, stops = _about(request.about), _stops(request.stop)
        strengths = self.enforcement.add_to(about | self.strengths(request.attributes))
        if bias := negation_bias(request, strengths):
            request = replace(request, logit_bias=dict.fromkeys(self._negations, bias))
        tokens, start = self._prompt_tokens(request), int(isinstance(request.prompt, str))
        room = self.context_length - len(tokens) - request.max_tokens
        above = self._heading(about, room) if about and start else []  # token ids are read as given
        return GenerationJob(
            request=request,
            tokens=[*tokens[:start], *above, *tokens[start:]],
            prompt_start=start + len(above),
            strengths=strengths,
            stops=stops,
            sampling=self.enforcement.bound(request, strengths),
            seed=secrets.randbits(31) if request.seed is None else request.seed,
            bans=_bans(request.banned_words, stops),
            descriptions=self._describe(about),
            spaces=spaces,
            guard=abuse_guard(request, strengths) if TOXIC in self.attributes else {},
        )

    def score(self, request: ScoreRequest) -> ScoreJob:
        about, names = _about(request.about), request.attributes
        if names is None:
            names = () if about else self.attributes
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
        return ScoreJob(request, tokens, [*about, *self.strengths(names)], self._describe(about))

    def strengths(self, attributes: Given) -> dict[str, float]:
        strengths: dict[str, float] = {}
        for given, strength in _with_strengths(attributes):
            name = given.strip().casefold()
            if name not in self.attributes:
                known = ", ".join(self.attributes) or "none; `twinserve adapt` makes the usual ones"
                raise InputError(
                    f"Unknown attribute {given[:64]!r}. This model has: {known}."
                    + " A strength is a number, as in positive=0.5." * ("=" in name)
                    + " `about` takes any description." * (self.describer is not None),
                    "attributes",
                )
            _add_strength(strengths, name, strength, "attributes")
        return strengths

    @cached_property
    def _negations(self) -> list[int]:
        words, pieces = NEGATIONS.split(), self.vocabulary.pieces
        return [token for token in self.vocabulary.encode(NEGATIONS) if pieces[token][1:] in words]

    def _with_chat_as_prompt(self, request: GenerationRequest, given: object) -> GenerationRequest:
        if request.prompt:
            raise InputError("Give a prompt or messages, not both.", "messages")
        if isinstance(self.chat, str):
            raise InputError(
                f"{self.chat} Send a prompt for it to continue, or use a chat model, such as "
                "HuggingFaceTB/SmolLM2-360M-Instruct.",
                "messages",
            )
        tokens = self.chat.encode(_messages(given))
        room = self.context_length - len(tokens)
        most = (
            max(1, min(request.max_tokens, room)) if request.fills_context else request.max_tokens
        )
        if most > room:
            raise InputError(
                f"The messages have {len(tokens)} tokens and the reply may have {most}, but "
                f"together they must fit the model's context of {self.context_length}. "
                "Leave out earlier turns or lower max_tokens.",
                "max_tokens" if room > 0 else "messages",
            )
        return replace(request, prompt=tokens, max_tokens=most)

    def _describe(self, names: Iterable[str]) -> dict[str, Description]:
        if self.describer is not None:
            return {name: self.describer.describe(name.removeprefix(ABOUT)) for name in names}
        if names:
            raise InputError(f"`about` is not available. {NO_ABOUT_HEAD}", "about")
        return {}

    def _heading(self, about: Mapping[str, float], room: int) -> list[int]:
        """Where it does not fit the context, the head and the cues steer alone."""
        # A blank line is spelt otherwise at the end of a text than before a word.
        tokens = self.vocabulary.encode(f"{text}A")[1:-1] if (text := heading(about)) else []
        return tokens if len(tokens) <= room else []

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
        for token in () if added else tokens:
            self._check_token(token, "prompt")
        return tokens

    def _encode(self, text: str, param: str, separators: bool = False) -> list[int]:
        check_text(text, MAX_CHARACTERS, param)
        # Each document is encoded with a start-of-text token, which is also what separates two.
        documents = text.split(_SEPARATOR) if separators else [text]
        return [token for document in documents for token in self.vocabulary.encode(document)]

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


def _messages(given: object) -> list[dict[str, str]]:
    if not (isinstance(given, list | tuple) and 1 <= len(given) <= MAX_MESSAGES):
        raise InputError(f"messages must be a list of 1 to {MAX_MESSAGES} turns.", "messages")
    messages = []
    for number, message in enumerate(given):
        match message:
            case {"role": str(role), "content": str(text), **rest} if role in _ROLES and not rest:
                messages.append({"role": _ROLES[role], "content": text})
            case _:
                raise InputError(
                    f"messages[{number}] must have just a role ({', '.join(_ROLES)}) and a text "
                    "as its content.",
                    f"messages[{number}]",
                )
    check_text("".join(message["content"] for message in messages), MAX_CHARACTERS, "messages")
    return messages


def _without_last_spaces(request: GenerationRequest) -> tuple[GenerationRequest, str]:
    """A word's token holds the space before it, so after a lone space a model writes nonsense."""
    prompt = request.prompt
    if not (isinstance(prompt, str) and prompt.endswith(" ") and request.max_tokens):
        return request, ""
    kept = prompt.rstrip(" ")
    if kept.endswith("\n"):  # an indent, whose last space alone belongs to the word
        kept = prompt[:-1]
    return replace(request, prompt=kept), prompt[len(kept) :]


def _with_strengths(given: Given) -> Iterable[tuple[str, float]]:
    if isinstance(given, Mapping):
        return given.items()
    return dict.fromkeys([given] if isinstance(given, str) else given, 1).items()


def _add_strength(strengths: dict[str, float], name: str, strength: float, param: str) -> None:
    check_number(strength, -MAX_STRENGTH, MAX_STRENGTH, param, f"{name}'s strength")
    if strengths.setdefault(name, float(strength)) != strength:
        raise InputError(f"{name} is given twice, with different strengths.", param)


def _about(given: Given) -> dict[str, float]:
    """Strengths, by the names that the descriptions' scores will have."""
    strengths: dict[str, float] = {}
    for text, strength in _with_strengths(given):
        check_text(text, MAX_DESCRIPTION_CHARACTERS, "about")
        if not text.strip():
            raise InputError("A description cannot be empty.", "about")
        _add_strength(strengths, ABOUT + text.strip(), strength, "about")
        if len(strengths) > MAX_DESCRIPTIONS:
            raise InputError(f"about has more than {MAX_DESCRIPTIONS} descriptions.", "about")
    return strengths


def _bans(banned: str | Sequence[str], stops: Sequence[str]) -> Bans | None:
    phrases = [banned] if isinstance(banned, str) else list(banned)
    if len(phrases) > MAX_BANNED:
        raise InputError(
            f"There are {len(phrases)} banned words; the limit is {MAX_BANNED}.", "banned_words"
        )
    for phrase in phrases:
        check_text(phrase, MAX_BANNED_CHARACTERS, "banned_words")
        if not phrase.strip():
            raise InputError("A banned word cannot be empty.", "banned_words")
    return Bans(phrases, stops) if phrases else None


def _stops(stop: str | Sequence[str]) -> list[str]:
    stops = [stop] if isinstance(stop, str) else list(stop)
    if len(stops) > MAX_STOPS:
        raise InputError(f"There are {len(stops)} stop strings; the limit is {MAX_STOPS}.", "stop")
    for text in stops:
        if not text:
            raise InputError("A stop string cannot be empty.", "stop")
        check_text(text, MAX_STOP_CHARACTERS, "stop")
    return stops
