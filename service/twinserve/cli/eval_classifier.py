"""`twinserve eval classifier`."""

from pathlib import Path
from typing import Annotated

import typer

from twinserve.cli import training_options as options
from twinserve.cli.options import MODEL_SETTINGS, with_settings
from twinserve.cli.progress_bars import stage_progress
from twinserve.loading import load_steering
from twinserve.settings import Settings


@with_settings(*MODEL_SETTINGS, "heads")
def command(
    settings: Settings,
    file: options.LabelledFile,
    text_column: options.Column = None,
    label_column: options.Column = None,
    encoding: options.Encoding = None,
    fit: Annotated[
        Path | None,
        typer.Option(help="Test a TF-IDF classifier fitted to this data set, not the heads."),
    ] = None,
    fit_rows: Annotated[int, typer.Option(min=20, help="Taken evenly from its labels.")] = 2000,
) -> None:
    """Print how often /score gives a text's own label the highest score, as JSON."""

    from twinserve_models.data.labelled import balanced_subset, check_labels, read_labelled
    from twinserve_models.evaluation.steering.classification import classify, taught_accuracy
    from twinserve_models.evaluation.steering.metrics import as_json

    examples = read_labelled(
        file, text_column=text_column, label_column=label_column, encoding=encoding, clean=str.strip
    )
    if fit is not None:
        lessons = balanced_subset(read_labelled(fit, clean=str.strip), fit_rows, seed=0)
        check_labels(lessons, fit, fit_rows)
        counts = {"texts": len(examples), "fitted_to": len(lessons)}
        typer.echo(as_json(counts, {"accuracy": taught_accuracy(lessons, examples)}))
        return
    steered = load_steering(settings)
    with stage_progress() as report:
        accuracy = classify(steered, examples, report)
    typer.echo(as_json({"texts": len(examples)}, {"accuracy": accuracy}))
