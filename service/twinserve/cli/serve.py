"""`twinserve serve`, whose flags are the fields of Settings."""

import os
import signal
from collections.abc import Callable

from twinserve.cli.options import with_settings
from twinserve.logs import configure_logging
from twinserve.settings import Settings


@with_settings(*Settings.model_fields)
def command(settings: Settings) -> None:
    """Start the server. Each flag is also a variable: --max-items is TWINSERVE_MAX_ITEMS."""
    configure_logging(settings.log_level, settings.log_format)
    # The imports take seconds, in which nothing has begun that a signal could spoil.
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
    _on_hang_up(lambda: None)

    from twinserve.server import Server
    from twinserve.service import Service

    service = Service(settings)
    _on_hang_up(lambda: setattr(service, "wants_reload", True))
    (server := Server(service)).run()
    # At an ordinary exit, Python would abort on a thread that is inside torch.
    if service.is_computing or server.has_given_up:
        os._exit(int(server.has_given_up))


def _on_hang_up(act: Callable[[], None]) -> None:
    if hasattr(signal, "SIGHUP"):  # Windows has none
        signal.signal(signal.SIGHUP, lambda *_: act())
