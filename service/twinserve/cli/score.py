"""`twinserve score`."""

from collections.abc import Iterable, Iterator
from typing import Annotated

import typer

from twinserve import Score, Twinserve, TwinserveError
from twinserve.cli.batch import flags
from twinserve.cli.batch.reading import read_texts
from twinserve.cli.batch.running import Task, run_task
from twinserve.cli.batch.writing import choose_format
from twinserve_models.steering.requests import ABOUT, steering_options


def command(
    given: flags.Given = None,
    attribute: Annotated[
        list[str] | None,
        typer.Option("--attribute", "-a", metavar="NAME", help="Repeatable. By default all."),
    ] = None,
    about: Annotated[
        list[str] | None,
        typer.Option(metavar="DESCRIPTION", help="Score how well it fits. Repeatable."),
    ] = None,
    file: flags.File = None,
    column: flags.Column = None,
    encoding: flags.Encoding = None,
    out: flags.Out = None,
    format: flags.OutFormat = None,
    bom: flags.Bom = False,
    model: flags.Model = None,
    revision: flags.Revision = None,
    heads: flags.Heads = None,
    device: flags.Device = None,
    precision: flags.Precision = None,
) -> None:
    """Score the attributes and the likelihood of a text or a file of them. Needs no server."""
    texts = read_texts(given, file, column=column, usual_columns=["text"], encoding=encoding)
    format = choose_format(format, out, texts.format)
    models = flags.load(
        model=model, revision=revision, heads=heads, device=device, precision=precision
    )
    names = [name.casefold() for name in flags.split_commas(attribute)]
    names += [ABOUT + description.strip() for description in about or ()]
    run_task(
        _Score(models, list(dict.fromkeys(names or models.attributes))), texts, out, format, bom=bom
    )


class _Score(Task):
    doing = "Scoring"

    def __init__(self, models: Twinserve, names: list[str]) -> None:
        self.columns = [*names, "logprob", "perplexity", "token_count"]
        self._models = models
        self._names = names
        steering = steering_options(dict.fromkeys(names, 0))
        self._about, self._attributes = list(steering["about"]), list(steering["attributes"])

    def run(self, texts: Iterable[str]) -> Iterator[Score | TwinserveError]:
        return self._models.score_many(texts, about=self._about, attributes=self._attributes)

    def rows(self, text: str, result: Score) -> list[list[object]]:
        scores = [round(result.attributes[name], 4) for name in self._names]
        return [
            [*scores, round(result.logprob, 3), round(result.perplexity, 2), result.token_count]
        ]

    def lines(self, text: str, result: Score) -> list[str]:
        scores = (f"{name} {result.attributes[name]:.2f}" for name in self._names)
        return ["  ".join([*scores, f"perplexity {result.perplexity:.1f}"])]
