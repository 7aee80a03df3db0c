"""Heads with which a backbone needs no guide."""

from twinserve_models.data.features import Report
from twinserve_models.steering.heads.store import bundled_folders
from twinserve_models.steering.model import SteeredModel
from twinserve_models.training.heads.transfer import Adapted, transfer_heads


def adapt_heads(
    model: SteeredModel, teacher: SteeredModel, texts: int, seed: int, report: Report
) -> Adapted:
    """The teacher's heads, remade. Where `model` has bundled ones, those are better, and stay."""
    native = [each for each in model.head_sets if each.backbone.identity == model.backbone.identity]
    needless = bundled_folders() if native else []
    if taught := [each for each in teacher.head_sets if each.folder not in needless]:
        teacher = SteeredModel(teacher.backbone, taught)
        return transfer_heads(model.backbone, teacher, texts, seed, report)
    heads = [head for each in native for head in each.heads]
    about = next((each.about for each in native if each.about), None)
    return Adapted(heads, about, " ".join(each.terms for each in native), {})
