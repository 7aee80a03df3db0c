"""Overload, hang-ups and failures, over real connections to real models."""

import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from service.harness import (
    PATIENCE,
    error_of,
    metric,
    serve_in_thread,
    stream_events,
    succeed,
    wait_until,
)
from twinserve_models.errors import DeviceLostError

SHORT = {"prompt": "The lake", "max_tokens": 3, "min_tokens": 3}
LONG = {"prompt": "The lake", "max_tokens": 1021, "min_tokens": 1021}


def open_request(client, path, body=b"", headers=None, receive_buffer=None):
    """A connection that has sent a request, or the start of one, and has read nothing."""
    connection = socket.socket()
    connection.settimeout(PATIENCE)
    if receive_buffer:
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, receive_buffer)
    connection.connect((client.base_url.host, client.base_url.port))
    content = body if isinstance(body, bytes) else json.dumps(body).encode()
    head = (
        f"POST {path} HTTP/1.1\r\nHost: localhost\r\n{headers or f'Content-Length: {len(content)}'}"
    )
    connection.sendall(f"{head}\r\n\r\n".encode() + content)
    return connection


def is_open(client, connection):
    """Whether the server still holds its end."""
    held = list(client.server.server_state.connections)
    return any(each.client == connection.getsockname() for each in held)


def wait_for_requests(client, running, waiting=0):
    wait_until(lambda: metric(client, "num_requests_running") == running)
    wait_until(lambda: metric(client, "num_requests_waiting") == waiting)


def test_a_full_queue_refuses_at_once_and_loses_nothing(serve, models):
    client = serve(max_queued_tokens=10)
    models.decoders["steering"].held = True
    with ThreadPoolExecutor() as pool:
        accepted = [pool.submit(succeed, client, "/generate", **SHORT) for _ in range(2)]
        wait_for_requests(client, running=2)
        refused = client.post("/generate", json=SHORT)
        other_endpoint = client.post("/translate", json={"text": "A dog.", "source": "en"})
        models.decoders["steering"].held = False
    assert error_of(refused, 429)["type"] == "overloaded"
    assert int(refused.headers["Retry-After"]) > 0
    assert other_endpoint.is_success
    assert [future.result()["usage"]["completion_tokens"] for future in accepted] == [3, 3]


def test_a_deadline_gives_504_or_ends_the_stream(serve, models):
    client = serve(request_timeout=0.5)
    models.decoders["steering"].held = True
    assert error_of(client.post("/generate", json=SHORT), 504)["type"] == "deadline_exceeded"
    with client.stream("POST", "/generate", json=SHORT | {"stream": True}) as response:
        [event] = stream_events(response)
    assert event["error"]["type"] == "deadline_exceeded"
    wait_until(lambda: metric(client, "requests_total", outcome="deadline_exceeded") == 2)
    wait_for_requests(client, running=0)


@pytest.mark.parametrize("stream", [False, True])
def test_hanging_up_frees_the_room_of_queued_and_running_requests(serve, models, stream):
    client, body = serve(), {"prompt": " lake" * 1000, "max_tokens": 20, "stream": stream}
    models.decoders["steering"].held = True
    with open_request(client, "/generate", body):
        wait_for_requests(client, running=1)
        with open_request(client, "/generate", body):
            wait_for_requests(client, running=1, waiting=1)
        wait_for_requests(client, running=1, waiting=0)
    wait_for_requests(client, running=0)
    assert metric(client, "requests_total", outcome="cancelled") == 2
    wait_until(lambda: metric(client, "cache_usage_ratio") == 0)


def test_hanging_up_after_a_large_body_is_noticed(serve, models):
    client = serve()
    models.decoders["steering"].held = True
    with open_request(client, "/generate", json.dumps(SHORT).encode().ljust(70_000)):
        wait_for_requests(client, running=1)
    wait_for_requests(client, running=0)


def test_a_short_generation_passes_many_long_ones(serve, models):
    client = serve()
    with ExitStack() as connections:
        for _ in range(24):
            connections.enter_context(open_request(client, "/generate", LONG))
        wait_until(lambda: metric(client, "num_requests_waiting"))
        assert succeed(client, "/generate", **SHORT)["usage"]["completion_tokens"] == 3
        assert metric(client, "generation_tokens_total") == 3


def test_a_client_that_stops_reading_is_dropped(serve, models):
    client, decoder = serve(client_timeout=0.2, max_queued_requests=1), models.decoders["steering"]
    real_step = decoder.step
    # Each token is sent many times over, to fill the sockets' buffers without a long generation.
    decoder.step = lambda: real_step() * 3000
    with open_request(client, "/generate", LONG | {"stream": True}, receive_buffer=1024):
        wait_until(lambda: metric(client, "requests_total", outcome="cancelled") == 1)
        wait_for_requests(client, running=0)
        del decoder.step
        assert succeed(client, "/generate", **SHORT)["choices"]


def test_a_client_that_never_reads_a_whole_reply_is_dropped(serve):
    client = serve(client_timeout=0.2)
    client.server.config.app.get("/large")(lambda: "a" * 4_000_000)
    with socket.create_connection((client.base_url.host, client.base_url.port)) as connection:
        connection.sendall(b"GET /large HTTP/1.1\r\nHost: localhost\r\n\r\n")
        wait_until(lambda: metric(client, "requests_total", endpoint="other") == 1)
        wait_until(lambda: not is_open(client, connection))
        assert 0 < len(connection.makefile("rb").read()) < 4_000_000


@pytest.mark.parametrize("sent", [b"", b"GET /health HTTP/1.1\r\nHo"])
def test_a_connection_with_no_whole_request_is_closed(serve, sent):
    client = serve(client_timeout=0.2, keep_alive=1)
    with socket.create_connection((client.base_url.host, client.base_url.port), 30) as connection:
        connection.sendall(sent)
        assert connection.recv(100) == b""


def test_a_half_sent_body_gets_503_at_shutdown(serve):
    client = serve()
    with open_request(client, "/generate", b"{", "Content-Length: 50") as connection:
        wait_until(lambda: client.service.uploads)
        client.server.should_exit = True
        head, _, body = connection.makefile("rb").read().partition(b"\r\n\r\n")
    assert (head.split()[1], json.loads(body)["error"]["type"]) == (b"503", "unavailable")


@pytest.mark.parametrize(
    ("headers", "start_of_body", "status"),
    [
        ("Content-Length: 101", b"", b"413"),
        ("Transfer-Encoding: chunked", b"65\r\n" + b" " * 101 + b"\r\n", b"413"),
        ("Content-Length: 50", b"{", b"408"),
    ],
    ids=["declared too large", "grows too large", "never arrives"],
)
def test_a_body_is_refused_before_it_is_whole(serve, headers, start_of_body, status):
    client = serve(max_body_bytes=100, client_timeout=0.5)
    with open_request(client, "/generate", start_of_body, headers) as connection:
        assert connection.recv(100).split()[1] == status


@pytest.mark.parametrize("error", [MemoryError, ValueError])
def test_a_job_that_raises_in_a_batch_fails_alone(serve, models, monkeypatch, error):
    client, backbone = serve(), models.steering.backbone
    [_, poison] = backbone.vocabulary.encode(" poison")
    real_read = backbone.read

    def read(rows, cache):
        if poison in rows.tokens:
            raise error("poison")
        return real_read(rows, cache)

    monkeypatch.setattr(backbone, "read", read)
    models.decoders["steering"].held = True
    with ThreadPoolExecutor() as pool:
        good = pool.submit(succeed, client, "/generate", **SHORT)
        bad = pool.submit(client.post, "/generate", json={"prompt": "The poison"})
        wait_for_requests(client, running=2)
        models.decoders["steering"].held = False
    assert good.result()["usage"]["completion_tokens"] == 3
    message = error_of(bad.result(), 500)["message"]
    assert bad.result().headers["X-Request-ID"] in message
    assert "poison" not in message
    assert client.get("/health").is_success


@pytest.mark.parametrize("error", [SystemExit, DeviceLostError])
def test_a_dead_worker_fails_its_request_and_both_probes(serve, models, error):
    client = serve()
    models.decoders["steering"].step_error = error()
    assert error_of(client.post("/generate", json=SHORT), 500)["type"] == "internal_error"
    for response in (
        client.get("/health"),
        client.get("/ready"),
        client.post("/generate", json={}),
    ):
        assert error_of(response, 503)["type"] == "unavailable"
    assert metric(client, "healthy") == 0


def test_the_server_ends_when_its_worker_stays_down(serve, models, monkeypatch):
    monkeypatch.setattr("twinserve.server._UNHEALTHY_SECONDS", 0.2)
    client = serve(step_timeout=0.2)
    release = threading.Event()
    monkeypatch.setattr(models.decoders["steering"], "step", lambda: release.wait(PATIENCE) and [])
    assert client.post("/generate", json=SHORT).status_code == 500
    wait_until(lambda: client.server.has_given_up)
    release.set()


def test_while_loading_the_server_is_healthy_but_not_ready(models):
    may_load = threading.Event()
    with serve_in_thread(lambda _: may_load.wait() and models) as client:
        assert client.get("/health").is_success
        for response in (client.get("/ready"), client.post("/generate", json=SHORT)):
            assert "loading" in error_of(response, 503)["message"]
            assert int(response.headers["Retry-After"]) > 0
        may_load.set()
        wait_until(lambda: client.get("/ready").is_success)
