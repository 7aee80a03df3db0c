import json

import pytest

from files.documents.stand_in import run
from twinserve_models.errors import DataError


def po(language, *entries):
    header = f'msgid ""\nmsgstr "Language: {language}\\n"\n\n'
    return header + "".join(f'{flag}msgid "{a}"\nmsgstr "{b}"\n\n' for a, b, flag in entries)


def test_peoples_translations_stay_and_serve_as_sources():
    pot = po("", ("Open %(name)s", "", ""), ("Close", "", ""), ("Save", "", ""))
    german = po("de", ("Open %(name)s", "%(name)s öffnen", ""), ("Save", "Retten", "#, fuzzy\n"))
    czech = po("cs", ("Close", "Zavřít", "# Asked Jan\n"), ("Quit", "Konec", ""))
    output, questions = run("app.pot", pot, language="cs", earlier={"de": german, "cs": czech})
    assert questions == [("Open {0}", (("de", "{0} öffnen"),)), ("Save", ())]
    assert '# Asked Jan\nmsgid "Close"\nmsgstr "Zavřít"' in output.text
    assert '#~ msgid "Quit"\n#~ msgstr "Konec"' in output.text
    assert (output.kept, output.translated) == (1, 2)


def test_only_what_is_new_or_changed_is_translated():
    first, _ = run("en.json", '{"a": "Open", "b": "Close", "c": "Quit"}')
    edited = first.text.replace("OPEN", "Öffnen").replace("CLOSE", "Zu")
    source = '{"new": "Help", "a": "Open", "b": "Close all"}'
    output, _ = run("en.json", source, earlier={"de": edited}, records={"de": first.record})
    assert json.loads(output.text) == {"new": "HELP", "a": "Öffnen", "b": "CLOSE ALL"}
    assert [(f.kind, f.text) for f in output.findings] == [("update", '"Zu"'), ("update", '"QUIT"')]


def test_an_entry_that_failed_is_tried_again():
    first, _ = run("en.json", source := '["Open {name}"]', lambda _: "Auf")
    output, _ = run("en.json", source, earlier={"de": first.text}, records={"de": first.record})
    assert output.text == '["OPEN {name}"]'


def test_paragraphs_are_found_again_when_one_is_put_between_them():
    first, _ = run("a.md", "# Dogs\n\nThey run.\n")
    earlier, records = {"de": "# Hunde\n\nSie *rennen*.\n"}, {"de": first.record}
    output, _ = run("a.md", "# Dogs\n\nNew.\n\nThey\nrun.\n", earlier=earlier, records=records)
    assert output.text == "# Hunde\n\nNEW.\n\nSie *rennen*.\n"


def test_paragraphs_that_cannot_be_paired_are_refused():
    with pytest.raises(DataError, match="cannot be paired"):
        run("a.md", "One.\n\nTwo.\n", earlier={"de": "Eins.\n"})


def test_an_xliff_target_stays_until_its_source_changes():
    frame = '<xliff version="1.2"><file><trans-unit id="a">{}</trans-unit></file></xliff>'
    target = '<target state="final">Hund</target>'
    earlier = {"de": frame.format(f"<source>dog</source>{target}")}
    assert target in run("a.xlf", frame.format("<source>dog</source>"), earlier=earlier)[0].text
    assert ">CAT<" in run("a.xlf", frame.format("<source>cat</source>"), earlier=earlier)[0].text
