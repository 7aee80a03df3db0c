import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from twinserve_models.kermit.text.numerals import NUMERALS
from twinserve_models.kermit.text.spelt_numbers import find_spelt_numbers


def in_digits(text, language):
    for start, end, digits in reversed(list(find_spelt_numbers(text, language))):
        text = text[:start] + digits + text[end:]
    return text


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("en", "Fifty-eight men, thirteen or fourteen women", "58 men, 13 or 14 women"),
        (
            "en",
            "a hundred and fifty dollars for a fifteen-minute walk",
            "150 dollars for a 15-minute walk",
        ),
        ("en", "twenty million in two thousand and five", "20 million in 2005"),
        ("en-GB", 'He said: "Two hundred and six thousand."', 'He said: "206,000."'),
        ("en", "EIGHTY PERCENT OFF", "80 PERCENT OFF"),
        ("de", "Achtundfünfzig von dreißigtausend", "58 von 30.000"),
        (
            "de",
            "ein zwanzig Meter langer Zaun für hunderteins Euro",
            "ein 20 Meter langer Zaun für 101 Euro",
        ),
        ("fr", "soixante et onze, quatre-vingt-dix-sept, vingt et une", "71, 97, 21"),
        (
            "fr",
            "Quatre-vingts pour cent en mille neuf cent quatre-vingt-un",
            "80 pour cent en 1981",
        ),
        ("cs", "do čtrnácti dnů, v pětadvaceti letech", "do 14 dnů, v 25 letech"),
        ("cs", "dva tisíce dvě stě padesát osm korun", "2258 korun"),
    ],
)
def test_a_number_from_thirteen_up_is_read_as_digits(language, text, expected):
    assert in_digits(text, language) == expected


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("en", "twelve of them, a thousand thanks, hundreds more, in her twenties"),
        ("en", "at seven thirty on the twenty-first, fifty-fifty, in the nineteen sixties"),
        ("en", "two or three hundred saw Ocean's Thirteen"),
        ("en", "between five hundred and two thousand"),
        ("fr", "entre cinq cents et deux mille"),
        ("de", "zwei- bis dreihundert am achtzehnten, tausend Dank"),
        ("fr", "le vingt et unième siècle, un mille, 5 pour cent trois ans après"),
        ("cs", "dvacátého, dvacet první, jeden set, sto let"),
        ("es", "eighty"),
    ],
)
def test_what_is_small_vague_or_part_of_something_else_stays(language, text):
    assert in_digits(text, language) == text


@pytest.mark.parametrize("language", NUMERALS)
@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.data())
def test_each_number_below_a_hundred_is_read_whole(language, data):
    words = NUMERALS[language].below_hundred
    assert set(words.values()) == set(range(1, 100))
    word = data.draw(st.sampled_from(sorted(words)))
    written = word.replace(" ", data.draw(st.sampled_from(" -")))
    assert (
        in_digits(f"({written})", language) == f"({words[word] if words[word] > 12 else written})"
    )


def test_a_translation_keeps_the_value(translate):
    for text in translate("Eighty guests must pay within fourteen days.").values():
        assert re.findall(r"\d+", text) == ["80", "14"]
    assert "75" in translate("Le village a soixante-quinze maisons.", "fr", targets=["en"])["en"]


@pytest.mark.parametrize(
    "control", [{"glossary": {"de": {"twenty": "zwanzig"}}}, {"partial": {"de": "zwanzig"}}]
)
def test_a_users_own_word_for_a_number_is_not_doubled_by_its_digits(translate, control):
    text = translate("I saw twenty people.", targets=["de"], **control)["de"]
    assert "zwanzig" in text
    assert "20" not in text
