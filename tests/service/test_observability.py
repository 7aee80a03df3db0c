import json
import logging
import re
import shutil
import socket
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest
import yaml

from service.harness import connect, metric, reload, succeed, wait_until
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


@contextmanager
def prometheus_of(client, folder):
    """Gives a function that runs a query on a real Prometheus, which scrapes just this server."""
    config = yaml.safe_load((DEPLOY / "prometheus/prometheus.yml").read_text())
    config["global"]["scrape_interval"] = "200ms"
    config["rule_files"] = [str(DEPLOY / "prometheus/alerts.yml")]
    config["scrape_configs"][0]["static_configs"] = [{"targets": [client.base_url.netloc.decode()]}]
    (folder / "prometheus.yml").write_text(yaml.dump(config))
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=data", "--log.level=error"]
    command = ["prometheus", f"--web.listen-address={address}", *flags]
    with subprocess.Popen(command, cwd=folder) as process, connect(f"http://{address}") as http:

        def query(expression):
            with suppress(httpx.ConnectError):
                reply = http.get("/api/v1/query", params={"query": expression})
                assert reply.status_code in (200, 503), reply.text
                return reply.is_success and reply.json()["data"]["result"]

        try:
            yield query
        finally:
            process.kill()


@pytest.mark.skipif(not shutil.which("prometheus"), reason="no prometheus on PATH")
def test_every_query_of_the_dashboard_draws_a_line_with_its_legend(serve, tmp_path):
    (keys := tmp_path / "keys").write_text("shop hush requests=2/day\n")
    client = serve(api_key_file=keys)
    client.headers["Authorization"] = "Bearer hush"
    panels = json.loads((DEPLOY / "grafana/dashboards/twinserve.json").read_text())["panels"]
    with prometheus_of(client, tmp_path) as query:
        wait_until(lambda: query("twinserve_ready"))
        succeed(client, "/generate", prompt="The lake", min_tokens=4, max_tokens=4)
        succeed(client, "/translate", text="A dog runs on the beach.\nСобака бежит по пляжу.")
        assert client.post("/score", json={"text": "Hi"}).status_code == 429
        # A histogram that appears after the first scrape has a rate only from its next change.
        wait_until(lambda: query("twinserve_key_rate_limited_total > 0"))
        keys.write_text("shop hush\n")
        reload(client)
        succeed(client, "/translate", text="A dog runs on the beach.")
        wait_until(lambda: query("twinserve_insertion_rounds_count > 1"))
        wait_until(lambda: query("sum(twinserve_e2e_request_latency_seconds_count) > 2"))
        for target in (target for panel in panels for target in panel["targets"]):
            lines = query(target["expr"].replace("$__rate_interval", "5m"))
            drawn = [line["metric"] for line in lines if line["value"][1] != "NaN"]
            assert drawn, target["expr"]
            named = set(re.findall(r"{{(\w+)}}", target["legendFormat"])) - {"replica"}  # Ray's
            assert named <= drawn[0].keys(), target["expr"]
        alerts = (DEPLOY / "prometheus/alerts.yml").read_text()
        assert all(query(name) for name in set(re.findall(r"twinserve_\w+", alerts)))
