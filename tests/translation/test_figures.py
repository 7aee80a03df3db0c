import pytest
from babel.numbers import format_decimal
from hypothesis import given
from hypothesis import strategies as st

from twinserve_models.translation.protection.figures import figures_differ, localise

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
        ("It was 2020 then.", "en", "de", "2020"),
    ],
)
def test_amounts_are_localised_and_labels_stay(translate, text, source, target, expected):
    assert expected in translate(text, source, targets=[target])[target]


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
