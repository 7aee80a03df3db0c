"""The examples in the README and in docs/ run, and their replies are as shown."""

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


# What depends on the weights or on a draw. Every other value has to be exactly as shown.
SCORES = {"confidence", "logprob", "perplexity"}
COUNTS = {"rounds", "completion_tokens", "cached_tokens"}
NUMBERS = re.compile(r"\.(attributes|token_logprobs|top_logprobs)\b")
WORDING = re.compile(r"\.(choices|translations|texts)\b|^reply\.(id|fingerprint)$")


def assert_agrees(shown, real, where="reply"):
    """A page may leave out fields, and the ends of lists."""
    name = where.rpartition(".")[2]
    if isinstance(shown, dict):
        assert shown.keys() <= real.keys(), where
        for key in shown:
            assert_agrees(shown[key], real[key], f"{where}.{key}")
    elif name == "glossary_applied":
        assert shown == real, where
    elif isinstance(shown, list):
        assert len(shown) <= len(real), where
        for item, real_item in zip(shown, real, strict=False):
            assert_agrees(item, real_item, where)
    elif name in SCORES | COUNTS or NUMBERS.search(where):
        assert isinstance(real, int | float), where
        assert (real < 0) == (shown < 0), where
    elif WORDING.search(where) and name != "index":
        assert isinstance(real, type(shown)), where
        assert real or not shown, where
    else:
        assert shown == real, where


def assert_obeys(request, reply):
    """What the request's controls guarantee, in the page's reply as in the server's."""
    for result in reply.get("results", []):
        written = result.get("texts") or {
            language: each.get("text") for language, each in result.get("translations", {}).items()
        }
        if wanted := request.get("targets") or request.get("languages"):
            assert list(written) == wanted
        for language, text in written.items():
            terms = request.get("glossary", {}).get(language, {}).values()
            words = request.get("partial", {}).get(language, "").split()
            for phrase in (*terms, *words, *request.get("keep", [])):
                assert phrase.casefold() in text.casefold()
        if tokens := result.get("tokens"):
            assert "".join(token["text"] for token in tokens) == request["text"]
            total = sum(token["logprob"] for token in tokens)
            assert result["logprob"] == pytest.approx(total, abs=0.01 * len(tokens))
    for choice in reply.get("choices", []):
        assert list(choice["attributes"]) == list(request.get("attributes", []))


@pytest.mark.parametrize(("command", "reply"), CALLS)
def test_a_curl_example_gives_the_reply_that_is_shown(server, command, reply):
    command = command.replace("localhost:8000", server.url.removeprefix("http://"))
    output = subprocess.run(command, shell=True, capture_output=True, check=True).stdout
    shown, real = json.loads(reply), json.loads(output)
    assert_agrees(shown, real)
    if body := re.search(r"-d '(\{.*\})'", command, re.S):
        for each in (shown, real):
            assert_obeys(json.loads(body[1]), each)
    if re.search(r"/score\s", command):  # nothing is drawn, and int8 differs little between CPUs
        for page, served in zip(shown["results"], real["results"], strict=False):
            assert page["logprob"] == pytest.approx(served["logprob"], rel=0.05)
            for name, score in page["attributes"].items():
                assert score == pytest.approx(served["attributes"][name], abs=0.05)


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
