from collections import Counter
from copy import deepcopy
from dataclasses import replace
from itertools import pairwise

import pytest
import torch

from twinserve_models.kermit.decoding.rounds import Inserter
from twinserve_models.kermit.network.canvas import Token, pack
from twinserve_models.kermit.network.precision import network_in
from twinserve_models.kermit.translator import Translator
from twinserve_models.kernels import int8
from twinserve_models.runtime import cache
from twinserve_models.runtime.decoding import Failed, Finished, run_to_end
from twinserve_models.translation.requests import (
    JointRequest,
    TranslationRequest,
    TranslationScoreRequest,
)

CAPTION = "A man in a blue shirt is playing a guitar on the street."
MIXED = [
    TranslationRequest(text=CAPTION),
    TranslationRequest(text="Ich habe Hunger. Wo ist Tom?", targets=["cs"]),
    TranslationRequest(text="Le chat dort.", targets=["de", "en"], decoding="serial"),
    TranslationRequest(text=CAPTION, decoding="sample", temperature=1, seed=3, n=2),
    TranslationRequest(text="Pes běží.", glossary={"en": {"pes": "hound"}}),
]


def texts(result):
    return {key: [each.text, *each.alternatives] for key, each in result.translations.items()}


def test_a_job_gives_the_same_alone_and_in_a_mixed_batch(translator):
    alone = [translator.translate([request])[0] for request in MIXED]
    together = translator.translate(MIXED)
    assert list(map(texts, together)) == list(map(texts, alone))
    assert [result.source for result in together] == ["en", "de", "fr", "en", "cs"]
    assert [list(result.translations) for result in together[1:3]] == [["cs"], ["de", "en"]]


def test_parallel_decoding_takes_log_n_rounds_and_serial_one_a_token(translator):
    jobs = [
        translator.prepare_translation(TranslationRequest(text=CAPTION, decoding=name))
        for name in ("parallel", "serial")
    ]
    run_to_end(translator.decoder(), jobs)
    parallel, serial = (job.tasks[0].draft for job in jobs)  # the first try
    longest = max(len(segment.tokens) for segment in parallel.canvas[1:])
    assert parallel.rounds <= longest.bit_length() + translator.model.spare_rounds < longest
    assert serial.rounds == 1 + sum(len(segment.tokens) for segment in serial.canvas[1:])


def test_a_piece_that_is_foreign_to_one_target_is_avoided_there_alone(translator):
    model = translator.model
    [taxi] = model.vocabulary.encode("taxi")
    foreignness = torch.zeros(len(model.languages), len(model.vocabulary))
    foreignness[model.languages.index("de"), taxi.piece] = 100
    request = TranslationRequest(text="A man is sitting in a taxi.", targets=["de", "fr"])
    [usual] = translator.translate([request])
    [result] = Translator(replace(model, foreignness=foreignness)).translate([request])
    assert "Taxi." in usual.translations["de"].text
    assert "Taxi." not in result.translations["de"].text
    assert "taxi." in result.translations["fr"].text


def test_the_trace_grows_to_the_translation(translator):
    [result] = translator.translate([TranslationRequest(text=CAPTION, trace=True)])
    lengths = [len(canvas["de"]) for canvas in result.trace]
    assert len(lengths) == result.rounds
    assert lengths == sorted(lengths)
    assert lengths[0] < lengths[-1] / 3
    assert result.trace[-1] == {key: each.text for key, each in result.translations.items()}


@pytest.mark.parametrize("beams", [1, 2, 8])
@pytest.mark.parametrize("text", ["Yes.", "Dogs.", "We have 3 dogs.", CAPTION])
def test_with_any_beams_the_trace_only_ever_gains_letters(translator, text, beams):
    request = TranslationRequest(text=text, source="en", beams=beams, trace=True)
    [result] = translator.translate([request])
    for language, translation in result.translations.items():
        letters = [Counter(filter(str.isalnum, step[language].lower())) for step in result.trace]
        assert all(before <= after for before, after in pairwise(letters))
        assert result.trace[-1][language] == translation.text


def test_a_serial_trace_starts_with_one_target(translator):
    request = TranslationRequest(text="A dog runs.", decoding="serial", trace=True)
    assert sum(map(bool, translator.translate([request])[0].trace[0].values())) == 1


def test_samples_follow_the_seed(translator):
    def sample(seed):
        request = TranslationRequest(text=CAPTION, decoding="sample", temperature=1, seed=seed)
        return texts(translator.translate([request])[0])

    assert sample(1) == sample(1) != sample(2)


def test_joint_samples_are_seeded_and_hold_the_given_words(translator):
    request = JointRequest(n=3, seed=7, partial={"en": "dog"})
    first, second = translator.generate([request, request])
    assert first == second
    assert len({sample["en"] for sample in first.texts}) > 1
    assert all("dog" in sample["en"] and all(sample.values()) for sample in first.texts)
    assert any("Hund" in sample["de"] for sample in first.texts)


def test_the_true_translation_scores_highest_and_the_same_each_time(translator):
    candidates = [
        "Ein Mann in einem blauen Hemd spielt auf der Straße Gitarre.",
        "Zwei Kinder schwimmen in einem See.",
        "Ein Mann in einem blauen Hemd.",
        "Ein Gitarre in einem blauen Hemd spielt auf der Straße Mann.",
        "",
    ]
    requests = [TranslationScoreRequest(text=CAPTION, translations={"de": c}) for c in candidates]
    true, *rivals = (score["de"] for score in translator.score(requests))
    assert all(true.confidence > rival.confidence for rival in rivals)
    assert all(true.logprob > rival.logprob for rival in rivals[::2])  # those of its length
    assert translator.score(requests[:1])[0]["de"].logprob == pytest.approx(true.logprob, abs=1e-3)


def test_a_text_is_as_doubtful_as_its_worst_sentence(translator):
    good = "Ein Hund rennt. Eine Frau liest. Ein Mann singt. "
    request = TranslationScoreRequest(
        text="A dog runs. A woman reads. A man sings. Two children swim in a lake.",
        translations={"de": good + "Morgen kaufe ich mir endlich neue Schuhe."},
    )
    assert translator.score([request])[0]["de"].confidence < 0.3


def test_a_figure_scores_alike_in_each_languages_spelling(translator):
    same, local, wrong = (
        translator.score([TranslationScoreRequest(text="It costs $3.50.", translations=given)])[0]
        for given in ({"de": f"Es kostet {price}."} for price in ("$3.50", "3,50 $", "350 $"))
    )
    assert same["de"] == local["de"]
    assert wrong["de"].logprob < same["de"].logprob


@pytest.mark.parametrize("precision", ["bfloat16", "float16", "int8"][: 2 + int8.is_available()])
def test_each_precision_translates_and_has_its_own_fingerprint(translator, precision):
    fast = Translator(translator.model, precision)
    [result] = fast.translate([TranslationRequest(text=CAPTION)])
    assert "Gitarre" in result.translations["de"].text
    assert fast.fingerprint != translator.fingerprint


@pytest.mark.skipif(not int8.is_available(), reason="needs an x86 CPU with AVX2")
def test_the_int8_kernel_follows_the_network_and_ignores_the_batch(translator):
    beams = [translator.prepare_translation(request).tasks[0] for request in MIXED]
    Inserter(translator.model).finish(beams)
    canvases, cpu = [beam.draft.canvas for beam in beams], torch.device("cpu")
    fast = network_in("int8", translator.model)
    with torch.inference_mode():
        exact, together = (net(pack(canvases, cpu)) for net in (translator.model.network, fast))
        alone = torch.cat([fast(pack([canvas], cpu)) for canvas in canvases])
    assert torch.cosine_similarity(together, exact).min() > 0.99
    assert torch.cosine_similarity(together, alone).min() > 0.999


def test_a_job_that_raises_fails_alone(translator):
    good, bad = (translator.prepare_translation(MIXED[0]) for _ in range(2))
    bad.tasks[0].draft.canvas[0].tokens.append(Token(10**6))
    decoder = translator.decoder()
    decoder.add(good)
    decoder.add(bad)
    events = [event for _ in range(12) for event in decoder.step()]
    assert [(type(event), event.job) for event in events] == [(Failed, bad), (Finished, good)]
    assert texts(events[1].value) == texts(translator.translate(MIXED[:1])[0])


def test_a_long_text_does_not_hold_up_a_short_one_and_frees_its_room(translator):
    long = translator.prepare_translation(TranslationRequest(text=f"{CAPTION} " * 500))
    short = translator.prepare_translation(TranslationRequest(text="I am tired."))
    decoder = translator.decoder()
    decoder.add(long)
    assert decoder.has_room(short)
    [result] = run_to_end(decoder, [short])
    assert max(beam.draft.rounds for beam in long.tasks) <= result.rounds
    decoder.drop(long)
    assert decoder.load.used_tokens == 0


@pytest.mark.skipif(not int8.is_available(), reason="needs an x86 CPU with AVX2")
def test_cached_int8_weights_serve_only_the_weights_that_they_came_from(
    translator, monkeypatch, tmp_path
):
    monkeypatch.setattr(cache, "FOLDER", tmp_path)
    model = replace(translator.model, network=deepcopy(translator.model.network))
    canvas = translator.prepare_translation(MIXED[0]).tasks[0].draft.canvas

    @torch.no_grad()
    def slots():
        return network_in("int8", model)(pack([canvas], torch.device("cpu")))

    fitted = slots()
    assert torch.equal(slots(), fitted)
    model.network.blocks[0].value.weight.data.neg_()  # as training does, under the same fingerprint
    assert not torch.allclose(slots(), fitted, atol=0.1)
    assert len(list(tmp_path.glob("translators/*"))) == 2
