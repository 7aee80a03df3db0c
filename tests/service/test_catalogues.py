"""Apps' catalogues on the command line, with the bundled weights."""

import json
from pathlib import Path

DOG = "A dog runs on the beach."


def test_a_string_catalog_is_updated_in_place_or_copied(run):
    path = Path("Localizable.xcstrings")
    path.write_text(first := json.dumps({"sourceLanguage": "en", "strings": {DOG: {}}}))
    run("translate", path.name, "-t", "de,fr", fails_with="holds all its languages")
    run("translate", path.name, "-t", "de,fr", "-o", "Copy.xcstrings")
    run("translate", path.name, "-t", "de,fr", "-o", "Copy.xcstrings")
    assert path.read_text() == first

    run("translate", path.name, "-t", "de,fr", "--update")
    assert path.read_text() == Path("Copy.xcstrings").read_text()
    catalog = json.loads(path.read_text())
    assert list(catalog["strings"][DOG]["localizations"]) == ["de", "fr"]
    assert run("translate", path.name, "--check").stderr.count("up to date") == 2

    catalog["strings"][DOG]["localizations"]["en"] = {"stringUnit": {"value": "A cat sleeps."}}
    path.write_text(json.dumps(catalog))
    run("translate", path.name, "--check", fails_with="2 files need work")
    run("translate", path.name, "-t", "de", "--update")
    run("translate", path.name, "--check", fails_with="1 file needs work")


def test_a_regions_file_needs_only_what_differs(run):
    for folder, keys in {"values": "ab", "values-de": "ab", "values-de-rCH": "a"}.items():
        Path(folder).mkdir()
        strings = "".join(f'<string name="{key}">Word</string>' for key in keys)
        Path(folder, "strings.xml").write_text(f"<resources>{strings}</resources>")
    command = "translate", "values/strings.xml", "-o", "values-{lang}/strings.xml", "--check"
    assert "values-de-rCH/strings.xml: up to date" in run(*command).stderr
    Path("values-de/strings.xml").unlink()
    run(*command, fails_with="1 file needs work")


def test_the_server_names_a_catalogue_as_its_platform_does(client):
    def upload(name, text):
        reply = client.post("/translate/file", files={"file": (name, text)}, data={"target": "de"})
        return reply.headers["Content-Disposition"].split('"')[1], reply.text

    name, text = upload("messages_en.properties", f"a={DOG}")
    assert (name, "Hund" in text) == ("messages_de.properties", True)
    name, text = upload("A.xcstrings", json.dumps({"sourceLanguage": "en", "strings": {DOG: {}}}))
    german = json.loads(text)["strings"][DOG]["localizations"]["de"]["stringUnit"]["value"]
    assert (name, "Hund" in german) == ("A.xcstrings", True)
