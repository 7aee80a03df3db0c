"""Shapes and guarantees. The translator's own tests judge its wording."""

import pytest

from service.harness import error_of, succeed

DOG = "A dog runs on the beach."


def translate(client, text=DOG, **body):
    return succeed(client, "/translate", text=text, **body)["results"]


def test_by_default_the_source_is_detected_and_every_other_language_is_a_target(client):
    reply = succeed(client, "/translate", text=DOG)
    assert set(reply) == {"id", "model", "fingerprint", "results"}
    [result] = reply["results"]
    assert (result["source"], set(result["translations"])) == ("en", {"de", "fr", "cs"})
    assert result["rounds"] > 1
    assert "trace" not in result
    for translation in result["translations"].values():
        assert translation["text"] not in ("", DOG)
        assert 0 <= translation["confidence"] <= 1


def test_languages_go_by_many_names_and_the_source_comes_back_unchanged(client):
    [result] = translate(client, source="English", targets=["de_DE", "EN"])
    assert set(result["translations"]) == {"de", "en"}
    assert result["translations"]["en"]["text"] == DOG


def test_each_item_of_a_list_has_its_own_source_and_its_own_error(client):
    english, japanese, german, unknown = translate(
        client,
        [
            DOG,
            "これは日本語の文章です。",
            {"text": "Ein Hund rennt.", "source": "de", "partial": {"fr": "plage"}},
            {"text": DOG, "source": "xx"},
        ],
        targets=["fr"],
    )
    assert (english["source"], german["source"]) == ("en", "de")
    assert "plage" in german["translations"]["fr"]["text"]
    for failed in (japanese, unknown):
        assert list(failed) == ["error"]
        assert (failed["error"]["type"], failed["error"]["param"]) == ("invalid_request", "source")


@pytest.mark.parametrize(
    ("body", "param"),
    [
        ({"text": "これは日本語の文章です。"}, "source"),
        ({"text": [DOG, DOG], "targets": ["xx"]}, "targets"),
        ({"text": [DOG, DOG], "source": "xx"}, "source"),
        ({"text": [DOG, DOG], "known": {"de": "Ein Hund."}}, "known"),
    ],
)
def test_a_fault_of_the_whole_request_is_refused(client, body, param):
    assert error_of(client.post("/translate", json=body), 422)["param"] == param


def test_the_controls_reach_the_translator(client):
    [result] = translate(
        client,
        "A dog runs on the beach near big rock.",
        targets=["de"],
        glossary={"de": {"dog": "Vierbeiner"}},
        keep=["big rock"],
        known={"fr": "Un chien court sur la plage près de big rock."},
        trace=True,
    )
    german = result["translations"]["de"]
    assert german["glossary_applied"] == ["dog"]
    assert "Vierbeiner" in german["text"]
    assert "big rock" in german["text"]
    assert result["trace"][-1]["de"] == german["text"]


def test_sampling_returns_a_seed_that_repeats_it(client):
    body = {"text": [DOG, "Two men sit."], "targets": ["de"], "decoding": "sample", "n": 3}
    first = succeed(client, "/translate", **body)
    assert len(first["results"][0]["translations"]["de"]["alternatives"]) == 2
    assert succeed(client, "/translate", **body, seed=first["seed"])["results"] == first["results"]


def test_parallel_generation_gives_each_language_and_repeats_by_seed(client):
    body = {"languages": ["en", "de"], "n": 2, "partial": {"en": "dog"}}
    first = succeed(client, "/generate/parallel", **body)
    assert [set(result["texts"]) for result in first["results"]] == [{"en", "de"}] * 2
    assert all("dog" in result["texts"]["en"] for result in first["results"])
    again = succeed(client, "/generate/parallel", **body, seed=first["seed"])
    assert again["results"] == first["results"]


def test_a_true_translation_scores_above_a_wrong_one_at_every_call(client):
    candidates = ["Ein Hund rennt am Strand.", "Zwei Frauen kochen eine Suppe."]
    items = [{"text": DOG, "translations": {"de": candidate}} for candidate in candidates]
    results = succeed(client, "/score/translations", items=items)["results"]
    true, wrong = (result["translations"]["de"] for result in results)
    assert wrong["logprob"] < true["logprob"] < 0
    assert succeed(client, "/score/translations", items=items)["results"] == results


def test_a_score_names_its_failed_checks_and_a_refusal_its_item(client):
    items = [{"text": DOG, "translations": {"de": DOG}}]
    [result] = succeed(client, "/score/translations", items=items)["results"]
    assert result["translations"]["de"]["failed_checks"] == ["copy"]
    items.append({"text": "404", "translations": {"de": "404"}})
    refusal = error_of(client.post("/score/translations", json={"items": items}), 422)
    assert refusal["message"].startswith("items[1]: ")


def test_wraps_figures_and_problems_go_through_the_route(client):
    text = "Two dogs cost\n$1,250."
    options = {"targets": ["de"], "glossary": {"de": {"dog": "Vierbeiner"}}}
    [result] = translate(client, text, format="paragraphs", **options)
    german = result["translations"]["de"]
    assert ("\n" in german["text"], "1.250" in german["text"]) == (False, True)
    assert {"check": "inflected", "sentence": "Two dogs cost $1,250."} in german["problems"]
    [result] = translate(client, text, numbers="keep", **options)
    assert result["translations"]["de"]["text"].endswith("\n$1,250.")
