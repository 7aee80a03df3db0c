import pytest

from files.inline.line_translator import target
from twinserve_models.files.inline.lines import Line
from twinserve_models.files.inline.parts import Code, Role, UnusableError, spell
from twinserve_models.files.inline.scanner import parts_of, scan
from twinserve_models.files.inline.slots import MAX_SLOTS, SLOT, Masks, slot


def test_a_part_reaches_the_translator_with_its_role():
    line = Line(parts_of("Give %s <b>{count}</b> dogs <img src=a> now"))
    assert [(span.code.role, span.code.is_ordered) for span in scan(line.text)] == [
        (Role.NAME, True),
        (Role.OPEN, False),
        (Role.NUMBER, False),
        (Role.CLOSE, False),
        (Role.MARK, False),
    ]


@pytest.mark.parametrize(
    ("answer", "problem"),
    [
        ("{0}a{1} b", "lost or doubled"),
        ("{0}a{1}{1} {2}b{3}", "lost or doubled"),
        ("{0}a {2}b{1} c{3}", "do not nest"),
        ("{0}a {2}b{3}{1}", "do not nest"),
        ("{1}a{0} {2}b{3}", "do not nest"),
        ("a {0} {1} {2}b{3}", "lost the words"),
    ],
)
def test_an_answer_that_would_break_the_tags_is_refused(answer, problem):
    line = Line(parts_of("<b>a</b> <i>b</i>"))
    with pytest.raises(UnusableError, match=problem):
        line.read(answer.format(*SLOT.findall(line.text)), "de")


def test_a_count_is_first_read_as_a_word_where_nouns_agree_with_it():
    count = Code("%d", Role.NUMBER, sample="1")
    line = Line(["at least ", count, " character"])
    assert line.texts("en", "fr") == ["at least one character", "at least 1 character"]
    assert line.texts("en", "de") == ["at least 1 character"]
    assert spell(line.read("au moins un caractère", "fr")) == "au moins %d caractère"
    for unsure in ("plus d'un caractère", "un caractère ou un signe"):
        with pytest.raises(UnusableError):
            line.read(unsure, "fr")


def test_a_users_own_character_is_not_taken_for_a_slot():
    own = slot(Role.NAME, 0)
    assert spell(target().translate([Code("%s", Role.NAME), f" a {own} b"])) == f"%s A {own} B"
    masks = Masks(own)
    assert masks.restore(own + masks.argument("<x/>"), str) == f"{own}<x/>"


def test_a_line_has_a_limit_on_its_parts():
    with pytest.raises(UnusableError, match="more than 4,096"):
        Line(["a ", Code("%s", Role.NAME)] * (MAX_SLOTS + 1))
