import pytest
from hypothesis import given
from hypothesis import strategies as st

from files.inline.line_translator import seen, written
from twinserve_models.files.inline.parts import UnusableError

PROSE = st.sampled_from(["dog", "naïve end.", "it's", "50%", "a&b", "7", "😊", "'{'", "a #"])
MESSAGES = st.recursive(
    PROSE | st.just("{name}"),
    lambda inner: (
        st.tuples(inner, inner).map(" ".join)
        | st.tuples(inner, inner).map("{{n, plural, one {{# {0[0]}}} other {{# {0[1]}}}}}".format)
        | st.tuples(inner, inner).map("{{g, select, she {{{0[0]}}} other {{{0[1]}}}}}".format)
    ),
    max_leaves=4,
)


def test_the_branches_are_translated_and_the_keywords_are_not():
    assert (
        written("{n, plural, =0 {No books} one {# book} other {# books}}", language="cs")
        == "{n, plural, =0 {NO BOOKS} one {# BOOK} few {# BOOKS} many {# BOOKS} other {# BOOKS}}"
    )


def test_each_branch_is_a_whole_sentence():
    message = (
        "{g, select, female {She} other {They}} read {n, plural, one {a book} other {# books}}."
    )
    assert seen(message) == [
        "She read a book.",
        "She read 3 books.",
        "They read a book.",
        "They read 3 books.",
    ]


def test_only_its_own_sentence_moves_into_a_choice():
    dogs = "{n, plural, other {# dogs}}"
    assert written(f"Hello there. See {dogs}. And {dogs}.", language="ja") == (
        "HELLO THERE. {n, plural, other {SEE # DOGS.}} {n, plural, other {AND # DOGS.}}"
    )
    assert written(f"<b>Hello there. See {dogs}</b>", language="ja") == (
        "{n, plural, other {<b>HELLO THERE. SEE # DOGS</b>}}"
    )


def test_an_ordinal_is_read_as_one_and_gets_the_targets_categories():
    message = (
        "{n, selectordinal, one {#st floor} two {#nd floor} few {#rd floor} other {#th floor}}"
    )
    french = {"1st floor": "1er étage", "3rd floor": "3e étage"}
    assert written(message, french.get, "fr") == (
        "{n, selectordinal, one {#er étage} other {#e étage}}"
    )
    assert written(message, lambda _: "1. Stock") == "{n, selectordinal, other {#. Stock}}"


@pytest.mark.parametrize("selector", ["one", "=1"])
def test_the_french_singular_is_written_from_the_singular(selector):
    message = f"{{n, plural, {selector} {{One file}} other {{# files}}}}"
    assert "one {# FILE} many {# FILES} other {# FILES}}" in written(message, language="fr")
    assert written(message) == f"{{n, plural, {selector} {{ONE FILE}} other {{# FILES}}}}"


def test_a_count_inside_a_select_is_kept():
    message = "{n, plural, other {{g, select, other {# dogs}}}}"
    assert "other {{g, select, other {{n, number} DOGS}}}" in written(message)


def test_what_is_quoted_stays_quoted_and_a_hash_that_moves_into_a_plural_becomes_so():
    assert written("Room #{id} has {n, plural, other {# '{a}' dogs}}", language="ja") == (
        "{n, plural, other {ROOM '#'{id} HAS # '{a}' DOGS}}"
    )


def test_an_apostrophe_does_not_hide_an_argument():
    message = "{n, plural, other {dog of {name}}}"
    assert "{chien d’{name}}" in written(message, lambda _: "chien d'¤", "fr")


@pytest.mark.parametrize(
    ("message", "problem"),
    [
        ("{n, plural, one {a}}", "has no other"),
        ("{n, plural, other {a}", "is not closed"),
        ("{g, select, a {b} other {c}} " * 9, "more than 256 branches"),
        ("{g, select, a {b} other {c}} " * 6 + "dog " * 200, "more than 50,000 characters"),
        ("{g, select, other {" * 70 + "}}" * 70, "levels of nesting"),
    ],
)
def test_a_bad_message_is_refused(message, problem):
    with pytest.raises(UnusableError, match=problem):
        written(message)


@given(MESSAGES)
def test_the_identity_gives_a_message_back(message):
    assert written(message, str, "en") == message
