"""Whole documents on the command line and in Python, with the bundled weights."""

import csv
import io
import json
import re
from pathlib import Path

import polib
import pytest

from twinserve import InputError

DOG = "A dog runs on the beach."
POT = f"""\
msgid "{DOG}"
msgstr ""

#, python-format
msgid "%(name)s has %(count)d book."
msgid_plural "%(name)s has %(count)d books."
msgstr[0] ""
msgstr[1] ""
"""


@pytest.fixture
def german(library):
    return library.translate(DOG, targets=["de"]).translations["de"].text


def test_one_command_gives_a_catalogue_for_each_language(run, library):
    german = library.translate(DOG, targets=["de", "cs"]).translations["de"].text
    Path("app.pot").write_text(POT)
    result = run("translate", "app.pot", "-t", "German,cs_CZ", "-o", "out/{lang}/app.po")
    assert re.match(r"out/de/app.po: 2 translated, \w+ to review\n", result.stderr)
    assert sorted(map(str, Path("out").glob("*/*.po"))) == ["out/cs_CZ/app.po", "out/de/app.po"]
    assert polib.pofile("out/de/app.po")[0].msgstr == german
    forms = polib.pofile("out/cs_CZ/app.po")[1].msgstr_plural.values()
    assert [sorted(re.findall(r"%\(\w+\)\w", form)) for form in forms] == [
        ["%(count)d", "%(name)s"]
    ] * 3


def test_with_no_output_named_no_file_is_replaced(run, german):
    Path("app.po").write_text(POT)
    assert polib.pofile(run("translate", "--file", "app.po", "-t", "de").stdout)[0].msgstr == german
    run("translate", "app.po")
    assert {path.name for path in Path().glob("*.po")} == {
        "app.po",
        *map("app.{}.po".format, ["de", "fr", "cs"]),
    }
    Path("app.de.po").write_text(edited := f"# Mine\n{Path('app.de.po').read_text()}")
    run("translate", "app.po", fails_with="app.de.po exists, and holds text that twinserve did not")
    assert Path("app.de.po").read_text() == edited


def test_an_update_keeps_peoples_work_and_translates_what_changed(run, german):
    command = ["translate", "en.json", "-t", "de", "-o", "{lang}.json"]
    Path("en.json").write_text('{"a": "The man sleeps.", "b": "The girl sings."}')
    run(*command)
    Path("de.json").write_text('{"a": "Er pennt.", "b": "Sie trällert."}')
    Path("en.json").write_text(json.dumps({"a": "The man sleeps.", "b": DOG}))
    result = run(*command, "--update", "--report", "review.csv")
    assert json.loads(Path("de.json").read_text()) == {"a": "Er pennt.", "b": german}
    assert "1 translated, 1 kept" in result.stderr
    assert "Sie trällert." in Path("review.csv").read_text()


def test_a_catalogue_is_filled_in_place_and_its_german_is_a_source(run, library, monkeypatch):
    header = 'msgid ""\nmsgstr "Language: de\\n"\n\n'
    Path("de.po").write_text(header + POT.replace('msgstr ""', 'msgstr "Ein Köter rennt."'))
    requests, prepare = [], library._translator.prepare_translation
    monkeypatch.setattr(
        library._translator,
        "prepare_translation",
        lambda request, *more: requests.append(request) or prepare(request, *more),
    )
    run("translate", "de.po", "-t", "de,fr", "-o", "{lang}.po", "--update")
    kept, filled = polib.pofile("de.po")
    assert (kept.msgstr, all(filled.msgstr_plural.values())) == ("Ein Köter rennt.", True)
    assert [(r.targets, r.known) for r in requests if r.text == DOG] == [
        (["fr"], {"de": "Ein Köter rennt."})
    ]


def test_a_glossary_applies_to_documents_and_texts_and_its_unused_terms_are_reported(run):
    Path("terms.csv").write_text("en;de\ndog;Vierbeiner\nbeach;Küste\nspaceship;Raumschiff\n")
    Path("a.md").write_text("Two **dogs** run on the beach.\n")
    glossary = ["--glossary", "terms.csv", "--glossary", "de:beach=Ufer", "-t", "de"]
    result = run("translate", "a.md", *glossary)
    assert ("Vierbeiner" in result.stdout, "Ufer" in result.stdout) == (True, True)
    assert "has the terms spaceship\n" in result.stderr
    assert "Vierbeiner" in run("translate", DOG, *glossary).stdout
    Path("site").mkdir()
    Path("a.md").rename("site/a.md")
    assert "spaceship" not in run("translate", "site", "-o", "{lang}", *glossary).stderr


def test_a_folder_gives_a_folder_for_each_language_whatever_one_file_holds(run, german):
    pages = {"a.md": ">" * 100, "guide/b.md": DOG, "fr/c.md": DOG, ".git/d.md": DOG, "e.yml": DOG}
    for name, text in pages.items():
        Path("docs", name).parent.mkdir(parents=True, exist_ok=True)
        Path("docs", name).write_text(text)
    command = ["translate", "docs", "-t", "de", "-o", "docs/{lang}", "--update"]
    run(*command, fails_with="1 of 2 files failed")
    assert Path("docs/de/guide/b.md").read_text() == german
    Path("docs/a.md").write_text(DOG)
    assert "docs/de/guide/b.md: 0 translated, 1 kept" in run(*command).stderr
    written = sorted(str(path) for path in Path("docs/de").rglob("[!.]*.*"))
    assert written == ["docs/de/a.md", "docs/de/e.yml", "docs/de/guide/b.md"]


def test_json_is_a_table_if_it_holds_rows(run, german):
    for name, text in {
        "a.json": f'[\n {{"text": "{DOG}"}}]',
        "b.json": f'{{"text": "{DOG}"}}',
    }.items():
        Path(name).write_text(text)
        assert json.loads(run("translate", name, "-t", "de").stdout)["de"] == german
    run("translate", "a.json", "-t", "de", "-o", "rows.json", "--format", "jsonl")
    assert json.loads(Path("rows.json").read_text())["de"] == german
    run("translate", "b.json", "-t", "de", "-o", "de.json")
    assert json.loads(Path("de.json").read_text()) == {"text": german}


def test_format_names_the_markup_of_standard_input(run, german):
    stdin = "```\nA dog\n```\n\nA dog runs\non the beach.\n"
    result = run("translate", "-t", "de", "--format", "markdown", stdin=stdin)
    assert result.stdout == f"```\nA dog\n```\n\n{german}\n"


@pytest.mark.parametrize(
    ("words", "says"),
    [
        (["a.pdf"], ".pdf files are not supported"),
        (["missing.po"], "missing.po: No such file"),
        (["bad.json", "-t", "de"], "bad.json, line 2: this is not valid JSON"),
        (["a.md", "-t", "de,fr", "-o", "old.md"], "'out/{lang}.md'"),
        (["a.md", "-t", "de", "-o", "a.md"], "is the input"),
        (["a.md", "-t", "de", "--report", "a.md"], "is the input"),
        (["a.md", "-t", "de", "-o", "a.po"], "stays in its format"),
        (["./", "-t", "de"], "translations need a place"),
        (["a.md", "-t", "xx", "-o", "old.md"], "Unknown language 'xx'"),
        (["a.md", "-t", "de", "-o", "old.md", "--update"], "cannot be paired"),
        (["a.md", "-t", "de", "-o", "old.md"], "or --overwrite to replace it"),
        ([DOG, "-t", "de", "-o", "terms.csv"], "--overwrite to replace it"),
        (["a.md", "-t", "de", "--report", "terms.csv"], "is no report"),
        (["a.md", "-t", "de", "-o", "r.md", "--report", "r.md"], "Give --report another name"),
        (["a.md", "-t", "de", "--glossary", "terms.csv", "--report", "terms.csv"], "is the input"),
        (
            ["a.md", "-t", "de", "--memory", "terms.csv", "-o", "terms.csv", "--overwrite"],
            "is the input",
        ),
        (
            [DOG, "-t", "de", "--glossary", "terms.csv", "-o", "terms.csv", "--overwrite"],
            "is the input",
        ),
        (["a.md", "-t", "de", "-o", "old.md", "--update", "--overwrite"], "not both"),
        (["a.md", "--glossary", "none.csv"], "none.csv: No such file"),
        ([DOG, "--update"], "are for a document"),
    ],
)
def test_a_mistake_is_explained_and_harms_no_file(run, words, says):
    files = {"a.pdf": "PK", "a.md": DOG, "old.md": "Eins.\n\nZwei.", "bad.json": '{\n"a" 1}'}
    files["terms.csv"] = "en,de\ndog,Hund\n"
    for name, text in files.items():
        Path(name).write_text(text)
    run("translate", *words, fails_with=says)
    assert {path.name: path.read_text() for path in Path().iterdir()} == files


def test_python_gets_the_files_without_saving_them(library, tmp_path, german):
    (path := tmp_path / "film.srt").write_bytes(
        b"1\r\n00:00:01,000 --> 00:00:02,000\r\n%s\r\n" % DOG.encode()
    )
    file = library.translate_file(path, targets=["de"])["de"]
    assert (file.name, file.source, file.translated, file.path) == ("film.de.srt", "en", 1, None)
    assert file.content == path.read_bytes().replace(DOG.encode(), german.encode())
    with pytest.raises(InputError, match="known goes with a text"):
        library.translate_file(path, known={"fr": "Un chien."})


def test_a_corpus_gets_scores_and_checks_and_can_be_filtered(run, german):
    rows = [(DOG, german), (DOG, DOG), ("It costs 50 euros.", "Es kostet 900 Euro."), ("", "")]
    rows += [(DOG, "Un chien court sur la plage."), (DOG, "")]
    Path("pairs.tsv").write_text(
        "id\tEnglish\tde\n" + "".join(f"k.{n}\t{a}\t{b}\n" for n, (a, b) in enumerate(rows))
    )

    def scored(*words, **more):
        stdout = run("score", "translations", *words, **more).stdout
        return list(csv.DictReader(io.StringIO(stdout), delimiter="\t"))

    checks = [row["de_failed_checks"] for row in scored("pairs.tsv")]
    assert checks == ["", "copy", "figures", "", "language", ""]
    assert [row["id"] for row in scored("pairs.tsv", "--min-confidence", "0.2")] == ["k.0"]
    [row] = scored("-", "--column", "en=a,de=b", stdin=f"b\ta\n{german}\t{DOG}\n")
    assert float(row["de_confidence"]) > 0.2
    assert "perplexity" in run("score", "translations").stdout
