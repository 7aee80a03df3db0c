"""Every bundled head, trained anew on another backbone's own states."""

from pathlib import Path

from twinserve_models.data.features import Report
from twinserve_models.runtime.manifest import BUNDLED
from twinserve_models.steering.backbone.backbone import Backbone
from twinserve_models.steering.heads.encoder import DEFAULT_ENCODER, SentenceEncoder
from twinserve_models.training.about.trainer import AboutRecipe
from twinserve_models.training.about.workflow import fit_about
from twinserve_models.training.heads.recipe import read_recipe
from twinserve_models.training.heads.transfer import Adapted
from twinserve_models.training.heads.workflow import fit_heads

_ABOUT_TEXTS = 5120


def native_heads(
    backbone: Backbone, data: Path, texts: int | None, seed: int, work: Path, report: Report
) -> Adapted:
    """`data` holds the recipes' files. `texts` and `seed` are for the head of `about`."""
    recipes = [read_recipe(path, data) for path in sorted(BUNDLED.glob("gpt2-*/recipe.toml"))]
    encoder, count = SentenceEncoder(DEFAULT_ENCODER), texts or _ABOUT_TEXTS
    heads, _ = fit_heads(backbone, [plan for each in recipes for plan in each.heads], work, report)
    about, _ = fit_about(backbone, encoder, count, AboutRecipe.for_texts(count, seed), work, report)
    return Adapted(heads, about, " ".join(each.terms for each in recipes), {})
