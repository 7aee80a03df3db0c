"""Updates, checks and memories on files, through the command and the Python API."""

import codecs
import json
import subprocess
import sys
from pathlib import Path

import pytest

from twinserve import TwinserveError

DOG = "A dog runs on the beach."
UPDATE = ["translate", "en.json", "-t", "de", "-o", "{lang}.json", "--update"]
CHECK = ["translate", "en.json", "-o", "{lang}.json", "--check"]
WITHOUT_MODELS = """
import sys
sys.modules.update(torch=None, ctranslate2=None, py3langid=None)
from twinserve.cli import main
main()
"""


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(
            text if isinstance(text, str) else json.dumps(text, ensure_ascii=False)
        )


def everything():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_a_check_says_that_a_page_has_no_record(run):
    write({"en.md": DOG, "de.md": "Ein Hund."})
    assert run("translate", "en.md", "-o", "{lang}.md", "--check").stderr == (
        "de.md: up to date, by its structure alone, as it has no record\n"
    )


def test_a_check_lists_the_faults_and_writes_nothing(run):
    write({"en.json": {"a": "Hi {name}", "b": "Up"}, "de.json": {"a": "Hallo {name}", "b": "Hoch"}})
    run(*UPDATE)
    assert run(*CHECK).stderr == "de.json: up to date\n"
    write(
        {
            "en.json": {"a": "Hi {name}", "b": "Down", "c": DOG},
            "de.json": {"a": "Hallo", "b": "Hoch"},
        }
    )
    before = everything()
    assert run(*CHECK, fails_with="1 file needs work").stderr.splitlines()[:4] == [
        "de.json: 1 broken, 1 missing, 1 stale",
        "  en.json:1: it lacks {name}: Hi {name}",
        f"  en.json:1: it is not translated: {DOG}",
        "  en.json:1: its source has changed: Down",
    ]
    assert "no such file" in run(*CHECK, "-t", "fr", fails_with="needs work").stderr
    assert everything() == before


@pytest.mark.parametrize("command", [UPDATE, CHECK])
def test_with_nothing_to_translate_no_model_is_loaded(run, command):
    write({"en.json": {"a": DOG, "n": 1}, "de.json": {"a": "Ein Köter.", "n": 2}})
    subprocess.run([sys.executable, "-c", WITHOUT_MODELS, *command], check=True)
    assert json.loads(Path("de.json").read_text()) == {"a": "Ein Köter.", "n": 2}


def test_only_an_output_that_is_all_twinserves_is_replaced_unasked(run, library):
    write({"en.json": {"a": DOG}})
    run(*UPDATE)
    run(*UPDATE[:-1])
    write({"de.json": {"a": "Ein Köter."}})
    run(*UPDATE)
    with pytest.raises(TwinserveError, match="--overwrite"):
        library.translate_file("en.json", "de.json", targets="de")
    assert "Köter" in Path("de.json").read_text()
    run(*UPDATE[:-1], "--overwrite")
    assert "Köter" not in Path("de.json").read_text()


def test_a_deleted_output_leaves_peoples_translations_in_its_record(run):
    write({"en.json": {"a": DOG}, "de.json": {"a": "Ein Köter."}})
    run(*UPDATE)
    Path("de.json").unlink()
    assert "the record keeps them" in run(*UPDATE).stderr
    assert "Ein Köter." in Path(".de.json.twinserve").read_text()


def test_a_table_is_replaced_only_until_someone_edits_it(run):
    command = ["translate", DOG, "-t", "de", "-o", "out.csv"]
    run(*command)
    run(*command)
    Path("out.csv").write_text("Mine")
    run(*command, fails_with="--overwrite")


def test_an_edit_that_is_saved_while_the_model_runs_is_not_lost(run, library):
    write({"en.json": {"a": "Up", "b": DOG}, "de.json": {"a": "Hoch"}})
    with pytest.raises(TwinserveError, match="has changed meanwhile"):
        library.translate_file(
            "en.json",
            "de.json",
            targets="de",
            update=True,
            on_progress=lambda *_: write({"de.json": {"a": "Rauf"}}),
        )
    assert "Rauf" in Path("de.json").read_text()


@pytest.mark.parametrize(
    ("charset", "codec", "mark"),
    [("ISO-8859-2", "iso-8859-2", b""), ("UTF-8", "utf-16-be", codecs.BOM_UTF16_BE)],
)
def test_an_output_keeps_its_encoding_and_the_ends_of_its_lines(run, charset, codec, mark):
    header = f'msgid ""\r\nmsgstr "Content-Type: text/plain; charset={charset}\\n"\r\n\r\n'
    own = mark + ("# Note\n" * 20 + header + 'msgid "Woman"\nmsgstr "Žena"\r\n').encode(codec)
    Path("cs.po").write_bytes(own)
    write(
        {"a.pot": 'msgid "Woman"\nmsgstr ""\n\nmsgid "Man"\nmsgstr ""\n', "m.csv": "en,cs\nMan,Muž"}
    )
    result = run(
        "translate", "a.pot", "-s", "en", "-t", "cs", "-o", "cs.po", "--update", "--memory", "m.csv"
    )
    assert "0 translated, 1 from memory, 1 kept" in result.stderr
    assert Path("cs.po").read_bytes() == own + '\r\nmsgid "Man"\r\nmsgstr "Muž"\r\n'.encode(codec)


def test_a_folder_of_locale_files_is_a_source(run):
    write({"locales/en/app.json": {"a": DOG}, "locales/en/mail/b.yml": f"b: {DOG}"})
    command = ["translate", "locales/en", "-o", "locales/{lang}"]
    run(*command, "-t", "de")
    run(*command, "--check")
    Path("locales/de/mail/b.yml").unlink()
    assert "b.yml: 1 missing" in run(*command, "--check", fails_with="1 file needs work").stderr


def test_languages_that_stand_side_by_side_are_told_by_their_names(run):
    write({"config/devise.en.yml": f"en:\n  a: {DOG}", "config/devise.fr.yml": "fr:\n  a: Chien"})
    run("translate", "config", "-t", "de", "--update")
    assert sorted(path.name for path in Path("config").glob("*.yml")) == [
        f"devise.{tag}.yml" for tag in ("de", "en", "fr")
    ]


def test_keys_that_match_a_pattern_stay_as_they_are(run):
    write({"en.json": {"brand": {"name": DOG}, "a": DOG, "a_raw": DOG}})
    run(*UPDATE, "--skip-keys", "brand", "--skip-keys", "*_raw")
    german = json.loads(Path("de.json").read_text())
    assert (german["brand"], german["a_raw"], german["a"] != DOG) == ({"name": DOG}, DOG, True)


def test_a_memory_is_not_read_by_a_check_or_by_an_update_with_nothing_to_do(run):
    write({"en.json": {"a": DOG}, "bad.tmx": "<tmx"})
    run(*UPDATE)
    run(*UPDATE, "--memory", "bad.tmx")
    run(*CHECK, "--memory", "bad.tmx")
    write({"en.json": {"a": DOG, "b": "A man sings."}})
    run(*UPDATE, "--memory", "bad.tmx", fails_with="bad.tmx")
    run("translate", DOG, "--memory", "bad.tmx", fails_with="bad.tmx")


def test_a_check_takes_an_output_whose_tag_has_three_letters(run):
    write({"en.json": {"a": DOG, "b": "Stop"}, "fil.json": {"a": "Tumatakbo ang aso."}})
    assert "fil.json: 1 missing" in run(*CHECK, fails_with="1 file needs work").stderr
    run("translate", "en.json", "-t", "deu", "-o", "{lang}.json")
    assert Path("de.json").exists()


def test_a_memory_holds_for_texts_tables_and_the_sentences_of_an_entry(run):
    memory = f"en,de\n{DOG},Am Meer rennt ein Hund.\nA man sings.,Es singt ein Mann.\n"
    write({"m.csv": memory, "t.csv": f"text\n{DOG}\n"})
    write({"en.json": {"a": f"{DOG} A man sings.", "b": f"{DOG} A woman reads a book."}})
    words = "-s", "en", "-t", "de", "--memory", "m.csv"
    for given in (DOG, "t.csv"):
        assert "Am Meer rennt ein Hund." in run("translate", given, *words).stdout
    assert (
        "1 translated, 1 from memory" in run("translate", "en.json", *words, "-o", "de.json").stderr
    )
    assert Path("de.json").read_text().count("Am Meer rennt ein Hund.") == 2
