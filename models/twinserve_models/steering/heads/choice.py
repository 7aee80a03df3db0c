"""Which heads serve a backbone, and whether they need a guide."""

from collections.abc import Sequence, Set

from twinserve_models.errors import LoadError
from twinserve_models.steering.backbone.pretrained import Pretrained, load_pretrained
from twinserve_models.steering.heads.store import (
    BUNDLED_HEADS,
    BUNDLED_LARGE_HEADS,
    BackboneMark,
    HeadSet,
    load_heads,
)

__all__ = ["check_backbone", "check_new_labels", "choose_heads", "load_guide"]


def choose_heads(backbone: BackboneMark, own: Sequence[HeadSet]) -> list[HeadSet]:
    """The bundled heads if they can serve `backbone`, then the user's own.

    gpt2 can guide any model that shares its vocabulary, and gpt2-large has bundled heads of its
    own. Given heads that hold every bundled attribute take the bundled ones' place.
    """
    small, large = map(load_heads, (BUNDLED_HEADS, BUNDLED_LARGE_HEADS))
    can_guide = small.backbone.vocabulary == backbone.vocabulary
    for heads in own:
        if not (can_guide and heads.backbone.identity == small.backbone.identity):
            check_backbone(heads, backbone)
    bundled = large if large.backbone.identity == backbone.identity else small
    given = {label for heads in own for label in heads.labels}
    chosen = [bundled, *own] if can_guide and not given >= set(bundled.labels) else list(own)

    owners: dict[str, HeadSet] = {}
    for heads in chosen:
        for label in heads.labels:
            if (owner := owners.setdefault(label, heads)) is not heads:
                other = "the bundled heads" if owner is bundled else owner.folder
                raise LoadError(
                    f"The attribute {label!r} is in both {heads.folder} and {other}. "
                    "Train again with --prefix, which gives the labels names of their own."
                )
    return chosen


def check_backbone(heads: HeadSet, backbone: BackboneMark) -> None:
    if heads.backbone.identity != backbone.identity:
        raise LoadError(
            f"The heads in {heads.folder} were trained on {heads.backbone.name}, whose weights "
            f"are not those of {backbone.name}. Use --model {heads.backbone.name}, or run "
            f"`twinserve train heads` again with --model {backbone.name}."
        )


def check_new_labels(backbone: BackboneMark, labels: Set[str]) -> None:
    """Refuse, before they are trained, heads that could not be served beside the bundled ones."""
    bundled = load_heads(BUNDLED_HEADS)
    clashes = sorted(labels & set(bundled.labels))
    if clashes and bundled.backbone.vocabulary == backbone.vocabulary:
        raise LoadError(
            f"The label {clashes[0]!r} is already a bundled attribute. "
            "Give yours names of their own with --prefix, such as --prefix my_."
        )


def load_guide(backbone: BackboneMark, head_sets: Sequence[HeadSet]) -> Pretrained | None:
    """The model that has to read along for the heads that are not native, if there are any."""
    wanted = next((s.backbone for s in head_sets if s.backbone.identity != backbone.identity), None)
    if wanted is None:
        return None
    guide = load_pretrained(wanted.name)
    if guide.identity != wanted.identity:
        raise LoadError(
            f"{wanted.name} does not have the weights that its heads were trained on. "
            "Remove it from the Hugging Face cache and download it again."
        )
    return guide
