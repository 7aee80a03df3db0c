"""Text as people paste it, through the bundled translator."""

import re
import unicodedata

import pytest

from stand_in_network import StandIn
from twinserve_models.errors import InputError
from twinserve_models.translation.requests import TranslationRequest
from twinserve_models.translation.sentences.splitting import Document


def test_an_everyday_sentence_and_a_caption(translate):
    assert "Hund" in translate("A dog runs on the beach.")["de"]
    assert "merci" in translate("Thank you very much.")["fr"].lower()
    assert "woman" in translate("Žena čte knihu.", "cs")["en"]


def test_every_short_sentence_is_translated(translate):
    for text in translate("I ran. She sat. We ate. They left.").values():
        assert len(re.findall(r"\w[^.!?]*[.!?]", text)) == 4


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("Dr. Novak is here.", "en"),
        ("J. Doe left.", "en"),
        ("Wir kommen am 3. Mai an.", "de"),
        ("Er wohnt im 3. Stock.", "de"),
        ("Der 2. Hund ist schwarz.", "de-DE"),
        ("Král Karel 4. Lucemburský zemřel.", "cs"),
    ],
)
def test_abbreviations_and_ordinals_end_no_sentence(text, language):
    assert [sentence.text for sentence in Document(text, language).sentences] == [text]


def test_a_soft_hyphen_is_as_none(translate):
    plain = translate("Das Mädchen hat ein Fahrrad.", "de")
    assert translate("Das Mäd&shy;chen hat ein Fahr\u00adrad.", "de") == plain


def test_paragraphs_join_wrapped_lines_but_not_lists_or_headings(translate):
    wrapped = "# A dog\nA woman is reading a\r\n  book in the garden.\n\n- a cat\n- a big\n  dog\n"
    joined = "# A dog\nA woman is reading a book in the garden.\n\n- a cat\n- a big dog\n"
    assert translate(wrapped, format="paragraphs") == translate(joined)


def test_each_sentence_is_read_in_its_own_language(translator, translate):
    sentences = {
        "de": "Der Hund ist schwarz.",
        "fr": "Le chat dort sur le lit.",
        "en": "The man is reading a book.",
    }
    alone = [translate(text, key, targets=["de"])["de"] for key, text in sentences.items()]
    text = " ".join([*sentences.values(), "El perro corre en la playa."])
    [result] = translator.translate([TranslationRequest(text, targets=["de"])])
    assert result.translations["de"].text == " ".join([*alone, "El perro corre en la playa."])
    assert result.translations["de"].problems[-1].check == "untranslated"


def test_the_layout_comes_back(translate):
    layout = "  {}\r\n\r\n\t- {}  {}\n1. {}\n"
    sentences = ["I am tired.", "The dog runs.", "It is cold.", "Good night!"]
    expected = layout.format(*(translate(sentence)["de"] for sentence in sentences))
    assert translate(layout.format(*sentences))["de"] == expected


@pytest.mark.parametrize("text", ["", " ", "-", "12345", "🎉", "https://example.org/a", "\n\n"])
@pytest.mark.parametrize("source", ["en", "auto"])
def test_text_without_words_is_unchanged(translate, text, source):
    assert set(translate(text, source).values()) == {text}


def test_an_emoji_between_sentences_loses_neither(translate):
    for text in translate("Done. 🎉 Call me.").values():
        assert re.fullmatch(r"\w.*[.!] 🎉 \w.*[.!]", text)


def test_capitals_stay_capitals_and_cost_no_quality(translate):
    ordinary = translate("A man is running")
    assert translate("A MAN IS RUNNING") == {key: text.upper() for key, text in ordinary.items()}


def test_a_fragment_keeps_its_case(translate):
    assert translate(" and ") == {"de": " und ", "fr": " et ", "cs": " a "}
    assert translate("a man is running")["de"].startswith("ein Mann ")
    assert translate("dogs")["de"] == "Hunde"


def test_the_main_language_is_a_target_if_a_sentence_is_in_another(translate):
    footer = "This message is for you alone. If you are not that person, please tell us."
    english = translate(f"Der Hund ist schwarz.\n{footer}", "auto")["en"]
    assert english == f"The dog is black.\n{footer}"


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("Hi {{user}}, you have %d messages", ["{{user}}", "%d"]),
        ("Give {name} the %(n)s books in $HOME.", ["{name}", "%(n)s", "$HOME"]),
        ("The <b>red</b> car is <i>very</i> old.", ["<b>", "</b>", "<i>", "</i>"]),
        ("Pay 3,400,117 at https://example.org/a?b=1", ["3,400,117", "https://example.org/a?b=1"]),
        ("Write to jo.doe@example.org today.", ["jo.doe@example.org"]),
        ("I met Zbigniew Okonkwo at school.", ["Zbigniew Okonkwo"]),
        ("I spoke to Prof. White and Dr. Green.", ["White", "Green"]),
        ("Theresa May spoke to Scotland Yard.", ["Theresa May", "Scotland Yard"]),
        ("The 3.5kg box leaves at 10:30am with v1.2.3.", ["3.5kg", "10:30am", "v1.2.3"]),
        ("It is -5°C, and 20% of us pay £30 or 25 €.", ["-5°C", "20%", "£30", "25 €"]),
        ("The 2010s were good.", ["2010"]),
        ("We saw " + ", ".join(map(str, range(101, 121))) + " dogs.", [*map(str, range(101, 121))]),
    ],
)
def test_what_must_be_carried_over_comes_exactly_once(translate, text, kept):
    for translation in translate(text, numbers="keep").values():
        assert [translation.count(string) for string in kept] == [1] * len(kept)


def test_a_markdown_link_keeps_its_address_and_translates_its_text(translate):
    german = translate("Read [this book](https://example.org/a).")["de"]
    assert re.search(r"\[[\w ]*Buch[\w ]*\]\(https://example.org/a\)", german)


def test_a_german_name_after_a_title_is_not_read_as_a_noun(translate):
    assert "Rosenberg" in translate("Ich traf Frau Rosenberg.", "de")["en"]


def test_typography_gives_the_result_of_the_plain_spelling(translate):
    fancy = unicodedata.normalize("NFD", "L’été est très\u00a0chaud.")
    assert translate(fancy, "fr") == translate("L'été est très chaud.", "fr")


@pytest.mark.parametrize(
    ("text", "language"),
    [("Thank you.", "en"), ("Guten Morgen!", "de"), ("Merci.", "fr"), ("Mám hlad.", "cs")],
)
def test_short_sentences_are_detected(translator, text, language):
    assert translator.detect(text)[0] == language


@pytest.mark.parametrize(
    "text", ["今日はいい天気ですね。", "El perro corre en la playa.", "Ik heb een grote hond."]
)
def test_other_languages_are_refused_by_naming_the_served_ones(translate, text):
    with pytest.raises(InputError, match="en, de, fr, cs"):
        translate(text, "auto")


def test_a_sentence_of_300_words_is_translated_whole():
    text = ", ".join(f"a man walks {100 + n} dogs and" for n in range(50)) + " sleeps."
    network = StandIn(lambda read: read.replace("man", "Mann"), hides_figures=True)
    assert network.translate(text).text == text.replace("man", "Mann")
    assert max(map(len, network.read)) <= 200


def test_a_long_run_with_no_spaces_is_cut_at_commas_or_else_reported(translator, translate):
    assert "hund" in translate("red,green,dog," * 12, targets=["de"])["de"].lower()
    request = TranslationRequest(text="red.green." * 20, source="en")
    [result] = translator.translate([request])
    assert (result.translations["de"].text, result.translations["de"].confidence) == (
        request.text,
        0,
    )
    assert "not translated" in result.warnings[0]


@pytest.mark.parametrize("name", ["de", "DE", "de-DE", "de_DE", "deu", "German"])
def test_languages_go_by_their_usual_names(translate, name):
    assert list(translate("Hello.", "English", targets=[name])) == ["de"]


def test_unfamiliar_text_gets_a_warning_and_low_confidence(translator):
    texts = ["A man is playing a guitar.", "Hysteresis obfuscates ferromagnets."]
    easy, hard = translator.translate([TranslationRequest(text=t, source="en") for t in texts])
    assert not easy.warnings
    assert "obfuscates" in hard.warnings[0]
    assert hard.translations["de"].confidence < 0.5 < easy.translations["de"].confidence


@pytest.mark.parametrize(
    ("language", "text", "hidden"),
    [
        ("en", "She leads the local BID.", ["BID"]),
        ("en", "SEC staff asked the IT department.", ["SEC", "IT"]),
        ("en", "This IS NOT a FREE lunch.", []),
        ("en", "STOP IT NOW", []),
    ],
)
def test_acronyms_are_told_from_words(protect, language, text, hidden):
    assert [each.text for each in protect(text, language).hidden.values()] == hidden
