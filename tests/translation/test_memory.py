import json

import pytest

from files.documents.stand_in import run
from twinserve_models.errors import DataError
from twinserve_models.translation import memory as memories
from twinserve_models.translation.memory import Memory

TMX = """<?xml version="1.0" encoding="{}"?><!DOCTYPE tmx SYSTEM "tmx14.dtd">
<tmx version="1.4"><header srclang="en-US"/><body><tu><note>Checked</note>
<tuv xml:lang="EN-US"><seg>Save <bpt i="1">&lt;b></bpt>all<ept i="1">&lt;/b></ept></seg></tuv>
<tuv xml:lang="de-DE"><seg><bpt i="1">&lt;b></bpt>Alles<ept i="1">&lt;/b></ept> sichern</seg></tuv>
</tu></body></tmx>"""
SOURCE, GERMAN = "Save <b>all</b>", "<b>Alles</b> sichern"
FILES = {
    "a.tmx": TMX.format("UTF-8").encode(),
    "wide.tmx": TMX.format("UTF-16").encode("utf-16"),
    "a.po": f'msgid ""\nmsgstr "Language: de\\n"\n\nmsgid "{SOURCE}"\nmsgstr "{GERMAN}"\n'.encode(),
    "a.csv": f"id;English;de;de_confidence\n1;{SOURCE};{GERMAN};1\n".encode(),
    "a.xlf": (
        '<xliff version="2.0" srcLang="en" trgLang="de"><file><unit id="a"><segment>'
        f"<source><![CDATA[{SOURCE}]]></source><target><![CDATA[{GERMAN}]]></target>"
        "</segment></unit></file></xliff>"
    ).encode(),
}
CZECH = """\
msgid ""
msgstr "Language: cs\\nPlural-Forms: nplurals=3; plural=(n==1) ? 0 : (n>=2 && n<=4) ? 1 : 2;\\n"

msgctxt "verb"
msgid "Open"
msgstr "Otevřít"

msgctxt "state"
msgid "Open"
msgstr "Otevřeno"

#, fuzzy
msgid "Close"
msgstr "Blízko"

msgid "Hi {name}"
msgstr "Ahoj {jméno}"

msgid "{count} dog"
msgid_plural "{count} dogs"
msgstr[0] "{count} pes"
msgstr[1] "{count} psi"
msgstr[2] "{count} psů"
"""


@pytest.fixture
def memory(tmp_path):
    def saved(files):
        for name, content in files.items():
            (tmp_path / name).write_bytes(
                content if isinstance(content, bytes) else content.encode()
            )
        return Memory(tmp_path / name for name in files).load()

    return saved


@pytest.mark.parametrize("name", FILES)
def test_an_exact_match_is_found_in_either_direction(memory, name):
    find = memory({name: FILES[name]}).find
    assert (find(f" {SOURCE}\n", "en", "de"), find(GERMAN, "de", "en")) == (f" {GERMAN}\n", SOURCE)
    assert (find(SOURCE.lower(), "en", "de"), find(SOURCE, "en", "fr")) == (None, None)


def test_a_context_picks_the_wording_and_a_doubtful_one_is_never_used(memory):
    find = memory({"a.po": CZECH}).find
    assert [find("Open", "en", "cs", each) for each in ("state", "", "x")] == [
        "Otevřeno",
        None,
        None,
    ]
    assert find("Close", "en", "cs") is None


def test_the_nearest_region_and_then_the_first_file_wins(memory):
    find = memory({"a.csv": "en,pt-BR,pt\nBus,Ônibus,Autocarro\n", "b.csv": "en,pt\nBus,X\n"}).find
    assert [find("Bus", "en", tag) for tag in ("pt_BR", "pt-AO")] == ["Ônibus", "Autocarro"]


def test_a_file_takes_its_matches_and_asks_only_for_the_rest(memory):
    source = {"hi": "Hi {name}", "n_one": "{count} dog", "n_other": "{count} dogs"}
    output, asked = run("a.json", json.dumps(source), language="cs", memory=memory({"a.po": CZECH}))
    assert json.loads(output.text) == {
        "hi": "HI {name}",
        "n_one": "{count} pes",
        "n_few": "{count} psi",
        "n_many": "{count} DOGS",
        "n_other": "{count} psů",
    }
    assert (output.from_memory, output.translated, len(asked)) == (3, 2, 2)


def test_a_match_is_escaped_as_its_format_needs(memory):
    own = memory({"a.tsv": "en\tde\nSave\t*Sichern* & geht's\n"})
    assert run("a.md", "Save", memory=own)[0].text == "\\*Sichern\\* & geht's"
    android = '<resources><string name="a">Save</string></resources>'
    assert "*Sichern* &amp; geht\\'s" in run("a.xml", android, memory=own)[0].text


@pytest.mark.parametrize(
    ("name", "content", "says"),
    [
        ("a.tmx", "<tmx>\n<tu></tmx>", "line 2: this is not valid XML"),
        ("a.tmx", "<html/>", "not <tmx>"),
        ("a.tmx", '<!DOCTYPE tmx [<!ENTITY a "b">]><tmx/>', "entities are not expanded"),
        ("a.po", 'msgid "a"\nmsgstr "b"', "does not say which language"),
        ("a.csv", "source,target\na,b\n", "named after two or more languages"),
        ("a.csv", "en,de\na,b\nc,d\ne,f\n", "may have 2 units"),
        ("a.md", "", "a memory is a .tmx"),
    ],
)
def test_a_bad_memory_is_refused_with_its_cause(memory, monkeypatch, name, content, says):
    monkeypatch.setattr(memories, "MAX_MEMORY_UNITS", 2)
    with pytest.raises(DataError, match=says):
        memory({name: content})
