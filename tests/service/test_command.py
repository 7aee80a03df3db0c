"""Starting and stopping `twinserve serve`."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from typer.testing import CliRunner

from service.harness import (
    TWINSERVE,
    connect,
    error_of,
    serve_command,
    stream_events,
    wait_until,
)
from twinserve.cli import app, respect_cpu_quota
from twinserve.server import Server
from twinserve.service import Service
from twinserve.settings import Settings, read_settings
from twinserve_models.errors import LoadError, TwinserveError
from twinserve_models.steering.heads.store import BUNDLED_HEADS


def test_sighup_reloads_and_sigterm_finishes_accepted_requests(tmp_path):
    body = {"min_tokens": 100, "max_tokens": 100, "stream": True}
    (keys := tmp_path / "keys").write_text("old first")
    flags = "--device", "cpu", "--api-key-file", keys
    with (
        serve_command(tmp_path, *flags, until="Listening") as server,
        connect(server.url) as client,
    ):
        keys.write_text("new second")
        server.process.send_signal(signal.SIGHUP)  # while it loads
        server.wait_for("Reloaded")
        client.headers["Authorization"] = "Bearer second"
        with client.stream("POST", "/generate", json=body) as response:
            server.process.send_signal(signal.SIGTERM)
            wait_until(lambda: client.get("/ready").status_code == 503)
            assert "shutting down" in error_of(client.post("/generate", json={}), 503)["message"]
            assert client.get("/health").is_success
            *_, last_chunk, done = stream_events(response)
        assert (last_chunk["usage"]["completion_tokens"], done) == (100, "[DONE]")
        assert server.process.wait() == 0


def test_sigterm_while_loading_exits_with_0(tmp_path):
    with serve_command(tmp_path, "--device", "cpu", until="Listening") as server:
        time.sleep(2)  # by when the loader is inside torch
        server.process.send_signal(signal.SIGTERM)
        assert server.process.wait() == 0


@pytest.mark.parametrize(
    ("words", "commands"), [(["translate"], ["translate"]), (["train"], ["train_heads"])]
)
def test_help_imports_neither_torch_nor_other_commands(words, commands):
    code = f"import sys, twinserve.cli as c; c.app({[*words, '--help']}, standalone_mode=False)"
    command = [sys.executable, "-c", f"{code}; print(*sys.modules, file=sys.stderr)"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert re.findall(r"cli\.(serve|generate|translate|train_heads)\b", imports) == commands
    assert re.findall(r" (torch|twinserve_models\.(?:training|evaluation))\b", imports) == []


def test_a_mistyped_command_is_guessed():
    assert "'translate'" in CliRunner().invoke(app, ["tranlsate"]).stderr


def test_a_failed_start_ends_with_one_line_and_a_failing_status(tmp_path):
    command = [TWINSERVE, "serve", "--port", "0", "--translator", tmp_path]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 1
    assert result.stderr.splitlines()[-1].startswith(f"error: {tmp_path} is not a translator")
    assert "Traceback" not in result.stderr


def truncate_weights(folder):
    [weights] = folder.glob("*.safetensors")
    weights.write_bytes(weights.read_bytes()[:-1])


def raise_format_version(folder):
    manifest = folder / "checkpoint.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format_version": 999}))


@pytest.mark.parametrize(
    ("damage", "says"), [(truncate_weights, "truncated"), (raise_format_version, "format 999")]
)
def test_a_damaged_checkpoint_stops_the_start_by_name(tmp_path, damage, says):
    folder = shutil.copytree(BUNDLED_HEADS, tmp_path / "my-heads")
    damage(folder)
    with pytest.raises(LoadError, match=f"my-heads.*{says}"):
        Server(Service(Settings(port=0, device="cpu", heads=[folder]))).run()


def test_a_taken_port_is_explained():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        settings = Settings(port=taken.getsockname()[1])
        with pytest.raises(TwinserveError, match="Choose another --host or --port"):
            Server(Service(settings))


def test_flags_win_over_variables(monkeypatch):
    seen = []
    monkeypatch.setattr("twinserve.cli.serve.configure_logging", lambda *_: None)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.setattr(Server, "run", lambda server: seen.append(server._service.settings))
    variables = {
        "TWINSERVE_MAX_ITEMS": "3",
        "TWINSERVE_MAX_CHOICES": "4",
        "TWINSERVE_API_KEY": "a,b",
        "TWINSERVE_PREFIX_CACHE": "false",
    }
    flags = ["--port", "0", "--max-items", "5", "--heads", "x", "--heads", "y", "--no-fast-path"]
    assert CliRunner().invoke(app, ["serve", *flags], env=variables).exit_code == 0
    [settings] = seen
    assert (settings.host, settings.max_items, settings.max_choices) == ("127.0.0.1", 5, 4)
    assert (settings.fast_path, settings.prefix_cache) == (False, False)
    assert settings.heads == [Path("x"), Path("y")]
    assert [key.get_secret_value() for key in settings.api_key] == ["a", "b"]


def test_the_port_that_kubernetes_injects_is_ignored(monkeypatch):
    monkeypatch.setenv("TWINSERVE_PORT", "tcp://127.0.0.1:80")
    assert read_settings().port == 8000


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("api_key", ["my secret"]),
        ("api_key", [""]),
        ("cors_origin", ["app.example"]),
        ("precision", "int3"),
        ("request_timeout", "nan"),
        ("max_items", "0"),
    ],
)
def test_a_bad_setting_is_named_and_not_quoted(name, value):
    with pytest.raises(TwinserveError, match=f"TWINSERVE_{name.upper()}") as raised:
        read_settings(**{name: value})
    assert "secret" not in str(raised.value)


def test_download_fetches_the_model_of_a_device_that_is_not_here(monkeypatch):
    monkeypatch.setattr("twinserve_models.steering.model.download", lambda name, _: [name])
    result = CliRunner().invoke(app, ["download"], env={"TWINSERVE_DEVICE": "cuda"})
    assert result.stdout.startswith("openai-community/gpt2-large is ready")


@pytest.mark.parametrize(
    ("limit", "threads"),
    [("250000 100000", "2"), ("50000 100000", "1"), ("800000 100000", None), ("max 100000", None)],
)
def test_a_container_gets_a_thread_for_each_core_of_its_quota(
    monkeypatch, tmp_path, limit, threads
):
    monkeypatch.setattr(os, "environ", {})
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(4))
    (file := tmp_path / "cpu.max").write_text(f"{limit}\n")
    respect_cpu_quota(file)
    assert os.environ.get("OMP_NUM_THREADS") == threads
