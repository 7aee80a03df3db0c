import pytest

from twinserve_models.runtime.decoding import run_to_end
from twinserve_models.translation.protection.glossary import Termbase, find_terms
from twinserve_models.translation.requests import TranslationRequest


@pytest.mark.parametrize(
    ("language", "term", "form"),
    [
        ("en", "dog", "dogs"),
        ("en", "battery pack", "Battery Packs"),
        ("en", "library", "libraries"),
        ("de", "Haus", "Häusern"),
        ("de", "rote Karte", "roten Karten"),
        ("fr", "cheval", "chevaux"),
        ("cs", "pes", "psa"),
        ("cs", "nová složka", "novou složku"),
    ],
)
def test_a_term_matches_its_inflected_forms(language, term, form):
    text = f"x {form}, y"
    [found] = find_terms(text, language, [Termbase([{language: term, "it": "z"}])])["it"]
    assert (text[found.offsets.start : found.offsets.stop], found.is_inflected) == (form, True)


@pytest.mark.parametrize(("term", "word"), [("dog", "dogma"), ("new", "newer"), ("it", "its")])
def test_a_term_does_not_match_another_word(term, word):
    assert find_terms(word, "en", [Termbase([{"en": term, "de": "z"}])]) == {}


def test_an_inflected_term_is_applied_and_an_absent_one_is_named(translator):
    glossary = {"de": {"dog": "Vierbeiner", "cat": "Mieze"}}
    [result] = translator.translate([TranslationRequest("Two dogs run.", glossary=glossary)])
    assert "Vierbeiner" in result.translations["de"].text
    assert any("inflected" in warning for warning in result.warnings)
    assert result.warnings[-1].endswith("glossary terms: cat")


def test_a_requests_terms_win_over_a_standing_glossary(translator):
    standing = Termbase([{"en": "dog", "de": "Köter"}, {"en": "cat", "de": "Mieze"}])
    request = TranslationRequest("A dog sees a cat.", glossary={"de": {"dog": "Vierbeiner"}})
    [result] = run_to_end(translator.decoder(), [translator.prepare_translation(request, standing)])
    german = result.translations["de"].text
    assert [word in german for word in ("Vierbeiner", "Mieze", "Köter")] == [True, True, False]
