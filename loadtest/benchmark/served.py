"""twinserve as users meet it: a server in a process of its own, called over HTTP on loopback."""

import asyncio
import json
import os
import re
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from itertools import cycle
from statistics import median
from tempfile import TemporaryFile
from typing import Any, NamedTuple

import httpx
from loadtest.benchmark.workload import GPT2, Request, cpu_seconds

_HOST = "127.0.0.1"
_PATIENCE = 600  # seconds; the first start downloads GPT-2
TWINSERVE = (sys.executable, "-c", "from twinserve.cli import main; main()", "serve")
ON_CPU = (*TWINSERVE, "--device", "cpu", "--model", GPT2)
_Pieces = list[tuple[float, bytes]]  # of a reply, each with the time at which it came


class Sustained(NamedTuple):
    replies: int
    tokens: int
    seconds: float
    cpu_seconds: float  # the server's
    latency: float  # of the median reply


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

    def sustain(
        self, path: str, bodies: Sequence[object], clients: int, seconds: float
    ) -> Sustained:
        """Each client sends the next of `bodies` as soon as it has a reply, for `seconds`."""
        messages = cycle([_message(self.port, path, body, "keep-alive") for body in bodies])
        replies: list[tuple[float, int]] = []

        async def client(until: float) -> None:
            reader, writer = await asyncio.open_connection(_HOST, self.port, limit=2**24)
            with closing(writer):
                while (sent := time.perf_counter()) < until:
                    writer.write(next(messages))
                    head = await reader.readuntil(b"\r\n\r\n")
                    if length := re.search(rb"(?i)content-length: (\d+)", head):
                        reply = await reader.readexactly(int(length[1]))
                    else:
                        reply = await reader.readuntil(b"\r\n0\r\n\r\n")
                    _require_success(path, head + reply)
                    replies.append((time.perf_counter() - sent, _completion_tokens(reply)))

        async def all_clients() -> None:
            everyone = asyncio.gather(*(client(start + seconds) for _ in range(clients)))
            await asyncio.wait_for(everyone, _PATIENCE)

        start, cpu_start = time.perf_counter(), cpu_seconds(self.pid)
        asyncio.run(all_clients())
        latencies, tokens = zip(*replies, strict=True)
        taken = time.perf_counter() - start, cpu_seconds(self.pid) - cpu_start
        return Sustained(len(replies), sum(tokens), *taken, median(latencies))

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
            if _completion_tokens(b"".join(piece for _, piece in pieces)) != new_tokens:
                raise RuntimeError(f"A stream was cut short: {pieces[-1][1]!r}")
            # An event holds several tokens if its client is behind.
            times.append([at for at, piece in pieces for _ in range(piece.count(b"data: {"))])
        return times


@contextmanager
def serve(*command: object, probe: str = "/ready") -> Iterator[Server]:
    """Run `command` on a free port, with none of the caller's TWINSERVE_* settings."""
    with socket.create_server((_HOST, 0)) as taken:
        port = taken.getsockname()[1]
    arguments = list(map(str, [*command, "--host", _HOST, "--port", port]))
    environment = {k: v for k, v in os.environ.items() if not k.startswith("TWINSERVE_")}
    start = time.perf_counter()
    with (
        TemporaryFile() as log,
        subprocess.Popen(arguments, stdout=log, stderr=log, env=environment) as process,
        httpx.Client(base_url=f"http://{_HOST}:{port}", timeout=_PATIENCE, trust_env=False) as http,
    ):
        try:
            while not _is_ready(http, probe):
                if process.poll() is not None or time.perf_counter() - start > _PATIENCE:
                    raise RuntimeError("The server did not start.")
                time.sleep(0.1)
            yield Server(process.pid, port, time.perf_counter() - start, http)
        except Exception as error:
            log.seek(0)
            error.add_note(f"Its log ends:\n{log.read()[-5000:].decode(errors='replace')}")
            raise
        finally:
            process.terminate()


def _is_ready(client: httpx.Client, probe: str) -> bool:
    with suppress(httpx.TransportError):
        return client.get(probe).is_success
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
    await asyncio.sleep(start + at - time.perf_counter())
    loop = asyncio.get_running_loop()
    transport, recorder = await loop.create_connection(lambda: _Recorder(start), _HOST, port)
    transport.write(_message(port, path, body, "close"))
    await recorder.closed.wait()
    _require_success(path, b"".join(piece for _, piece in recorder.pieces))
    return recorder.pieces


def _message(port: int, path: str, body: object, connection: str) -> bytes:
    content = json.dumps(body)
    head = f"POST {path} HTTP/1.1\r\nHost: {_HOST}:{port}\r\nConnection: {connection}\r\n"
    head += f"Content-Type: application/json\r\nContent-Length: {len(content)}\r\n"
    return f"{head}\r\n{content}".encode()


def _require_success(path: str, reply: bytes) -> None:
    if not reply.startswith(b"HTTP/1.1 200") or b'"error":{' in reply:
        raise RuntimeError(f"{path} answered:\n{reply.decode()[-1000:]}")


def _completion_tokens(reply: bytes) -> int:
    usage = re.search(rb'"completion_tokens":(\d+)', reply[-1000:])
    return int(usage[1]) if usage else 0
