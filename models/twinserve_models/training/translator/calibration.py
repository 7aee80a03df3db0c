"""What is fitted once the weights are trained."""

import random
from collections.abc import Sequence
from dataclasses import replace

import torch

from twinserve_models.data.corpus import Corpus, Row
from twinserve_models.errors import InputError
from twinserve_models.kermit.jobs.confidence import Features
from twinserve_models.kermit.jobs.writing import Candidate
from twinserve_models.kermit.network.checkpoint import Kermit
from twinserve_models.kermit.translator import Translator
from twinserve_models.metrics.bleu import sentence_chrf
from twinserve_models.metrics.rivals import make_rivals
from twinserve_models.runtime.decoding import run_to_end
from twinserve_models.training.translator.rating import fit_rating
from twinserve_models.training.translator.validation import validation_bleu
from twinserve_models.translation.requests import TranslationRequest, TranslationScoreRequest

_THRESHOLDS = (0.0, 0.5, 1.0, 1.5)
_ROWS = 400  # of each corpus
_SCORED_ROWS = 100
_MIN_ROWS = 30  # fewer would fit noise, so the model keeps the values that it has
_RIDGE = 1e-4
# The rating has a weight for each unit of width, so it needs more rows than validation holds.
_RATED_ROWS = 2500  # of each corpus that has validation rows
_MIN_RATED_CORPUS = 10_000  # rows; the network knows a smaller one by heart


def calibrate(model: Kermit, corpora: Sequence[Corpus]) -> None:
    """Fit the thresholds for leaving a slot empty, the rating, and both confidence models."""
    samples = [corpus.validation[:_ROWS] for corpus in corpora]
    if sum(map(len, samples)) < _MIN_ROWS:
        return
    rows = _with_sources_in_turn(samples)
    model.empty_thresholds |= _best_thresholds(model, rows)
    if rated := _rows_to_rate(corpora):
        judged = _judged(Translator(replace(model, rating_weights=[]), "auto"), rated)
        model.rating_weights = fit_rating(model.network, judged)
    translator = Translator(model, "auto")
    scored = random.Random(0).sample(rows, min(len(rows), _SCORED_ROWS * len(samples)))
    model.confidence_weights = {
        "translation": _fit([(each.features, chrf) for each, chrf in _judged(translator, rows)]),
        "score": _fit(_score_points(translator, scored)),
    }


def _rows_to_rate(corpora: Sequence[Corpus]) -> list[Row]:
    large = [c.rows for c in corpora if c.validation and len(c.rows) >= _MIN_RATED_CORPUS]
    rows = _with_sources_in_turn([random.Random(0).sample(each, _RATED_ROWS) for each in large])
    return [row for row in rows if len(row) > 1]


def _with_sources_in_turn(samples: Sequence[Sequence[Row]]) -> list[Row]:
    """A row's first language is its source."""
    return [
        {source: row[source]} | row
        for sample in samples
        for turn, row in enumerate(sample)
        for source in [list(row)[turn % len(row)]]
    ]


def _best_thresholds(model: Kermit, rows: Sequence[Row]) -> dict[str, float]:
    bleu = {
        value: validation_bleu(
            replace(model, empty_thresholds=dict.fromkeys(model.languages, value)), rows
        )
        for value in _THRESHOLDS
    }
    languages = bleu[_THRESHOLDS[0]]
    return {key: max(bleu, key=lambda value: bleu[value][key]) for key in languages}


def _judged(translator: Translator, rows: Sequence[Row]) -> list[tuple[Candidate, float]]:
    """The translations that are of one sentence, each with its chrF."""
    jobs = [
        translator.prepare_translation(
            TranslationRequest(text=row[source][0], source=source, targets=targets)
        )
        for row in rows
        for source, *targets in [list(row)]
    ]
    results = run_to_end(translator.decoder(), jobs)
    return [
        (output, sentence_chrf(result.translations[key].text, row[key]))
        for row, job, result in zip(rows, jobs, results, strict=True)
        if all(number == 0 for number, _ in job.attempts)
        for (_, key), rivals in job.attempts.items()
        if rivals and isinstance(output := rivals[0].output, Candidate)
    ]


def _score_points(translator: Translator, rows: Sequence[Row]) -> list[tuple[Features, float]]:
    """True translations count as 1 and spoilt ones as 0, so this confidence is a probability."""
    rng = random.Random(0)
    jobs, labels = [], []
    for row in rows:
        source, *targets = row
        target = rng.choice(targets)
        truth = row[target][0]
        rivals = make_rivals(truth, [other[target][0] for other in rows if target in other], rng)
        for text in [truth, *rivals.values()]:
            request = TranslationScoreRequest(
                text=row[source][0], source=source, translations={target: text}
            )
            try:
                jobs.append(translator.prepare_score(request))
            except InputError:
                continue  # too long to score
            # A true sentence is repeated to weigh as much as its rivals together.
            labels.append([1.0] * len(rivals) if text == truth else [0.0])
    run_to_end(translator.decoder(), jobs)
    return [
        (pairs[0].features(), label)
        for job, repeats in zip(jobs, labels, strict=True)
        for pairs in job.pairs.values()
        for label in repeats
    ]


def _fit(points: Sequence[tuple[Features, float]]) -> dict[str, float]:
    """Logistic regression with soft labels, by Newton's method."""
    if not points:
        return {}
    names = list(points[0][0])
    inputs = torch.tensor([[features[name] for name in names] for features, _ in points]).double()
    labels = torch.tensor([label for _, label in points]).double()
    weights = torch.zeros(len(names)).double()
    ridge = _RIDGE * len(points) * torch.eye(len(names)).double()
    for _ in range(25):
        predicted = (inputs @ weights).sigmoid()
        curvature = inputs.T * (predicted * (1 - predicted)) @ inputs + ridge
        weights -= torch.linalg.solve(curvature, inputs.T @ (predicted - labels) + ridge @ weights)
    return {name: round(weight, 4) for name, weight in zip(names, weights.tolist(), strict=True)}
