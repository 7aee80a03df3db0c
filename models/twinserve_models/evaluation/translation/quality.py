"""BLEU, chrF and rounds of default decoding, and how well its confidence tracks chrF."""

from collections.abc import Iterator, Sequence
from statistics import fmean

from sacrebleu import BLEU, CHRF
from scipy.stats import spearmanr

from twinserve_models.evaluation.translation.cases import Case, target_languages
from twinserve_models.metrics.bleu import corpus_score, sentence_chrf
from twinserve_models.metrics.names import keeps_names
from twinserve_models.translation.pipeline import Pipeline

Line = dict[str, str | float]  # one line of a report, by column


def quality(translator: Pipeline, cases: Sequence[Case]) -> Iterator[Line]:
    """`cases` share a source language."""
    results = translator.translate([case.request() for case in cases])
    for language in target_languages(cases):
        pairs = [(c, r) for c, r in zip(cases, results, strict=True) if language in c.references]
        texts = [result.translations[language].text for _, result in pairs]
        references = [case.references[language] for case, _ in pairs]
        confidences = [result.translations[language].confidence for _, result in pairs]
        chrf = list(map(sentence_chrf, texts, references))
        sources = [case.text for case, _ in pairs]
        yield {
            **scores(cases[0].source, language, texts, references),
            "names kept %": 100 * fmean(map(keeps_names, texts, sources, references)),
            "rounds": fmean(result.rounds for _, result in pairs),
            "confidence": fmean(confidences),
            "Spearman": float(spearmanr(confidences, chrf).statistic),
        }


def one_target(translator: Pipeline, cases: Sequence[Case]) -> Iterator[Line]:
    """Each target on a canvas of its own."""
    for language in target_languages(cases):
        held = [case for case in cases if language in case.references]
        results = translator.translate([case.request(targets=[language]) for case in held])
        texts = [result.translations[language].text for result in results]
        yield {
            **scores(held[0].source, language, texts, [case.references[language] for case in held]),
            "rounds": fmean(result.rounds for result in results),
        }


def scores(
    source: str, target: str, texts: Sequence[str], references: Sequence[Sequence[str]]
) -> Line:
    bleu, chrf = BLEU(), CHRF()
    return {
        "direction": f"{source}-{target}",
        "sentences": len(texts),
        "BLEU": corpus_score(bleu, texts, references),
        "chrF": corpus_score(chrf, texts, references),
        "signature": f"BLEU {bleu.get_signature()}; chrF {chrf.get_signature()}",
    }
