"""How often the heads, or a classifier that a data set taught, pick the labels of texts."""

from collections.abc import Sequence
from dataclasses import replace

from twinserve_models.data.features import Report
from twinserve_models.data.labelled import Example
from twinserve_models.errors import DataError
from twinserve_models.evaluation.steering.judges import word_classifier
from twinserve_models.evaluation.steering.metrics import Estimate, share
from twinserve_models.metrics.labels import is_right
from twinserve_models.steering.model import SteeredModel
from twinserve_models.steering.requests import MAX_CHARACTERS, ScoreRequest

_BATCH_TEXTS = 100


def classify(model: SteeredModel, examples: Sequence[Example], report: Report) -> Estimate:
    """How often the scores of the head that has the examples' labels are right."""
    labels = {example.label for example in examples}
    owners = [
        head.labels
        for heads in model.head_sets
        for head in heads.heads
        if labels <= set(head.labels) or (len(labels) == 2 and labels > set(head.labels))
    ]
    if not examples or not owners:
        raise DataError(
            f"The file's labels ({', '.join(sorted(labels)[:8])}) must belong to one loaded head. "
            f"This model has: {', '.join(model.attributes)}."
        )
    usual = ScoreRequest("", attributes=owners[0], windows=True, rated=False)
    outcomes: list[bool] = []
    for start in range(0, len(examples), _BATCH_TEXTS):
        batch = examples[start : start + _BATCH_TEXTS]
        scores = model.score([replace(usual, text=each.text[:MAX_CHARACTERS]) for each in batch])
        outcomes += [is_right(s.attributes, e.label) for s, e in zip(scores, batch, strict=True)]
        report("Scoring texts", len(outcomes), len(examples))
    return share(outcomes)


def taught_accuracy(lessons: Sequence[Example], examples: Sequence[Example]) -> Estimate:
    """What a data set is worth: how often TF-IDF, fitted to it, is right on `examples`."""
    known = {lesson.label for lesson in lessons}
    if not examples or not known >= {example.label for example in examples}:
        raise DataError(f"The test file needs texts labelled only {', '.join(sorted(known))}.")
    rate = word_classifier([each.text for each in lessons], [each.label for each in lessons])
    verdicts = zip(examples, rate([example.text for example in examples]), strict=True)
    return share([max(own, key=own.__getitem__) == example.label for example, own in verdicts])
