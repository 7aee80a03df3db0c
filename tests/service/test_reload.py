"""Reading heads and the glossary again while the server runs."""

import json
import shutil
import weakref
from concurrent.futures import ThreadPoolExecutor

from service.harness import metric, reload, succeed, wait_until
from twinserve_models.steering.heads.store import BUNDLED_HEADS

STEERED = {"prompt": "The lake", "max_tokens": 6, "min_tokens": 6, "seed": 3}


def copy_heads(folder, prefix):
    """The bundled heads under other names."""
    manifest = shutil.copytree(BUNDLED_HEADS, folder, dirs_exist_ok=True) / "checkpoint.json"
    content = json.loads(manifest.read_text())
    for head in content["config"]["heads"]:
        head["labels"] = [prefix + label for label in head["labels"]]
    manifest.write_text(json.dumps(content))


def test_new_heads_serve_while_a_running_request_keeps_the_old(serve, models, tmp_path):
    client, body = serve(heads=[tmp_path]), STEERED | {"attributes": ["positive"]}
    succeed(client, "/generate", **body)  # so that both of the next two find the prompt cached
    before = succeed(client, "/generate", **body)
    models.decoders["steering"].held = True
    with ThreadPoolExecutor() as pool:
        running = pool.submit(succeed, client, "/generate", **body)
        wait_until(lambda: metric(client, "num_requests_running") == 1)
        copy_heads(tmp_path / "mine", "my_")
        assert reload(client) == "ok"
        after = succeed(client, "/generate", **STEERED, attributes=["my_positive"])
        models.decoders["steering"].held = False
    assert after["fingerprint"] != before["fingerprint"]
    assert after["choices"][0]["text"] == before["choices"][0]["text"]
    assert running.result() | {"id": before["id"]} == before


def test_only_changed_heads_get_new_tables(default_model, tmp_path):
    def tables(model):
        return [each.token_table for each in (model._attributes.about, *model._attributes.heads)]

    copy_heads(tmp_path, "first_")
    before = default_model.with_heads([tmp_path])
    copy_heads(tmp_path, "second_")
    pairs = zip(tables(before), tables(before.with_heads([tmp_path])), strict=True)
    assert [old is new for old, new in pairs] == [True] * 4 + [False] * 2


def test_an_empty_folder_stands_for_no_heads(serve, tmp_path):
    client = serve(heads=[tmp_path])
    copy_heads(tmp_path / "mine", "my_")
    assert reload(client) == "ok"
    shutil.rmtree(tmp_path / "mine")
    (tmp_path / ".gitignore").touch()
    assert reload(client) == "ok"
    assert "my_positive" not in client.get("/models").json()["steering"]["attributes"]
    tmp_path.rename(tmp_path.with_suffix(".moved"))
    assert reload(client) == "failed"


def test_replaced_heads_are_freed_and_bad_ones_change_nothing(serve, tmp_path, caplog):
    client = serve(heads=[tmp_path])
    copy_heads(tmp_path, "first_")
    reload(client)
    succeed(client, "/generate", **STEERED, attributes=["first_positive"])
    first = client.service.models
    first = [weakref.ref(first.steering), weakref.ref(first.decoders["steering"])]
    copy_heads(tmp_path, "second_")
    reload(client)
    reply = succeed(client, "/generate", **STEERED, attributes=["second_positive"])
    reload(client)
    assert [ref() for ref in first] == [None, None]

    next(tmp_path.glob("*.safetensors")).write_bytes(b"half")
    assert reload(client) == "failed"
    again = succeed(client, "/generate", **STEERED, attributes=["second_positive"])
    assert again["fingerprint"] == reply["fingerprint"]
    assert any("truncated" in str(getattr(r, "fields", "")) for r in caplog.records)


def test_the_servers_glossary_reaches_every_route_and_is_read_again(serve, tmp_path):
    (table := tmp_path / "terms.csv").write_text("en,de\ndog,Wauzi\n")
    client, text = serve(glossary=table), "The dog sleeps."

    def translate(**options):
        reply = succeed(client, "/translate", text=text, source="en", targets=["de"], **options)
        return reply["results"][0]["translations"]["de"]["text"], reply["fingerprint"]

    assert reload(client) == "ok"
    languages = {"source": "en", "target": "de"}
    libre = succeed(client, "/libretranslate/translate", q=text, **languages)
    file = client.post("/translate/file", data=languages, files={"file": ("a.txt", text)})
    first, fingerprint = translate()
    assert all("Wauzi" in each for each in (first, libre["translatedText"], file.text))
    assert "Köter" in translate(glossary={"de": {"dog": "Köter"}})[0]

    table.write_text("en,de\ndog,Bello\n")
    assert reload(client) == "ok"
    second = translate()
    assert "Bello" in second[0]
    assert second[1] != fingerprint
    table.write_text("en\n")
    assert reload(client) == "failed"
    assert translate() == second
