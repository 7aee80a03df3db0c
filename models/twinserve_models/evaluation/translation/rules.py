"""What each rule gains: how often it fires, and what switching it off does to those sentences."""

from collections.abc import Iterator, Sequence
from statistics import fmean

from twinserve_models.evaluation.translation.cases import Case
from twinserve_models.evaluation.translation.quality import Line
from twinserve_models.metrics.bleu import sentence_chrf
from twinserve_models.runtime.decoding import run_to_end
from twinserve_models.translation.pipeline import Pipeline
from twinserve_models.translation.rules.order import RULES


def rules(translator: Pipeline, cases: Sequence[Case]) -> Iterator[Line]:
    """chrF is blind to much that a rule mends, so also read the translations that it changes."""
    jobs = [translator.prepare_translation(case.request()) for case in cases]
    results = run_to_end(translator.decoder(), jobs)
    for name in RULES:
        fired = [
            (case, target, result.translations[target].text)
            for case, job, result in zip(cases, jobs, results, strict=True)
            for target in {
                t for (_, t), own in job.attempts.items() if own and name in own[0].rules
            }
        ]
        plain = translator.without_rule(name).translate([case.request() for case, *_ in fired])
        gains = [
            sentence_chrf(text, references)
            - sentence_chrf(other.translations[target].text, references)
            for (case, target, text), other in zip(fired, plain, strict=True)
            for references in [case.references[target]]
        ]
        yield {
            "source": cases[0].source,
            "rule": name,
            "fired in 500": 500 * len(fired) / sum(len(case.references) for case in cases),
            "better": sum(gain > 0 for gain in gains),
            "worse": sum(gain < 0 for gain in gains),
            "chrF gained": 100 * fmean(gains or [0]),
        }
