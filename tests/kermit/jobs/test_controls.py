import re

import pytest

from twinserve_models.errors import InputError
from twinserve_models.translation.requests import LIMITS, TranslationRequest

DOG = "A dog runs on the beach."


def test_a_glossary_term_takes_the_place_of_the_models_word(translator):
    request = TranslationRequest(text=DOG, glossary={"de": {"DOG": "Vierbeiner", "cat": "Mieze"}})
    [result] = translator.translate([request])
    german, french = result.translations["de"], result.translations["fr"]
    assert re.findall(r"\b(?:Vierbeiner|Hund|Mieze)\b", german.text) == ["Vierbeiner"]
    assert (list(german.glossary_applied), list(french.glossary_applied)) == (["DOG"], [])
    assert "chien" in french.text


def test_glossary_terms_match_whole_words_the_longest_first(translate):
    glossary = {"de": {"hot dog": "Würstchen", "dog": "Köter", "ea": "fressen"}}
    german = translate("A boy eats a hot dog.", glossary=glossary)["de"]
    assert re.findall("Würstchen|Köter|fressen", german) == ["Würstchen"]


@pytest.mark.parametrize("targets", [["de", "fr"], ["fr", "de"]])
def test_a_term_matches_however_the_text_spaces_it(translate, targets):
    texts = translate("He eats a hot  dog.", targets=targets, glossary={"de": {"hot dog": "Wurst"}})
    assert ("Wurst" in texts["de"], "Wurst" in texts["fr"]) == (True, False)


@pytest.mark.parametrize("given", ["iPhone X/2", "犬", "bester Freund", "Hund \ue000"])
def test_a_term_comes_out_as_given(translate, given):
    assert translate(DOG, glossary={"de": {"dog": given}})["de"].count(given) == 1


@pytest.mark.parametrize("decoding", ["parallel", "serial", "sample"])
def test_partial_words_come_once_whole_and_in_order(translate, decoding):
    french = translate(DOG, partial={"fr": "plage toutou"}, decoding=decoding, seed=1)["fr"]
    assert re.findall(r"\b(?:plage|toutou)\b", french) == ["plage", "toutou"]


def test_partial_words_go_to_the_sentence_that_they_fit(translate):
    text = "A woman reads a book.\nA dog runs on the beach."
    first, second = translate(text, partial={"fr": "livre chien"})["fr"].splitlines()
    assert ("livre" in first, "chien" in second) == (True, True)


@pytest.mark.parametrize(
    ("text", "partial", "once"),
    [
        ("A dog runs.", "Ein Hund rennt.", "."),
        ("Is he here?", "hier?", "?"),
        ("I met Zbigniew Okonkwo at school.", "Zbigniew Okonkwo", "Okonkwo"),
        ("I met Zbigniew Okonkwo at school.", "Okonkwo Schule", "Okonkwo"),
        ("I am 25 and she is old.", "25,", "25"),
    ],
)
def test_partial_doubles_no_mark_name_or_number(translate, text, partial, once):
    german = translate(text, partial={"de": partial})["de"]
    assert all(word in german for word in partial.split())
    assert german.count(once) == 1


@pytest.mark.parametrize(
    ("text", "partial", "order"),
    [
        ("I see the dog.", "Köter sehe", "Köter sehe"),
        ("A man and a woman with a dog see a cat.", "Mann Frau", "Mann Frau Köter Mieze"),
    ],
)
def test_terms_take_their_places_among_partial_words(translate, text, partial, order):
    glossary = {"de": {"dog": "Köter", "cat": "Mieze"}}
    german = translate(text, glossary=glossary, partial={"de": partial})["de"]
    assert [word for word in re.findall(r"\w+", german) if word in order.split()] == order.split()


def test_keep_carries_a_common_word_over(translate):
    for text in translate("I work at Red House.", keep=["Red House"]).values():
        assert text.count("Red House") == 1


def test_a_known_translation_is_returned_and_read_as_a_further_source(translator):
    def french(english, german):
        request = TranslationRequest(text=english, source="en", known={"de": german})
        [result] = translator.translate([request])
        assert result.translations["de"].text == german
        return result.translations["fr"]

    pairs = [
        (DOG, "Ein Hund rennt am Strand."),
        ("A woman reads a book.", "Eine Frau liest ein Buch."),
        ("The children are hungry.", "Die Kinder haben Hunger."),
    ]
    # A further source that says the same leaves the network surer than one that disagrees.
    for (english, german), (_, unrelated) in zip(pairs, [*pairs[1:], pairs[0]], strict=True):
        assert french(english, german).confidence > french(english, unrelated).confidence + 0.02


def test_a_target_equal_to_the_source_is_unchanged(translate):
    assert translate(DOG, targets=["en", "de"])["en"] == DOG


@pytest.mark.parametrize(
    ("options", "param", "hint"),
    [
        ({"targets": ["es"]}, "targets", "en, de, fr, cs"),
        ({"targets": []}, "targets", "leave it out"),
        ({"n": 2}, "n", "sample"),
        ({"temperature": float("nan")}, "temperature", "from 0"),
        ({"glossary": {"de": {"dog": " "}}}, "glossary", "empty"),
        ({"text": "a dog " * 9, "glossary": {"de": {"dog": "x," * 90}}}, "glossary", "256"),
        ({"known": {"de": "a", "German": "b"}}, "known", "twice"),
        ({"partial": {"fr": "chien"}, "targets": ["de"]}, "partial", "not being written"),
        ({"keep": ["a"] * (LIMITS.keep_strings + 1)}, "keep", str(LIMITS.keep_strings)),
        ({"text": "a" * (LIMITS.characters + 1)}, "text", str(LIMITS.characters)),
        ({"text": "\ud800"}, "text", "surrogate"),
    ],
)
def test_a_bad_request_names_its_cause(translator, options, param, hint):
    with pytest.raises(InputError, match=hint) as raised:
        translator.prepare_translation(TranslationRequest(**{"text": DOG} | options))
    assert raised.value.param == param


def test_a_source_given_by_name_has_its_own_plural_rules(translate):
    message = "{n, plural, one {# chien dort} other {# enfants jouent}}"
    by_name, by_code = (
        translate(message, s, targets=["cs"], format="icu") for s in ("French", "fr")
    )
    assert by_name == by_code
