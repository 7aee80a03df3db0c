"""The fast paths against references that share no kernel with them. Each says what it found."""

from difflib import SequenceMatcher
from statistics import mean

import torch
from loadtest.benchmark.workload import PROSE, sentences
from loadtest.gpu_check.trial import Trial
from transformers import AutoModelForCausalLM

from twinserve_models.runtime.decoding import run_to_end
from twinserve_models.steering.decoding.decoder import SteeringDecoder
from twinserve_models.steering.model import SteeredModel
from twinserve_models.steering.requests import GenerationRequest

_TOLERANCES = {"float16": 0.04, "bfloat16": 0.25}  # of the mean error; one may be 8 times that
_LIKENESS = 0.8  # rounding tips a near-tie now and then, and the rest of that sentence differs


class CheckError(Exception):
    """A check has run, and its result is wrong."""


def require(holds: object, finding: str) -> str:
    if not holds:
        raise CheckError(finding)
    return finding


@torch.inference_mode()
def log_probabilities(trial: Trial, model: SteeredModel, decoder: SteeringDecoder) -> str:
    """Of a ragged batch: first with every prompt token rated, then cold, then from the cache."""
    prose, long = trial.tokenizer.encode(PROSE.read_text("utf-8")).ids, trial.size.long_prompt
    prompts = [[model.backbone.vocabulary.start, *prose[n : 2 * n]] for n in (long, 5, 1)]
    fields = {"attributes": ["positive"], "logprobs": 0, "seed": 0}
    fields |= dict.fromkeys(("min_tokens", "max_tokens"), trial.size.new_tokens)
    stock = AutoModelForCausalLM.from_pretrained(trial.model, dtype=torch.float32).to(trial.device)
    errors, cached = [], []
    for echo in (True, False, False):
        jobs = [
            model.prepare_generation(GenerationRequest(p, echo=echo, **fields)) for p in prompts
        ]
        results = run_to_end(decoder, jobs)
        cached.append(results[0].cached_tokens)
        for prompt, result in zip(prompts, results, strict=True):
            rated = result.choices[0].tokens[echo:]  # nothing predicts the first of a prompt
            ids = torch.tensor([*prompt[: 1 if echo else None], *(token.id for token in rated)])
            logits = stock(ids[None].to(trial.device)).logits[0, :-1].cpu()
            expected = logits.log_softmax(1).gather(1, ids[1:, None])[-len(rated) :, 0]
            errors.append((torch.tensor([token.logprob for token in rated]) - expected).abs())
    require(cached[-1] == long, f"{cached[-1]} of {long} tokens came from the prefix cache")
    error, tolerance = torch.cat(errors), _TOLERANCES[model.precision]
    return require(
        error.mean() <= tolerance and error.max() <= 8 * tolerance,
        f"{len(error)} in {model.precision} differ from transformers' in float32 "
        f"by {error.mean():.2g}, and at most by {error.max():.2g}",
    )


def translations(trial: Trial) -> str:
    # Imported late: the other checks need none of the libraries for text.
    from twinserve_models.kermit.translator import Translator
    from twinserve_models.translation.requests import TranslationRequest

    def translate(translator: Translator) -> list[str]:
        texts = sentences(trial.size.sentences, 0)
        results = translator.translate([TranslationRequest(text=t, source="en") for t in texts])
        return [each.text for result in results for each in result.translations.values()]

    fast = Translator.load(
        device=trial.device, precision="bfloat16" if trial.is_rehearsal else "auto"
    )
    require(fast.describe()["fast_path"], "its rounds were not captured, as the log says")
    exact = Translator.load(device=torch.device("cpu"), precision="float32")
    return likeness(translate(fast), translate(exact), f"in {fast.precision}")


def likeness(fast: list[str], exact: list[str], which: str) -> str:
    pairs = zip(fast, exact, strict=True)
    share = mean(SequenceMatcher(None, *pair, autojunk=False).ratio() for pair in pairs)
    return require(
        share >= _LIKENESS,
        f"{len(fast)} {which} share {share:.0%} of their characters with the CPU's in float32",
    )
