"""Android's, Apple's, Java's and .NET's catalogues with one language in a file."""

from xml.etree import ElementTree

import openstep_plist
import pytest
from hypothesis import given
from hypothesis import strategies as st

from files.documents.stand_in import Translation, asked, given_back, run, translated
from twinserve_models.errors import DataError
from twinserve_models.files.documents.formats import open_document

PROPERTIES = """\
# The shop
welcome = Welcome, {0}!
! Another comment
long\\ key : Two \\
    lines\\nand a caf\\u00e9
spaced   Words
empty=
bare
"""
STRINGS = """\
/* The shop */
"welcome" = "Welcome, \\"%@\\"!"; // a greeting
bare /* why not */ = "Two\\nlines \\UD83D\\UDE00";
"Save";
CFBundleName = "Walkies";
"""
RESX = """\
<root>
  <resheader name="version"><value>2.0</value></resheader>
  <assembly alias="System.Drawing" name="System.Drawing" />
  <data name="save.Size" type="System.Drawing.Size, System.Drawing"><value>75, 23</value></data>
  <data name="save.Text" xml:space="preserve">
    <value>Save {0} &lt; cats</value>
    <comment>A button</comment>
  </data>
  <data name="save.ImageKey" xml:space="preserve"><value>Floppy disk</value></data>
  <data name="&gt;&gt;save.Name" xml:space="preserve"><value>save</value></data>
  <data name="icon" mimetype="application/x-microsoft.net.object.binary.base64">
    <value>AAEAAAD</value>
  </data>
  <data name="Brand"><value>Walkies</value><comment>{Locked}</comment></data>
</root>"""
FRAMES = {
    "a.properties": "a=dog\nb=cat\n",
    "a.strings": '"a" = "dog";\n"b" = "cat";\n',
    "a.resx": '<root><data name="a"><value>dog</value></data></root>',
}


def android(body, attributes=""):
    return f"<resources{attributes}>\n{body}\n</resources>"


def values(name, text):
    return [entry.value for entry in open_document(text.encode(), name).document.entries]


def test_properties_keep_their_keys_separators_and_comments():
    assert translated("a.properties", PROPERTIES) == (
        PROPERTIES.replace("Welcome", "WELCOME")
        .replace("Two \\\n    lines\\nand a caf\\u00e9", "TWO LINES\\nAND A CAF\\u00C9")
        .replace("Words", "WORDS")
    )


@pytest.mark.parametrize(
    ("own", "written"), [("Ol\\u00e9", "\\u00FC\\u010D"), ("Olé", "ü\\u010D"), ("Olě", "üč")]
)
def test_properties_get_no_character_that_their_encoding_may_lack(own, written):
    german = Translation("a.properties", "a=Hi\nb=Ho\n", f"a={own}\n", translate=lambda _: "üč")
    assert german.text == f"a={own}\nb={written}\n"


def test_properties_with_only_a_comment_keep_it():
    assert Translation("a.properties", "a=dog\n", "# Ours\n").text == "# Ours\na=DOG\n"


def test_properties_that_are_not_utf_8_are_latin_1():
    saved = open_document("a=Grüße, señor ¹".encode("latin-1"), "a.properties")
    assert saved.document.entries[0].value == "Grüße, señor ¹"


@pytest.mark.parametrize(
    ("other", "wanted"),
    [
        ("Go", ["l’eau {0}", "l'eau"]),
        ("{0} can''t", ["l''eau {0}", "l'eau"]),
        ("It can''t", ["l''eau {0}", "l''eau"]),
    ],
)
def test_apostrophes_are_doubled_where_the_file_shows_that_they_must_be(other, wanted):
    text = f"a=water {{0}}\nb=water\nc={other}"
    french = translated("a.properties", text, lambda text: text.replace("water", "l'eau"), "fr")
    assert values("a.properties", french)[:2] == wanted


def test_an_example_in_a_help_text_is_no_argument_to_java():
    source = "a=Template ($i$ is a group) for {0}\n"
    assert Translation("a.properties", source, "a=Vorlage für {0}\n").faults() == []


def test_a_check_finds_the_apostrophe_that_hides_an_argument():
    source = "a={0} can''t\nb=Of {0}\n"
    french = Translation("a.properties", source, "a={0} n''a pas\nb=D'{0}\n", "fr")
    assert french.faults() == [("broken", "MessageFormat reads its ' as a quote, so it lacks {0}")]


def test_strings_are_read_as_a_property_list():
    text = translated("a.strings", STRINGS)
    assert "// a greeting\nbare /* why not */ = " in text
    assert openstep_plist.loads(f"{{{text}}}") == {
        "welcome": 'WELCOME, "%@"!',
        "bare": "TWO\nLINES 😀",
        "Save": "SAVE",
        "CFBundleName": "Walkies",
    }


def test_a_resx_gets_only_what_people_read():
    root = ElementTree.fromstring(translated("Form.resx", RESX))
    assert [(each.get("name"), *(child.text for child in each)) for each in root] == [
        ("version", "2.0"),
        ("save.Text", "SAVE {0} < CATS", "A button"),
    ]


def test_a_languages_own_layout_stays_in_its_resx():
    own = RESX.replace("75, 23", "99, 23").replace("Save", "Speichere")
    german = Translation("Form.resx", RESX, own)
    assert (german.text, german.faults()) == (own, [])


@pytest.mark.parametrize(
    ("name", "own"),
    [
        ("a.properties", "a\nb=Katze\n"),
        ("a.properties", "a:\nb=Katze\n"),
        ("a.strings", '"a" = "";\n"b" = "Katze";\n'),
        ("a.resx", '<root><data name="a"><value /></data></root>'),
    ],
)
def test_an_empty_entry_is_filled(name, own):
    assert values(name, Translation(name, FRAMES[name], own).text)[0] == "DOG"


@pytest.mark.parametrize("name", FRAMES)
@given(st.text("\"'\\<>&=:#!/*;] \t\x7fé😀", max_size=5))
def test_any_translation_reads_back(name, syntax):
    words = f"{syntax}a{syntax}".strip()
    output, _ = run(name, FRAMES[name], lambda _: words)
    assert values(name, output.text)[0] == words


@pytest.mark.parametrize(("name", "text"), [("a.properties", PROPERTIES), ("a.strings", STRINGS)])
def test_the_identity_gives_the_file_back(name, text):
    assert given_back(name, text) == text


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.properties", "a=b\nc=C:\\users", "line 2: \\\\u needs four"),
        ("a.strings", '"a" = "b";\n"c" = "d"\n"e" = "f";', "line 2: this is not of the form"),
        ("a.strings", '"a" = "b";\n/* open', "line 2: this is not of the form"),
        ("a.resx", "<resources/>", "this is <resources>, and not <root>"),
        ("a.resx", '<!DOCTYPE root [<!ATTLIST data a CDATA "b">]><root/>', "default attributes"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(name, text, message):
    with pytest.raises(DataError, match=message):
        open_document(text.encode(), name)


def test_android_translates_typed_items_and_plain_arrays():
    body = '<item type="string" name="a">dog</item><array name="b"><item>cat</item></array>'
    assert asked("strings.xml", android(body)) == ["dog", "cat"]


def test_android_gets_no_copy_of_what_it_takes_from_the_source():
    text = android(
        '<string name="host" translatable="false">The host</string>\n'
        '<string name="alias">@string/dog</string>\n'
        '<color name="ink">#000</color>\n'
        '<string-array name="theme_values"><item>dark</item></string-array>\n'
        '<string name="dog">dog</string>'
    )
    german = Translation("strings.xml", text)
    assert (german.text, german.faults()) == (android('<string name="dog">DOG</string>'), [])


def test_android_may_lack_what_lint_is_told_to_overlook():
    own = '<string name="a">Hund</string>'
    text = android(f'{own}<string name="b" tools:ignore="MissingTranslation">cat</string>')
    assert Translation("strings.xml", android(own), android(own)).faults(android(own)) == []
    assert Translation("strings.xml", text, android(own)).text == android(own)


@pytest.mark.parametrize(
    ("language", "quantities", "lacking"),
    [
        ("de", "other", "one"),
        ("fr", "one other", None),
        ("pl", "one few other", None),
        ("pl", "one few many", None),
        ("de", "one", "other"),
        ("pl", "one other", "few"),
        ("cs", "one many other", "few"),
    ],
)
def test_a_check_asks_for_the_forms_that_other_cannot_serve(language, quantities, lacking):
    def plurals(quantities):
        items = "".join(f'<item quantity="{each}">%d dog</item>' for each in quantities.split())
        return android(f'<plurals name="a">{items}</plurals>')

    own = plurals(quantities).replace("dog", "pes")
    output = Translation("strings.xml", plurals("one other"), own, language)
    assert output.faults() == [("broken", f'it lacks the plural form "{lacking}"')] * bool(lacking)


def test_a_new_entry_brings_its_namespace_along():
    space, own = (
        ' xmlns:xliff="urn:oasis:names:tc:xliff:document:1.2"',
        '<string name="a">A</string>',
    )
    source = android(f'{own}<string name="b">Hi <xliff:g>%s</xliff:g></string>', space)
    root = ElementTree.fromstring(Translation("strings.xml", source, android(own)).text)
    assert root.findtext("string/{*}g") == "%s"


def test_a_new_percent_sign_is_escaped_beside_an_argument():
    text = android('<string name="a">Save <xliff:g>%d</xliff:g> percent</string>')
    written = translated("strings.xml", text, lambda text: text.replace("percent", "%"))
    assert written == text.replace("percent", "%%")


def test_a_first_translation_of_latin_1_properties_reads_as_latin_1():
    saved = open_document("a=Café\n".encode("latin-1"), "a.properties")
    assert saved.encode(saved.document.finish("a=Tür\n", "de", None)) == b"a=T\\u00FCr\n"


def test_strings_that_have_only_a_comment_keep_it():
    german = Translation("a.strings", '"a" = "Dog";\n', "/* Licence */\n")
    assert (german.text, german.findings) == ('/* Licence */\n"a" = "DOG";\n', [])


def test_a_comment_behind_the_last_entry_stays_with_it():
    german = Translation("a.strings", '"a" = "Dog";\n"b" = "Cat";\n', '"a" = "Hund"; // Jan\n')
    assert german.text == '"a" = "Hund"; // Jan\n"b" = "CAT";\n'
