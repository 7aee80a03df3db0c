"""`twinserve train heads`."""

import shutil
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Annotated

import typer

from twinserve.cli.progress_bars import stage_progress
from twinserve.settings import read_settings

_SAMPLE_PROMPTS = ("I think", "The neighbours")
_SAMPLED_LABELS = 8


def command(
    file: Annotated[
        Path, typer.Argument(help="CSV, TSV, JSON Lines, xlsx, or a folder of label folders.")
    ],
    out: Annotated[Path, typer.Option(help="Folder for the heads; serve it with --heads.")],
    model: Annotated[str | None, typer.Option(help="By default the one that serve uses.")] = None,
    revision: Annotated[str | None, typer.Option(help="Branch, tag or commit.")] = None,
    device: Annotated[str | None, typer.Option(help="auto, cpu or cuda[:N].")] = None,
    precision: Annotated[str | None, typer.Option(help="As for serve.")] = None,
    text_column: Annotated[str | None, typer.Option(help="Name, or number from 1.")] = None,
    label_column: Annotated[str | None, typer.Option(help="Name, or number from 1.")] = None,
    encoding: Annotated[str | None, typer.Option(help="If the guess is wrong: cp1252.")] = None,
    prefix: Annotated[str, typer.Option(help="Put before every label, to avoid a clash.")] = "",
    max_rows: Annotated[
        int, typer.Option(min=20, max=1_000_000, help="Taken evenly from the labels.")
    ] = 4000,
    max_tokens: Annotated[int, typer.Option(min=4, max=8191, help="Read from each text.")] = 64,
    terms: Annotated[str, typer.Option(help="The data's terms, shown by /models.")] = "",
    seed: int = 0,
) -> None:
    """Turn labelled texts into steerable attributes. Run it again to resume."""
    from twinserve_models.training.heads import labelled

    settings = read_settings(model=model, revision=revision, device=device, precision=precision)
    examples = labelled.read_labelled(
        file, text_column=text_column, label_column=label_column, encoding=encoding
    )
    examples = [replace(e, label=labelled.attribute_name(prefix + e.label)) for e in examples]
    examples = labelled.distinct_texts(examples)
    labelled.check_labels(examples, file, max_rows)
    chosen = labelled.balanced_subset(examples, max_rows, seed)
    typer.echo(f"Using {len(chosen)} of {len(examples)} distinct texts.")

    from twinserve_models.devices import resolve_device
    from twinserve_models.steering.backbone import Backbone
    from twinserve_models.steering.head_choice import check_new_labels
    from twinserve_models.steering.head_set import BackboneMark, load_heads, save_heads
    from twinserve_models.steering.model import SteeredModel
    from twinserve_models.steering.pretrained import default_model, load_pretrained
    from twinserve_models.steering.requests import GenerationRequest
    from twinserve_models.training.heads.trainer import HeadRecipe
    from twinserve_models.training.heads.workflow import Source, fit_head, prepare_out

    work = prepare_out(out) / ".work"
    target = resolve_device(settings.device)
    pretrained = load_pretrained(settings.model or default_model(target), settings.revision)
    check_new_labels(BackboneMark.of(pretrained), {example.label for example in chosen})
    backbone = Backbone(pretrained, target, settings.precision)
    recipe = HeadRecipe.for_texts(len(chosen), seed)
    with stage_progress() as report:
        head, results = fit_head(backbone, [Source(chosen, max_tokens)], recipe, work, report)
    save_heads(out, [head], backbone, terms or f"Those of {file.name}.")
    shutil.rmtree(work)

    for label, result in results.items():
        typer.echo(
            f"{label}: trained on {result.trained_on}, "
            f"right on {result.right} of {result.held_out} held out"
        )
    accuracy = fmean(result.right / result.held_out for result in results.values())
    typer.echo(f"Held-out accuracy, labels weighted equally: {accuracy:.0%}", nl=False)
    typer.echo(f" (guessing gives {1 / len(results):.0%})\n")
    requests = [
        GenerationRequest(prompt=prompt, attributes=[label], max_tokens=24, seed=seed, echo=True)
        for label in head.labels[:_SAMPLED_LABELS]
        for prompt in _SAMPLE_PROMPTS
    ]
    for generation in SteeredModel(backbone, [load_heads(out)]).generate(requests):
        [choice] = generation.choices
        typer.echo(f"[{', '.join(choice.attributes)}] {' '.join(choice.text.split())}")
    typer.echo(f"\nServe them with: twinserve serve --model {backbone.name} --heads {out}")
