"""`twinserve score`."""

from collections.abc import Iterable, Iterator
from typing import Annotated

import typer

from twinserve import InputError, Score, Twinserve, TwinserveError
from twinserve.cli.batch import flags
from twinserve.cli.batch.reading import read_texts
from twinserve.cli.batch.running import Task, run_task
from twinserve.cli.batch.writing import Format, choose_format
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
    words: Annotated[
        bool, typer.Option("--words", help="Also give each word's effect on each attribute.")
    ] = False,
    file: flags.File = None,
    column: flags.Column = None,
    encoding: flags.Encoding = None,
    out: flags.Out = None,
    format: flags.OutFormat = None,
    bom: flags.Bom = None,
    model: flags.Model = None,
    revision: flags.Revision = None,
    heads: flags.Heads = None,
    device: flags.Device = None,
    precision: flags.Precision = None,
) -> None:
    """Score the attributes and the likelihood of a text or a file of them. Needs no server."""
    texts = read_texts(given, file, column=column, usual_columns=["text"], encoding=encoding)
    # In plain text, line n answers line n, which leaves no room for a line a word.
    has_no_room = words and texts.format is Format.TEXT and not texts.is_argument
    format = choose_format(format, out, Format.JSONL if has_no_room else texts.format)
    if has_no_room and format is Format.TEXT:
        raise InputError("--words adds a column, so a file's results cannot be plain text.")
    models = flags.load(
        model=model, revision=revision, heads=heads, device=device, precision=precision
    )
    names = [name.casefold() for name in flags.split_commas(attribute)]
    names += [ABOUT + description.strip() for description in about or ()]
    task = _Score(models, list(dict.fromkeys(names or models.attributes)), words=words)
    run_task(task, texts, out, format, bom=bom)


class _Score(Task):
    doing = "Scoring"

    def __init__(self, models: Twinserve, names: list[str], *, words: bool) -> None:
        self.columns = [*names, "logprob", "perplexity", "token_count", *["words"] * words]
        self._words = words
        self._models = models
        self._names = names
        steering = steering_options(dict.fromkeys(names, 0))
        self._about, self._attributes = list(steering["about"]), list(steering["attributes"])

    def run(self, texts: Iterable[str]) -> Iterator[Score | TwinserveError]:
        return self._models.score_many(
            texts, about=self._about, attributes=self._attributes, words=self._words
        )

    def rows(self, text: str, result: Score) -> list[list[object]]:
        scores = [round(result.attributes[name], 4) for name in self._names]
        row = [*scores, round(result.logprob, 3), round(result.perplexity, 2), result.token_count]
        words = [
            {"text": word.text, **{name: round(word.attributes[name], 2) for name in self._names}}
            for word in result.words
        ]
        return [[*row, *[words] * self._words]]

    def lines(self, text: str, result: Score) -> list[str]:
        scores = (f"{name} {result.attributes[name]:.2f}" for name in self._names)
        lines = ["  ".join([*scores, f"perplexity {result.perplexity:.1f}"])]
        width = max((len(word.text) for word in result.words), default=0)
        for word in result.words:
            effects = (f"{name} {word.attributes[name]:+.1f}" for name in self._names)
            lines.append("  ".join([word.text.ljust(width), *effects]))
        return lines
