import pytest
from hypothesis import given, settings

from files.inline.line_translator import seen, target, written
from files.inline.test_scanner import SYNTAX
from twinserve_models.files.inline.plurals import cldr_forms
from twinserve_models.files.inline.slots import Masks
from twinserve_models.files.messages.calendar import calendar_names
from twinserve_models.files.messages.forms import source_for
from twinserve_models.files.messages.message import translate_message

DAYS = ["Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"]


@pytest.mark.parametrize(
    ("message", "lines"),
    [
        ("(1)[one item];(2-7)[a few];(7-inf)[a lot];", ["one item", "a few", "a lot"]),
        ("{0} none|[1,19] some|[20,*] many", ["none", "some", "many"]),
        ("One dog sleeps|%count% dogs sleep", ["One dog sleeps", "¤ dogs sleep"]),
        ("Keep it in |place| like this::", ["Keep it in ¤ like this"]),
        ("%1$sLearn more%2$s", ["Learn more"]),
        ("{% if a %}Yes{% else %}No{% endif %}", ["Yes", "No"]),
        ("word " * 9 + "and\nmore", ["word " * 9 + "and more"]),
        ("word " * 9 + "end\nhint: more", ["word " * 9 + "end", "hint: more"]),
        ("  -v, --verbose     say more", ["say more"]),
        ("Found {0,choice,0#no file|1<{0} files}.", ["Found ¤.", "no file", "¤ files"]),
    ],
)
def test_the_translator_sees_only_the_prose(message, lines):
    assert seen(message) == lines


@pytest.mark.parametrize(
    "value",
    [
        *["en-US", "en_GB", "zh-Hant", "en", "true", "ltr", ":day", "#ff0000", "/help", "myField"],
        *["EEE, MMM d, yyyy", "dd/MM/yyyy", "h:mm a", "N j, Y", "MMMM Do YYYY", "%b %-d, %Y"],
        *["yyyy-MM-dd'T'HH:mm", "[Today at] LT", "https://a.org/b", "half_even"],
    ],
)
def test_a_setting_stays(value):
    assert seen(value) == []


@pytest.mark.parametrize(
    "value", ["True", "Add", "Do", "see", "All", "e-mail", "I do", "p.m.", "S"]
)
def test_a_short_word_is_no_setting(value):
    assert seen(value) == [value]


def test_a_key_tells_an_option_from_a_word():
    assert written("default", key="number.format.round_mode") == "default"
    assert written("year", key="date.order.0") == "year"
    assert written("year", key="datetime.prompts.year") == "YEAR"
    assert written("order", key="models.order") == "ORDER"


@pytest.mark.parametrize(
    ("label", "plain", "marked"),
    [
        ("&Save", "Save", "&Speichern als"),
        ("Save &As", "Save As", "Speichern &als"),
        ("E_xit", "Exit", "_Speichern als"),
        ("Fi&le", "File", "Speichern a&ls"),
        (
            "_Open the last file that was used…",
            "Open the last file that was used…",
            "_Speichern als",
        ),
    ],
)
def test_an_access_key_marks_one_letter_of_the_translation(label, plain, marked):
    assert seen(label) == [plain]
    assert written(label, lambda _: "Speichern als") == marked


def test_an_access_key_stands_beside_codes_and_never_in_one():
    assert written("Bills & _Letters in {file}", lambda _: "Post ¤ Text in ¤") == (
        "_Post & Text in {file}"
    )
    assert written("&Open", lambda _: "開く") == "開く (&O)"


@pytest.mark.parametrize("message", ["Our R&D team", "Invalid user_id", "The call _exit failed."])
def test_a_name_has_no_access_key(message):
    assert "¤" in seen(message)[0]


@pytest.mark.parametrize(
    ("message", "answer", "options", "expected"),
    [
        ("Water in {0}", "L'eau dans ¤", {"is_java": True}, "L''eau dans {0}"),
        ("It''s ''{0}''", "C'est ¤", {}, "C''est ''{0}''"),
        ("Water in {0}", "L'eau dans ¤", {}, "L’eau dans {0}"),
        ("The <b>water</b> here", "l'¤eau¤ d'ici", {}, "l’<b>eau</b> d'ici"),
        ("Water of {name}", "L'eau d'¤", {}, "L'eau d’{name}"),
        ("{0,choice,0#no water}", "pas d'eau", {"is_java": True}, "{0,choice,0#pas d’eau}"),
        ("Use '<'key'>' now", "Prenez ¤clé¤ ici", {}, "Prenez '<'clé'>' ici"),
        ("%d of 100%%", "¤ % de 100 %", {}, "%d %% de 100 %%"),
        ("Half", "50 %", {"is_printf": True}, "50 %%"),
        ("Half", "50 %", {}, "50 %"),
    ],
)
def test_new_signs_are_escaped_as_the_syntax_needs(message, answer, options, expected):
    assert written(message, lambda _: answer, "fr", **options) == expected


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        ("One file", "%d files", "%d file"),
        ("There is a new file in %(a)s", "There are %(n)d new files in %(a)s", None),
        ("Delete file?", "Delete %d files?", "Delete %d file?"),
        ("Yesterday", "%d days ago", "%d days ago"),
        ("Last month", "%d months ago", "%d months ago"),
        ("The file", "The files", "The file"),
    ],
)
def test_a_singular_that_other_numbers_take_shows_its_count(one, other, expected):
    messages = {"one": one, "other": other}
    expected = expected or "There is %(n)d new file in %(a)s"
    assert source_for(cldr_forms("fr")["one"], messages, "en").message == expected
    assert source_for(cldr_forms("de")["one"], messages, "en").message == one


def test_the_word_after_a_formats_code_is_translated():
    masks = Masks("")
    message = f"Drink {masks.argument('<u>')}cold water{masks.argument('</u>')} today."
    assert masks.restore(written(message), str) == "DRINK <u>COLD WATER</u> TODAY."


def test_days_and_months_are_named_from_cldr():
    texts = ["Save", *DAYS, "Apr", "May", "Jun", "Jul", "April", "May", "June", "July"]
    assert list(calendar_names(texts, "en", "fr").values())[:4] == ["dim.", "lun.", "mar.", "mer."]
    czech = calendar_names(texts, "en", "cs")
    assert (0 in czech, czech[9], czech[13]) == (False, "kvě", "květen")
    assert calendar_names(["a.m.", "p.m."], "en", "cs") == {0: "dop.", 1: "odp."}
    assert "".join(calendar_names([*"SMTWTFS"], "en", "fr").values()) == "DLMMJVS"


def test_a_name_with_no_others_beside_it_is_a_word():
    assert calendar_names(["Sun", "Rain", "March", "We"], "en", "fr") == {}


@settings(max_examples=300, derandomize=True, deadline=None)
@given(SYNTAX)
def test_the_identity_gives_any_message_back(message):
    assert translate_message(message, target(str, "en")) == message
