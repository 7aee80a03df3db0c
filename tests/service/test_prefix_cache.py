"""What clients and operators see of the prefix cache."""

import pytest

from service.harness import metric, serve_in_thread, succeed, wait_until
from twinserve.service import load_models

PROMPT = "The old house by the lake had stood empty for years, and"
BODY = {"prompt": PROMPT, "max_tokens": 4, "seed": 1, "attributes": ["positive"]}


def test_a_key_reads_its_prompt_once_and_shares_it_with_no_other(serve):
    client = serve(api_key=["one", "other"])

    def post(key, path):
        client.headers["Authorization"] = f"Bearer {key}"
        return succeed(client, path, **BODY)

    cold, warm, other = (post(key, "/generate") for key in ("one", "one", "other"))
    cached = warm["usage"]["cached_tokens"]
    assert cold["usage"]["cached_tokens"] == other["usage"]["cached_tokens"] == 0
    assert cached == warm["usage"]["prompt_tokens"] - 1
    [first], [second] = cold["choices"], warm["choices"]
    assert second["text"] == first["text"]
    assert second["attributes"] == pytest.approx(first["attributes"], abs=1e-4)
    usage = post("other", "/v1/completions")["usage"]
    assert usage["prompt_tokens_details"] == {"cached_tokens": cached}
    assert metric(client, "cached_prompt_tokens_total") == 2 * cached


def test_the_settings_size_the_cache_and_turn_sharing_off(models, monkeypatch):
    monkeypatch.setattr("twinserve.service.load_steering", lambda _: models.steering)
    monkeypatch.setattr("twinserve.service.load_translator", lambda _: models.translator)
    monkeypatch.setattr("twinserve_models.steering.model.free_memory", lambda _: 10**9)
    with serve_in_thread(load_models, device="cpu", prefix_cache=False, cache_share=0.1) as client:
        wait_until(lambda: client.get("/ready").is_success)
        replies = [succeed(client, "/generate", **BODY) for _ in range(2)]
        capacity = client.service.models.decoders["steering"].load.capacity_tokens
    assert [reply["usage"]["cached_tokens"] for reply in replies] == [0, 0]
    assert capacity == 10**8 // models.steering.backbone.cache_bytes_per_token
