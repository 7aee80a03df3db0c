import re
from contextlib import suppress

import pytest
from babel.numbers import NumberFormatError, format_decimal, get_group_symbol, parse_decimal
from hypothesis import given
from hypothesis import strategies as st

from stand_in_network import StandIn
from twinserve_models.translation.checks.values import figures_differ, lost_numbers
from twinserve_models.translation.protection.figures import localise
from twinserve_models.translation.rules.order import RULES


def echo(text, source, target):
    """All that the pipeline itself does to a text."""
    network = StandIn(hides_figures=True, reads_plain_spelling=True, rules=set(RULES))
    return network.translate(text, source, target).text


languages = st.sampled_from(["en", "de", "fr", "cs"])


@given(st.decimals(0, 10**9, places=2), languages, languages)
def test_an_amount_is_written_as_cldr_writes_it(amount, source, target):
    ours, theirs = (format_decimal(amount, "#,##0.00", locale=tag) for tag in (source, target))
    assert localise(ours, source, target) == theirs
    assert not figures_differ(ours, source, theirs, target)


@pytest.mark.parametrize(
    ("text", "source", "target", "expected"),
    [
        ("The bike costs $1,250.", "en", "de", "$1.250"),
        ("Das Haus kostet 250.000 Euro.", "de", "en", "250,000"),
        ("Il pèse 1 250,5 kg.", "fr", "en", "1,250.5"),
        ("It weighs 3.5kg now.", "en", "cs", "3,5kg"),
        ("The shop opens at 7:30 p.m.", "en", "de", "19:30"),
        ("We eat at 12 am today.", "en", "fr", "0:00"),
        ("We eat at 7.30 today.", "en", "de", "7.30"),
        ("I use Python 3.11 now.", "en", "de", "3.11"),
        ("I use Node.js 18.2 now.", "en", "de", "18.2"),
        ("I use Openoffice.org 3.0 now.", "en", "de", "3.0"),
        ("Read section 2.1 now.", "en", "de", "2.1"),
        ("Sie kam am 24.12.2020 an.", "de", "en", "24.12.2020"),
        ("Der Name ist 192.168.100.200 hier.", "de", "en", "192.168.100.200"),
        ("Take Digoxin 1.125 mg daily.", "en", "de", "1,125 mg"),
        ("Give Digoxin 1.125 now.", "en", "de", "1,125"),
        ("We meet on May 1 at 7 pm today.", "en", "de", "19:00"),
        ("We are open 9am-5pm today.", "en", "de", "9:00-17:00"),
        ("It was 2020 then.", "en", "de", "2020"),
    ],
)
def test_amounts_are_localised_and_labels_stay(text, source, target, expected):
    assert f" {expected}" in echo(text, source, target)


def test_numbers_keep_leaves_every_figure_as_written(translate):
    for text in translate("We pay $1,250.50 at 7:30 p.m. today.", numbers="keep").values():
        assert ("$1,250.50" in text, "7:30 p.m." in text) == (True, True)


@pytest.mark.parametrize(
    ("english", "german", "differ"),
    [
        ("50 euros", "900 Euro", True),
        ("1,250 euros", "1,250 Euro", True),
        ("at 7:30 pm", "um 19:30", False),
        ("2 dogs", "zwei Hunde", False),
        ("the 1990s", "die 90er", False),
    ],
)
def test_figures_are_compared_by_value(english, german, differ):
    assert figures_differ(english, "en", german, "de") == differ


def test_the_dot_of_a_time_goes_with_it():
    assert localise("2 p.m.", "en", "de") == "14:00"


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("en", "The cooking time is 45 minutes to 1 hour."),
        ("en", "We booked three five-star hotels."),
        ("en", "It is quarter to twelve pm."),
        ("en", "Open daily 9-9pm."),
        ("en", "We moved the meeting from 5 to 3 pm."),
        ("en", "We support versions 3.9, 3.10 and 3.11."),
        ("en", "See sections 2.1 and 2.3."),
        ("fr", "Il est limité à 20 heures par semaine."),
        ("fr", "Appelez le 01 23 45 67 89 à 16 h 30."),
        ("de", "Um 10 Uhr 15 Minuten Pause machen."),
        ("cs", "Volejte 603 123 456 nebo +420 603 123 456."),
    ],
)
def test_a_figure_that_is_not_surely_an_amount_stays_as_written(source, text):
    assert echo(text, source, "de" if source == "en" else "en") == text


@pytest.mark.parametrize(
    "number",
    [
        "AT61 1904 3002 3457 3201",
        "GB29 NWBK 6016 1331 9268 19",
        "+49 (0) 30 1234-56",
        "4111 1111 1111 1111",
    ],
)
def test_no_word_can_land_inside_a_grouped_number(number):
    network = StandIn(lambda read: " ".join(reversed(read.split())), hides_figures=True)
    assert number in network.translate(f"Das Konto {number} ist zu", "de", "en").text


@pytest.mark.parametrize(
    ("german", "month"),
    [
        ("Januar", "ledna"),
        pytest.param("März", "března", marks=pytest.mark.xfail(reason="it writes `březnu`")),
        ("Mai", "května"),
        ("Juli", "července"),
        ("Oktober", "října"),
    ],
)
def test_a_date_has_one_month(translate, german, month):
    czech = translate(f"Das ist der Brief vom 3. {german} 2026.", "de", targets=["cs"])["cs"]
    assert czech.endswith(f" 3. {month} 2026.")


@pytest.mark.parametrize(
    ("tag", "text", "values"),
    [
        (
            "en",
            "Fifty-eight men paid a hundred and fifty in two thousand and five",
            [58, 150, 2005],
        ),
        ("en", "one or two, a thousand thanks, the twenty-first, Channel Four", []),
        ("de", "Achtundfünfzig von dreißigtausend", [58, 30_000]),
        ("fr", "soixante et onze ; quatre-vingt-dix-sept pour cent ; un vélo neuf", [71, 97]),
        ("cs", "v pětadvaceti letech má dva tisíce dvě stě padesát osm korun", [25, 2258]),
    ],
)
def test_numbers_in_words_are_read_by_value(tag, text, values):
    assert [number.value for number in lost_numbers(text, tag, "", "en")] == values


@pytest.mark.parametrize(
    ("text", "expected", "checks"),
    [
        ("We saw eighty dogs.", "We saw 80 Hunde.", []),
        ("We saw two or three hundred dogs.", "We saw two or acht Hunde.", ["figures"]),
        ("We saw between five hundred and two thousand dogs.", None, ["figures"]),
        ("We saw nineteen eighty dogs.", None, ["figures"]),
    ],
)
def test_a_lost_number_is_tried_again_in_digits_only_if_it_is_sure(text, expected, checks):
    def write(read):
        return re.sub(r"eighty|\w+ hundred", "acht", read).replace("dogs", "Hunde")

    translation = StandIn(write).translate(text)
    assert [problem.check for problem in translation.problems] == checks
    assert translation.text == expected if expected else not re.search(r"\d", translation.text)


amounts = st.decimals(3, 10**7, places=0) | st.decimals(0, 10**4, places=3)
WORDS = ["takes", "about", "Aspirin", "at", "from", "to", "and", "mg", "minutes", "past", "hours"]


@given(
    st.lists(st.tuples(st.sampled_from(WORDS), amounts), min_size=1, max_size=4),
    languages,
    languages,
    st.booleans(),
    st.randoms(),
)
def test_each_value_is_in_the_translation_or_is_reported(parts, source, target, hides, rng):
    def garble(read):
        words = read.split()
        return " ".join(rng.choices([*words, *words, "12"], k=len(words)))

    text = " ".join(f"{word} {format_decimal(value, locale=source)}" for word, value in parts)
    network = StandIn(garble, hides_figures=hides, rules=set(RULES))
    translation = network.translate(f"It {text} now", source, target)
    found = set()
    for figure in re.findall(r"\d+(?:[.,\u00a0\u202f]\d+)*", translation.text):
        # A figure that is no amount in the target's spelling is read as the source wrote it.
        for tag in (target, source):
            if "." in figure and tag in ("fr", "cs"):  # Babel would take it for a decimal mark
                continue
            with suppress(NumberFormatError):
                plain = re.sub(r"\s", get_group_symbol(tag), figure)
                found.add(parse_decimal(plain, locale=tag, strict=True))
                break
    is_reported = any(problem.check == "figures" for problem in translation.problems)
    assert is_reported or {value for _, value in parts} <= found
