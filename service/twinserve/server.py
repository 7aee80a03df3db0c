"""Running the service under uvicorn: listen first, then load, and drain before closing the port."""

import asyncio
import ipaddress
import logging
import os
import signal
import socket
import time
from types import FrameType

import uvicorn

from twinserve.api.app import create_app
from twinserve.connections import Connection, StallWatch
from twinserve.service import Service
from twinserve.settings import Settings
from twinserve_models.errors import TwinserveError

logger = logging.getLogger(__name__)

_LAST_BYTES_SECONDS = 5
_UNHEALTHY_SECONDS = 90  # long enough for the alert to fire
_UNSENT_BYTES = 128 << 10


class Server(uvicorn.Server):
    """The constructor binds the port. `run` returns after a signal, and raises if loading fails."""

    def __init__(self, service: Service) -> None:
        settings = service.settings
        super().__init__(
            uvicorn.Config(
                create_app(service),
                lifespan="off",
                http=Connection,
                ws="none",
                log_config=None,
                access_log=False,
                server_header=False,
                forwarded_allow_ips=settings.trusted_proxy or None,  # which is loopback
                timeout_keep_alive=settings.keep_alive,
                timeout_graceful_shutdown=_LAST_BYTES_SECONDS,
            )
        )
        self.has_given_up = False  # on a dead or stuck worker, which only a restart mends
        self._healthy_at = time.monotonic()
        self._service = service
        self._stalls = StallWatch(
            settings.client_timeout, idle_timeout=max(settings.keep_alive, settings.client_timeout)
        )
        self._listener = _listen(settings)
        host, port = self._listener.getsockname()[:2]
        self.url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
        logger.info("Listening", extra={"fields": {"url": self.url, "pid": os.getpid()}})
        if not settings.requires_key and not ipaddress.ip_address(host).is_loopback:
            logger.warning("Whoever can reach this address can use the models; see --api-key")

    async def serve(self, sockets: list[socket.socket] | None = None) -> None:
        self._loading = asyncio.create_task(self._service.start())
        await super().serve([self._listener])
        if self._loading.done() and not self._loading.cancelled():
            self._loading.result()

    async def on_tick(self, counter: int) -> bool:
        if counter % 5 == 0:
            self._stalls.close_stalled(self.server_state.connections)
        if self._service.healthy:
            self._healthy_at = time.monotonic()
        elif time.monotonic() - self._healthy_at > _UNHEALTHY_SECONDS:
            logger.critical("Exiting, since the worker is down")
            self.has_given_up = True
            return True
        if self._loading.done():
            if self._loading.exception() is not None:
                return True
            if self._service.wants_reload:
                self._service.wants_reload = False
                self._loading = asyncio.create_task(self._service.reload())
        return await super().on_tick(counter)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._loading.cancel()
        closing = asyncio.create_task(self._service.close())
        while not (closing.done() or self.force_exit):
            await asyncio.wait([closing], timeout=0.1)
        await super().shutdown(sockets)

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        # uvicorn's own handler raises the signal again at the end, which would not exit with 0.
        self.force_exit = self.should_exit and sig == signal.SIGINT
        self.should_exit = True


def _listen(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family)
    except OSError as error:
        raise TwinserveError(
            f"Cannot listen on {settings.host}:{settings.port}: {error.strerror}. "
            "Choose another --host or --port."
        ) from error
    # Connections inherit this. Without it, small writes such as streamed tokens wait for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    # The kernel would take megabytes of a reply, and hide whether its client is reading.
    if hasattr(socket, "TCP_NOTSENT_LOWAT"):
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NOTSENT_LOWAT, _UNSENT_BYTES)
    return listener
