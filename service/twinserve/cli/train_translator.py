"""`twinserve train translator`: parallel text in, a servable checkpoint out."""

import math
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import Console
from rich.progress import Progress

from twinserve.cli import training_options as options
from twinserve_models.errors import DataError, InputError

if TYPE_CHECKING:
    from twinserve_models.training.translator.trainer import Report, Trainer

_INTERRUPTED = 130
_NO_YEAR = 1900  # as strptime has it


def command(
    out: Annotated[Path, typer.Option(help="Folder for the checkpoint and the run's state.")],
    files: Annotated[
        list[Path] | None,
        typer.Argument(help="Line-aligned files, TSV, CSV, JSON Lines or TMX; gzipped or not."),
    ] = None,
    start: Annotated[
        str | None, typer.Option("--from", help="A checkpoint folder, or `bundled`, to build on.")
    ] = None,
    validation: Annotated[
        list[Path] | None, typer.Option(help="Validation files; else some rows are held out.")
    ] = None,
    languages: Annotated[
        str, typer.Option(help="Comma-separated tags of languages with no two-letter code.")
    ] = "",
    recipe_file: Annotated[
        Path | None, typer.Option("--recipe", help="TOML settings, which may list corpora.")
    ] = None,
    data: Annotated[Path, typer.Option(help="The folder that the recipe's files are in.")] = Path(),
    steps: Annotated[int | None, typer.Option(min=1, help="Steps in all.")] = None,
    minutes: Annotated[
        float | None, typer.Option(min=0.01, help="Minutes of training in all, if they end sooner.")
    ] = None,
    until: Annotated[
        datetime | None,
        typer.Option(
            formats=["%Y-%m-%dT%H:%M", "%H:%M"],
            metavar="[YYYY-MM-DDT]HH:MM",
            help="The local time by which training is to end. Calibrating follows it.",
        ),
    ] = None,
    encoding: options.Encoding = None,
    device: Annotated[str, typer.Option(help="auto, cpu, cuda or cuda:N.")] = "auto",
) -> None:
    """Train a translator, or fine-tune one. Run it again to resume after an interruption."""
    from twinserve_models.kermit.network.checkpoint import BUNDLED_TRANSLATOR, Kermit
    from twinserve_models.runtime.devices import resolve_device
    from twinserve_models.training.translator.processes import side_by_side
    from twinserve_models.training.translator.recipe import CorpusFiles, read_recipe
    from twinserve_models.training.translator.run import default_recipe, load_corpus, open_run

    console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
    until = until and _upcoming(until)
    chosen_device = resolve_device(device)
    recipe = read_recipe(recipe_file) if recipe_file else None
    model = (
        Kermit.load(BUNDLED_TRANSLATOR if start == "bundled" else Path(start)) if start else None
    )
    tags = [tag.strip() for tag in languages.split(",") if tag.strip()]
    tags += model.languages if model else []
    load = partial(load_corpus, folder=data, languages=tags, encoding=encoding)
    corpora = side_by_side(load, recipe.corpora if recipe else [])
    if files:
        own = CorpusFiles("corpus", [*map(str, files)], validation=[*map(str, validation or [])])
        corpora.append(load_corpus(own, Path(), tags, encoding))
    if not corpora:
        raise DataError("Nothing to train on: give files, or a --recipe that lists corpora.")
    for corpus in corpora:
        console.print(corpus.summary())
    recipe = recipe or default_recipe(corpora, out.resolve().name, model)
    recipe = replace(recipe, steps=steps or recipe.steps, minutes=minutes or recipe.minutes)
    trainer = open_run(corpora, recipe, out, model, chosen_device)
    budget = f", or for {recipe.minutes:g} minutes" if math.isfinite(recipe.minutes) else ""
    budget += f", or until {until:%Y-%m-%d %H:%M}" if until else ""
    console.print(
        f"Training on {chosen_device}, from step {trainer.step} to {recipe.steps}{budget}."
    )
    if not _train(trainer, console, until):
        console.print(f"Stopped at step {trainer.step}. The same command resumes it.")
        raise typer.Exit(_INTERRUPTED)
    console.print(f"Done. Serve it with: twinserve serve --translator {out}")


def _upcoming(moment: datetime) -> datetime:
    """A time with no date is its next one."""
    now = datetime.now()
    if moment.year == _NO_YEAR:
        moment = datetime.combine(now.date(), moment.time())
        return moment + timedelta(days=moment <= now)
    if moment <= now:
        raise InputError(f"--until {moment:%Y-%m-%dT%H:%M} has passed.")
    return moment


def _train(trainer: "Trainer", console: Console, until: datetime | None) -> bool:
    means: list[float] = []
    with Progress(console=console, disable=not console.is_terminal) as progress:
        task = progress.add_task("training", total=1)

        def report(report: "Report") -> None:
            loss = f"loss {report.loss:.3f}" if report.loss else "before training"
            progress.update(
                task, completed=report.share_done, description=f"step {report.step}: {loss}"
            )
            for name, scores in (report.bleu or {}).items():
                bleu = ", ".join(f"{language} {score}" for language, score in scores.items())
                console.print(f"step {report.step}: {loss}; validation BLEU on {name}: {bleu}")
            if figures := [each for own in (report.bleu or {}).values() for each in own.values()]:
                means.append(fmean(figures))
            if not (console.is_terminal or report.bleu or report.step % 50):
                console.print(f"step {report.step}: {loss}")

        is_done = trainer.run(report, until)
    if is_done and means and means[-1] < means[0]:
        console.print(
            f"Validation BLEU fell from {means[0]:.1f} to {means[-1]:.1f}, so it may now translate "
            "worse. Give it more text or more --steps."
        )
    return is_done
