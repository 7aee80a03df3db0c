from contextlib import ExitStack

import pytest
from typer.testing import CliRunner

from service.harness import connect, sabotaged, serve_command, serve_in_thread, wait_until
from twinserve import Twinserve
from twinserve.cli import app
from twinserve.service import load_models
from twinserve.settings import Settings


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """`twinserve serve` with the bundled weights and every default."""
    with serve_command(tmp_path_factory.mktemp("server"), "--device", "cpu") as command:
        yield command


@pytest.fixture
def client(server):
    with connect(server.url) as client:
        yield client


@pytest.fixture(scope="session")
def loaded_models():
    return load_models(Settings(device="cpu", precision="float32", cache_tokens=1024))


@pytest.fixture(scope="session")
def library(loaded_models):
    """The Python API on the same models, which saves loading them again."""
    library = Twinserve(device="cpu")
    vars(library).update(_steering=loaded_models.steering, _translator=loaded_models.translator)
    return library


@pytest.fixture
def models(loaded_models):
    """The models of `serve`: in float32, with room for one full context, and open to sabotage."""
    return sabotaged(loaded_models)


@pytest.fixture
def serve(models):
    """Starts a server of this test's own with the given settings, and returns its client."""
    with ExitStack() as stack:

        def serve(**settings):
            client = stack.enter_context(serve_in_thread(lambda _: models, **settings))
            wait_until(lambda: client.get("/ready").is_success)
            return client

        yield serve


@pytest.fixture
def run(library, monkeypatch, tmp_path):
    """Runs a command in this process, on models that are already loaded."""
    monkeypatch.setattr("twinserve.cli.batch.flags.load", lambda **_: library)
    monkeypatch.chdir(tmp_path)

    def run(*words, stdin=None, fails_with=None):
        result = CliRunner().invoke(app, words, input=stdin, catch_exceptions=bool(fails_with))
        assert result.exit_code == (1 if fails_with else 0), result.stderr
        assert fails_with is None or fails_with in str(result.exception)
        return result

    return run
