"""twinserve as users meet it: a server in a process of its own, called over HTTP on loopback."""

import asyncio
import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import httpx
from loadtest.benchmark.workload import GPT2, Request

_HOST = "127.0.0.1"
_PATIENCE = 600  # seconds; the first start downloads GPT-2
_Pieces = list[tuple[float, bytes]]  # of a reply, each with the time at which it came


@dataclass(frozen=True)
class Server:
    pid: int
    port: int
    seconds_to_ready: float
    client: httpx.Client

    def post(self, path: str, **body: object) -> Any:
        return self.client.post(path, json=body).raise_for_status().json()

    def post_all(self, path: str, bodies: Sequence[tuple[float, object]]) -> list[_Pieces]:
        """Send each body at its time, on a connection of its own."""

        async def exchange_all() -> list[_Pieces]:
            start = time.perf_counter()
            exchanges = (_exchange(self.port, path, body, start, at) for at, body in bodies)
            return await asyncio.wait_for(asyncio.gather(*exchanges), _PATIENCE)

        return asyncio.run(exchange_all())

    def translate(self, texts: Sequence[str], *, together: bool) -> float:
        """Seconds for all three targets, in one request or with a client for each text."""
        groups = [texts] if together else [[text] for text in texts]
        replies = self.post_all("/translate", [(0, {"text": g, "source": "en"}) for g in groups])
        return max(pieces[-1][0] for pieces in replies)

    def logprob(self, texts: Sequence[str]) -> float:
        return sum(self.post("/score", text=text)["results"][0]["logprob"] for text in texts)


@dataclass(frozen=True)
class Streams:
    server: Server
    attributes: Sequence[str]

    def generate(self, requests: Sequence[Request], new_tokens: int) -> list[list[float]]:
        common = {"attributes": self.attributes, "stream": True}
        common |= {"min_tokens": new_tokens, "max_tokens": new_tokens}
        bodies = [(r.arrival, common | {"prompt": r.prompt, "seed": r.seed}) for r in requests]
        times = []
        for pieces in self.server.post_all("/generate", bodies):
            if b'"completion_tokens":%d}' % new_tokens not in b"".join(p for _, p in pieces):
                raise RuntimeError(f"A stream was cut short: {pieces[-1][1]!r}")
            times.append([at for at, piece in pieces for _ in range(piece.count(b"data: {"))])
        return times


@contextmanager
def serve() -> Iterator[Server]:
    """With the default settings for a CPU."""
    with socket.create_server((_HOST, 0)) as probe:
        port = probe.getsockname()[1]
    command = [Path(sys.executable).with_name("twinserve"), "serve", "--device", "cpu"]
    command += ["--model", GPT2, "--host", _HOST, "--port", str(port)]
    environment = {k: v for k, v in os.environ.items() if not k.startswith("TWINSERVE_")}
    start = time.perf_counter()
    with (
        TemporaryFile() as log,
        subprocess.Popen(command, stdout=log, stderr=log, env=environment) as process,
        httpx.Client(base_url=f"http://{_HOST}:{port}", timeout=_PATIENCE, trust_env=False) as http,
    ):
        try:
            while not _is_ready(http):
                if process.poll() is not None or time.perf_counter() - start > _PATIENCE:
                    log.seek(0)
                    raise RuntimeError(f"The server did not start:\n{log.read().decode()}")
                time.sleep(0.1)
            yield Server(process.pid, port, time.perf_counter() - start, http)
        finally:
            process.terminate()


def _is_ready(client: httpx.Client) -> bool:
    with suppress(httpx.TransportError):
        return client.get("/ready").is_success
    return False


class _Recorder(asyncio.Protocol):
    """It parses nothing: the clients share the server's cores, and should take little of them."""

    def __init__(self, start: float) -> None:
        self.pieces: _Pieces = []
        self.closed = asyncio.Event()
        self._start = start

    def data_received(self, data: bytes) -> None:
        self.pieces.append((time.perf_counter() - self._start, data))

    def connection_lost(self, error: Exception | None) -> None:
        self.closed.set()


async def _exchange(port: int, path: str, body: object, start: float, at: float) -> _Pieces:
    content = json.dumps(body)
    head = f"POST {path} HTTP/1.1\r\nHost: {_HOST}:{port}\r\nConnection: close\r\n"
    await asyncio.sleep(start + at - time.perf_counter())
    loop = asyncio.get_running_loop()
    transport, recorder = await loop.create_connection(lambda: _Recorder(start), _HOST, port)
    transport.write(f"{head}Content-Length: {len(content)}\r\n\r\n{content}".encode())
    await recorder.closed.wait()
    reply = b"".join(piece for _, piece in recorder.pieces)
    if not reply.startswith(b"HTTP/1.1 200") or b'"error":{' in reply:
        raise RuntimeError(f"{path} answered:\n{reply.decode()[-1000:]}")
    return recorder.pieces
