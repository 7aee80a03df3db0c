"""How often /score/translations puts the true translation above a spoilt one."""

import logging
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean

from twinserve_models.errors import InputError
from twinserve_models.evaluation.translation.cases import Case, target_languages
from twinserve_models.evaluation.translation.quality import Line
from twinserve_models.kermit.translator import Translator
from twinserve_models.metrics.rivals import make_rivals
from twinserve_models.translation.requests import TranslationScore, TranslationScoreRequest

_log = logging.getLogger(__name__)


def ranking(translator: Translator, cases: Sequence[Case]) -> Iterator[Line]:
    rng = random.Random(0)
    contests: dict[str, list[tuple[TranslationScore, TranslationScore]]] = defaultdict(list)
    truths = {
        language: [case.references[language][0] for case in cases if language in case.references]
        for language in target_languages(cases)
    }
    unscorable = 0
    for case in cases:
        language = rng.choice(list(case.references))
        truth = case.references[language][0]
        rivals = make_rivals(truth, truths[language], rng)
        requests = [
            TranslationScoreRequest(
                text=case.text, source=case.source, translations={language: text}
            )
            for text in [truth, *rivals.values()]
        ]
        try:
            true_score, *rival_scores = (score[language] for score in translator.score(requests))
        except InputError:
            unscorable += 1
            continue
        for kind, score in zip(rivals, rival_scores, strict=True):
            contests[kind].append((true_score, score))
    if unscorable:
        _log.warning("Rows with no words or too many to score are left out: %d.", unscorable)
    for kind, pairs in contests.items():
        yield {
            "direction": f"{cases[0].source}-{'/'.join(truths)}",
            "rival": kind,
            "pairs": len(pairs),
            "won by confidence %": 100 * fmean(a.confidence > b.confidence for a, b in pairs),
            "won by logprob %": 100 * fmean(a.logprob > b.logprob for a, b in pairs),
        }
