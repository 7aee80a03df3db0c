"""Quick validation BLEU during training, on bare canvases."""

from collections.abc import Sequence

from sacrebleu import BLEU

from twinserve_models.data.corpus import Row
from twinserve_models.kermit.decoding.draft import Draft
from twinserve_models.kermit.decoding.rounds import Inserter
from twinserve_models.kermit.network.canvas import Segment
from twinserve_models.kermit.network.checkpoint import Kermit
from twinserve_models.metrics.bleu import corpus_score

_BATCH = 32


def decode_rows(model: Kermit, rows: Sequence[Row]) -> list[Draft]:
    """Translate each row's first language into all its others at once."""
    drafts = []
    for row in rows:
        source, *targets = (model.languages.index(language) for language in row)
        tokens = model.vocabulary.encode(next(iter(row.values()))[0])
        draft = Draft([Segment(source, tokens, is_open=False)])
        for target in targets:
            draft.add_target(target, max_tokens=2 * len(tokens) + 10)
        drafts.append(draft)
    inserter = Inserter(model)
    for start in range(0, len(drafts), _BATCH):
        inserter.finish(drafts[start : start + _BATCH])
    return drafts


def validation_bleu(model: Kermit, rows: Sequence[Row]) -> dict[str, float]:
    """BLEU by target language, against every wording of a row."""
    outputs: dict[str, list[tuple[str, list[str]]]] = {}
    for row, draft in zip(rows, decode_rows(model, rows), strict=True):
        for segment in draft.canvas[1:]:
            language = model.languages[segment.language]
            text = model.vocabulary.decode(segment.tokens)
            outputs.setdefault(language, []).append((text, row[language]))
    return {
        language: round(corpus_score(BLEU(force=True), *zip(*outputs[language], strict=True)), 1)
        for language in sorted(outputs)
    }
