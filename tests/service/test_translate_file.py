"""Documents over HTTP: `format` in /translate, /translate/file, and LibreTranslate's files."""

import json
import re
import threading
import time
from contextlib import closing
from http.client import HTTPConnection

import pytest

from service.harness import connect, error_of, serve_command, succeed, wait_until
from twinserve_models.files.documents.formats import PlainText

DOG = "A dog runs on the beach."
STRINGS = json.dumps({"a": DOG, "b": {"again": DOG, "n": 1}})
LIBRE = "/libretranslate/translate_file"


def upload(client, name="en.json", text=STRINGS, path="/translate/file", files=None, **fields):
    files = {"file": (name, text.encode()), **(files or {})}
    return client.post(path, files=files, data={"target": "de"} | fields)


def translate(client, text, target="de", **options):
    [result] = succeed(client, "/translate", text=text, targets=[target], **options)["results"]
    return result["translations"][target]


@pytest.fixture
def german(client):
    return translate(client, DOG)["text"]


@pytest.mark.parametrize(
    ("format", "frame"),
    [
        ("markdown", '---\ntitle: {0}\nslug: dog\n---\n> [{0}](https://example.com "{0}")\n'),
        ("html", '<p title="{0}"><b>{0}</b></p><code>dog</code>'),
        ("icu", "{{gender, select, other {{{}}}}}"),
    ],
)
def test_format_keeps_the_markup(client, german, format, frame):
    assert translate(client, frame.format(DOG), format=format)["text"] == frame.format(german)


def test_icu_gets_the_targets_categories_in_every_sample(client):
    message = "{count, plural, one {# book} other {# books}}"
    czech = translate(
        client, message, "cs", format="icu", source="en", decoding="sample", n=2, seed=1
    )
    for text in (czech["text"], *czech["alternatives"]):
        assert re.findall(r"(\w+) \{[^{}]*#", text) == ["one", "few", "many", "other"]
    response = client.post("/translate", json={"text": message[:-1], "format": "icu"})
    assert "is not closed" in error_of(response, 422)["message"]


def test_the_reply_is_the_translated_file(client, german):
    response = upload(client, "../Grüße.json")
    assert response.json() == {"a": german, "b": {"again": german, "n": 1}}
    assert response.headers["content-type"] == "application/octet-stream"
    assert response.headers["content-disposition"] == (
        "attachment; filename=\"Gr__e.de.json\"; filename*=UTF-8''Gr%C3%BC%C3%9Fe.de.json"
    )
    assert response.headers["x-source-language"] == "en"


def test_a_report_says_what_needs_a_human(client):
    glossary = {"glossary": ("terms.csv", b"en,de\ndog,Vierbeiner\nmoon,Mond\n")}
    reply = upload(client, files=glossary, report="true").json()
    assert "Vierbeiner" in json.loads(reply["text"])["a"]
    assert (reply["name"], reply["translated"]) == ("en.de.json", 2)
    assert reply["findings"][-1]["message"].endswith("the terms moon")


@pytest.mark.parametrize(
    ("request_", "param", "says"),
    [
        ({"name": "a.pdf"}, "file", ".pdf files are not supported"),
        ({"text": '{\n"a"}'}, "file", "en.json, line 2"),
        ({"text": '["これは日本語の文章です。"]'}, "file", "name it as the source"),
        ({"target": "xx"}, "target", "Unknown language"),
        ({"target": ""}, "target", "required"),
        ({"files": {"glossary": ("t.csv", b"a,b\n1,2")}}, "glossary", "two or more"),
    ],
)
def test_a_bad_upload_is_explained(client, request_, param, says):
    error = error_of(upload(client, **request_), 422)
    assert (error["param"], says in error["message"]) == (param, True)


def test_a_file_has_limits_and_needs_the_key(serve):
    client = serve(api_key=["key"], max_file_bytes=2000, max_file_entries=3, max_file_tokens=20)
    error_of(upload(client), 401)
    client.headers["Authorization"] = "Bearer key"
    assert "the limit is 20" in error_of(upload(client), 422)["message"]
    assert "4 entries" in error_of(upload(client, text='["a","b","c","d"]'), 422)["message"]
    error_of(upload(client, text=" " * 2000), 413)
    assert upload(client, text="{}").text == "{}"


def test_parsing_holds_up_no_other_key_and_ends_with_a_hang_up(serve, monkeypatch):
    started, ended = threading.Event(), threading.Event()

    def endless(page):
        started.set()
        try:
            while True:
                page.add("markup", (0, 0))
                time.sleep(0.01)
        finally:
            ended.set()

    monkeypatch.setattr(PlainText, "_read", endless)
    client = serve(api_key=["one", "two"])
    request = client.build_request(
        "POST", "/translate/file", files={"file": ("a.txt", b"")}, data={"target": "de"}
    )
    with closing(HTTPConnection(request.url.host, request.url.port)) as connection:
        headers = {**request.headers, "Authorization": "Bearer one"}
        connection.request("POST", request.url.path, request.read(), headers)
        assert started.wait(60)
        assert client.get("/health").is_success and upload(client, api_key="two").is_success
        assert not ended.is_set()
    assert ended.wait(60)


def test_the_servers_memory_fills_entries_before_the_model(tmp_path):
    (memory := tmp_path / "reviewed.csv").write_text(f"en,de\n{DOG},Am Strand rennt ein Hund.\n")
    words = "--device", "cpu", "--only", "translation", "--memory", str(memory)
    with serve_command(tmp_path, *words) as server, connect(server.url) as client:
        reply = upload(client, text=json.dumps([DOG, "A man sings."]), report="true").json()
    assert json.loads(reply["text"])[0] == "Am Strand rennt ein Hund."
    assert (reply["from_memory"], reply["translated"]) == (1, 1)


def test_libretranslates_download_waits_for_a_bounded_time_and_size(serve):
    client = serve(api_key=["key"], max_download_bytes=5000, download_seconds=2)
    fields = {"name": "my dog#1.txt", "text": "123\n", "path": LIBRE, "source": "en"}
    assert upload(client, **fields).status_code == 403
    address = upload(client, **fields, api_key="key").json()["translatedFileUrl"]
    download = client.get(address)
    assert (download.text, download.headers["x-content-type-options"]) == ("123\n", "nosniff")
    assert upload(client, **fields, api_key="key").status_code == 429
    wait_until(lambda: client.get(address).status_code == 404)
    assert "kept for 2 seconds" in client.get(address).json()["error"]
    assert upload(client, **fields, api_key="key").status_code == 200
