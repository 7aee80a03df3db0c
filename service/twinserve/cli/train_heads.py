"""`twinserve train heads`."""

import shlex
import shutil
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Annotated

import typer

from twinserve.cli import training_options as options
from twinserve.cli.options import MODEL_SETTINGS, with_settings
from twinserve.cli.progress_bars import stage_progress
from twinserve.settings import Settings

if TYPE_CHECKING:
    from twinserve_models.steering.model import SteeredModel
    from twinserve_models.training.heads.workflow import LabelResult

_SAMPLE_PROMPTS = ("I think", "The neighbours")
_SAMPLED_LABELS = 8
_ENOUGH_TEXTS = 100


@with_settings(*MODEL_SETTINGS)
def command(
    settings: Settings,
    file: options.LabelledFile,
    out: options.Out,
    text_column: options.Column = None,
    label_column: options.Column = None,
    encoding: options.Encoding = None,
    prefix: Annotated[str, typer.Option(help="Put before every label, to avoid a clash.")] = "",
    max_rows: Annotated[
        int, typer.Option(min=20, max=1_000_000, help="Taken evenly from the labels.")
    ] = 4000,
    max_tokens: Annotated[int, typer.Option(min=4, max=8191, help="Read from each text.")] = 64,
    terms: Annotated[str, typer.Option(help="The data's terms, shown by /models.")] = "",
    seed: int = 0,
    data: Annotated[
        Path | None, typer.Option(help="Where the files are, when FILE is a recipe.toml.")
    ] = None,
    distil: Annotated[bool, typer.Option(help="--no-distil is the paper's ablation.")] = True,
) -> None:
    """Turn labelled texts into steerable attributes. Run it again to resume."""
    from twinserve_models.data import labelled

    is_recipe = file.suffix == ".toml"
    if not is_recipe:  # before the slow imports, so that a bad file is refused at once
        examples = labelled.read_labelled(
            file, text_column=text_column, label_column=label_column, encoding=encoding
        )
        examples = [replace(e, label=labelled.attribute_name(prefix + e.label)) for e in examples]
        examples = labelled.distinct_texts(examples)
        labelled.check_labels(examples, file, max_rows)
        chosen = labelled.balanced_subset(examples, max_rows, seed)
        typer.echo(f"Using {len(chosen)} of {len(examples)} distinct texts.")

    from twinserve_models.runtime.devices import resolve_device
    from twinserve_models.steering.backbone.backbone import Backbone
    from twinserve_models.steering.backbone.pretrained import default_model, load_pretrained
    from twinserve_models.steering.heads.choice import check_new_labels
    from twinserve_models.steering.heads.store import BackboneMark, load_heads, save_heads
    from twinserve_models.steering.model import SteeredModel
    from twinserve_models.training.heads.recipe import Recipe, read_recipe
    from twinserve_models.training.heads.workflow import Source, fit_heads, prepare_out

    if is_recipe:
        recipe = read_recipe(file, data or file.parent)
    else:
        recipe = Recipe.for_source(Source(chosen, max_tokens), seed, f"Those of {file.name}.")
    target = resolve_device(settings.device)
    pretrained = load_pretrained(settings.model or default_model(target), settings.revision)
    if not is_recipe:  # a recipe may be the one that remakes the bundled heads
        check_new_labels(BackboneMark.of(pretrained), recipe.heads[0].labels)
    labels = {label for plan in recipe.heads for label in plan.labels}
    work = prepare_out(out, pretrained, labels) / ".work"
    backbone = Backbone(pretrained, target, settings.precision)
    plans = recipe.heads
    if not distil:
        plans = [replace(plan, recipe=replace(plan.recipe, distil=False)) for plan in plans]
    with stage_progress() as report:
        heads, results = fit_heads(backbone, plans, work, report)
    for each in results:
        _print_results(each)
    save_heads(out, heads, backbone, terms or recipe.terms)
    shutil.rmtree(work)

    _print_samples(SteeredModel(backbone, [load_heads(out)]), seed)
    arguments = shlex.join(["--model", backbone.name, "--heads", str(out)])
    typer.echo(f"\nServe them with: twinserve serve {arguments}")


def _print_results(results: Mapping[str, "LabelResult"]) -> None:
    for label, result in results.items():
        typer.echo(
            f"{label}: trained on {result.trained_on}, "
            f"right on {result.right} of {result.held_out} held out"
        )
    if (count := sum(each.trained_on + each.held_out for each in results.values())) < _ENOUGH_TEXTS:
        typer.echo(
            f"The data is too small: {count} texts are too few to measure an accuracy, and a head "
            f"learns them by heart and steers to odd words. Give {_ENOUGH_TEXTS} at the least, and "
            "better a few hundred of each label. For a chat model's tone, a system message with "
            "a few example turns needs no training.\n"
        )
        return
    accuracy = fmean(result.right / result.held_out for result in results.values())
    typer.echo(f"Held-out accuracy, labels weighted equally: {accuracy:.0%}", nl=False)
    typer.echo(f" (guessing gives {1 / len(results):.0%})\n")


def _print_samples(model: "SteeredModel", seed: int) -> None:
    from twinserve_models.steering.requests import GenerationRequest

    cases = [(label, p) for label in model.attributes[:_SAMPLED_LABELS] for p in _SAMPLE_PROMPTS]
    requests = [
        GenerationRequest(
            prompt=prompt, attributes=[label], max_tokens=24, seed=seed, first_index=n, echo=True
        )
        for n, (label, prompt) in enumerate(cases)
    ]
    for generation in model.generate(requests):
        [choice] = generation.choices
        typer.echo(f"[{', '.join(choice.attributes)}] {' '.join(choice.text.split())}")
