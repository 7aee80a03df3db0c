"""A TOML file that says which texts each of several heads is trained on, and how."""

import random
import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from twinserve_models.data.cleaning import clean_text
from twinserve_models.data.labelled import (
    Example,
    balanced_subset,
    check_labels,
    distinct_texts,
    read_labelled,
)
from twinserve_models.errors import DataError
from twinserve_models.files.tables import read_table
from twinserve_models.files.text import read_text
from twinserve_models.steering.heads.store import load_heads
from twinserve_models.training.heads.feedback import Feedback
from twinserve_models.training.heads.trainer import HeadRecipe
from twinserve_models.training.heads.workflow import HeadPlan, Source


@dataclass(frozen=True)
class Recipe:
    heads: Sequence[HeadPlan]
    terms: str

    @classmethod
    def for_source(cls, source: Source, seed: int, terms: str) -> Self:
        """One head, with the settings that suit this many texts."""
        return cls([HeadPlan([source], HeadRecipe.for_texts(len(source.examples), seed))], terms)


def read_recipe(path: Path, data: Path) -> Recipe:
    """The files that the recipe names are looked for under `data`."""
    try:
        content = tomllib.loads(read_text(path))
        plans = []
        for head in content["heads"]:
            given, drop = head.pop("sources"), head.pop("drop", [])
            start = load_heads(data / head.pop("start")) if "start" in head else None
            neutral = head.pop("neutral", [])
            feedback = Feedback(**head.pop("feedback")) if "feedback" in head else None
            recipe = HeadRecipe(**head)
            sources = [_source(data, recipe.seed, each) for each in given]
            plans.append(HeadPlan(sources, recipe, frozenset(drop), start, neutral, feedback))
            _check_feedback(*plans[::-1])
        return Recipe(plans, content["terms"])
    except KeyError as error:
        raise DataError(f"{path} lacks {error}. Start from the bundled recipe.toml.") from error
    except (ValueError, TypeError, AttributeError, re.error) as error:
        raise DataError(f"{path}: {error}. Start from the bundled recipe.toml.") from error


def _check_feedback(plan: HeadPlan, *earlier: HeadPlan) -> None:
    if (feedback := plan.feedback) is not None:
        if plan.start is None and all(each.labels != plan.labels for each in earlier):
            raise ValueError("`feedback` needs a `start` or an earlier head, to write the texts")
        if not (plan.labels == feedback.sure.keys() <= feedback.answers.keys()):
            raise ValueError("`sure` and `answers` need an entry for each of the head's labels")


def _source(data: Path, seed: int, given: Mapping[str, Any]) -> Source:
    if "templates" in given:
        return _filled(seed, **given)
    return _column(data, seed, **given) if "column" in given else _labelled(data, seed, **given)


def _column(
    data: Path, seed: int, *, file: str, column: str, label: str, rows: int, max_tokens: int
) -> Source:
    """Texts from a table that has no labels of its own."""
    table = read_table(data / file, expected=[column])
    if (place := table.find(column)) is None:
        raise ValueError(f"{file} has no column {column!r}")
    texts = list(dict.fromkeys(row.cells[place] for row in table.rows if row.cells[place].strip()))
    return _sampled(texts, file, label, rows, max_tokens, seed)


def _labelled(
    data: Path,
    seed: int,
    *,
    file: str,
    rows: int,
    max_tokens: int,
    words: Sequence[int] = (),
    clean: bool = True,
    holding: str = "",  # a regular expression that a text has to match
    label: str | None = None,  # for every row, in place of the file's own
) -> Source:
    examples = distinct_texts(read_labelled(data / file, clean=clean_text if clean else str.strip))
    if words:
        fewest, most = words
        examples = [e for e in examples if fewest <= len(e.text.split()) <= most]
    examples = [e for e in examples if re.search(holding, e.text)]
    check_labels(examples, data / file, rows)
    chosen = balanced_subset(examples, rows, seed)
    return Source([replace(e, label=label or e.label) for e in chosen], max_tokens)


def _filled(
    seed: int,
    *,
    templates: Sequence[str],
    fill: Sequence[str],
    label: str,
    rows: int,
    max_tokens: int,
) -> Source:
    """Each template with each word in place of its `{}`, up to `rows` of them."""
    texts = [template.replace("{}", word) for template in templates for word in fill]
    return _sampled(texts, "a template", label, rows, max_tokens, seed)


def _sampled(
    texts: Sequence[str], place: str, label: str, rows: int, max_tokens: int, seed: int
) -> Source:
    chosen = random.Random(seed).sample(texts, min(rows, len(texts)))
    return Source([Example(text, label, place) for text in chosen], max_tokens)
