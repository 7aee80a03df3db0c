"""A limit or a hang-up stops a parser before it has read all of its file."""

from contextvars import copy_context

import pytest

from twinserve_models.errors import DataError
from twinserve_models.files.documents.budget import AbandonedError, awaited, limited
from twinserve_models.files.documents.formats import open_document

# Each ends in a fault, which a parser that has been stopped never sees.
FILES = {
    "a.yml": "- 1\n" * 301 + "[",
    "a.xml": "<resources>" + "<a/>" * 301,
    "a.po": "".join(f'msgid "Dog {n}"\nmsgstr ""\n\n' for n in range(11)) + "Cat",
    "a.html": "<b>" * 301 + "<a" * 30,
    "a.srt": "00:00:01,000 --> 00:00:02,000\nDog\n\n" * 11 + "Cat",
}


@pytest.mark.parametrize("name", FILES)
def test_a_limit_stops_the_parser(name, monkeypatch):
    monkeypatch.setattr("twinserve_models.files.documents.budget._LEAST_PIECES", 0)
    with limited(10), pytest.raises(DataError, match=r"The file has more than (10|300) "):
        open_document(FILES[name].encode(), name, "utf-8")


@pytest.mark.parametrize("name", FILES)
def test_work_that_no_one_waits_for_ends(name):
    with awaited():
        of_its_thread = copy_context()
    with pytest.raises(AbandonedError):
        of_its_thread.run(open_document, FILES[name].encode(), name, "utf-8")


def test_a_heading_counts_as_one_entry():
    with limited(10):
        assert len(open_document(b"# Dog\n\n" * 10, "a.md").document.entries) == 10
