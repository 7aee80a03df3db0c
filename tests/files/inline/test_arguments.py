import pytest

from twinserve_models.files.inline.arguments import check_parts
from twinserve_models.files.inline.parts import UnusableError

TWO_CHOICES = "{n, plural, one {# dog} other {# dogs}} and {g, select, a {{who}} other {they}}"


@pytest.mark.parametrize(
    ("source", "translation"),
    [
        ("%s has %d", "%2$d hat %1$s"),
        ("%(a)s and %(b)s", "%(b)s, %(a)s, %(a)s"),
        ("%0 source", "%0-Quelle"),
        ("%u%n", "%n %u"),
        ("{} of {}", "{1} z {0}"),
        ("{{ name }} paid {sum:.2f}", "{{name, upper}} zahlte {sum:n}"),
        ("50% off", "50 % de moins, 50%-os, 100%ig"),
        ("%b %d, %Y", "%d.%m.%Y"),
        ("See https://a.org/Cafe", "Voir https://a.org/Caf%C3%A9"),
        ("One of {ascii,ibm}", "ascii ou ibm"),
        (TWO_CHOICES, "{who} a {n, plural, one {pes} few {# psi} other {# psů}}"),
        ("{n, plural, one {Item} other {Items}}", "項目"),
    ],
)
def test_a_person_may_move_repeat_or_restyle_an_argument(source, translation):
    assert check_parts(source, translation) is None


@pytest.mark.parametrize(
    ("source", "translation", "problem"),
    [
        ("Hello %(name)s", "Hallo %(Name)s", r"has %\(Name\)s, which its source lacks"),
        ("Hello {{name}}", "Hallo {name}", "has {name}"),
        ("%s has %d", "%d hat %s", "has %d"),
        ("Open {0} in {1}", "{0} öffnen", r"lacks \{1\}"),
        ("%d dogs", "Hunde", "lacks %d"),
        (TWO_CHOICES, "{n, plural, other {# psů}}", "lacks {who}"),
        (TWO_CHOICES, "{who} a {počet, plural, other {# psů}}", "has {počet}"),
    ],
)
def test_an_argument_that_is_lost_or_new_is_named(source, translation, problem):
    with pytest.raises(UnusableError, match=problem):
        check_parts(source, translation)


def test_a_plurals_form_may_leave_out_only_the_count():
    source = "%(count)d files in %(folder)s"
    check_parts(source, "Eine Datei in %(folder)s", is_plural=True)
    with pytest.raises(UnusableError, match="folder"):
        check_parts(source, "%(count)d Dateien", is_plural=True)
