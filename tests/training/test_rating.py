"""The rating that decoding reads off its slot states, and how it is fitted."""

from dataclasses import replace
from pathlib import Path

import pytest
import torch

from twinserve_models.data.corpus import Corpus, merge_rows
from twinserve_models.kermit.network.canvas import pack
from twinserve_models.kermit.network.checkpoint import Kermit
from twinserve_models.kermit.translator import Translator
from twinserve_models.runtime.decoding import run_to_end
from twinserve_models.training.translator import calibration
from twinserve_models.training.translator.rating import fit_rating
from twinserve_models.translation.requests import TranslationRequest

FORMAT_1 = Path(__file__).parents[1] / "checkpoints/format-1/translator"
NOUNS = ("dog", "woman", "child", "doctor", "horse", "neighbour", "teacher", "bird")


def candidates(model, texts, **options):
    translator = Translator(model)
    requests = [TranslationRequest(text=text, source="en", **options) for text in texts]
    jobs = list(map(translator.prepare_translation, requests))
    run_to_end(translator.decoder(), jobs)
    return [rivals[0].output for job in jobs for rivals in job.attempts.values()]


def test_decoding_rates_the_slots_of_the_finished_sentence(translator):
    model = translator.model
    [candidate] = candidates(model, ["The children walk to school."], targets=["de"])
    slots = model.network(pack([candidate.draft.canvas], torch.device("cpu")))
    expected = (slots.mean(0) @ torch.tensor(model.rating_weights)).item()
    assert abs(expected) > 0.001
    assert candidate.features["rating"] == pytest.approx(expected, abs=1e-4)


def test_the_rating_learns_what_the_other_features_cannot_see(translator):
    model = replace(translator.model, rating_weights=[])

    def about(nouns, verb):
        return candidates(model, [f"The {noun} is {verb}." for noun in nouns])

    labels = {"sleeping": 1.0, "waiting": 0.0}
    judged = [(each, labels[verb]) for verb in labels for each in about(NOUNS[:6], verb)]
    model.rating_weights = fit_rating(model.network, judged)
    for high, low in zip(*(about(NOUNS[6:], verb) for verb in labels), strict=True):
        assert high.features["rating"] > low.features["rating"]


def test_only_a_large_corpus_has_the_rating_fitted_and_the_checkpoint_keeps_it(
    tmp_path, monkeypatch
):
    nouns = {"Dog": "Hund", "Man": "Mann", "Bird": "Vogel"}
    verbs = {"runs": "rennt", "eats": "isst", "sings": "singt"}
    rows = merge_rows(
        [[{"en": f"{n} {v} often.", "de": f"{nouns[n]} {verbs[v]}."} for n in nouns for v in verbs]]
    )
    model, corpora = Kermit.load(FORMAT_1), [Corpus("toy", 1.0, rows, 4 * rows[:])]
    calibration.calibrate(model, corpora)
    assert model.rating_weights == []
    assert model.confidence_weights["translation"]["rating"] == 0

    monkeypatch.setattr(calibration, "_MIN_RATED_CORPUS", len(rows))
    monkeypatch.setattr(calibration, "_RATED_ROWS", len(rows))
    calibration.calibrate(model, corpora)
    model.save(tmp_path)
    assert any(model.rating_weights)
    assert Kermit.load(tmp_path).rating_weights == model.rating_weights
