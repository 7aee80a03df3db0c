"""`twinserve generate`."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Annotated

import typer

from twinserve import Choice, GenerateOptions, Generation, InputError, Twinserve, TwinserveError
from twinserve.cli.batch import flags
from twinserve.cli.batch.dataset import USUAL_SENTENCE, Plan, write_dataset
from twinserve.cli.batch.reading import read_texts
from twinserve.cli.batch.running import Task, run_task
from twinserve.cli.batch.writing import Format, choose_format
from twinserve.cli.options import with_flags
from twinserve.settings import read_settings
from twinserve_models.errors import DataError
from twinserve_models.steering.requests import (
    ABOUT,
    TOXIC,
    GenerationRequest,
    split_strength,
    steering_options,
)

_DATA_SET = "With --count"


@with_flags(
    GenerationRequest,
    without=["about", "attributes", "messages"],
    renamed={"banned_words": "--ban"},
)
def command(
    options: GenerateOptions,
    given: flags.Given = None,
    about: Annotated[
        list[str] | None,
        typer.Option(
            metavar="DESCRIPTION[=STRENGTH]",
            help="What the text should be about. Repeatable. With --count each is a label.",
        ),
    ] = None,
    attribute: Annotated[
        list[str] | None,
        typer.Option(
            "--attribute",
            "-a",
            metavar="NAME[=STRENGTH]",
            help="Steer by this. Repeatable. With --count each is a label, and a+b is one of two.",
        ),
    ] = None,
    chat: Annotated[
        bool, typer.Option("--chat", help="Reply to each text as a user's message to a chat model.")
    ] = False,
    system: Annotated[
        str | None, typer.Option(metavar="TEXT", help="The system message. Implies --chat.")
    ] = None,
    count: Annotated[
        int | None,
        typer.Option(min=1, max=5_000_000, help="Write a labelled data set of this many rows."),
    ] = None,
    check: Annotated[
        str | None,
        flags.flag(
            _DATA_SET,
            "Drop rows that this disputes: a classifier, an NLI model or a labelled file.",
            metavar="JUDGE",
        ),
    ] = None,
    fragments: Annotated[
        bool, flags.flag(_DATA_SET, "Keep rows that end in mid-sentence.", "--fragments")
    ] = False,
    allow_toxic: Annotated[
        bool, flags.flag(_DATA_SET, "Do not steer away from toxic.", "--allow-toxic")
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
    """Continue a prompt or a file of them, or write a labelled data set. Needs no server."""
    # A data set needs no prompt, so it does not wait for one on standard input.
    if given is None and file is None and (count is not None or sys.stdin.isatty()):
        given = ""
    texts = read_texts(
        given, file, column=column, usual_columns=["prompt", "text"], encoding=encoding
    )
    usual_format = texts.format if count is None else Format.CSV
    if "logprobs" in options and usual_format is Format.TEXT:
        usual_format = Format.JSONL
    format = choose_format(format, out, usual_format)
    if "logprobs" in options and (format is Format.TEXT or count is not None):
        raise InputError("--logprobs adds columns, so it goes with neither plain text nor --count.")
    if count is None and (check or fragments or allow_toxic):
        raise InputError("--check, --fragments and --allow-toxic need --count.")
    is_chat = chat or system is not None
    if is_chat and count is not None:
        raise InputError("--count continues prompts, so it goes with neither --chat nor --system.")
    labels = dict(map(_parse_label, flags.split_commas(attribute)))
    labels |= dict(map(_parse_description, about or ()))
    models = flags.load(
        model=model, revision=revision, heads=heads, device=device, precision=precision
    )
    if count is None:
        strengths = {name: value for label in labels.values() for name, value in label.items()}
        task = (
            _Reply(models, options, strengths, system)
            if is_chat
            else _Continue(models, options, strengths)
        )
        run_task(task, texts, out, format, bom=bom)
        return
    if "n" in options:
        raise InputError("-n does not go with --count, which is the number of rows.")
    if texts.unreadable:
        raise texts.unreadable[0]
    labels = labels or {name: {name: 1.0} for name in models.labels}
    if not labels:
        raise DataError("This model has no attributes to label by. Give it some with --heads.")
    prompts = [text for text in map(texts.text_of, texts.table.rows) if text.strip()] or [""]
    fits = None if check is None else _checker(check, labels, device)
    if not fragments and options.get("max_tokens", USUAL_SENTENCE) < USUAL_SENTENCE:
        print("Few sentences fit this --max-tokens, so rows may end anywhere.", file=sys.stderr)
        fragments = True
    toxic = None
    if TOXIC in models.attributes and TOXIC not in models.labels:
        toxic = 0 if allow_toxic else -1
    plan = Plan(count, labels, prompts, options, fragments, toxic, fits)
    write_dataset(models, plan, out, format, bom=bool(bom))


def _checker(
    name: str, labels: Mapping[str, Mapping[str, float]], device: str | None
) -> Callable[[str, str], bool]:
    from twinserve_models.evaluation.steering.judges import load_judge
    from twinserve_models.evaluation.steering.samples import Sample
    from twinserve_models.runtime.devices import resolve_device

    names = {
        label: [n for n, strength in own.items() if strength > 0] for label, own in labels.items()
    }
    if len(names) < 2 or any(len(own) != 1 for own in names.values()):
        raise InputError("--check needs two or more labels, each steered towards one attribute.")
    judge = load_judge(
        name, [own for [own] in names.values()], resolve_device(read_settings(device=device).device)
    )

    def fits(text: str, label: str) -> bool:
        [verdict] = judge([Sample(text, names[label])])
        return verdict[names[label][0]] == max(verdict.values())

    return fits


def _parse_label(given: str) -> tuple[str, dict[str, float]]:
    """`positive+sports=0.5` is the label `positive+sports`, with its two strengths."""
    parts = map(split_strength, given.replace("=+", "=").split("+"))
    strengths = {name.casefold(): strength for name, strength in parts}
    names = (f"not_{name}" if strength < 0 else name for name, strength in strengths.items())
    return "+".join(names), strengths


def _parse_description(given: str) -> tuple[str, dict[str, float]]:
    text, strength = split_strength(given)
    return f"not_{text}" if strength < 0 else text, {ABOUT + text: strength}


class _Continue(Task):
    doing = "Generating"

    def __init__(
        self, models: Twinserve, options: GenerateOptions, strengths: dict[str, float]
    ) -> None:
        self.columns = ["continuation", *strengths]
        self._with_logprobs = "logprobs" in options
        if self._with_logprobs:
            self.columns = [*self.columns, "logprob", "tokens"]
        self._models = models
        self._options = options | steering_options(strengths)
        self._names = list(strengths)

    def run(self, texts: Iterable[str]) -> Iterator[Generation | TwinserveError]:
        return self._models.generate_many(texts, **self._options)

    def rows(self, text: str, result: Generation) -> list[list[object]]:
        return list(map(self._row, result.choices))

    def lines(self, text: str, result: Generation) -> list[str]:
        whole = [text + choice.text for choice in result.choices]
        return whole if len(whole) == 1 else [" ".join(each.split()) for each in whole]

    def _row(self, choice: Choice) -> list[object]:
        scores = {name: round(score, 4) for name, score in choice.attributes.items()}
        row: list[object] = [choice.text, *map(scores.get, self._names)]  # an empty text has none
        if self._with_logprobs:
            tokens = [
                {"text": token.text, "logprob": token.logprob, "top": dict(token.alternatives)}
                for token in choice.tokens
            ]
            row += [round(sum(token.logprob or 0 for token in choice.tokens), 3), tokens]
        return row


class _Reply(_Continue):
    def __init__(
        self,
        models: Twinserve,
        options: GenerateOptions,
        strengths: dict[str, float],
        system: str | None,
    ) -> None:
        super().__init__(models, options, strengths)
        self.columns = ["reply", *self.columns[1:]]
        self._opening = [] if system is None else [{"role": "system", "content": system}]

    def run(self, texts: Iterable[str]) -> Iterator[Generation | TwinserveError]:
        chats = ([*self._opening, {"role": "user", "content": text}] for text in texts)
        return self._models.generate_many((("", {"messages": c}) for c in chats), **self._options)

    def lines(self, text: str, result: Generation) -> list[str]:
        return super().lines("", result)
