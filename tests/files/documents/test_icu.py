import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from files.documents.stand_in import PROSE, asked, run, shout, translated

MESSAGES = st.recursive(
    PROSE | st.just("{name}"),
    lambda inner: (
        st.tuples(inner, inner).map(" ".join)
        | st.tuples(inner, inner).map("{{n, plural, one {{# {0[0]}}} other {{# {0[1]}}}}}".format)
        | st.tuples(inner, inner).map("{{g, select, she {{{0[0]}}} other {{{0[1]}}}}}".format)
    ),
    max_leaves=4,
)


def icu(message, translate=shout, language="de"):
    return json.loads(translated("en.json", json.dumps([message]), translate, language))[0]


def test_the_branches_are_translated_and_the_keywords_are_not():
    assert (
        icu("{n, plural, =0 {No books} one {# book} other {# books}}", language="cs")
        == "{n, plural, =0 {NO BOOKS} one {# BOOK} few {# BOOKS} many {# BOOKS} other {# BOOKS}}"
    )


def test_each_branch_is_a_whole_sentence():
    message = (
        "{g, select, female {She} other {They}} read {n, plural, one {a book} other {# books}}."
    )
    assert asked("en.json", json.dumps([message])) == [
        "She read a book.",
        "She read 3 books.",
        "They read a book.",
        "They read 3 books.",
    ]


def test_ordinals_get_the_targets_categories():
    message = "{n, selectordinal, one {# day} two {# day} few {# day} other {# day}}"
    assert icu(message) == "{n, selectordinal, other {# DAY}}"


def test_an_apostrophe_does_not_hide_an_argument():
    message = "{n, plural, other {dog of {name}}}"
    assert "{chien d’{name}}" in icu(message, lambda _: "chien d'{0}", "fr")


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
def test_a_bad_message_is_left_and_reported(message, problem):
    output, _ = run("en.json", text := json.dumps([message]))
    assert output.text == text
    assert problem in output.findings[0].message


@given(MESSAGES)
def test_the_identity_gives_a_message_back(message):
    assert icu(message, str, "en") == message
