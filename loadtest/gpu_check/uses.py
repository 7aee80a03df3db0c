"""Real models, used as the manual shows. Real weights overflow where random ones do not."""

from statistics import mean

from loadtest.benchmark.workload import GPT2, SENTENCES
from loadtest.gpu_check.parity import likeness, require
from loadtest.gpu_check.trial import Trial, require_models

from twinserve import Twinserve
from twinserve_models.runtime.devices import profile
from twinserve_models.steering.heads.encoder import DEFAULT_ENCODER
from twinserve_models.steering.model import SteeredModel
from twinserve_models.steering.requests import GenerationRequest

_CHAT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
_HUB_TRANSLATOR = "google-t5/t5-small"
_LEAST_GAIN = 0.3  # of a steered text's score over a plain one's; it is usually twice that


def default_model(trial: Trial) -> str:
    require_models(name := profile(trial.device).default_model, GPT2, DEFAULT_ENCODER)
    model = SteeredModel.load(name, device=trial.device)

    def score(option: str, wish: str, strength: int) -> float:
        fields = {option: {wish: strength}, "n": 4, "max_tokens": 24, "seed": 0}
        [generation] = model.generate([GenerationRequest("The report", **fields)])
        return mean(score for each in generation.choices for score in each.attributes.values())

    wishes = {"attributes": "sports", "about": "space exploration"}
    gains = {wish: score(by, wish, 1) - score(by, wish, 0) for by, wish in wishes.items()}
    require(model.fallback is None, str(model.fallback))
    found = " and ".join(f"{gain:.2f} for {wish}" for wish, gain in gains.items())
    return require(min(gains.values()) >= _LEAST_GAIN, f"steering {name} gains {found}")


def chat(trial: Trial) -> str:
    require_models(_CHAT_MODEL)
    model = SteeredModel.load(_CHAT_MODEL, device=trial.device)
    messages = [{"role": "user", "content": "What is the capital of France?"}]
    request = GenerationRequest(messages=messages, temperature=0, max_tokens=12)
    [generation] = model.generate([request])
    require(model.fallback is None, str(model.fallback))
    answer = generation.choices[0].text
    return require("Paris" in answer, f"{_CHAT_MODEL} in {model.precision} answers {answer!r}")


def hub_translator(trial: Trial) -> str:
    require_models(_HUB_TRANSLATOR)

    def translate(**settings: str) -> list[str]:
        models = Twinserve(translator=_HUB_TRANSLATOR, **settings)
        texts = SENTENCES[: trial.size.sentences]
        results = (models.translate(text, source="en", targets=["de"]) for text in texts)
        return [result.translations["de"].text for result in results]

    fast = translate(device=str(trial.device))
    return likeness(fast, translate(device="cpu", precision="float32"), f"of {_HUB_TRANSLATOR}")
