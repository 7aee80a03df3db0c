"""Which heads serve a backbone, and whether they need a guide."""

from collections.abc import Sequence, Set
from dataclasses import replace

from twinserve_models.errors import LoadError
from twinserve_models.steering.backbone.pretrained import Pretrained, load_pretrained
from twinserve_models.steering.heads.store import (
    BUNDLED_HEADS,
    BackboneMark,
    HeadSet,
    bundled_folders,
    load_heads,
)


def choose_heads(backbone: BackboneMark, own: Sequence[HeadSet]) -> list[HeadSet]:
    """The bundled heads that can serve `backbone`, less what the user's own replace, then those.

    gpt2 can guide any model that shares its vocabulary. Heads that were adapted to do without a
    guide do not get one for what was bundled later.
    """
    bundled = list(map(load_heads, bundled_folders()))
    first = load_heads(BUNDLED_HEADS)
    guide = first.backbone.identity if first.backbone.vocabulary == backbone.vocabulary else None
    owners: dict[str, HeadSet] = {}
    for heads in own:
        if heads.backbone.identity != guide:
            check_backbone(heads, backbone)
        for label in heads.labels:
            if (owner := owners.setdefault(label, heads)) is not heads:
                raise LoadError(
                    f"The attribute {label!r} is in both {heads.folder} and {owner.folder}. "
                    "Train again with --prefix, which gives the labels names of their own."
                )
    if len(about := [heads.folder for heads in own if heads.about is not None]) > 1:
        raise LoadError(f"Both {about[0]} and {about[1]} have a head for `about`. Give only one.")

    chosen = [heads for heads in bundled if heads.backbone.identity == backbone.identity]
    is_adapted = owners.keys() >= set(first.labels) and all(
        heads.backbone.identity != guide for heads in own
    )
    if not chosen and not is_adapted:
        chosen = [heads for heads in bundled if heads.backbone.identity == guide]
    kept = (_without(heads, owners.keys(), about=bool(about)) for heads in chosen)
    return [*(heads for heads in kept if heads.heads or heads.about), *own]


def _without(heads: HeadSet, labels: Set[str], *, about: bool) -> HeadSet:
    kept = [head.without(labels) for head in heads.heads if not labels >= set(head.labels)]
    return replace(heads, heads=kept, about=None if about else heads.about)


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
