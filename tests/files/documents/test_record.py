import json
import subprocess
from dataclasses import replace

import pytest

from files.documents.stand_in import Translation
from twinserve_models.errors import DataError
from twinserve_models.files.documents.updates.record import parse_record

# As the release 88a1615 wrote them.
FORMAT_1 = {
    "a.json": (
        '{"steps":["Wash your hands.","Open the door.","Close the window."]}',
        '{"steps":["Tür auf","Fenster zu"]}',
        {"steps.0": "10d9ef0c0771", "steps.1": "f7942bbe7aec"},
        '{"steps":["WASH YOUR HANDS.","Tür auf","Fenster zu"]}',
    ),
    "a.md": (
        "Do not drink.\n\nOpen the door. Close the window.\n\nThe cat sleeps.\n",
        "Tür auf, Fenster zu.\n\nMiez pennt.\n",
        {"b120733336ac": "b120733336ac", "f6d023669bad": "f6d023669bad"},
        "DO NOT DRINK.\n\nTür auf, Fenster zu.\n\nMiez pennt.\n",
    ),
    "site.md": (
        "---\ntitle: The red house\ndescription: A dog runs\n---\n\n## The garden {#garden}\n\n"
        "The cat sleeps.\n\nOpen the door.\n",
        "---\ntitle: Haus\ndescription: A dog runs\n---\n\n## Hof {#garden}\n\nMiez.\n\nAuf!\n",
        {each: each for each in ("40d645ddcab1", "6d69330e3a7d", "f6d023669bad", "a1e83c80f5c3")},
        "---\ntitle: Haus\ndescription: A DOG RUNS\n---\n\n## Hof {#garden}\n\nMiez.\n\nAuf!\n",
    ),
    "a.yml": (
        'a: "Close the window."\nb: "Open the door."\n',
        'a: Tür auf\nb: "Open the door."\n',
        {"a": "10d9ef0c0771", "b": "untranslated 10d9ef0c0771"},
        'a: CLOSE THE WINDOW.\nb: "Tür auf"\n',
    ),
}


@pytest.mark.parametrize("name", FORMAT_1)
def test_a_record_of_format_1_still_tells_what_each_entry_translates(name):
    source, own, digests, expected = FORMAT_1[name]
    german = Translation(name, source, own, record=parse_record(json.dumps(digests), "record"))
    assert (german.text, german.retired) == (expected, [])
    assert (german.update(source).text, german.asked) == (expected, [])


@pytest.mark.parametrize("style", ["--union", "--no-diff3", "--diff3"])
def test_the_records_of_two_branches_merge_by_keeping_both_sides(tmp_path, style):
    sources = {
        "ours": '{"a": "Up", "b": "In"}',
        "base": '{"a": "Up"}',
        "theirs": '{"a": "Up", "c": "On"}',
    }
    for name, source in sources.items():
        record = replace(Translation("a.json", source).record, untouched=name)
        (tmp_path / name).write_bytes(record.spell())
    command = ["git", "merge-file", "-p", style, *sources]
    merged = subprocess.run(command, cwd=tmp_path, capture_output=True, check=False).stdout
    assert [note.key for note in parse_record(merged.decode(), "").entries] == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ('{"format": 2,\n]\n', "record, line 2: this record is damaged"),
        ("[]", "damaged"),
        ('{"format": 2, "source": "en", "untouched": null, "retired": [{"key": 1}]}', "damaged"),
        ('{"format": 3}', "newer twinserve"),
    ],
)
def test_a_record_that_cannot_be_read_is_refused(text, says):
    with pytest.raises(DataError, match=says):
        parse_record(text, "record")
