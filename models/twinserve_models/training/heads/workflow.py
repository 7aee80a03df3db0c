"""From labelled texts to a head, with its accuracy on texts that it has not seen."""

import random
from collections import defaultdict
from collections.abc import Sequence, Set
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryFile

from twinserve_models.data.features import Features, Report, cached_features
from twinserve_models.data.labelled import Example
from twinserve_models.errors import LoadError
from twinserve_models.metrics.labels import is_right
from twinserve_models.runtime.manifest import MANIFEST
from twinserve_models.steering.backbone.backbone import Backbone
from twinserve_models.steering.backbone.pretrained import Pretrained
from twinserve_models.steering.heads.choice import check_backbone
from twinserve_models.steering.heads.network import GeminiHead
from twinserve_models.steering.heads.pooling import pool
from twinserve_models.steering.heads.store import BackboneMark, HeadSet, load_heads
from twinserve_models.steering.model import SteeredModel
from twinserve_models.training.heads.feedback import Feedback, steered_examples
from twinserve_models.training.heads.trainer import HeadRecipe, train_head

_HELD_OUT = 0.1


@dataclass(frozen=True)
class Source:
    examples: Sequence[Example]
    max_tokens: int  # read from each text


@dataclass(frozen=True)
class HeadPlan:
    sources: Sequence[Source]
    recipe: HeadRecipe
    drop: frozenset[str] = frozenset()  # labels that only serve as a contrast
    start: HeadSet | None = None  # its head with these labels is trained further
    neutral: Sequence[str] = ()  # words whose first token must not steer
    feedback: Feedback | None = None  # on what `start` writes

    @property
    def labels(self) -> set[str]:
        return {example.label for source in self.sources for example in source.examples}


@dataclass(frozen=True)
class LabelResult:
    trained_on: int
    held_out: int
    right: int  # of the held-out texts


def prepare_out(folder: Path, backbone: Backbone | Pretrained, names: Set[str]) -> Path:
    """Find out before any slow work whether heads can be saved in `folder`.

    They replace only earlier heads of the same backbone and `HeadSet.names`.
    """
    if (folder / MANIFEST).exists():
        held = load_heads(folder)  # which refuses another kind of checkpoint
        is_alike = held.backbone.identity == backbone.identity
        if lost := [name for name in held.names if not (is_alike and name in names)]:
            raise LoadError(
                f"{folder} holds {held.backbone.name}'s heads for {', '.join(lost[:8])}, which "
                "this would replace. Change --out, or delete that folder."
            )
    try:
        folder.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=folder).close()
    except OSError as error:
        raise LoadError(f"{folder} cannot be written: {error.strerror}. Change --out.") from error
    return folder


def fit_heads(
    backbone: Backbone, plans: Sequence[HeadPlan], work: Path, report: Report
) -> tuple[list[GeminiHead], list[dict[str, LabelResult]]]:
    """A plan with the labels of an earlier one trains that one's head further."""
    heads: dict[frozenset[str], GeminiHead] = {}
    results = {}
    for plan in plans:
        if (labels := frozenset(plan.labels)) in heads and plan.start is None:
            earlier = HeadSet([*heads.values()], BackboneMark.of(backbone), "", work, 0, "")
            plan = replace(plan, start=earlier)
        heads[labels], results[labels] = _fit_head(backbone, plan, work, report)
    return [*heads.values()], [*results.values()]


def _fit_head(
    backbone: Backbone, plan: HeadPlan, work: Path, report: Report
) -> tuple[GeminiHead, dict[str, LabelResult]]:
    """Train on nine tenths of each label. `work` keeps features and progress, for resuming."""
    start = _start(plan, backbone)
    groups: dict[str, list[Features]] = defaultdict(list)
    for source in (*plan.sources, *_steered(plan, backbone, report)):
        texts = [example.text for example in source.examples]
        features = cached_features(backbone, texts, source.max_tokens, work / "features", report)
        for example, own in zip(source.examples, features, strict=True):
            groups[example.label].append(own)
    training, held_out = {}, {}
    for label, group in sorted(groups.items()):
        random.Random(plan.recipe.seed).shuffle(group)
        count = max(1, round(len(group) * _HELD_OUT))
        held_out[label], training[label] = group[:count], group[count:]
    neutral = [backbone.vocabulary.encode(word)[1] for word in plan.neutral]
    head = train_head(training, backbone.embeddings, plan.recipe, work, report, start, neutral)
    results = {}
    for label, unseen in held_out.items():
        right = sum(is_right(_scores(head, text), label) for text in unseen)
        results[label] = LabelResult(len(training[label]), len(unseen), right)
    return head.without(plan.drop), results


def _scores(head: GeminiHead, text: Features) -> dict[str, float]:
    heard = head.normal(head.encode_prefix(text.states[1:].to(head.state_mean))).sigmoid().cpu()
    return {name: pool(name, own.numpy()) for name, own in zip(head.labels, heard.T, strict=True)}


def _steered(plan: HeadPlan, backbone: Backbone, report: Report) -> list[Source]:
    if plan.feedback is None or plan.start is None:
        return []
    model = SteeredModel(backbone, [plan.start])
    examples = steered_examples(model, plan.feedback, plan.recipe.seed, report)
    return [Source(examples, backbone.context_length)]


def _start(plan: HeadPlan, backbone: Backbone) -> GeminiHead | None:
    if plan.start is None:
        return None
    check_backbone(plan.start, BackboneMark.of(backbone))
    for head in plan.start.heads:
        if head.labels == sorted(plan.labels):
            return head
    raise LoadError(f"{plan.start.folder} has no head for {', '.join(sorted(plan.labels))}.")
