"""Labelled texts from a table, or from a folder for each label."""

import logging
import random
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from statistics import fmean

from twinserve_models.data.cleaning import clean_text, strip_controls
from twinserve_models.errors import DataError
from twinserve_models.files.tables import Row, Table, read_table
from twinserve_models.files.text import format_of, read_lines, read_text

MAX_LABELS = 64
MIN_TEXTS = 10  # for each label
_MAX_NAME_CHARACTERS = 64

_log = logging.getLogger(__name__)
_TEXT_NAMES = ("text", "sentence", "review", "comment", "content", "body", "message", "tweet")
_LABEL_NAMES = ("label", "labels", "class", "category", "sentiment", "emotion", "topic", "target")
_NO_LABEL = frozenset({"", "-", "n/a", "#n/a", "na", "nan", "null", "\\n"})


@dataclass(frozen=True)
class Example:
    text: str
    label: str
    place: str  # its file and line, for messages


def read_labelled(
    path: Path,
    *,
    text_column: str | None = None,
    label_column: str | None = None,
    encoding: str | None = None,
    clean: Callable[[str], str] = clean_text,
) -> list[Example]:
    """Texts with their attribute names, in the file's order."""
    if path.is_dir():
        found = _from_folders(path, encoding)
    else:
        expected = [*_TEXT_NAMES, *_LABEL_NAMES, *filter(None, (text_column, label_column))]
        table = read_table(path, encoding=encoding, expected=expected)
        found = _from_table(table, text_column, label_column)
    cleaned = [Example(clean(e.text), attribute_name(e.label), e.place) for e in found]
    missing = _NO_LABEL
    if _has_na_as_code(found):
        _log.warning("%s: NA is read as a label. If it means none, empty those cells.", path)
        missing -= {"na"}
    if skipped := [e for e in cleaned if not e.text or e.label in missing]:
        _log.warning(
            "Skipped %d without a text or a label; the first is %s.", len(skipped), skipped[0].place
        )
    return [e for e in cleaned if e.text and e.label not in missing]


def attribute_name(label: str) -> str:
    folded = unicodedata.normalize("NFKC", strip_controls(label)).casefold()
    name = "_".join(folded.replace("\u200b", "").split()).rstrip(".,;")
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", name)  # a spreadsheet's 1.0 is the label 1


def distinct_texts(examples: Sequence[Example]) -> list[Example]:
    """Each text once, or it could be both trained on and held out. One with two labels goes."""
    firsts: dict[str, Example] = {}
    disputed: dict[str, Example] = {}
    for example in examples:
        if firsts.setdefault(example.text, example).label != example.label:
            disputed.setdefault(example.text, example)
    if disputed:
        text, second = next(iter(disputed.items()))
        _log.warning(
            "Skipped %d text(s) with conflicting labels, first at %s and %s.",
            len(disputed),
            firsts[text].place,
            second.place,
        )
    return [example for text, example in firsts.items() if text not in disputed]


def balanced_subset(examples: Sequence[Example], limit: int, seed: int) -> list[Example]:
    """At most `limit` examples, taken from each label in turn so that rare ones stay whole."""
    groups: dict[str, list[Example]] = defaultdict(list)
    for example in random.Random(seed).sample(examples, len(examples)):
        groups[example.label].append(example)
    return [example for turn in zip_longest(*groups.values()) for example in turn if example][
        :limit
    ]


def check_labels(examples: Sequence[Example], source: Path, max_rows: int) -> None:
    counts = Counter(example.label for example in examples)
    if not 2 <= len(counts) <= MAX_LABELS:
        raise DataError(
            f"{source} has {len(counts)} different label(s), and training needs 2 to {MAX_LABELS}. "
            "Check --label-column, or add texts that lack the attribute under another label."
        )
    if max_rows < MIN_TEXTS * len(counts):
        raise DataError(f"{len(counts)} labels need --max-rows {MIN_TEXTS * len(counts)} or more.")
    for example in examples:
        if counts[example.label] < MIN_TEXTS:
            raise DataError(
                f"{example.place}: only {counts[example.label]} text(s) have the label "
                f"{example.label[:80]!r}, and each needs {MIN_TEXTS}. Correct it, or add texts."
            )
        if len(example.label) > _MAX_NAME_CHARACTERS:
            raise DataError(
                f"{example.place}: a label may have {_MAX_NAME_CHARACTERS} characters at most."
            )


def _has_na_as_code(examples: Sequence[Example]) -> bool:
    """Beside EU and APAC it is North America. Beside words, it is R's missing value."""
    labels = Counter(example.label.strip() for example in examples)
    others = [label for label in labels if attribute_name(label) not in _NO_LABEL]
    return labels["NA"] >= MIN_TEXTS and all(re.fullmatch("[A-Z]{2,5}", label) for label in others)


def _from_folders(root: Path, encoding: str | None) -> list[Example]:
    """One text a file; but a folder with a single file has one text a line."""
    examples = []
    for folder in sorted(p for p in root.iterdir() if p.is_dir() and _is_visible(p, root)):
        files = sorted(
            path
            for path in folder.rglob("*")
            if path.is_file() and _is_visible(path, root) and format_of(path) in ("", ".txt", ".md")
        )
        if len(files) == 1:
            lines = enumerate(read_lines(files[0], encoding), 1)
            examples += [Example(t, folder.name, f"{files[0]}, line {n}") for n, t in lines if t]
        else:
            examples += [Example(read_text(f, encoding), folder.name, str(f)) for f in files]
    if not examples:
        raise DataError(f"{root} needs a folder for each label, with .txt files in it.")
    return examples


def _is_visible(path: Path, root: Path) -> bool:
    return not any(part.startswith((".", "__")) for part in path.relative_to(root).parts)


def _from_table(table: Table, text_column: str | None, label_column: str | None) -> list[Example]:
    if not table.rows:
        raise DataError(f"{table.source} has a header and no rows.")
    columns = list(zip(*(row.cells for row in table.rows), strict=True))
    wordy = [c for c, cells in enumerate(columns) if _is_like_text(cells)]
    text = _choose(table, "--text-column", text_column, _TEXT_NAMES, wordy)
    few = [c for c, cells in enumerate(columns) if c != text and _is_like_labels(cells)]
    label = _choose(table, "--label-column", label_column, _LABEL_NAMES, few)
    if text == label:
        raise DataError(f"{table.source}: the text and the label need different columns.")
    rows: list[Row] = list(table.rows)
    if attribute_name(table.header.cells[label]) in set(map(attribute_name, columns[label])) - {""}:
        rows.insert(0, table.header)  # the file has no header
    return [Example(r.cells[text], r.cells[label], f"{table.source}, line {r.line}") for r in rows]


def _choose(
    table: Table, flag: str, given: str | None, usual_names: Sequence[str], likely: Sequence[int]
) -> int:
    """The column that was asked for, else the one with a usual name, else the only likely one."""
    names = ", ".join(f"{n} {cell[:30]!r}" for n, cell in enumerate(table.header.cells, 1))
    if given is not None:
        if (column := table.find(given)) is not None:
            return column
        if given.isdecimal() and 1 <= int(given) <= len(table.header.cells):
            return int(given) - 1
        raise DataError(f"{table.source} has no column {given!r}. Its columns are: {names}.")
    named = [column for name in usual_names if (column := table.find(name)) is not None]
    if named and (len(named) == 1 or table.find(usual_names[0]) is not None):
        return named[0]
    if len(choices := [column for column in likely if column in named] or likely) == 1:
        return choices[0]
    raise DataError(f"{table.source}: choose a column with {flag}, by name or number: {names}.")


def _is_like_text(cells: Sequence[str]) -> bool:
    return fmean(len(cell.split()) for cell in cells) >= 3 and len(set(cells)) > len(cells) / 2


def _is_like_labels(cells: Sequence[str]) -> bool:
    return 2 <= len(set(map(attribute_name, cells)) - _NO_LABEL) <= min(MAX_LABELS, len(cells) / 2)
