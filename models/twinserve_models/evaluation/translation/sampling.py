"""The paper's experiments on sampling: quality against diversity, and self-consistency."""

from collections.abc import Iterator, Sequence
from itertools import permutations
from pathlib import Path

from sacrebleu import BLEU

from twinserve_models.evaluation.translation.cases import Case, target_languages
from twinserve_models.evaluation.translation.peer import Peer
from twinserve_models.evaluation.translation.quality import Line
from twinserve_models.kermit.translator import Translator
from twinserve_models.metrics.bleu import corpus_score
from twinserve_models.translation.requests import JointRequest

TEMPERATURES = (0.1, 0.5, 1.0)
SAMPLES = 5


def diversity(translator: Translator, cases: Sequence[Case]) -> Iterator[Line]:
    """BLEU of every sample, and Self-BLEU between each two samples of a sentence."""
    for language in target_languages(cases):
        held = [case for case in cases if language in case.references]
        references = [case.references[language] for case in held for _ in range(SAMPLES)]
        for temperature in TEMPERATURES:
            options = {"decoding": "sample", "temperature": temperature, "n": SAMPLES}
            results = translator.translate(
                [case.request(targets=[language], seed=i, **options) for i, case in enumerate(held)]
            )
            translations = [result.translations[language] for result in results]
            groups = [[translation.text, *translation.alternatives] for translation in translations]
            pairs = [(a, b) for group in groups for a, b in permutations(group, 2)]
            yield {
                "direction": f"{held[0].source}-{language}",
                "temperature": temperature,
                "BLEU": corpus_score(BLEU(), [text for g in groups for text in g], references),
                "Self-BLEU": corpus_score(BLEU(), [a for a, _ in pairs], [[b] for _, b in pairs]),
            }


def consistency(translator: Translator, peer: Peer, samples: int) -> Iterator[Line]:
    """BLEU of each joint sample's other sentences against the peer's translation of its English."""
    results = translator.generate([JointRequest(seed=seed) for seed in range(samples)])
    texts = [result.texts[0] for result in results]
    for language in translator.languages:
        if peer.SOURCE in translator.languages and language in peer.TARGETS:
            references = peer.translate([text[peer.SOURCE] for text in texts], language)
            outputs = [text[language] for text in texts]
            yield {
                "direction": f"{peer.SOURCE}-{language}",
                "samples": samples,
                "pseudo-target BLEU": corpus_score(BLEU(), outputs, [[r] for r in references]),
            }


def plot_diversity(lines: Sequence[Line], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(5.5, 3.6), layout="constrained")
    axes = figure.subplots()
    for direction in dict.fromkeys(line["direction"] for line in lines):
        own = [line for line in lines if line["direction"] == direction]
        points = [(float(line["Self-BLEU"]), float(line["BLEU"])) for line in own]
        axes.plot(*zip(*points, strict=True), marker="o", label=direction)
        for line, point in zip(own, points, strict=True):
            axes.annotate(f"{line['temperature']}", point, (4, 4), textcoords="offset points")
    axes.invert_xaxis()
    axes.set(xlabel="Self-BLEU (more diverse to the right)", ylabel="BLEU")
    axes.set_title("Sampled translations, by temperature")
    axes.legend()
    figure.savefig(path, dpi=110)
