"""A TOML file that says which texts each of several heads is trained on, and how."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from twinserve_models.data.cleaning import clean_text
from twinserve_models.data.labelled import (
    balanced_subset,
    check_labels,
    distinct_texts,
    read_labelled,
)
from twinserve_models.errors import DataError
from twinserve_models.files.text import read_text
from twinserve_models.training.heads.trainer import HeadRecipe
from twinserve_models.training.heads.workflow import HeadPlan, Source

__all__ = ["Recipe", "read_recipe"]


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
            sources = head.pop("sources")
            recipe = HeadRecipe(**head)
            plans.append(HeadPlan([_source(data, recipe.seed, **s) for s in sources], recipe))
        return Recipe(plans, content["terms"])
    except KeyError as error:
        raise DataError(f"{path} lacks {error}. Start from the bundled recipe.toml.") from error
    except (ValueError, TypeError, AttributeError) as error:
        raise DataError(f"{path}: {error}. Start from the bundled recipe.toml.") from error


def _source(
    data: Path,
    seed: int,
    *,
    file: str,
    rows: int,
    max_tokens: int,
    words: Sequence[int] = (),
    clean: bool = True,
) -> Source:
    examples = distinct_texts(read_labelled(data / file, clean=clean_text if clean else str.strip))
    if words:
        fewest, most = words
        examples = [e for e in examples if fewest <= len(e.text.split()) <= most]
    check_labels(examples, data / file, rows)
    return Source(balanced_subset(examples, rows, seed), max_tokens)
