"""The words that belong to a hidden figure: its ending, its month and its scale."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from twinserve_models.translation.rules.ages import with_ages_mended
from twinserve_models.translation.rules.dates import with_dates_mended
from twinserve_models.translation.rules.endings import with_endings_mended
from twinserve_models.translation.rules.scales import with_scales_mended
from twinserve_models.translation.rules.units import without_extra_units

MENDS = (without_extra_units, with_scales_mended, with_dates_mended, with_endings_mended)
FIELDS = ("language", "text", "target", "written", "expected")


@pytest.fixture(scope="module")
def mend(protect):
    """Each `#` of `written` is the source's next figure."""

    def run(language, text, target, written):
        source = protect(text, language)
        marks = iter(source.hidden)
        output = re.sub("#", lambda _: next(marks, ""), written)
        for each in MENDS:
            output = each(source, output, target)
        return source.restore(output, {}, target)

    return run


@pytest.mark.parametrize(
    FIELDS,
    [
        ("en", "his 3rd book", "de", "sein #des Buch", "sein 3. Buch"),
        ("en", "She came 3rd.", "de", "Sie wurde #th.", "Sie wurde 3."),
        ("en", "the 21st time", "fr", "la #er fois", "la 21e fois"),
        ("en", "the 1st time", "fr", "la #ère fois", "la 1re fois"),
        ("en", "on May 1", "fr", "le # mai", "le 1er mai"),
        ("en", "on Sunday 20th", "fr", "dimanche #e", "dimanche 20"),
        ("de", "sein 22. Buch", "en", "his #. book", "his 22nd book"),
        ("de", "am 3. Mai", "en", "on May #", "on May 3"),
        ("fr", "la 1re fois", "en", "the #re time", "the 1st time"),
        ("cs", "dne 5. 3. 2024", "en", "on #. #. #", "on 5. 3. 2024"),
        ("cs", "na úrovni 100. Ona", "en", "at level #. She", "at level 100. She"),
        ("en", "in the 1980s", "de", "in den #s Jahren", "in den 1980er Jahren"),
        ("en", "in the 1980s", "cs", "v # letech", "v 80. letech"),
        ("en", "the 80s and 90s", "fr", "les années #s et #s", "les années 80 et 90"),
        ("cs", "v 80. letech", "en", "in the #", "in the 80s"),
        ("en", "his 3rd book", "pirate", "his #th book", "his 3rd book"),
        ("en", "after 30s", "de", "nach #", "nach 30s"),
    ],
)
def test_an_ordinal_or_a_decade_has_the_targets_ending(
    mend, language, text, target, written, expected
):
    assert mend(language, text, target, written) == expected


@pytest.mark.parametrize(
    FIELDS,
    [
        ("en", "for March 2024", "de", "am #. März", "im März 2024"),
        ("en", "for March 2024", "fr", "pour le #.", "pour mars 2024."),
        ("en", "in March 2024", "de", "im Jahr #", "im März 2024"),
        ("en", "since July 23.", "de", "seit dem #.", "seit dem 23. Juli."),
        ("de", "am 16. Mai 2005", "en", "on March #, #", "on May 16, 2005"),
        ("de", "am 21. Mai", "en", "on May # May", "on May 21"),
        ("en", "on May 21", "fr", "le mai # mai", "le 21 mai"),
        ("cs", "v červenci 2005", "en", "in June #", "in July 2005"),
        ("de", "Darf ich am 5. Juni?", "en", "May I on the #th?", "May I on the 5th June?"),
        ("en", "In March 12 men died.", "de", "Dann starben #.", "Dann starben 12."),
    ],
)
def test_a_date_keeps_its_month(mend, language, text, target, written, expected):
    assert mend(language, text, target, written) == expected


@pytest.mark.parametrize(
    FIELDS,
    [
        ("de", "2,2 Billionen Tonnen", "en", "# billion tons", "2.2 trillion tons"),
        ("en", "3 billion tons", "de", "# Tonnen", "3 Milliarden Tonnen"),
        ("en", "1.2 million", "fr", "# millions", "1,2 million"),
        ("en", "4 million pounds", "cs", "# mil liber", "4 miliony liber"),
        ("en", "5 million pounds", "de", "# Mio. Pfund", "5 Millionen Pfund"),
        ("en", "of 5 million", "cs", "o # milionech", "o 5 milionech"),
        ("en", "a 5 million deal", "de", "ein #-Millionen-Deal", "ein 5-Millionen-Deal"),
        ("en", "3 millionaires", "de", "# Reiche", "3 Reiche"),
        ("de", "als 2019 Millionen kamen", "en", "in # millions came", "in 2019 millions came"),
    ],
)
def test_an_amount_keeps_its_scale(mend, language, text, target, written, expected):
    assert mend(language, text, target, written) == expected


SOURCE_WORDS = ["3rd", "5", "2024", "May", "the", "80s", "$2bn", "million", "from", "to", "5 pm"]
WRITTEN_WORDS = ["#", "#.", "#th", "#er", "Mai", "June", "mil", "billion", "in", "Uhr", "le"]


@settings(max_examples=200, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from(SOURCE_WORDS), min_size=1, max_size=6).map(" ".join),
    st.lists(st.sampled_from(WRITTEN_WORDS), max_size=8).map(" ".join),
    st.sampled_from(["de", "fr", "cs", "en", "ja", "pirate"]),
)
def test_no_figure_is_lost_doubled_or_moved_past_another(protect, text, written, target):
    source = protect(text, "en")
    marks = iter(source.hidden)
    output = written = re.sub("#", lambda _: next(marks, ""), written)
    for each in MENDS:
        output = each(source, output, target)
    assert [c for c in output if c in source.hidden] == [c for c in written if c in source.hidden]


@pytest.mark.parametrize(
    ("language", "text"),
    [("cs", "s 19letou dívkou"), ("de", "der 19jährige"), ("fr", "elle a 19 ans")],
)
@pytest.mark.parametrize("written", ["-old", "-year old", "-year-old"])
def test_an_age_is_a_figure_and_a_word(protect, language, text, written):
    source = protect(text, language)
    [(mark, hidden)] = source.hidden.items()
    assert hidden.text == "19"
    assert with_ages_mended(source, f"a {mark}{written} girl", "en") == f"a {mark}-year-old girl"


@pytest.mark.parametrize(
    FIELDS,
    [
        ("en", "My son is five years old.", "fr", "Mon fils est cinq ans.", "Mon fils a cinq ans."),
        ("de", "Sie ist 19 Jahre alt.", "fr", "Elle est de 19 ans.", "Elle a 19 ans."),
        ("en", "The term is 5 years.", "fr", "La durée est de 5 ans.", None),
        ("fr", "J'ai 34 ans.", "en", "I have 34 years.", "I am 34 years old."),
        (
            "fr",
            "Ils avaient sept ans.",
            "en",
            "They had seven years.",
            "They were seven years old.",
        ),
        ("fr", "Elle a 20 ans d'expérience.", "en", "She has 20 years of experience.", None),
        ("fr", "Il a dix ans pour payer.", "en", "He has ten years to pay.", None),
    ],
)
def test_an_age_has_the_targets_verb(protect, language, text, target, written, expected):
    assert with_ages_mended(protect(text, language), written, target) == (expected or written)


@pytest.mark.parametrize(
    ("text", "language", "target", "part"),
    [
        ("He has lived here since May 2019.", "en", "de", "Mai 2019"),
        ("The band was popular in the 1980s.", "en", "fr", "années 1980"),
        ("The firm lost $3.4bn.", "en", "de", "3,4 Milliarden"),
        ("Die Schulden betragen 2,2 Billionen Euro.", "de", "en", "2.2 trillion"),
        ("Das ist sein 3. Buch.", "de", "en", "3rd"),
        ("19letý muž byl zatčen.", "cs", "en", "19-year"),
    ],
)
def test_through_the_network(translate, text, language, target, part):
    assert part in translate(text, language, targets=[target])[target]


def test_a_price_is_no_time_of_day(mend):
    assert mend("en", "He got a $2,000 fine.", "de", "Er bekam # Uhr.").endswith("000.")
