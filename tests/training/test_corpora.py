import csv
import gzip
import io
import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from twinserve_models.data.corpus import hold_out, merge_rows
from twinserve_models.errors import DataError
from twinserve_models.training.translator.readers import read_tables

RECORDS = [
    {"en": "The door, sadly, is shut.", "de": "Die Tür ist leider zu."},
    {"en": '"Run," she said.', "de": '"Lauf", sagte sie.'},
    {"en": "Salt & pepper", "de": "Salz & Pfeffer"},
]


def table(records, delimiter=","):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(records[0]), delimiter=delimiter)
    writer.writeheader()
    writer.writerows(records)
    return text.getvalue()


def tmx(records):
    units = "".join(
        f'<tu><tuv xml:lang="EN-US"><seg><ph>x</ph>{r["en"]}</seg></tuv>'
        f'<tuv xml:lang="de-DE"><seg>{r["de"]}</seg></tuv></tu>\n'
        for r in records
    )
    return f"<tmx><body>\n{units.replace('&', '&amp;')}</body></tmx>"


def read(folder, files, encoding="utf-8", languages=()):
    for name, text in files.items():
        content = text.encode(encoding)
        (folder / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
    return [list(table) for table in read_tables([folder / name for name in files], languages)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("suffix", ["", ".gz"])
@pytest.mark.parametrize(
    "files",
    [
        {f"a.{key}": "\r\n".join(r[key] for r in RECORDS) for key in ("en", "de")},
        {"a.tsv": "en\tde\n" + "".join(f"{r['en']}\t{r['de']}\n" for r in RECORDS)},
        {"a.csv": table(RECORDS)},
        {"a.csv": table([{"id": 1, "English": r["en"], "German": r["de"]} for r in RECORDS], ";")},
        {"a.jsonl": "\n".join(map(json.dumps, RECORDS))},
        {"a.jsonl": "\n".join(json.dumps({"translation": record}) for record in RECORDS)},
        {"a.tmx": tmx(RECORDS)},
    ],
    ids=["lines", "tsv", "csv", "spreadsheet", "jsonl", "nested", "tmx"],
)
def test_every_format_gives_the_same_records(tmp_path, files, suffix, encoding):
    named = {name + suffix: text for name, text in files.items()}
    assert read(tmp_path, named, encoding) == [RECORDS]


sentences = st.text("ab ü,;\"'\t\n", max_size=12).map(lambda text: f"Go {text} on")


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.lists(st.fixed_dictionaries({"en": sentences, "de": sentences}), min_size=1, max_size=5))
def test_any_sentence_survives_a_csv(tmp_path_factory, records):
    assert read(tmp_path_factory.getbasetemp(), {"any.csv": table(records)}) == [records]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.en": "One\nTwo\nThree", "a.de": "Eins\nZwei"}, r"a\.de, line 3"),
        ({"a.jsonl": '{"en": "One", "de": "Eins"}\n{"en": '}, r"a\.jsonl, line 2"),
        ({"a.tmx": "<tmx>\n<tu></tmx>"}, r"a\.tmx, line 2"),
        ({"a.csv": "source,target\nOne day,Ein Tag"}, "named after a language"),
        ({"corpus.txt": "One"}, "neither a format"),
    ],
)
def test_a_bad_file_is_refused_with_its_name_and_line(tmp_path, files, message):
    with pytest.raises(DataError, match=message):
        read(tmp_path, files)


def test_a_slipped_line_is_found_even_when_the_counts_agree(tmp_path):
    rng = random.Random(0)
    lines = ["word " * rng.randint(2, 30) for _ in range(400)]
    slipped = [*lines[:200], *lines[201:], "more"]
    with pytest.raises(DataError, match=r"a\.de, near line (19\d|20\d)"):
        read(tmp_path, {"a.en": "\n".join(lines), "a.de": "\n".join(slipped)})


def test_a_language_with_no_code_is_named_by_the_user(tmp_path):
    files = {"a.csv": "en,pirate\nHello there,Ahoy there"}
    [[record]] = read(tmp_path, files, languages=["pirate"])
    assert record == {"en": "Hello there", "pirate": "Ahoy there"}


def test_bilingual_tables_join_on_their_common_language():
    german = [{"en": "Hi.", "de": "Hallo."}, {"en": "Hi.", "de": "Servus."}]
    french = [{"en": "Hi.", "fr": "Salut."}, {"en": "Alone.", "fr": ""}]
    assert merge_rows([german, french])[:] == [
        {"en": ["Hi."], "de": ["Hallo.", "Servus."], "fr": ["Salut."]},
        {"en": ["Alone."]},
    ]


def test_a_cell_may_hold_several_wordings_in_any_spelling():
    record = {
        "en": "It’s\tme.",
        "de": "Ich bin’s.\x1f Ich bin es.\x1f-\x1fIch bin's.",
        "fr": "?",
    }
    assert merge_rows([[record]])[0] == {"en": ["It's me."], "de": ["Ich bin's.", "Ich bin es."]}


def test_held_out_rows_do_not_depend_on_the_order():
    records = [{"en": f"Row {n}", "de": f"Zeile {n}"} for n in range(200)]
    training, validation = hold_out(merge_rows([records]), 0.1)
    assert validation == hold_out(merge_rows([records[::-1]]), 0.1)[1]
    assert 0 < len(validation) == 200 - len(training)


def test_a_column_of_keys_is_not_indonesian(tmp_path):
    files = {"a.csv": "id,en,de\nmenu.save,Save,Speichern\nmenu.open,Open,Öffnen"}
    assert read(tmp_path, files)[0][0] == {"en": "Save", "de": "Speichern"}


def test_a_placeholder_of_tmx_parts_two_words(tmp_path):
    files = {"a.tmx": tmx([{"en": "A<ph>br</ph>dog", "de": "Ein H<bpt>b</bpt>und"}])}
    assert read(tmp_path, files) == [[{"en": "A dog", "de": "Ein Hund"}]]


def test_cells_come_as_they_are_even_from_a_column_that_starts_empty(tmp_path):
    rows = [f'"Row {n}," he said.\t' for n in range(300)] + ['"Go\tJdi\x1fBěž']
    (tmp_path / "a.tsv").write_text("\n".join(["en\tcs", *rows]))
    [table] = read_tables([tmp_path / "a.tsv"])
    expected = [dict(zip(("en", "cs"), row.split("\t"), strict=True)) for row in rows]
    assert list(table) == list(table) == expected
