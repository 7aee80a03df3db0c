import json
import logging
import re
from pathlib import Path

import pytest

from service.harness import metric, succeed, wait_until
from twinserve.logs import configure_logging

DEPLOY = Path(__file__).parents[2] / "deploy"


def test_a_request_is_logged_by_its_id_and_without_its_text(server, client):
    headers = {"X-Request-ID": "trace-1", "Authorization": "Bearer hush-key"}
    reply = client.post("/score?q=hush-query", json={"text": "hush-text"}, headers=headers)
    client.post("/score", json={"hush-field": 1})
    last_id = client.get("/hush-path").headers["X-Request-ID"]
    assert reply.json()["id"] == reply.headers["X-Request-ID"] == "trace-1"
    wait_until(lambda: last_id in server.log_file.read_text())
    [entry] = [entry for entry in server.log() if entry.get("request_id") == "trace-1"]
    assert (entry["endpoint"], entry["status"], entry["outcome"]) == ("/score", 200, "ok")
    assert "hush" not in server.log_file.read_text() + client.get("/metrics").text


def test_an_odd_request_id_is_replaced(client):
    response = client.get("/models", headers={"X-Request-ID": '"<b> x'})
    assert re.fullmatch("[0-9a-f]{32}", response.headers["X-Request-ID"])


@pytest.mark.parametrize(("level", "is_quoted"), [("info", False), ("debug", True)])
def test_only_debug_logs_quote_an_exception(capsys, monkeypatch, level, is_quoted):
    monkeypatch.setattr(logging.root, "handlers", [])
    configure_logging(level, "json")
    error = RuntimeError()
    error.__cause__ = KeyError("a user's words")
    logging.getLogger("twinserve").error("Failed", exc_info=error)
    stack = json.loads(capsys.readouterr().err)["exception"]
    assert "KeyError" in stack
    assert ("a user's words" in stack) == is_quoted


def test_the_metrics_count_what_was_done(serve):
    client = serve()
    succeed(client, "/generate", prompt="The lake", min_tokens=4, max_tokens=4, temperature=0)
    [result] = succeed(client, "/translate", text="A dog runs.", source="en")["results"]
    client.post("/generate", json={"n": 0})
    wait_until(lambda: metric(client, "requests_total") == 3)
    assert metric(client, "requests_total", endpoint="/generate", outcome="invalid_request") == 1
    assert metric(client, "e2e_request_latency_seconds_count") == 2
    assert metric(client, "request_queue_time_seconds_count") == 2
    assert metric(client, "time_to_first_token_seconds_count") == 1
    assert metric(client, "inter_token_latency_seconds_count") == 3
    assert metric(client, "prompt_tokens_total") == 2
    assert metric(client, "generation_tokens_total") == 4
    assert metric(client, "insertion_rounds_sum") == result["rounds"]
    assert metric(client, "batch_size_sum", decoder="steering") >= 3


def test_a_fallback_from_the_fast_path_is_shown(serve, models, monkeypatch):
    monkeypatch.setattr(models.steering, "fallback", "RuntimeError: no Triton")
    client = serve()
    steering = client.get("/models").json()["steering"]
    assert (steering["fast_path"], steering["fallback"]) == (False, "RuntimeError: no Triton")
    assert metric(client, "fast_path", decoder="steering") == 0
    assert metric(client, "fast_path", decoder="translation") == 1


def test_the_dashboard_and_the_alerts_use_metrics_that_exist(serve):
    client = serve(api_key=["key"])
    client.headers["Authorization"] = "Bearer key"
    succeed(client, "/score", text="Hi")
    wait_until(lambda: metric(client, "requests_total"))
    exported = set(re.findall(r"^twinserve_\w+", client.get("/metrics").text, re.MULTILINE))
    for path in ("grafana/dashboards/twinserve.json", "prometheus/alerts.yml"):
        used = set(re.findall(r"twinserve_\w+", (DEPLOY / path).read_text()))
        assert used
        assert {name for name in used - exported if "_process_" not in name} == set()
