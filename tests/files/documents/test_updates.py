import json
import shutil
import subprocess

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from files.documents.stand_in import PROSE, Translation, run
from twinserve_models.errors import DataError


def po(language, *entries):
    header = (
        f'msgid ""\nmsgstr "Language: {language}\\nContent-Type: text/plain; charset=UTF-8\\n"\n\n'
    )
    return header + "".join(f'{flag}msgid "{a}"\nmsgstr "{b}"\n\n' for a, b, flag in entries)


def test_peoples_translations_stay_and_serve_as_sources():
    pot = po("", ("Open %(name)s", "", ""), ("Close", "", ""), ("Save", "", ""))
    german = po("de", ("Open %(name)s", "%(name)s öffnen", ""), ("Save", "Retten", "#, fuzzy\n"))
    czech = po("cs", ("Close", "Zavřít", "# Asked Jan\n"), ("Quit", "Konec", ""))
    output, questions = run("app.pot", pot, language="cs", earlier={"de": german, "cs": czech})
    assert questions == [("Open {0}", (("de", "{0} öffnen"),)), ("Save", ())]
    assert '# Asked Jan\nmsgid "Close"\nmsgstr "Zavřít"' in output.text
    assert '\nmsgid "Quit"\nmsgstr "Konec"' in output.text
    assert (output.kept, output.translated) == (1, 2)


def test_only_what_is_new_or_changed_is_translated():
    german = Translation("en.json", '{"a": "Open", "b": "Close", "c": "Quit"}')
    german.edit("OPEN", "Öffnen").edit("CLOSE", "Zu")
    german.update('{"new": "Help", "a": "Open", "b": "Close all"}')
    assert german.text == '{"new": "HELP", "a": "Öffnen", "b": "CLOSE ALL"}'
    assert (german.asked, german.findings) == (["Help", "Close all"], [("update", "Zu")])


def test_a_translation_returns_with_its_source():
    german = Translation("en.json", first := '{"a": "Open", "b": "Close"}').edit("CLOSE", "Zu")
    assert german.update('{"a": "Open"}').retired == [("Close", "Zu")]
    assert german.update(first).text == '{"a": "OPEN", "b": "Zu"}'
    assert (german.asked, german.retired) == ([], [])


def test_with_no_record_all_is_a_persons_and_a_copy_is_reported_once():
    source, own = '{"home":"Home","firstDay":0}', '{"home":"Home","firstDay":1,"tax":"MwSt."}'
    german = Translation("a.json", source, own)
    assert (german.text, german.findings) == (own, [("update", "Home")])
    assert (german.update(source).text, german.findings) == (own, [])


def test_a_moved_key_and_a_second_one_get_the_reviewed_wording():
    german = Translation("a.json", '{"a": "Open", "b": "Delete?"}', '{"a": "Auf", "b": "Weg?"}')
    german.update('{"door": {"a": "Open"}, "b": "Delete?", "c": "Delete?"}')
    assert json.loads(german.text) == {"door": {"a": "Auf"}, "b": "Weg?", "c": "Weg?"}
    assert (german.asked, german.findings) == ([], [])


def test_renamed_twins_keep_their_own_wordings():
    source = '{"a": {"verb": "Open", "state": "Open"}}'
    german = Translation("a.json", source, '{"a": {"verb": "Öffnen", "state": "Offen"}}')
    german.update('{"b": {"state": "Open", "verb": "Open"}}')
    assert json.loads(german.text) == {"b": {"state": "Offen", "verb": "Öffnen"}}


def test_a_broken_translation_does_not_spread():
    german = Translation("a.json", '{"a": "Hi {name}"}', '{"a": "Hallo {Name}"}')
    assert german.faults() == [("broken", "it has {Name}, which its source lacks")]
    assert "HI {name}" in german.update('{"a": "Hi {name}", "b": "Hi {name}"}').text


def test_a_translation_that_changes_along_with_its_source_stays():
    german = Translation("a.json", '{"a": "Close"}', '{"a": "Zu"}').edit("Zu", "Alle zu")
    assert german.update('{"a": "Close all"}').text == '{"a": "Alle zu"}'
    assert german.findings == [("update", "Close all")]


def test_yaml_keeps_comments_and_keys_of_its_own():
    own = "# Deutsch\nde:\n    save: Sichern  # checked\n\n    # Pflicht\n    impressum: Angaben\n"
    german = Translation("a.yml", "en:\n  save: Save\n", own)
    assert german.text == own
    german.update("en:\n  save: Save\n  help:\n    body: |\n      Read\n      this\n")
    added = "\n    help:\n      body: |\n        READ\n        THIS"
    assert german.text == own.replace("checked", f"checked{added}")
    assert ("", "save: Sichern  # checked") in german.update("en:\n  up: Up\n").retired


@pytest.mark.parametrize("empty", ["de:\n", "de: {}\n", "de:\n  a:\n", 'de:\n  a: ""\n'])
def test_what_a_tool_has_left_empty_is_filled(empty):
    assert yaml.safe_load(Translation("a.yml", "en:\n  a: Up\n", empty).text) == {"de": {"a": "UP"}}


def test_notes_that_a_translation_leaves_out_stay_out():
    source = '{"@@locale": "en", "hi": "Hello", "@hi": {"description": "A greeting"}}'
    german = Translation("a.arb", source, '{"hi": "Hallo"}')
    assert (german.update(source).text, german.faults()) == ('{"hi": "Hallo"}', [])


def test_a_group_that_the_source_empties_stays_a_group():
    german = Translation("a.yml", "g:\n  a: Up\n", "g: # mine\n  a: Hoch\n").update("g: {}\n")
    assert (german.text, german.retired) == ("g: {}\n", [("Up", "Hoch"), ("", "# mine")])


def test_a_new_first_key_does_not_come_between_a_comment_and_its_key():
    german = Translation("a.yml", "en:\n  a: Up\n  b: Down\n", "de:\n  # on b\n  b: Runter\n")
    assert german.text == "de:\n  a: UP\n  # on b\n  b: Runter\n"


@pytest.mark.parametrize("first", ['{"a": "Wegwerfen"}', None], ids=["a person's", "a draft"])
def test_an_older_output_that_comes_back_is_pointed_out_once(first):
    german = Translation("a.json", '{"a": "Delete file"}', first)
    old = german.text
    german.update(source := '{"a": "Keep file"}').text = old
    assert [kind for kind, _ in german.faults()] == ["stale"]
    assert (german.update(source).text, german.findings) == (old, [("update", "Keep file")])
    assert (german.update(source).findings, german.faults()) == ([], [])


@pytest.mark.parametrize("emptied", ["{}", '{"b": 1}', '{"g": {"a": ""}}', '{"g": {"a": null}}'])
def test_a_deleted_translation_gets_a_draft_and_stays_in_the_record(emptied):
    german = Translation("a.json", source := '{"g": {"a": "Dog"}}', '{"g": {"a": "Köter"}}')
    german.text = emptied
    assert json.loads(german.update(source).text)["g"] == {"a": "DOG"}
    assert german.retired == [("Dog", "Köter")]


def test_a_list_of_another_length_is_pointed_out():
    assert Translation("a.json", '["Black", "Red"]', '["Rot"]').findings == [("update", "Black")]


def test_a_list_that_changes_along_with_its_source_stays():
    german = Translation("a.json", '["Red", "Green"]')
    german.text = '["Schwarz", "RED"]'
    assert german.update('["Black", "Red"]').text == '["Schwarz", "RED"]'


def test_an_output_in_another_language_is_refused():
    with pytest.raises(DataError, match="is in de, and not in cs"):
        Translation("a.po", po("", ("Up", "", "")), po("de", ("Up", "Hoch", "")), "cs")
    german = Translation("a.json", '["Up"]')
    with pytest.raises(DataError, match="is in de, and not in cs"):
        Translation("a.json", '["Up"]', german.text, "cs", german.record)


@pytest.mark.parametrize("own", ["Hallo", "Hallo %s, 50% mehr"])
def test_a_translation_that_a_new_flag_breaks_is_marked(own):
    german = Translation("a.po", po("", ("Hi %s", "", "")), po("de", ("Hi %s", own, "")))
    assert "#, fuzzy, c-format" in german.update(po("", ("Hi %s", "", "#, c-format\n"))).text


@pytest.mark.parametrize("value", ['"{}"', '{{"c": "{}"}}', '["{}"]'])
def test_a_new_key_that_the_output_already_had_is_pointed_out_once(value):
    own = f'{{"a": "Hoch", "b": {value.format("Impressum")}}}'
    german = Translation("a.json", '{"a": "Up"}', own)
    source = f'{{"a": "Up", "b": {value.format("Delete")}}}'
    assert german.faults(source) == [
        ("stale", "the translation had this key before its source did")
    ]
    assert (german.update(source).text, german.findings) == (own, [("update", "Delete")])
    assert (german.update(source).findings, german.faults()) == ([], [])


def test_a_key_that_both_files_gain_together_is_no_finding():
    german = Translation("a.json", '{"a": "Up"}').edit("}", ', "b": "Weg"}')
    assert german.update('{"a": "Up", "b": "Delete"}').findings == []


@pytest.mark.parametrize(
    ("branches", "problem"),
    [
        ("one {# pes} few {# psi} other {# psů}", None),
        ("=1 {pes} few {# psi} other {# psů}", None),
        ("other {Psů: #}", None),
        ("one {# pes} other {# psů}", 'it lacks the plural form "few"'),
        ("one {# pes} few {# psi}", "this is not valid ICU: the plural of n has no other at"),
    ],
)
def test_a_check_reads_the_plurals_of_icu(branches, problem):
    source = '{"a": "{n, plural, one {# dog} other {# dogs}}"}'
    czech = Translation("a.json", source, f'{{"a": "{{n, plural, {branches}}}"}}', "cs")
    assert [m[: len(problem or m)] for _, m in czech.faults()] == [problem] * bool(problem)


def test_a_draft_that_msgmerge_has_carried_over_is_drafted_again():
    german = Translation("a.po", po("", ("Enable", "", "")))
    german.edit('msgid "Enable"', '#, fuzzy\n#| msgid "Enable"\nmsgid "Disable"')
    assert german.update(po("", ("Disable", "", ""))).text.endswith(
        '\n\nmsgid "Disable"\nmsgstr "DISABLE"\n\n'
    )


def test_an_alias_that_a_translation_spells_out_stays_so():
    own = "a:\n  b: Hoch\nc:\n  b: Rauf\n"
    assert Translation("a.yml", "a: &a\n  b: Up\nc: *a\n", own).text == own


def test_a_key_that_becomes_a_group_gives_way():
    german = Translation("a.json", '{"a": "Up"}', '{"a": "Hoch"}')
    assert german.update('{"a": {"title": "Up"}}').text == '{"a": {"title": "Hoch"}}'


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
            "dog: {one: A dog, other: Dogs}",
            'dog: {one: Pes, few: "Psi", many: "Psa", other: Psů}',
        ),
    ],
)
def test_peoples_plural_forms_stay_until_their_source_changes(name, source, czech):
    file = Translation(name, source, czech, "cs")
    assert (file.text, file.findings) == (czech, [])
    file.update(source.replace("Dogs", "Cats"))
    assert (file.text.count("CATS"), "Pes" in file.text) == (3, True)
    assert file.retired == [("Dogs", "Psi"), ("Dogs", "Psa"), ("Dogs", "Psů")]


def test_a_missing_plural_form_does_not_take_anothers_wording():
    source, own = '{"n_one": "A dog", "n_other": "Dogs"}', '{"n_one": "Pes", "n_other": "Psů"}'
    assert json.loads(Translation("a.json", source, own, "cs").text)["n_few"] == "DOGS"
    assert json.loads(Translation("a.json", source, own, "fr").text)["n_many"] == "Psů"


def test_po_keeps_a_changed_message_as_fuzzy_and_a_lost_one_as_obsolete():
    def pot(*texts):
        return po("", *((text, "", f"#: a.c:{n}\n") for n, text in enumerate(texts)))

    first = pot("Save the file", "Quit", "Help")
    german = Translation("a.po", first).edit("SAVE THE FILE", "Sichern").edit("QUIT", "Ende")
    german.update(pot("Open", "Save the file now"))
    stale = (
        '#: a.c:1\n#, fuzzy\n#| msgid "Save the file"\nmsgid "Save the file now"\nmsgstr "Sichern"'
    )
    assert german.text.endswith(f'{stale}\n\n#~ msgid "Quit"\n#~ msgstr "Ende"\n\n')
    assert german.faults() == [("stale", "it is marked for review")]
    if shutil.which("msgfmt"):
        subprocess.run(
            ["msgfmt", "-c", "-o", "/dev/null", "-"], input=german.text.encode(), check=True
        )
    german.update(first)
    assert ('\nmsgstr "Ende"' in german.text, "fuzzy" in german.text) == (True, False)


def test_a_draft_that_someone_has_approved_is_theirs():
    frame = '<xliff version="1.2"><file><trans-unit id="a"><source>{}</source></trans-unit>'
    frame += "</file></xliff>"
    german = Translation("a.xlf", frame.format("dog"))
    assert ">CAT<" in german.update(frame.format("cat")).text
    german.edit("translated", "final").update(frame.format("cow"))
    assert '<source>cow</source><target state="needs-review-translation">CAT<' in german.text


def test_other_xliff_units_stay_to_the_byte():
    frame = '<xliff version="1.2"><file><body>{}</body></file></xliff>'
    source = '<trans-unit id="1"><source>Home</source></trans-unit>'
    source += '<trans-unit id="2"><source>A dog.</source></trans-unit>'
    own = (
        '<trans-unit id="1" approved="yes"><source>Home</source><target>Home</target><!-- keep -->'
        "<alt-trans><target>Start</target></alt-trans></trans-unit>"
        '<trans-unit id="2"><source>A dog</source><target state="final">Hund</target>'
        "<note>ask</note></trans-unit>"
    )
    changed = own.replace("A dog", "A dog.").replace("final", "needs-review-translation")
    assert Translation("a.xlf", frame.format(source), frame.format(own)).text == frame.format(
        changed
    )


def test_segments_with_the_same_source_keep_their_own_targets():
    frame = '<xliff version="2.0"><file><unit id="a">{}</unit></file></xliff>'
    segment = "<segment><source>Yes.</source>{}</segment>"
    own = frame.format("".join(segment.format(f"<target>{t}</target>") for t in ("Ja.", "Doch.")))
    assert Translation("a.xlf", frame.format(segment.format("") * 2), own).text == own


def test_a_check_lists_what_an_update_would_do():
    german = Translation("a.json", '{"a": "Up", "b": "Down", "c": "Left"}')
    assert german.faults() == []
    assert german.faults('{"a": "Up", "b": "Down!", "d": "Right"}') == [
        ("stale", "its source has changed"),
        ("missing", "it is not translated"),
        ("stale", "the source no longer has this"),
    ]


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


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("a.md", "---\nslug: dog\n---\n\n7\n"),
        ("a.md", '+++\nslug = "dog"\n+++\n'),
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
