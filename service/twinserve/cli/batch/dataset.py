"""`twinserve generate --count`: a labelled data set with no duplicates, which resumes."""

import csv
import itertools
import json
import re
import secrets
import sys
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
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
from twinserve_models.steering.requests import TOXIC, steering_options

USUAL_SENTENCE = 20  # tokens
_COLUMNS = ("text", "label", "score", "seed")
_MOST_MISSES = 200  # tries in a row that give a label nothing new
_END = re.compile(r"""[.!?…]["'”’)\]]*$""")
_START = re.compile(r"""["'“‘(]?(\w)""")
_SENTENCE_TOKENS = 50  # which few sentences exceed
# Looser than the steered defaults: rows that are alike teach a classifier little.
_VARIED: GenerateOptions = {
    "max_tokens": 2 * _SENTENCE_TOKENS,
    "temperature": 0.95,
    "ease_in": 4,
    "ease_off": 1.0,
}
_TELLING_WORDS = 6


@dataclass(frozen=True)
class Plan:
    count: int
    labels: Mapping[str, Mapping[str, float]]  # a label's attributes and their strengths
    prompts: Sequence[str]
    options: GenerateOptions
    fragments: bool = False  # whether a row may end in mid-sentence
    toxic: float | None = None  # its strength beside a label of strength 1
    check: Callable[[str, str], bool] | None = None  # whether a text fits a label

    def options_for(self, label: str) -> GenerateOptions:
        strengths, options = dict(self.labels[label]), _VARIED | self.options
        if self.toxic is not None:
            # No stronger than the label, or it would undo a dial that was turned down.
            strengths.setdefault(TOXIC, self.toxic * min(1, max(map(abs, strengths.values()))))
        if not self.fragments:
            options.setdefault("max_sentences", max(1, options["max_tokens"] // _SENTENCE_TOKENS))
        return options | steering_options(strengths)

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
        self._rows_with: dict[str, Counter[str]] = defaultdict(Counter)  # by label and word

    def is_new(self, text: str) -> bool:
        return _words(text) not in self._seen

    def add(self, text: str, label: str, seed: int) -> None:
        self._seen.add(_words(text))
        self.labels[label] += 1
        self.last_seed = seed
        self._rows_with[label].update(
            set(re.findall(r"n't|\w+(?=n't)|\w+", text.casefold().replace("’", "'")))
        )

    def telling_words(self, label: str) -> str:
        """Those in the largest share of the label's rows, beyond their share of the others."""
        own, rows = self._rows_with[label], self.labels[label]
        others = sum((c for name, c in self._rows_with.items() if name != label), Counter[str]())
        shares = {w: (own[w] / rows, others[w] / (self.labels.total() - rows)) for w in own}
        words = sorted(shares, key=lambda w: (shares[w][1] - shares[w][0], w))[:_TELLING_WORDS]
        return ", ".join(f"{w} {shares[w][0]:.0%}/{shares[w][1]:.0%}" for w in words)


def write_dataset(
    models: Twinserve, plan: Plan, out: Path | None, format: Format, *, bom: bool
) -> None:
    if format is Format.TEXT:
        raise InputError("A data set needs columns: write it as csv, tsv or jsonl.")
    _check(models, plan)
    written, dropped = _Written(), Counter[str]()
    is_resumed = out is not None and out.is_file() and _resume(out, format, plan, written)
    if is_resumed:
        print(f"{out} already has {written.labels.total():,} rows.", file=sys.stderr)
    with (
        open_output(out, append=True) as output,
        progress("Generating", output, plan.count) as report,
    ):
        if not is_resumed:
            output.write(BYTE_ORDER_MARK * bom + _header(format))
        for row in _new_rows(models, plan, written, dropped):
            record = dict(zip(_COLUMNS, row, strict=True))
            output.write(
                spell_record(record) if format is Format.JSONL else spell_cells(row, format)
            )
            report(written.labels.total())
    if dropped:
        faults = (f"{count:,} {fault}" for fault, count in dropped.most_common())
        print(f"Dropped {', '.join(faults)}.", file=sys.stderr)
    if len(written.labels) > 1:
        print("Words that give a label away, in its rows/in the others:", file=sys.stderr)
        for label in sorted(written.labels):
            print(f"  {label}: {written.telling_words(label)}", file=sys.stderr)


def _check(models: Twinserve, plan: Plan) -> None:
    """Refuse a bad label or option before a row is written."""
    for label in plan.labels:
        models.generate_many([], **plan.options_for(label))


def _new_rows(
    models: Twinserve, plan: Plan, written: _Written, dropped: Counter[str]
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
                yield prompt, plan.options_for(label) | {"seed": seed}

    def results() -> Iterator[Generation | TwinserveError]:
        while written.labels.total() < plan.count:  # again if some of the last were dropped
            yield from models.generate_many(attempts())

    def fault_of(prompt: str, text: str, label: str) -> str | None:
        if text == one_line(prompt) or not written.is_new(text):
            return "duplicates"
        if not plan.fragments and not _is_whole(prompt, text):
            return "fragments"
        return None if plan.check is None or plan.check(text, label) else "disputed rows"

    misses: dict[str, Counter[str]] = defaultdict(Counter)
    for result in results():
        label, prompt = plan.attempt(seed := under_way.popleft())
        if isinstance(result, TwinserveError):
            raise DataError(f"The prompt {prompt[:40]!r} failed: {result}") from result
        [choice] = result.choices
        text = one_line(prompt + choice.text)
        if not is_wanted(label):
            continue
        if (fault := fault_of(prompt, text, label)) is None:
            misses[label].clear()
            written.add(text, label, seed)
            yield text, label, _score(plan.labels[label], choice.attributes), seed
        else:
            dropped[fault] += 1
            misses[label][fault] += 1
            if misses[label].total() > _MOST_MISSES + len(plan.prompts):
                raise DataError(
                    f"After {written.labels[label]:,} rows of {label}, only "
                    f"{' and '.join(misses[label])} come. Raise --temperature or --max-tokens, "
                    "or give more prompts or --fragments, and run it again."
                )


def _is_whole(prompt: str, text: str) -> bool:
    """With no prompt, the model may also begin in mid-sentence."""
    start = _START.match(text)
    has_start = bool(prompt) or (start is not None and not start[1].islower())
    return has_start and _END.search(text) is not None


def _score(strengths: Mapping[str, float], scores: Mapping[str, float]) -> float:
    """How well a text fits its label, which for a negative strength is to lack the attribute."""
    return round(
        min(1 - scores[name] if s < 0 else scores[name] for name, s in strengths.items()), 4
    )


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
