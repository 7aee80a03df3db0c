import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from twinserve_models.files.inline.parts import Code, Role, partners, spell
from twinserve_models.files.inline.scanner import parts_of, scan

SYNTAX = st.lists(
    st.sampled_from(
        [*"%{}<>[]()$@:|*_&'\"`=/\\#.,-~ \n", "dog", "s", "d", "1", "<b>", "</b>", "$t(", "😊"]
    ),
    max_size=14,
).map("".join)


def codes(text, is_message=True):
    return [span.code.source for span in scan(text, is_message)]


@pytest.mark.parametrize(
    "code",
    [
        *["--output=FILE", "--jobs=%d", "-v", "debug=true", "Ctrl+S", ">= 5", "x = 5", "*"],
        *["%name%", "<%= user %>", "% d", "%ls", "%td", "%^b", "%1$tY", "%(a)5.2f", "%<n>d"],
        *["%<PRIu64>", "%user", "%s/%s", "%dpx", "%L1", "%{name}", "${a.b}", "$NAME$", ":name"],
        *['$t(key, {"role": "cook (night)"})', "@:(menu.garden)", "@.lower:menu.garden"],
        *["{{- user, upper}}", "{0:{width}}", "'{0}'", "[name]", "|place|", ":ref:`a b`", "`%s'"],
        *["user_id", "os.path.join()", "f(a_b)", 'name="a"', "/usr/bin", "C:\\Temp", "a@b.cz"],
        *["https://a.cz/x_(y)?z=1", "dd/MM/yyyy", "R&D", "<Enter>", "&nbsp;", "→", "©", "👍🏽"],
    ],
)
def test_what_is_not_prose_is_one_code(code):
    assert codes(f"Now use {code}, then stop.") == [code]


@pytest.mark.parametrize("code", ["@@user@@", "((user))", "^user^", "=user=", "#user#", "<~user~>"])
def test_a_syntax_that_nobody_listed_is_carried_whole(code):
    assert codes(f"Hello {code}.", is_message=False) == [code]


@pytest.mark.parametrize(
    "prose",
    [
        "It's 50% off, a 5%-owned firm's (so-called) “deal”: US$5, 5 $, 20 % de plus, +5 or 5+.",
        "He and/or she, e.g. the U.S. at 5p.m., p.ex. le 3.května, wait...what? 100%ig!",
        "Ein- und -ausgang für Schüler(innen) [sic] bei 20 °C, § 5, 1/2 oder 3:2 – ja.",
        "ファイルを保存しました。",
    ],
)
def test_words_figures_and_punctuation_are_prose(prose):
    assert codes(prose, is_message=False) == []


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("about ~1.125 mg", ["~"]),  # the amount is still to be localised
        ("Name* is needed", ["*"]),
        ("{name}'s dog", ["{name}"]),
        ("`%s' and `%s'", ["`%s'", "`%s'"]),
        ("[deleted]", []),
        ("Go to %place%.", ["%place%"]),
        ("これはa=bです", ["a=b"]),
    ],
)
def test_a_code_takes_in_no_prose(text, found):
    assert codes(text) == found


@pytest.mark.parametrize(
    "pair", ["<b>a</b>", "<0>a</0>", "[b]a[/b]", "[url=x]a[/url]", "**a**", "*a*", "[a](b)"]
)
def test_tags_of_every_syntax_pair(pair):
    assert partners(parts_of(f"x {pair} y")) == {1: 3, 3: 1}


def test_a_pair_may_hold_a_tag_that_never_closes_but_no_break():
    opening, closing = Code("<b>", Role.OPEN, "b"), Code("</b>", Role.CLOSE, "b")
    assert partners([opening, Code("<i>", Role.OPEN, "i"), closing]) == {0: 2, 2: 0}
    assert partners([opening, Code("<br>", Role.BREAK), closing]) == {}


@settings(max_examples=500, derandomize=True, deadline=None)
@given(SYNTAX)
def test_the_parts_of_any_message_spell_it(message):
    assert spell(parts_of(message)) == message
