"""Validation BLEU during training, through the serving path with one beam."""

from collections.abc import Sequence

from sacrebleu import BLEU

from twinserve_models.data.corpus import Row
from twinserve_models.kermit.network.checkpoint import Kermit
from twinserve_models.kermit.translator import Translator
from twinserve_models.metrics.bleu import corpus_score
from twinserve_models.translation.requests import TranslationRequest
from twinserve_models.translation.sentences.spelling import plain_spelling


def validation_bleu(model: Kermit, rows: Sequence[Row]) -> dict[str, float]:
    """By target language, from each row's first language, against every wording of the others."""
    requests = [
        TranslationRequest(text=row[source][0], source=source, targets=targets, beams=1)
        for row in rows
        for source, *targets in [list(row)]
    ]
    outputs: dict[str, list[tuple[str, list[str]]]] = {}
    for row, result in zip(rows, Translator(model, "auto").translate(requests), strict=True):
        for language, translation in result.translations.items():
            outputs.setdefault(language, []).append(
                (plain_spelling(translation.text), row[language])
            )
    return {
        language: round(corpus_score(BLEU(force=True), *zip(*outputs[language], strict=True)), 1)
        for language in sorted(outputs)
    }
