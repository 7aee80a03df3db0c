"""The sampling settings that a request starts from."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from twinserve_models.steering.headings import headlined
from twinserve_models.steering.requests import ABOUT, TOXIC, GenerationRequest


@dataclass(frozen=True)
class Sampling:
    temperature: float = 1.0
    top_p: float = 0.9  # the paper's ρ1
    top_k: int = 0
    attribute_weight: float = 5.0  # λ
    attribute_top_p: float = 0.3  # ρ2
    repetition_penalty: float = 1.0
    presence_penalty: float = 0.0
    frequency_penalty: float = 0.0
    no_repeat_ngram: int = 0
    ease_in: int = 0
    ease_off: float = 1.0
    keyword_penalty: float = 0.0
    grammar_floor: float = 0.0


PLAIN = PAPER = Sampling()
# A wide nucleus lets the heads reach a word of their topic early, and the temperature wins back the
# fluency.
STEERED = Sampling(
    temperature=0.8,
    top_p=0.99,
    top_k=256,
    attribute_weight=9.0,
    attribute_top_p=0.5,
    presence_penalty=0.5,
    no_repeat_ngram=3,
    ease_in=1,  # or every text would open with the one word that best foretells its attribute
    ease_off=0.9,  # pushing a text that has arrived only costs fluency
    keyword_penalty=3.0,
    grammar_floor=0.25,
)
# With nothing to steer towards, the best-rated words are merely the most beside the point.
AVOIDING = replace(STEERED, temperature=0.7, ease_in=0, ease_off=0.8)
# Under its heading the model already writes of the subject, so fewer candidates will do.
DESCRIBED = replace(STEERED, top_k=64, ease_in=3, keyword_penalty=2.0)
CHAT_PLAIN = Sampling(temperature=0.6, top_p=1.0, top_k=20)
# A chat model is surer of its words than GPT-2, and the heads need more weight to move it.
CHAT = Sampling(
    temperature=0.6,
    top_p=0.99,
    top_k=64,
    attribute_weight=14.0,
    attribute_top_p=1.0,
    presence_penalty=0.5,
    no_repeat_ngram=4,
    ease_off=0.8,
    keyword_penalty=3.0,
)
# Until a head objects, this draws exactly as the plain model does.
CHAT_AVOIDING = replace(CHAT_PLAIN, attribute_weight=17.0, attribute_top_p=1.0, ease_off=0.55)
DEFAULTS = {
    "steered": STEERED,
    "described": DESCRIBED,
    "avoiding": AVOIDING,
    "plain": PLAIN,
    "paper": PAPER,
    "chat": CHAT,
    "avoiding_chat": CHAT_AVOIDING,
    "plain_chat": CHAT_PLAIN,
}
# GPT-2 puts a negation into most reviews, and a negation hides which way a sentence leans.
NEGATIONS = (
    " not no never nothing Not No cannot didn doesn don isn wasn aren weren couldn wouldn hasn"
    " haven hadn"
)


def resolve_sampling(request: GenerationRequest, strengths: Mapping[str, float]) -> Sampling:
    strongest = max(map(abs, strengths.values()), default=0.0)
    preset = _preset(request, strengths)
    if 0 < strongest < 1:
        # Evidence is already scaled by the strength. Scaling λ too spreads the gain in accuracy
        # over the dial. The filter steers even at λ = 0, so it has to open as well.
        preset = replace(
            preset,
            attribute_weight=preset.attribute_weight * strongest,
            attribute_top_p=preset.attribute_top_p**strongest,
            ease_off=preset.ease_off**strongest,  # the same rating, on the scaled evidence
        )
    if any(name.startswith(ABOUT) and strength < 0 for name, strength in strengths.items()):
        preset = replace(preset, ease_in=0)  # the very first word may be the one to avoid
    given = {name: value for name in vars(preset) if (value := getattr(request, name)) is not None}
    return replace(preset, **given) if given else preset


def negation_bias(request: GenerationRequest, strengths: Mapping[str, float]) -> float:
    """The `logit_bias` that `NEGATIONS` get under a sentiment, unless the request has its own."""
    if request.logit_bias or request.preset or request.messages is not None:
        return 0.0
    return -min(1.0, max(0.0, strengths.get("positive", 0), strengths.get("negative", 0)))


def abuse_guard(request: GenerationRequest, strengths: Mapping[str, float]) -> dict[str, float]:
    """An insult is the surest way to sound negative, so `toxic` is avoided unless it is named."""
    gloom = min(1.0, max(strengths.get("negative", 0), -strengths.get("positive", 0)))
    return {} if gloom <= 0 or request.preset or TOXIC in strengths else {TOXIC: -gloom / 2}


def _preset(request: GenerationRequest, strengths: Mapping[str, float]) -> Sampling:
    is_chat = request.messages is not None
    if request.preset == "paper":
        return PAPER
    if not any(strengths.values()):
        return CHAT_PLAIN if is_chat else PLAIN
    if max(strengths.values()) <= 0:
        return CHAT_AVOIDING if is_chat else AVOIDING
    return CHAT if is_chat else DESCRIBED if headlined(strengths) else STEERED
