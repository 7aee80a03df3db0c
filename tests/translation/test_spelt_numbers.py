import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from twinserve_models.translation.rules.numerals import NUMERALS
from twinserve_models.translation.rules.spelt_numbers import find_spelt_numbers
from twinserve_models.translation.rules.spoken_times import find_spoken_times


def in_digits(text, language, find=find_spelt_numbers):
    for start, end, digits in sorted(find(text, language), reverse=True):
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
        ("en", "two trillion, not three million", "2 trillion, not three million"),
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
        (
            "en",
            "the twenty-first, twelfth and fortieth in the eighties",
            "the 21st, 12th and 40th in the 80s",
        ),
        ("de", "am einundzwanzigsten Mai der achtziger Jahre", "am 21. Mai der 80er Jahre"),
        ("de", "Er kommt am dreizehnten.", "Er kommt am 13."),
        ("fr", "le dix-neuvième, le vingt et unième, le trentième", "le 19e, le 21e, le 30e"),
        ("cs", "dvacátého třetího, třináctou, dvaapadesátý", "23., 13., 52."),
    ],
)
def test_a_large_number_or_ordinal_is_read_as_digits(language, text, expected):
    assert in_digits(text, language) == expected


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("en", "twelve of them, a thousand thanks, hundreds more, the tenth"),
        ("en", "a twenty-second delay, one twentieth, fifty-fifty, in the nineteen sixties"),
        ("en", "two or three hundred saw Ocean's Thirteen"),
        ("en", "between five hundred and two thousand"),
        ("fr", "entre cinq cents et deux mille"),
        ("de", "zwei- bis dreihundert am achten, tausend Dank"),
        ("fr", "le neuvième, un mille, 5 pour cent trois ans après"),
        ("cs", "druhého, dvacet první, jeden set, sto let"),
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


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("en", "Half-past three, or at a quarter to one o'clock", "3:30, or at 12:45"),
        ("en", "It's twenty-five past 5, so come at eight fifteen", "It's 5:25, so come at 8:15"),
        ("de", "um halb drei oder gegen Viertel nach elf", "um 2:30 oder gegen 11:15"),
        ("de", "Es ist zehn vor eins", "Es ist 12:50"),
        (
            "fr",
            "à trois heures moins le quart ou vers une heure et demie",
            "à 2 h 45 ou vers 1 h 30",
        ),
        ("cs", "v půl třetí, ve čtvrt na pět, ve tři čtvrtě na jednu", "v 2:30, ve 4:15, ve 12:45"),
        ("en", "Sales rose in the quarter to 5 and were at five to ten percent", None),
        ("en", "It is a quarter to 5.5 million", None),
        ("de", "halb ein Mensch, um fünf nach drei Jahren", None),
        ("fr", "pendant trois heures et demie, à une heure et demie de Paris", None),
        ("cs", "po půl druhé hodině, půl třetího kila", None),
        ("es", "half past three", None),
    ],
)
def test_a_time_of_day_in_words_is_read_as_digits(language, text, expected):
    assert in_digits(text, language, find_spoken_times) == (expected or text)


def test_a_translation_keeps_the_value(translate):
    assert "5:20" in translate("We leave at twenty past five.", targets=["de"])["de"]
    for text in translate("Eighty guests must pay within fourteen days.").values():
        assert re.findall(r"\d+", text) == ["80", "14"]
    assert "21st" in translate("Nous vivons au XXIe siècle.", "fr", targets=["en"])["en"]
    assert "75" in translate("Le village a soixante-quinze maisons.", "fr", targets=["en"])["en"]


@pytest.mark.parametrize(
    "control", [{"glossary": {"de": {"twenty": "zwanzig"}}}, {"partial": {"de": "zwanzig"}}]
)
def test_a_users_own_word_for_a_number_is_not_doubled_by_its_digits(translate, control):
    text = translate("I saw twenty people.", targets=["de"], **control)["de"]
    assert "zwanzig" in text
    assert "20" not in text
