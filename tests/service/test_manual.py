"""The examples in the README and in docs/ run, and their replies are as shown."""

import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from twinserve.api.errors import ErrorType
from twinserve.settings import Settings
from twinserve_models.options import options_of
from twinserve_models.steering.requests import GenerationRequest, ScoreRequest
from twinserve_models.translation.requests import JointRequest, TranslationRequest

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


def blocks_of(name, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / name).read_text(), re.S)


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
        about = [f"about:{request['about']}"] if "about" in request else []
        assert set(choice["attributes"]) == {*request.get("attributes", []), *about}


@pytest.mark.parametrize(("command", "reply"), CALLS)
def test_a_curl_example_gives_the_reply_that_is_shown(server, command, reply):
    command = command.replace("localhost:8000", server.url.removeprefix("http://"))
    output = subprocess.run(command, shell=True, capture_output=True, check=True).stdout
    shown, real = json.loads(reply), json.loads(output)
    assert_agrees(shown, real)
    if body := re.search(r"-d '(\{.*\})'", command, re.S):
        for each in (shown, real):
            assert_obeys(json.loads(body[1]), each)
    # Nothing is drawn, and int8 differs little between CPUs.
    if re.search(r"/score\s", command) and "results" in shown:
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
    blocks = blocks_of(name, "python")
    assert blocks
    exec("\n".join(blocks).replace("http://localhost:8000", server.url), {})


@pytest.mark.skipif(not shutil.which("xgettext"), reason="no GNU gettext on PATH")
def test_the_small_app_comes_to_speak_czech(run, server):
    Path("app.py").write_text(*blocks_of("documents.md", "python"))
    Path("terms.csv").write_text(*blocks_of("documents.md", "csv"))
    Path("docs").mkdir()
    Path("docs/index.md").write_text("The **reading list** is long.\n")
    [app], [pages] = blocks_of("documents.md", "sh"), blocks_of("sites.md", "sh")
    [upload] = [block for block in blocks_of("api.md", "sh") if "/translate/file" in block]
    upload = upload.replace("localhost:8000", server.url)
    printed = ""
    for line in (app + pages + upload).replace("\\\n", "").splitlines():
        if line.startswith("twinserve "):
            run(*shlex.split(line)[1:])
        else:
            printed += subprocess.check_output(line, shell=True, text=True)
    greeting, _, books = printed.splitlines()
    assert "Ada" in greeting
    assert "Welcome" not in greeting
    assert "5" in books
    assert "Leseliste" in Path("docs/de/index.md").read_text()
    assert "nplurals=3" in Path("locale/cs/LC_MESSAGES/app.po").read_text()
    assert "Language: de" in Path("de.po").read_text()


def test_the_commands_for_tables_run(run):
    Path("products.csv").write_text("id,description\n1,A red chair.\n")
    Path("pairs.tsv").write_text("en\tde\nA dog runs.\tEin Hund rennt.\nA cat.\tA cat.\n")
    for line in blocks_of("files.md", "sh")[0].splitlines():
        run(*shlex.split(line.partition("twinserve ")[2]), stdin="Lovely food\n")
    assert Path("translated.csv").read_text().startswith("id,description,de,fr,de_confidence")
    assert [row[:5] for row in Path("clean.tsv").read_text().splitlines()[1:]] == ["A dog"]


def test_every_setting_error_and_metric_is_listed(client):
    manual = "".join(page.read_text() for page in PAGES)
    flags = [f"--{name.replace('_', '-')}" for name in Settings.model_fields]
    metrics = re.findall(r"^# TYPE twinserve_(?!process_)(\w+)", client.get("/metrics").text, re.M)
    names = [*flags, *ErrorType, *metrics]
    assert [name for name in names if f"`{name}" not in manual.replace("`--no-", "`--")] == []


def test_every_option_is_in_the_api_page():
    page = (ROOT / "docs" / "api.md").read_text()
    requests = (GenerationRequest, ScoreRequest, TranslationRequest, JointRequest)
    names = [name for request in requests for name in options_of(request)]
    assert [name for name in names if not re.search(f'[`"]{name}[`"]', page)] == []


def test_models_reports_every_limit_of_a_request(client):
    page = (ROOT / "docs" / "configuration.md").read_text()
    section = page.partition("## Limits of a request")[2].partition("## ")[0]
    names = {flag.replace("-", "_") for flag in re.findall(r"`--([\w-]+)`", section)}
    assert names
    assert names <= client.get("/models").json()["limits"].keys()


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_to_a_file_and_its_heading():
    cards = ROOT.glob("models/twinserve_models/checkpoints/*/README.md")
    broken = []
    for page in (*PAGES, *cards, ROOT / "CHANGELOG.md"):
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{page.name}: {name}#{anchor}")
    assert broken == []
