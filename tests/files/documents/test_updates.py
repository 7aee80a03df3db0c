import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from files.documents.stand_in import PROSE, run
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


@pytest.mark.parametrize(
    ("name", "source", "czech"),
    [
        (
            "a.json",
            '{\n  "n_one": "A dog",\n  "n_other": "Dogs"\n}',
            '{\n  "n_one": "Pes",\n  "n_few": "Psi",\n  "n_many": "Psa",\n  "n_other": "Psů"\n}',
        ),
        (
            "a.yml",
            "dog:\n  one: A dog\n  other: Dogs\n",
            'dog:\n  one: Pes\n  few: "Psi"\n  many: "Psa"\n  other: Psů\n',
        ),
        (
            "a.yml",
            "dog: {one: A dog, other: Dogs}",
            'dog: {one: Pes, few: "Psi", many: "Psa", other: Psů}',
        ),
    ],
)
def test_plural_forms_that_people_added_stay_until_their_source_changes(name, source, czech):
    first, _ = run(name, source, language="cs")
    options = {"language": "cs", "earlier": {"cs": czech}, "records": {"cs": first.record}}
    output, _ = run(name, source, **options)
    assert (output.text, output.findings) == (czech, [])
    output, _ = run(name, source.replace("Dogs", "Cats"), **options)
    assert "Psi" not in output.text
    assert [finding.kind for finding in output.findings] == ["plural", *["update"] * 3]


LAYOUTS = st.fixed_dictionaries(
    {
        "indent": st.sampled_from([2, 6]),
        "width": st.sampled_from([10, 80]),
        "default_style": st.sampled_from([None, "|", ">", "'"]),
        "default_flow_style": st.booleans(),
    }
)


@given(PROSE, LAYOUTS, LAYOUTS)
def test_a_kept_translation_fits_however_another_tool_laid_it_out(text, ours, theirs):
    source, german = ({"app": {"a": {"b": v}, "c": [v]}} for v in ("Dog", f"Hund, {text}\nEnde"))
    output, _ = run("a.yml", yaml.dump(source, **ours), earlier={"de": yaml.dump(german, **theirs)})
    assert yaml.safe_load(output.text) == german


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


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("a.md", "---\ntitle: dog\n---\n\n7\n"),
        ("a.md", '+++\ntitle = "dog"\n+++\n'),
        ("a.json", '{"help": "https://example.org/dog"}'),
        ("a.yml", "order:\n  - :dog\n"),
    ],
)
def test_what_people_localised_beside_the_prose_stays_until_its_source_changes(name, source):
    first, _ = run(name, source)
    assert (first.text, first.translated) == (source, 0)

    def update(source, german):
        output, _ = run(name, source, earlier={"de": german}, records={"de": first.record})
        return output.text, [finding.kind for finding in output.findings]

    german, changed = source.replace("dog", "hund"), source.replace("dog", "cat")
    assert update(source, german) == (german, [])
    assert update(changed, german) == (changed, ["update"])
    assert update(changed, source) == (changed, [])
