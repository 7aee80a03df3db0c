import pytest

from twinserve_models.translation.protection.placeholders import Hidden, ProtectedSentence
from twinserve_models.translation.requests import TranslationRequest
from twinserve_models.translation.rules.countries import (
    Countries,
    lacks_country,
    with_countries_named,
)
from twinserve_models.translation.sentences.spelling import Kind, placeholder

MARKS = [placeholder(Kind.NAME, number) for number in range(3)]


@pytest.mark.parametrize(
    ("source", "codes", "language", "output", "expected"),
    [
        ("She lives in {}.", "NP", "fr", "Elle vit à {}.", "Elle vit au Népal."),
        ("She is from {}.", "MV", "fr", "Elle vient d'{}.", "Elle vient des Maldives."),
        ("{} is small.", "EE", "fr", "{} est petite.", "L'Estonie est petite."),
        ("I like {}.", "MT", "fr", "J'aime la {}.", "J'aime Malte."),
        ("In {} and {}.", "LV NP", "fr", "À {} et {}.", "En Lettonie et au Népal."),
        ("In Riga ({}).", "LV", "fr", "À Riga ({}).", "À Riga (Lettonie)."),
        ("We fly to {}.", "SK", "de", "Wir fliegen nach {}.", "Wir fliegen in die Slowakei."),
        ("He is in {}.", "NL", "de", "Er ist im {}.", "Er ist in den Niederlanden."),
        ("The king of {}.", "MN", "de", "Der König von {}.", "Der König der Mongolei."),
        ("{}'s king.", "NP", "de", "{} König.", "Nepals König."),
        ("The {} team.", "LV", "de", "Das {}-Team.", "Das Lettland-Team."),
        ("In {}.", "SE", "cs", "V {}.", "Ve Švédsku."),
        ("In {}.", "NZ", "cs", "V {}u.", "Na Novém Zélandu."),
        (
            "To {}, {} or {}.",
            "LT KR PH",
            "cs",
            "Do {}, {} nebo {}.",
            "Do Litvy, Jižní Koreje nebo Filipín.",
        ),
        ("The king of {}.", "MA", "cs", "Král {}.", "Král Maroka."),
        ("Then {} changed.", "HR", "cs", "Pak se {} změnilo.", "Pak se Chorvatsko změnilo."),
        ("Der König {}s.", "NP", "en", "The king {}s.", "The king of Nepal."),
        ("Il vit aux {}.", "NL", "en", "He lives at {}.", "He lives in the Netherlands."),
        ("She lives in {}.", "LV", "es", "Vive en {}.", "Vive en Letonia."),
    ],
)
def test_a_country_gets_the_name_and_grammar_of_the_target(
    source, codes, language, output, expected
):
    hidden = {
        mark: Hidden(0, 0, code, Kind.NAME, country=code)
        for mark, code in zip(MARKS, codes.split(), strict=False)
    }
    sentence = ProtectedSentence(source.format(*MARKS), "en", hidden)
    assert with_countries_named(sentence, output.format(*MARKS), language, opens=True) == expected


@pytest.mark.parametrize(
    ("language", "text", "codes"),
    [
        ("en", "In Latvia and Papua New Guinea.", ["LV", "PG"]),
        ("en", "Cuba Gooding met Michael Jordan in New Mexico.", []),
        ("en", "New Guinea is an island.", []),
        ("de", "Die Hauptstadt Lettlands ist Riga.", ["LV"]),
        ("de", "Long Island mögen die Schweden.", []),
        ("fr", "Maurice vit à Malte.", ["MT"]),
        ("cs", "Z Nového Zélandu na Srí Lanku.", ["NZ", "LK"]),
    ],
)
def test_countries_are_found_in_any_case_but_not_in_other_names(translator, language, text, codes):
    found = Countries(translator.model.lexicon, language).find(text)
    assert [code for _, code in found] == codes


@pytest.mark.parametrize(
    ("output", "is_lacking"), [("Les vins grecs.", False), ("Les vins de Turquie.", True)]
)
def test_a_country_that_the_network_read_may_become_an_adjective(output, is_lacking):
    source = ProtectedSentence("The wines of Greece.", "en", {}, countries=["GR"])
    assert lacks_country(source, output, "fr") == is_lacking


def translations(translator, text, **options):
    [result] = translator.translate([TranslationRequest(text, source="en", **options)])
    return {language: each.text for language, each in result.translations.items()}


def test_rare_countries_come_through_the_bundled_translator(translator):
    assert translations(translator, "Latvia") == {
        "de": "Lettland",
        "fr": "Lettonie",
        "cs": "Lotyšsko",
    }
    written = translations(translator, "She lives in Slovakia.")
    assert "in der Slowakei" in written["de"]
    assert "en Slovaquie" in written["fr"]
    assert "na Slovensku" in written["cs"]


@pytest.mark.parametrize(
    "option", [{"keep": ["Latvia"]}, {"glossary": {"de": {"Latvia": "Latvia"}}}]
)
def test_a_users_choice_outranks_cldr(translator, option):
    german = translations(translator, "She lives in Latvia.", **option)["de"]
    assert "Latvia" in german
    assert "Lettland" not in german
