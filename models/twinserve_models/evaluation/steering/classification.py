"""How often the heads, or a classifier that a data set taught, pick the labels of texts."""

from collections.abc import Sequence
from dataclasses import dataclass

from twinserve_models.data.features import Report, read_states
from twinserve_models.data.labelled import Example
from twinserve_models.errors import DataError
from twinserve_models.evaluation.steering.judges import word_classifier
from twinserve_models.evaluation.steering.metrics import Estimate, share
from twinserve_models.metrics.labels import is_right
from twinserve_models.steering.model import SteeredModel


@dataclass(frozen=True)
class Classification:
    accuracy: Estimate
    cut_texts: int  # longer than the context, and so judged by their start


def classify(model: SteeredModel, examples: Sequence[Example], report: Report) -> Classification:
    """The verdicts of `model.score`, without the time that it spends on log-probabilities."""
    labels = {example.label for example in examples}
    owners = [
        (head, heads.backbone.identity)
        for heads in model.head_sets
        for head in heads.heads
        if labels <= set(head.labels) or (len(labels) == 2 and labels > set(head.labels))
    ]
    if not examples or not owners:
        raise DataError(
            f"The file's labels ({', '.join(sorted(labels)[:8])}) must belong to one loaded head. "
            f"This model has: {', '.join(model.attributes)}."
        )
    [(head, identity)] = owners
    reader = model.guide if model.guide and model.guide.identity == identity else model.backbone
    texts = [reader.vocabulary.encode(example.text) for example in examples]
    all_states = read_states(reader, [text[: model.context_length] for text in texts])
    outcomes = []
    for example, states in zip(examples, all_states, strict=True):
        outcomes.append(is_right(head, states, example.label))
        report("Scoring texts", len(outcomes), len(examples))
    return Classification(share(outcomes), sum(len(text) > model.context_length for text in texts))


def taught_accuracy(lessons: Sequence[Example], examples: Sequence[Example]) -> Estimate:
    """What a data set is worth: how often TF-IDF, fitted to it, is right on `examples`."""
    known = {lesson.label for lesson in lessons}
    if not examples or not known >= {example.label for example in examples}:
        raise DataError(f"The test file needs texts labelled only {', '.join(sorted(known))}.")
    rate = word_classifier([each.text for each in lessons], [each.label for each in lessons])
    verdicts = zip(examples, rate([example.text for example in examples]), strict=True)
    return share([max(own, key=own.__getitem__) == example.label for example, own in verdicts])
