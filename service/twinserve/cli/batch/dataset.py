"""`twinserve generate --count`: a labelled data set with no duplicates, which resumes."""

import csv
import itertools
import json
import re
import secrets
import sys
from collections import Counter, deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from twinserve import GenerateOptions, Generation, Twinserve, TwinserveError
from twinserve.cli.batch.running import progress
from twinserve.cli.batch.writing import (
    BYTE_ORDER_MARK,
    Format,
    one_line,
    open_output,
    spell_cells,
    spell_record,
)
from twinserve_models.errors import DataError, InputError
from twinserve_models.files.text import read_bytes
from twinserve_models.steering.requests import ABOUT

_COLUMNS = ("text", "label", "score", "seed")
_MOST_MISSES = 200  # tries in a row that give a label nothing new


@dataclass(frozen=True)
class Plan:
    count: int
    labels: Mapping[str, Mapping[str, float]]  # a label's attributes and their strengths
    prompts: Sequence[str]
    options: GenerateOptions

    def quota(self, label: str) -> int:
        share, rest = divmod(self.count, len(self.labels))
        return share + (list(self.labels).index(label) < rest)

    def attempt(self, seed: int) -> tuple[str, str]:
        """The seed alone picks the label and the prompt, so a run can go on from any row."""
        turn, position = divmod(seed, len(self.labels))
        return list(self.labels)[position], self.prompts[turn % len(self.prompts)]


class _Written:
    """What the data set holds so far."""

    def __init__(self) -> None:
        self.labels: Counter[str] = Counter()
        self.last_seed: int | None = None
        self._seen = {""}

    def is_new(self, text: str) -> bool:
        return _words(text) not in self._seen

    def add(self, text: str, label: str, seed: int) -> None:
        self._seen.add(_words(text))
        self.labels[label] += 1
        self.last_seed = seed


def steering_options(strengths: Mapping[str, float]) -> GenerateOptions:
    """`strengths` are by the names of their scores, so descriptions begin with `ABOUT`."""
    about = {name.removeprefix(ABOUT): s for name, s in strengths.items() if name.startswith(ABOUT)}
    attributes = {name: s for name, s in strengths.items() if not name.startswith(ABOUT)}
    return {"about": about, "attributes": attributes}


def write_dataset(
    models: Twinserve, plan: Plan, out: Path | None, format: Format, *, bom: bool
) -> None:
    if format is Format.TEXT:
        raise InputError("A data set needs columns: write it as csv, tsv or jsonl.")
    _check(models, plan)
    written = _Written()
    is_resumed = out is not None and out.is_file() and _resume(out, format, plan, written)
    if is_resumed:
        print(f"{out} already has {written.labels.total():,} rows.", file=sys.stderr)
    with (
        open_output(out, append=True) as output,
        progress("Generating", output, plan.count) as report,
    ):
        if not is_resumed:
            output.write(BYTE_ORDER_MARK * bom + _header(format))
        for row in _new_rows(models, plan, written):
            record = dict(zip(_COLUMNS, row, strict=True))
            output.write(
                spell_record(record) if format is Format.JSONL else spell_cells(row, format)
            )
            report(written.labels.total())


def _check(models: Twinserve, plan: Plan) -> None:
    """Refuse a bad label or option before a row is written."""
    for attributes in plan.labels.values():
        models.generate_many([], **plan.options | steering_options(attributes))


def _new_rows(
    models: Twinserve, plan: Plan, written: _Written
) -> Iterator[tuple[str, str, float, int]]:
    def is_wanted(label: str) -> bool:
        return written.labels[label] < plan.quota(label)

    first_seed = plan.options.get("seed") if written.last_seed is None else written.last_seed + 1
    seeds = itertools.count(secrets.randbits(31) if first_seed is None else first_seed)
    under_way: deque[int] = deque()

    def attempts() -> Iterator[tuple[str, GenerateOptions]]:
        while len(under_way) + written.labels.total() < plan.count:
            label, prompt = plan.attempt(seed := next(seeds))
            if is_wanted(label):
                under_way.append(seed)
                yield prompt, steering_options(plan.labels[label]) | {"seed": seed}

    def results() -> Iterator[Generation | TwinserveError]:
        while written.labels.total() < plan.count:  # again if some of the last were duplicates
            yield from models.generate_many(attempts(), **plan.options)

    misses: Counter[str] = Counter()
    for result in results():
        label, prompt = plan.attempt(seed := under_way.popleft())
        if isinstance(result, TwinserveError):
            raise DataError(f"The prompt {prompt[:40]!r} failed: {result}") from result
        [choice] = result.choices
        text = one_line(prompt + choice.text)
        if not is_wanted(label):
            continue
        if choice.text.strip() and written.is_new(text):
            misses[label] = 0
            written.add(text, label, seed)
            yield text, label, _score(plan.labels[label], choice.attributes), seed
        else:
            misses[label] += 1
            if misses[label] > _MOST_MISSES + len(plan.prompts):
                raise DataError(
                    f"After {written.labels[label]:,} rows of {label}, only duplicates come. "
                    "Raise --temperature or --max-tokens, or give more prompts, and run it again."
                )


def _score(strengths: Mapping[str, float], scores: Mapping[str, float]) -> float:
    """How well a text fits its label, which for a negative strength is to lack the attribute."""
    return round(min(1 - p if strengths[name] < 0 else p for name, p in scores.items()), 4)


def _resume(out: Path, format: Format, plan: Plan, written: _Written) -> bool:
    """Read the rows of an earlier run, and cut off one that it left half written."""
    content = read_bytes(out)
    whole = content[: content.rfind(b"\n") + 1]
    foreign = DataError(
        f"{out} exists, and is not a data set that this command wrote with these labels. "
        "Remove it, or give --out another name."
    )
    try:
        text = whole.decode("utf-8-sig")
        if content and not (whole and text.startswith(_header(format))):
            raise foreign
        for record in _records(text, format):
            if record["label"] not in plan.labels:
                raise foreign
            written.add(record["text"], record["label"], int(record["seed"]))
    except (ValueError, LookupError, TypeError, AttributeError, csv.Error) as error:
        raise foreign from error
    with out.open("r+b") as file:
        file.truncate(len(whole))
    return bool(whole)


def _records(text: str, format: Format) -> Iterator[dict[str, str]]:
    lines = filter(None, text.split("\n"))
    if format is Format.JSONL:
        return map(json.loads, lines)
    return csv.DictReader(lines, delimiter="\t" if format is Format.TSV else ",")


def _header(format: Format) -> str:
    return "" if format is Format.JSONL else spell_cells(_COLUMNS, format)


def _words(text: str) -> str:
    """Texts that differ only in case, spacing or punctuation are duplicates."""
    return " ".join(re.findall(r"\w+", text.casefold()))
