"""From files and a recipe to a trainer that starts, continues or resumes."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import torch

from twinserve_models.data.corpus import Corpus, Row, hold_out, languages_of, merge_rows
from twinserve_models.errors import DataError
from twinserve_models.kermit.network.checkpoint import Kermit
from twinserve_models.runtime.manifest import MANIFEST
from twinserve_models.training.translator.readers import read_tables
from twinserve_models.training.translator.recipe import CorpusFiles, Recipe
from twinserve_models.training.translator.start import grown_model, new_model
from twinserve_models.training.translator.trainer import FIRST_FOLDER, STATE_FOLDER, Trainer

_VALIDATION_SHARES = (0.01, 0.1)  # of a large corpus, and of a small one
_VALIDATION_ROWS = 300
_TOKENS_PER_WORD = 1.3


def load_corpus(
    files: CorpusFiles, folder: Path, languages: Sequence[str] = (), encoding: str | None = None
) -> Corpus:
    """Relative paths start from `folder`."""
    rows = merge_rows(read_tables([folder / name for name in files.files], languages, encoding))
    if not rows:
        raise DataError(f"{', '.join(files.files)}: no sentence was found.")
    validation: list[Row] = []
    if files.validation:
        tables = read_tables([folder / name for name in files.validation], languages, encoding)
        trained = set(rows.languages)
        narrowed = [{key: row[key] for key in row if key in trained} for row in merge_rows(tables)]
        validation = [row for row in narrowed if len(row) > 1]
        if not validation:
            raise DataError(
                f"{', '.join(files.validation)}: no row has two of the training files' languages "
                f"({', '.join(sorted(trained))})."
            )
    elif files.hold_out:
        least, most = _VALIDATION_SHARES
        rows, validation = hold_out(rows, min(most, max(least, _VALIDATION_ROWS / len(rows))))
    return Corpus(files.name, files.weight, rows, validation, files.joint, files.interface)


def default_recipe(corpora: Sequence[Corpus], name: str, start: Kermit | None) -> Recipe:
    """Settings that suit the size of the corpora, gentler when a checkpoint is fine-tuned."""
    words = sum(c.rows.text.count(b" ") + int(c.rows.has_language.sum()) for c in corpora)
    recipe, passes = Recipe(name=name), 40
    if start is not None:
        terms = f"those of its training data, and of {start.about['name']}: {start.about['terms']}"
        recipe = replace(recipe, terms=terms, matrix_rate=0.003, batch_tokens=2048, decay_share=0.7)
        passes = 12
    steps = max(100, round(passes * words * _TOKENS_PER_WORD / recipe.batch_tokens))
    return replace(recipe, steps=steps, warmup_steps=20, validate_every=min(500, steps // 4))


def open_run(
    corpora: Sequence[Corpus],
    recipe: Recipe,
    folder: Path,
    start: Kermit | None,
    device: torch.device,
) -> Trainer:
    """The run in `folder` if there is one; else a new one, from `start` or from nothing."""
    is_begun = (folder / MANIFEST).exists()
    has_anchor = (folder / FIRST_FOLDER).is_dir() if is_begun else start is not None
    if recipe.anchor_tokens and not (has_anchor and device.type == "cpu"):
        raise DataError("anchor_tokens needs a run that begins with it, --from and --device cpu.")
    data = _digest(corpora)
    if is_begun:
        model = Kermit.load(folder)
        if model.format_version == 1 and model.about.get("data") == _format_1_digest(corpora):
            model.about["data"] = data
        if model.about.get("data") != data or not (folder / STATE_FOLDER).is_dir():
            raise DataError(
                f"{folder} already holds a translator that this run did not make. Choose another "
                f"--out, and add --from {folder} to build on it."
            )
        return Trainer(model, corpora, recipe, folder, device)
    model = new_model(corpora, recipe) if start is None else grown_model(start, corpora, recipe)
    # The same recipe on the same data takes up the checkpoint's place in the schedule.
    if (model.about.get("name"), model.about.get("data")) != (recipe.name, data):
        model.about = {"name": recipe.name, "terms": recipe.terms, "data": data}
    model.about["trained_languages"] = languages_of(corpora)  # it will forget its others
    model.about["first_step"] = model.about.get("steps", 0)
    (folder / STATE_FOLDER).mkdir(parents=True, exist_ok=True)
    if recipe.anchor_tokens:
        model.save(folder / FIRST_FOLDER)
    model.save(folder)
    return Trainer(Kermit.load(folder), corpora, recipe, folder, device)


def _digest(corpora: Sequence[Corpus]) -> str:
    digest = hashlib.sha256()
    for corpus in corpora:
        digest.update(corpus.rows.text)
    return digest.hexdigest()[:12]


def _format_1_digest(corpora: Sequence[Corpus]) -> str:
    return hashlib.sha256(json.dumps([c.rows[:] for c in corpora]).encode()).hexdigest()[:12]
