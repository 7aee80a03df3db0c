"""Several translators side by side: t5-small, the bundled one, and random ones."""

import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import tiny_translators
from service.harness import error_of, metric, reload, serve_in_thread, succeed, wait_until
from twinserve import InputError, Twinserve
from twinserve.service import load_models
from twinserve_models.errors import LoadError
from twinserve_models.runtime.manifest import BUNDLED, MANIFEST
from twinserve_models.translation.languages.names import resolve_language

T5, KERMIT = "google-t5/t5-small", "kermit-en-de-fr-cs"
DOG = "The dog sleeps in the garden."


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    root = tmp_path_factory.mktemp("translators")
    with tiny_translators.cache_in(root):
        yield {
            "root": root,
            "en-es": str(tiny_translators.marian(root / "en-es")),
            "es-en": str(tiny_translators.marian(root / "es-en", "es", "en")),
        }


@pytest.fixture(scope="module")
def client(folders):
    names = [T5, folders["en-es"], folders["es-en"]]
    with serve_in_thread(load_models, only="translation", translator=names, device="cpu") as client:
        wait_until(lambda: client.get("/ready").is_success, 600)
        yield client


def translate(client, text, **options):
    [result] = succeed(client, "/translate", text=text, **options)["results"]
    return result["translations"]


def test_each_pair_goes_to_the_first_translator_that_has_it(client):
    found = translate(client, DOG, targets=["Romanian", "de-AT", "cs", "es", "en"])
    assert [each["model"] for each in found.values()] == [T5, T5, KERMIT, "en-es", ""]
    assert ("Garten" in found["de"]["text"], "grădin" in found["ro"]["text"]) == (True, True)
    assert found["en"]["text"] == DOG
    assert list(translate(client, "Good morning!", source="en")) == ["de", "fr", "ro", "es"]


def test_a_pair_that_falls_to_the_bundled_translator_gets_a_warning(client):
    [result] = succeed(client, "/translate", text=DOG, targets=["de", "cs"])["results"]
    assert [each[:3] for each in result["warnings"] if "commercial" in each] == ["cs:"]
    for target, count in (("de", 0), ("cs", 1)):
        form, files = {"target": target, "report": True}, {"file": ("a.md", DOG)}
        findings = client.post("/translate/file", data=form, files=files).json()["findings"]
        assert sum("commercial" in each["message"] for each in findings) == count


def test_a_pair_that_none_has_goes_through_english_with_its_glossary(client):
    text, glossary = "Der Hund von {name} schläft im Garten.", {"ro": {"Garten": "Ωgrădină"}}
    found = translate(client, text, targets=["ro"], glossary=glossary)["ro"]
    assert (found["model"], found["glossary_applied"]) == (f"{KERMIT} + {T5}", ["Garten"])
    assert [found["text"].count(part) for part in ("{name}", "Ωgrădină", "Hund")] == [1, 1, 0]


@pytest.mark.parametrize(("text", "source"), [("Hast du Zeit?", "de"), ("Hi.", "en"), ("", "auto")])
def test_formality_is_refused_at_once_where_the_last_translator_lacks_it(client, text, source):
    body = {"text": text, "source": source, "targets": ["ro"], "formality": "informal"}
    refusal = error_of(client.post("/translate", json=body), 422)
    assert "does not support formality in ro" in refusal["message"]


def test_detection_and_the_lists_of_languages_follow_the_translators(client):
    spanish = "El perro duerme en el jardín de mi casa."
    assert translate(client, spanish, targets=["de"])["de"]["model"] == f"es-en + {T5}"
    offered = {each["code"]: each for each in client.get("/libretranslate/languages").json()}
    assert (offered["ro"]["targets"], "ro" in offered["cs"]["targets"]) == (["ro"], True)
    t5, marian, *_ = client.get("/models").json()["translation"]["translators"]
    assert t5["pairs"] == [{"sources": ["en"], "targets": ["de", "fr", "ro"]}]
    assert (t5["licence"], marian["licence"], t5["controls"]) == ("apache-2.0", "cc-by-4.0", [])


@pytest.mark.parametrize("target", ["ro", "es"], ids=["a real model", "one that writes noise"])
def test_every_placeholder_tag_and_term_comes_back_once(client, target):
    kept = ["%(name)s", "{count}", "<b>", "</b>", "https://example.org/a_b", "🙂", "Łódź"]
    text = "Hello %(name)s, <b>{count} files</b> from the city are at https://example.org/a_b 🙂"
    glossary = {target: {"city": "Łódź"}}
    found = translate(client, text, source="en", targets=[target], glossary=glossary)[target]
    assert [found["text"].count(part) for part in kept] == [1] * len(kept)
    if target == "es":
        assert found["problems"]
        assert found["confidence"] < 0.2


def test_a_capital_that_t5_lacks_is_put_back(client):
    german = translate(client, "Similar problems exist.", source="en", targets=["de"])["de"]
    assert (german["text"].split()[0], german["problems"]) == ("Ähnliche", [])
    assert translate(client, "Six men sing.", targets=["ro"])["ro"]["text"].startswith("Șase ")


@pytest.mark.parametrize(
    ("options", "param", "says"),
    [
        ({"known": {"fr": "Le chien dort."}}, "known", f"{T5} does not support known"),
        ({"partial": {"de": "Hund"}}, "partial", f"{T5} does not support partial"),
        ({"decoding": "sample"}, "decoding", f"{T5} does not support sample"),
        ({"source": "cs", "targets": ["ro"], "trace": True}, "trace", "through English"),
        ({"source": "ro"}, "targets", "from ro into de"),
    ],
)
def test_what_a_translator_lacks_is_refused_by_name(client, options, param, says):
    body = {"text": DOG, "source": "en", "targets": ["de"]} | options
    error = error_of(client.post("/translate", json=body), 422)
    assert (error["param"], says in error["message"]) == (param, True)


def test_libretranslates_alternatives_are_left_out_where_none_can_be_sampled(client):
    reply = succeed(client, "/libretranslate/translate", q=DOG, target="ro", alternatives=3)
    assert ("grădin" in reply["translatedText"], reply["alternatives"]) == (True, [])


def test_scores_come_from_each_pairs_translator(client):
    right = {"ro": "Câinele doarme 12 ore.", "cs": "Pes spí 12 hodin."}
    wrong = {"ro": "Mâine cumpărăm 3 mașini noi.", "cs": "Zítra koupíme nové auto."}
    items = [{"text": "The dog sleeps 12 hours.", "translations": each} for each in (right, wrong)]
    good, bad = (
        r["translations"] for r in succeed(client, "/score/translations", items=items)["results"]
    )
    assert all(good[tag]["confidence"] > 2 * bad[tag]["confidence"] for tag in right)
    assert bad["ro"]["failed_checks"] == ["figures"]


def test_joint_samples_come_from_kermit(client):
    [sample] = succeed(client, "/generate/parallel", languages=["en", "de"], seed=1)["results"]
    assert list(sample["texts"]) == ["en", "de"]
    refusal = client.post("/generate/parallel", json={"languages": ["en", "ro"]})
    assert "need a KERMIT" in error_of(refusal, 422)["message"]


def test_requests_share_batches(client):
    def steps_of_one():
        return metric(client, "batch_size_bucket", decoder="translation", le="1.0")

    def larger_steps():
        return metric(client, "batch_size_count", decoder="translation") - steps_of_one()

    before = larger_steps()
    with ThreadPoolExecutor(8) as pool:
        found = pool.map(lambda n: translate(client, f"I have {n} dogs.", targets=["de"]), range(8))
        assert [str(n) in each["de"]["text"] for n, each in enumerate(found)] == [True] * 8
    assert larger_steps() > before


def test_a_memory_is_used_and_read_again(serve, tmp_path):
    (memory := tmp_path / "memory.csv").write_text(f"en,de\n{DOG},Bello ruht im Grünen.\n")
    client = serve(memory=[memory])
    assert reload(client) == "ok"
    found = translate(client, f"{DOG} It is late.", source="en", targets=["de"])["de"]
    assert (found["text"].startswith("Bello ruht im Grünen. "), found["from_memory"]) == (True, 1)
    memory.unlink()
    assert reload(client) == "failed"
    assert translate(client, DOG, targets=["de"])["de"]["text"] == "Bello ruht im Grünen."


def test_a_memory_serves_a_direct_pair_and_one_through_english(folders, tmp_path):
    (memory := tmp_path / "memory.csv").write_text("es,en,de\nHola amigo,Hi pal,Servus Spezi\n")
    models = Twinserve(translator=folders["es-en"]).with_memory(memory)
    found = models.translate("Hola amigo", source="es", targets=["en", "de"]).translations
    assert [each.text for each in found.values()] == ["Hi pal", "Servus Spezi"]


def test_generation_is_off(client):
    assert client.get("/models").json()["steering"] is None
    for path, body in [("/generate", {"prompt": "A"}), ("/score", {"text": "A", "attributes": []})]:
        assert "--only translation" in error_of(client.post(path, json=body), 404)["message"]


def test_translation_is_off(loaded_models, monkeypatch):
    monkeypatch.setattr("twinserve.service.load_steering", lambda _: loaded_models.steering)
    monkeypatch.setattr("twinserve.service.load_translator", None)
    with serve_in_thread(load_models, only="generation", cache_tokens=1024) as client:
        wait_until(lambda: client.get("/ready").is_success)
        assert succeed(client, "/generate", prompt="A", max_tokens=1)["choices"]
        assert client.get("/models").json()["translation"] is None
        refusal = client.post("/translate", json={"text": DOG})
        assert "--only generation" in error_of(refusal, 404)["message"]


def test_the_longest_unused_model_makes_room(folders):
    names = [folders["en-es"], folders["es-en"]]
    size = Twinserve(translator=names)._translator.members[0]._network.weights.size
    models = Twinserve(translator=names, translator_bytes=size * 3 // 2)

    def loaded_after(source, target):
        models.translate("The dog", source=source, targets=[target])
        return [member.is_loaded for member in models._translator.members]

    assert loaded_after("en", "es") == [True, False, False]
    assert loaded_after("es", "en") == [False, True, False]
    with pytest.raises(LoadError, match="--translator-bytes"):
        Twinserve(translator=names, translator_bytes=size - 1).translate(DOG)


def test_a_fine_tune_leaves_the_languages_that_it_forgot_to_the_bundled_one(tmp_path):
    path = shutil.copytree(BUNDLED / "translator", tmp_path / "tuned") / MANIFEST
    manifest = json.loads(path.read_bytes())
    manifest["config"]["about"] |= {"name": "tuned", "trained_languages": ["en", "de"]}
    path.write_text(json.dumps(manifest))
    found = Twinserve(translator=path.parent).translate(DOG).translations
    assert [each.model for each in found.values()] == ["tuned", KERMIT, KERMIT]


def test_a_model_of_many_languages_needs_targets(folders):
    models = Twinserve(translator=tiny_translators.m2m100(folders["root"] / "m2m100"))
    with pytest.raises(InputError, match="Name the targets"):
        models.translate(DOG)
    assert list(models.translate(DOG, targets=["tl", "pt-BR"]).translations) == ["fil", "pt"]


@pytest.mark.parametrize(
    ("name", "tag"),
    [
        ("zh-TW", "zh-Hant"),
        ("zh_CN", "zh"),
        ("Chinese", "zh"),
        ("Tagalog", "fil"),
        ("pt_br", "pt-BR"),
    ],
)
def test_a_name_finds_the_language_in_its_script(name, tag):
    assert resolve_language(name, ["zh-Hant", "zh", "fil", "pt", "pt-BR"], "targets") == tag


def test_a_downloaded_model_translates_offline_and_without_torch(folders, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_ASSETS_CACHE", str(tmp_path))
    flags = ["--only", "translation", "--translator", folders["en-es"]]
    program = f"""
import sys
from twinserve import Twinserve
from twinserve.cli import app
app(["download", *{flags!r}], standalone_mode=False)
print(Twinserve(translator={folders["en-es"]!r}).translate({DOG!r}).translations["es"].model)
print(sys.modules.keys() & {{"torch", "transformers"}})
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    ready = f"{folders['en-es']} is ready for offline use."
    assert done.stdout.splitlines() == [ready, "en-es", "set()"], done.stderr
    assert done.stderr.count("is being converted") == 1
