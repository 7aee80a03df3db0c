"""The pipeline's promises, behind a network that breaks them."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stand_in_network import StandIn
from twinserve_models.errors import InputError
from twinserve_models.translation.memory import Memory
from twinserve_models.translation.pipeline import Pipeline
from twinserve_models.translation.protection.placeholders import PLACEHOLDER
from twinserve_models.translation.requests import TranslationRequest
from twinserve_models.translation.sentences.detection import Detector
from twinserve_models.translation.sentences.pairs import same_words


def backwards(text):
    return re.sub(r"[^\W\d]+", lambda word: word[0][::-1], text)


def checks(translation):
    return [problem.check for problem in translation.problems]


def test_by_default_a_network_reads_all_but_the_placeholders_as_written():
    network = StandIn(backwards)
    translation = network.translate("“WE pay {name} $250” at Scotland Yard")
    assert network.read == ["“WE pay \ue000 $250” at Scotland Yard"]
    assert (translation.model, translation.text[:14]) == ("stand-in", "“EW yap {name}")


def test_what_it_cannot_spell_and_glossary_terms_are_hidden():
    network = StandIn(backwards, unspelt="č~")
    translation = network.translate("Dogs love Kočka ~ \ue001", glossary={"de": {"dog": "Köter"}})
    assert (translation.text, translation.glossary_applied) == (
        "Köter evol Kočka ~ \ue001",
        ["dog"],
    )
    assert "love" in network.read[0]
    assert not re.search("Dog|č|~", network.read[0])


def test_a_changed_figure_is_hidden_on_the_second_try():
    network = StandIn(lambda text: backwards(text).replace("1,250", "12"))
    translation = network.translate("It costs 1,250 euros.")
    assert (translation.text, checks(translation)) == ("tI stsoc 1.250 sorue.", [])


def test_a_sentence_that_fails_twice_is_marked():
    translation = StandIn().translate("The old man reads 3 books.")
    assert (checks(translation), translation.confidence < 0.2) == (["copy"], True)


def test_a_copy_is_found_though_a_word_has_changed():
    network = StandIn(lambda text: text.replace("The", "Der"))
    assert checks(network.translate("The old man reads a good book.")) == ["copy"]


def test_two_tags_of_one_language_get_a_warning():
    request = TranslationRequest("A dog.", source="en", targets=["de", "de-CH"])
    [result] = Pipeline(StandIn()).translate([request])
    assert "de is written once, as de-CH" in result.warnings[0]


def test_a_sentence_that_loses_a_mark_is_translated_in_pieces():
    network = StandIn(lambda text: PLACEHOLDER.sub("", backwards(text)) + ".")
    translation = network.translate("Give {name} the <b>red</b> book")
    assert translation.text == "eviG {name} eht <b>der</b> koob"
    assert checks(translation) == ["pieces"]


KEPT = ["{name}", "%s", "<br/>", "https://example.org/a", "🎉"]


@given(st.lists(st.sampled_from([*KEPT, "dog", "runs", "Now."]), max_size=25), st.randoms())
def test_each_placeholder_comes_back_once_whatever_the_network_writes(words, rng):
    def garble(text):
        return " ".join(rng.choices([*text.split(), "\ue003"], k=rng.randint(0, 6)))

    translation = StandIn(garble).translate(" ".join(words)).text
    assert [translation.count(each) for each in KEPT] == [words.count(each) for each in KEPT]
    assert not PLACEHOLDER.search(translation)


@pytest.mark.parametrize(
    ("options", "param"),
    [
        ({"known": {"fr": "Un chien."}}, "known"),
        ({"partial": {"de": "Hund"}}, "partial"),
        ({"trace": True}, "trace"),
        ({"decoding": "serial"}, "decoding"),
        ({"source": "de", "target": "fr"}, "targets"),
    ],
)
def test_a_control_or_a_pair_that_it_lacks_is_refused_by_name(options, param):
    with pytest.raises(InputError, match="stand-in does not") as raised:
        StandIn(pairs={"en": ["de", "fr"]}).translate("A dog.", **options)
    assert raised.value.param == param


def test_a_sentence_that_it_cannot_read_stays():
    pipeline = Pipeline(StandIn(backwards, pairs={"en": ["de", "ro"]}))
    german = "Der kleine Hund läuft jeden Morgen über die Wiese."
    text = f"The old man is reading a book in the garden behind the house. {german}"
    [result] = pipeline.translate([TranslationRequest(text)])
    assert list(result.translations) == ["de", "ro"]
    assert result.translations["ro"].text.endswith(f"esuoh. {german}")
    assert checks(result.translations["ro"]) == ["untranslated"]


@pytest.mark.parametrize(
    ("text", "language"),
    [("Thank you.", "en"), ("El perro corre en la playa.", "es"), ("今日はいい天気ですね。", "ja")],
)
def test_detection_knows_languages_that_its_lexicon_lacks(translator, text, language):
    detector = Detector([*translator.languages, "es", "ja"], translator.model.lexicon)
    found = detector.read(text)[1]
    assert (found.language, found.probability > 0.5) == (language, True)


@pytest.mark.parametrize(
    ("text", "expected", "count"),
    [
        (" Go <b>now</b>. ", " Geh <b>jetzt</b>. ", 1),
        (
            "Dogs run.\n- Stop. Wait.\nStop. Cats sit.",
            "sgoD nur.\n- Moment mal.\nHalt. staC tis.",
            3,
        ),
        ("Dogs run. <b>Stop</b>.", "sgoD nur. <b>potS</b>.", 0),
    ],
)
def test_a_memory_gives_whole_texts_lines_and_sentences(tmp_path, text, expected, count):
    rows = "en,de\nGo <b>now</b>.,Geh <b>jetzt</b>.\nStop.,Halt.\nStop. Wait.,Moment mal.\n"
    (path := tmp_path / "memory.csv").write_text(rows)
    translation = StandIn(backwards, likeness=same_words).translate(text, memory=Memory([path]))
    assert (translation.text, translation.from_memory) == (expected, count)
