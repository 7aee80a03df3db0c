"""A site's folder on the command line, with the bundled weights."""

from pathlib import Path

import pytest

from twinserve.cli.batch.folders import files_in

COMMAND = ["translate", "docs", "-s", "en", "-t", "de", "-o", "docs/{lang}"]


def write(files):
    for name, text in files.items():
        Path("docs", name).parent.mkdir(parents=True, exist_ok=True)
        Path("docs", name).write_text(text)


def test_what_is_not_translated_is_copied_or_named(run):
    write({"a.md": "[A dog](b.md#the-red-house)", "b.md": "# The red house\n\n# The cat\n"})
    write({"b.fr.md": "Oui", "img/a.png": "1", ".nav.yml": "2", "c.rst": "3", ".env": "4"})
    write({"node_modules/d.md": "No", "~$e.docx": "5"})
    report = run(*COMMAND, "--report", "docs/review.csv").stderr
    assert report.endswith(
        "docs/de: 3 of 3 other files copied\n"
        "Copied, and not translated: docs/.nav.yml, docs/c.rst\n"
        "Skipped: docs/.env, docs/node_modules, docs/b.fr.md\n"
    )
    written = {str(p) for p in Path("docs/de").rglob("*.*") if "twinserve" not in p.name}
    assert written == {f"docs/de/{n}" for n in ("a.md", "b.md", "img/a.png", ".nav.yml", "c.rst")}
    first, _, second = Path("docs/de/b.md").read_text().splitlines()
    assert first.endswith('<a id="the-red-house"></a>') and "<a" not in second


def test_a_copy_follows_its_source_until_a_person_changes_it(run):
    write({"a.md": "A dog.", "a.png": "1", "b.png": "1", "c.png": "1", "de/c.png": "own"})
    assert "differ from their source: docs/de/c.png\n" in run(*COMMAND).stderr
    write({"a.png": "2", "b.png": "2", "de/b.png": "own"})
    checked = run(*COMMAND, "--check", fails_with="1 file needs work")
    assert "behind their source: docs/de/a.png\n" in checked.stderr
    assert "differ from their source: docs/de/b.png\n" in run(*COMMAND, "--overwrite").stderr
    assert [Path(f"docs/de/{name}.png").read_text() for name in "abc"] == ["2", "own", "own"]
    run(*COMMAND, "--check")


def test_an_apps_messages_go_where_its_platform_looks_and_its_settings_nowhere(run):
    write({"messages.properties": "a=A dog.", "gradle.properties": "b=on", "README.md": "Hi"})
    assert run("translate", "docs/", "-t", "de").stderr.endswith("Skipped: docs/README.md\n")
    assert [path.name for path in Path("docs").glob("*_de.properties")] == [
        "messages_de.properties"
    ]


@pytest.mark.parametrize(
    ("names", "source", "chosen"),
    [
        ("en.json en-GB.json de.json", "auto", "en.json"),
        ("en.json en_GB.json", "en-GB", "en_GB.json"),
        ("en.json en-US.json", "en-GB", "en.json"),
        ("en-GB.json", "auto", "en-GB.json"),
        ("app.po app.pot", "auto", "app.pot"),
    ],
)
def test_an_output_has_one_source(tmp_path, names, source, chosen):
    for name in names.split():
        (tmp_path / name).touch()
    out = tmp_path / "{lang}" if "app" in names else None
    assert [path.name for path, _ in files_in(tmp_path, out, source, ["de"], []).work] == [chosen]


def test_two_regions_with_one_output_are_refused(run):
    write({"en-GB.json": "{}", "en-US.json": "{}"})
    run("translate", "docs/", "-t", "de", fails_with="would have the same translations")


@pytest.mark.parametrize("report", ["docs/data.csv", "docs/de/data.csv"])
def test_a_report_replaces_no_file_of_the_site(run, report):
    write({"a.md": "A dog.", "data.csv": "a,b", "de/data.csv": "c,d"})
    run(*COMMAND, "--overwrite", "--report", report, fails_with="Give --report another name")
    assert Path(report).read_text() in ("a,b", "c,d")


def test_the_report_tells_apart_the_languages_of_one_file(run):
    Path("a.xcstrings").write_text('{"sourceLanguage": "en", "strings": {"Dog": {}}}')
    assert (
        "a.xcstrings (fr): 1 translated"
        in run("translate", "a.xcstrings", "-t", "de,fr", "--update").stderr
    )
