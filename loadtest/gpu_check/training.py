"""A short run of each command that trains. Each has to end, and leave finite weights."""

from contextlib import redirect_stderr, redirect_stdout
from dataclasses import replace
from io import StringIO
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

from loadtest.benchmark.random_models import gpt2_config, save_random_model
from loadtest.benchmark.workload import GPT2, SENTENCES
from loadtest.gpu_check.parity import require
from loadtest.gpu_check.trial import Trial, require_models
from safetensors.torch import load_file
from tokenizers import Tokenizer

from twinserve import Twinserve
from twinserve.cli import app
from twinserve_models.steering.heads.encoder import DEFAULT_ENCODER
from twinserve_models.training.about.trainer import AboutRecipe

_HEADS = """\
terms = "None."
[[heads]]
steps = {steps}
sources = [
  {{label = "first", templates = {first}, fill = {fill}, rows = 40, max_tokens = 16}},
  {{label = "second", templates = {second}, fill = {fill}, rows = 40, max_tokens = 16}},
]
"""


def heads(trial: Trial) -> str:
    first, second = (["{} " + text for text in SENTENCES[start:8:2]] for start in (0, 1))
    fill = [str(number) for number in range(10)]
    with TemporaryDirectory() as folder:
        recipe = Path(folder, "recipe.toml")
        recipe.write_text(
            _HEADS.format(steps=trial.size.steps, first=first, second=second, fill=fill)
        )
        return _train(trial, "train", "heads", recipe, *trial.model_flags)


def about(trial: Trial) -> str:
    require_models(DEFAULT_ENCODER)
    texts = next(
        n for n in range(20, 200_000) if AboutRecipe.for_texts(n).steps >= trial.size.steps
    )
    return _train(trial, "train", "about", "--texts", texts, *trial.model_flags)


def adaptation(trial: Trial) -> str:
    """For a model of the trial's size with GPT-2's vocabulary, which gpt2 guides."""
    require_models(GPT2, DEFAULT_ENCODER)
    with TemporaryDirectory() as folder:
        config = gpt2_config(trial.size.layers, trial.size.width)
        save_random_model(Path(folder), config, Tokenizer.from_pretrained(GPT2))
        flags = replace(trial, model=folder).model_flags
        return _train(trial, "adapt", "--texts", max(10, trial.size.steps), *flags)


def translator(trial: Trial) -> str:
    """The bundled one learns from its own translations."""
    models = Twinserve(device=str(trial.device))
    texts = [*SENTENCES, *map(" ".join, pairwise(SENTENCES))][: 2 * trial.size.sentences]
    results = models.translate_many(texts, source="en", targets=["de"])
    rows = [
        f"{en}\t{each.translations['de'].text}" for en, each in zip(texts, results, strict=True)
    ]
    with TemporaryDirectory() as folder:
        corpus = Path(folder, "corpus.tsv")
        corpus.write_text("\n".join(["en\tde", *rows]), "utf-8")
        flags = "--from", "bundled", "--steps", trial.size.steps
        return _train(trial, "train", "translator", corpus, *flags)


def _train(trial: Trial, *words: object) -> str:
    with TemporaryDirectory() as out:
        with redirect_stdout(StringIO()), redirect_stderr(StringIO()):
            arguments = [*words, "--device", trial.device, "--out", out]
            app(list(map(str, arguments)), standalone_mode=False)
        [weights] = Path(out).glob("*.safetensors")
        tensors = load_file(weights).values()
    broken = sum(not tensor.isfinite().all() for tensor in tensors)
    return require(not broken, f"it saved {len(tensors)} tensors, {broken} of them not finite")
