"""`twinserve generate`, `translate` and `score`, with the bundled weights and no server."""

import csv
import io
import json
import os
import pty
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from service.harness import TWINSERVE, wait_until
from twinserve import Twinserve
from twinserve.cli.batch.writing import Format, spell_cells
from twinserve_models.files.output import claimed
from twinserve_models.steering.heads.store import BUNDLED_HEADS

DOG = "A dog runs on the beach."
JAPANESE = "これは日本語の文章です。"
DATA_SET = ["generate", "The", "-a", "positive", "-a", "sports", "--max-tokens", "4", "--seed", "1"]


@pytest.fixture
def german(library):
    return library.translate(DOG, targets=["de"]).translations["de"].text


def rows_of(text, separator=","):
    return list(csv.DictReader(io.StringIO(text, newline=""), delimiter=separator))


def test_an_argument_gives_plain_text(run, german, library):
    assert run("translate", DOG, "-t", "German").stdout == f"{german}\n"
    written = library.translate(DOG).translations
    assert run("translate", DOG).stdout == "".join(f"{t}: {written[t].text}\n" for t in written)
    assert "Vierbeiner" in run("translate", DOG, "--glossary", "de: dog = Vierbeiner").stdout
    assert run("score", DOG, "-a", "Sports").stdout.split()[::2] == ["sports", "perplexity"]
    lines = run("generate", "The lake", "-n", "2", "--max-tokens", "3").stdout.splitlines()
    assert [line[:8] for line in lines] == ["The lake"] * 2


def test_lines_answer_lines_even_where_one_is_blank_or_bad(run, german):
    stdin = f"{DOG}\r\n\r\n{JAPANESE}\r\n{DOG}"
    result = run("translate", "-t", "de", stdin=stdin, fails_with="1 of 4 rows failed")
    assert result.stdout == f"{german}\n\n\n{german}\n"
    assert result.stderr.startswith("standard input, line 3: ")


@pytest.mark.parametrize(
    ("encoding", "flags", "is_marked"),
    [
        ("utf-8-sig", ["-o", "out.csv"], True),
        ("utf-16", ["-o", "out.tsv"], True),
        ("cp1252", ["-o", "out.csv"], True),
        ("utf-8", ["-o", "out.csv", "--bom"], True),
        ("utf-8", ["-o", "out.csv"], False),
        ("utf-8-sig", ["-o", "out.csv", "--no-bom"], False),
        ("utf-8-sig", ["-o", "out.jsonl"], False),
    ],
)
def test_a_table_from_excel_gets_the_mark_that_excel_needs(run, encoding, flags, is_marked):
    Path("in.csv").write_text("text\nThe café is closed.\n", encoding)
    run("translate", "in.csv", "-t", "cs", *flags)
    assert Path(flags[1]).read_text("utf-8").startswith("\ufeff") == is_marked


def test_an_empty_text_has_an_empty_score(run):
    words = "generate", "", "-a", "positive", "--max-tokens", "0", "--format", "csv"
    assert rows_of(run(*words).stdout)[0]["positive"] == ""


def test_a_table_keeps_its_columns_and_order_and_loses_no_row_to_a_bad_one(run, german):
    Path("in.csv").write_text(
        f'id,Text,de\n007,{DOG},"two\nlines"\n2,{JAPANESE},b\n3,a,b,c\n4,,d\n5,{DOG},e\n'
    )
    result = run("translate", "in.csv", "-t", "de", "-o", "out.tsv", fails_with="2 of 5 rows")
    rows = rows_of(Path("out.tsv").read_text(), "\t")
    assert [(row["id"], row["de"], row["de_2"], bool(row["error"])) for row in rows] == [
        ("007", "two\nlines", german, False),
        ("2", "b", "", True),
        ("4", "d", "", False),
        ("5", "e", german, False),
    ]
    reported = {line.partition(":")[0] for line in result.stderr.splitlines()}
    assert reported == {"in.csv, line 4", "in.csv, line 5"}


def test_json_lines_keep_their_values(run, library):
    records = [{"id": 1, "tags": ["a", None], "body": "=Awful."}, {"body": "Lovely!", "x": 0.5}]
    stdin = "".join(json.dumps(record) + "\n" for record in records)
    lines = run("score", "--column", "body", "-a", "positive", stdin=stdin).stdout.splitlines()
    for record, scored in zip(records, map(json.loads, lines), strict=True):
        assert list(scored) == [*record, "positive", "logprob", "perplexity", "token_count"]
        assert {name: scored[name] for name in record} == record
        expected = library.score(record["body"]).attributes["positive"]
        assert scored["positive"] == pytest.approx(expected, abs=1e-3)


def test_a_file_from_a_spreadsheet_gives_the_result_of_a_clean_one(run):
    Path("clean.csv").write_text("id,text\n1,Café crème\n2,Très bon\n")
    saved = "Export\r\n\r\nid;text\r\n1;Café crème\r\n;\r\n2;Très bon\r\n"
    Path("saved.CSV").write_bytes(saved.encode("utf-16"))
    assert run("score", "saved.CSV").stdout == run("score", "clean.csv").stdout


def test_a_space_at_the_end_of_a_line_changes_nothing(run):
    assert run("score", stdin="Very good \n").stdout == run("score", "Very good").stdout


def test_a_formula_stays_text_and_a_number_stays_a_number(run):
    stdin = "=note,text\n@SUM(A1),=1+1\n-3.5,-\n"
    first, second = rows_of(run("translate", "--column", "text", "-t", "de", stdin=stdin).stdout)
    assert (first["'=note"], first["text"], first["de"]) == ("'@SUM(A1)", "'=1+1", "'=1+1")
    assert (second["'=note"], second["de"]) == ("-3.5", "-")


@given(st.lists(st.text('a=-1 ,\t"\r\n'), min_size=1), st.sampled_from([Format.CSV, Format.TSV]))
def test_cells_read_back_as_written(cells, format):
    line = io.StringIO(spell_cells(cells, format), newline="")
    [read] = csv.reader(line, delimiter="\t" if format is Format.TSV else ",")
    assert [cell.removeprefix("'") for cell in read] == cells
    assert not any(cell.lstrip().startswith(("=a", "-a")) for cell in read)


@pytest.mark.parametrize(
    ("words", "says"),
    [
        (["score", "missing.csv"], "missing.csv: No such file"),
        (["score", "in.csv", "--column", "body"], "Its columns are 'id', 'text'"),
        (["score", "in.csv", "-o", "in.csv"], "is the input"),
        (["score", "in.csv", "-o", "out.xlsx"], ".xlsx files are not written"),
        (["score", "in.csv", "-a", "happy", "-o", "old.csv"], "positive"),
        (["translate", JAPANESE, "-o", "old.csv"], "en, de"),
        (["generate", "-a", "positive=very"], "as in positive=0.5"),
        (["generate", "--count", "2", "-o", "old.csv"], "not a data set that this command wrote"),
    ],
)
def test_a_mistake_is_explained_and_harms_no_file(run, words, says):
    files = {"in.csv": "id,text\n1,Hi\n", "old.csv": "precious"}
    for name, text in files.items():
        Path(name).write_text(text)
    run(*words, fails_with=says)
    assert {path.name: path.read_text() for path in Path().iterdir()} == files


def test_an_output_that_cannot_be_written_is_one_line(run):
    run("translate", DOG, "-o", "/dev/full", fails_with="cannot be written: No space left")
    Path("old.txt").write_text("precious")
    with claimed(Path("old.txt")):
        run("translate", DOG, "-o", "old.txt", fails_with="another run is writing it")
    Path("old.txt").chmod(0o444)
    run("translate", DOG, "-o", "old.txt", fails_with="it is read-only")
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"old.txt": "precious"}


@pytest.mark.parametrize("name", ["data.csv", "data.jsonl"])
def test_a_data_set_is_balanced_and_goes_on_from_a_half_written_row(run, name):
    run(*DATA_SET, "--count", "9", "-o", name)
    whole = Path(name).read_text()
    Path(name).write_text("".join(whole.splitlines(keepends=True)[:5])[:-7])
    run(*DATA_SET, "--count", "9", "-o", name)
    run(*DATA_SET, "--count", "9", "-o", name)

    def rows(text):
        found = rows_of(text) if name.endswith("csv") else map(json.loads, text.splitlines())
        return [(row["text"], row["label"]) for row in found]

    assert rows(Path(name).read_text()) == rows(whole)
    assert Counter(label for _, label in rows(whole)) == {"positive": 5, "sports": 4}


def test_a_label_that_steers_away_is_scored_by_the_lack_of_its_attribute(run):
    words = ["generate", "A dull film", "-a", "positive=-1", "--max-tokens", "2", "--seed", "1"]
    words += ["--temperature", "0.8", "--ease-in", "0", "--ease-off", "1"]  # the same for both
    [row] = rows_of(run(*words, "--count", "1", "--allow-toxic").stdout)
    [scored] = rows_of(run(*words, "-a", "toxic=0", "--format", "csv").stdout)
    assert row["label"] == "not_positive"
    assert float(row["score"]) == pytest.approx(1 - float(scored["positive"]), abs=1e-3)


def test_an_own_attribute_called_toxic_is_a_label_like_any_other(run, tmp_path, monkeypatch):
    own = shutil.copytree(BUNDLED_HEADS, tmp_path / "heads")
    manifest = own / "checkpoint.json"
    manifest.write_text(
        manifest.read_text().replace("negative", "toxic").replace("positive", "kind")
    )
    monkeypatch.setattr("twinserve.cli.batch.flags.load", lambda **_: Twinserve(heads=[own]))
    rows = rows_of(run("generate", "--count", "8", "--max-tokens", "4").stdout)
    assert {"toxic", "kind", "positive"} <= {row["label"] for row in rows}


def test_a_data_set_has_no_duplicates_and_stops_when_only_they_come(run, monkeypatch):
    monkeypatch.setattr("twinserve.cli.batch.dataset._MOST_MISSES", 3)
    words = [*DATA_SET, "--count", "6", "--temperature", "0", "--max-tokens", "1"]
    texts = [row["text"] for row in rows_of(run(*words, fails_with="only duplicates").stdout)]
    assert 1 <= len(set(texts)) == len(texts) <= 2


def test_a_data_set_has_whole_sentences_and_closes_with_its_telling_words(run):
    result = run("generate", "-a", "sports,science", "--count", "6", "--seed", "0")
    for row in rows_of(result.stdout):
        assert not row["text"][0].islower()
        assert row["text"].rstrip("\"'”’)]")[-1] in ".!?…"
    assert re.search(r"give a label away.*\n  science: \S+ \d+%/\d+%.*\n  sports: ", result.stderr)


def test_a_check_drops_the_rows_that_it_disputes(run, monkeypatch):
    def judge(samples):  # even lengths are positive
        return [{"positive": 1 - len(s.text) % 2, "sports": len(s.text) % 2} for s in samples]

    monkeypatch.setattr("twinserve_models.evaluation.steering.judges.load_judge", lambda *_: judge)
    result = run(*DATA_SET, "--count", "8", "--check", "parity")
    rows = rows_of(result.stdout)
    assert {(row["label"], len(row["text"]) % 2) for row in rows} == {
        ("positive", 0),
        ("sports", 1),
    }
    assert "disputed rows" in result.stderr
    run("generate", "-a", "sports", "--count", "1", "--check", "parity", fails_with="two or more")


def test_the_real_command_shows_progress_and_resumes_after_a_kill(run):
    terminal, its_side = pty.openpty()
    command = [TWINSERVE, *DATA_SET, "--device", "cpu", "--count", "10000", "-o", "data.csv"]
    with subprocess.Popen(command, stderr=its_side, env=os.environ | {"TERM": "xterm"}) as process:
        os.close(its_side)
        shown = b""
        while b"/10000" not in shown:
            shown += os.read(terminal, 4096)
        wait_until(lambda: len(rows_of(Path("data.csv").read_text())) >= 3)
        process.kill()
    os.close(terminal)
    before = rows_of(Path("data.csv").read_text())
    run(*DATA_SET, "--count", str(len(before) + 4), "-o", "data.csv")
    after = rows_of(Path("data.csv").read_text())
    assert after[: len(before)] == before
    assert len({row["text"] for row in after}) == len(before) + 4
