"""sacreBLEU's metrics over sentences that have different numbers of references."""

from collections.abc import Sequence
from typing import cast

from sacrebleu import CHRF
from sacrebleu.metrics.base import Metric

_SENTENCE_CHRF = CHRF()


def corpus_score(
    metric: Metric, outputs: Sequence[str], references: Sequence[Sequence[str]]
) -> float:
    """`references` has one list for each output."""
    most = max(len(wordings) for wordings in references)
    streams = [[w[i] if i < len(w) else None for w in references] for i in range(most)]
    return float(metric.corpus_score(outputs, cast(list[list[str]], streams)).score)


def sentence_chrf(output: str, references: Sequence[str]) -> float:
    """From 0 to 1."""
    return float(_SENTENCE_CHRF.sentence_score(output, references).score) / 100
