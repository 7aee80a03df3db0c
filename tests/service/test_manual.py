"""The examples in the README and in docs/ run, and their replies look as they are shown."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from twinserve.api.errors import ErrorType
from twinserve.settings import Settings

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
CALL_AND_REPLY = re.compile(r"```sh\n(curl [^`]*localhost:8000[^`]*)```\s*```json\n(.*?)```", re.S)
CALLS = [
    pytest.param(command, reply, id=f"{page.name}-{number}")
    for page in PAGES
    for number, (command, reply) in enumerate(CALL_AND_REPLY.findall(page.read_text()), 1)
]


def assert_looks_like(shown, real, where="reply"):
    """Sampled text and scores differ between machines, and a page may leave fields out."""
    if isinstance(shown, dict):
        assert shown.keys() <= real.keys(), where
        for name in shown:
            assert_looks_like(shown[name], real[name], f"{where}.{name}")
    elif isinstance(shown, list):
        assert len(shown) <= len(real), where
        for item, real_item in zip(shown, real, strict=False):
            assert_looks_like(item, real_item, f"{where}[]")
    else:
        assert type(shown) is type(real) or {type(shown), type(real)} == {int, float}, where


@pytest.mark.parametrize(("command", "reply"), CALLS)
def test_a_curl_example_gives_the_reply_that_is_shown(server, command, reply):
    command = command.replace("localhost:8000", server.url.removeprefix("http://"))
    real = subprocess.run(command, shell=True, capture_output=True, check=True).stdout
    assert_looks_like(json.loads(reply), json.loads(real))


def test_the_readme_shows_the_three_calls():
    commands = [command for command, _ in CALL_AND_REPLY.findall(PAGES[0].read_text())]
    paths = {re.search(r"8000(/[\w/]*)", command)[1] for command in commands}
    assert paths >= {"/generate", "/translate", "/score"}


@pytest.mark.parametrize("name", ["python.md", "clients.md"])
def test_the_python_examples_run(server, library, monkeypatch, name):
    monkeypatch.setattr("twinserve.Twinserve", lambda: library)
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / name).read_text(), re.S)
    assert blocks
    exec("\n".join(blocks).replace("http://localhost:8000", server.url), {})


def test_every_setting_error_and_metric_is_listed(client):
    manual = "".join(page.read_text() for page in PAGES)
    flags = [f"--{name.replace('_', '-')}" for name in Settings.model_fields]
    metrics = re.findall(r"^# TYPE twinserve_(?!process_)(\w+)", client.get("/metrics").text, re.M)
    names = [*flags, *ErrorType, *metrics]
    assert [name for name in names if f"`{name}" not in manual] == []
