"""Errors whose message is written for the user: it names the cause and what to change."""


class TwinserveError(Exception):
    """Base of every error that is the user's to fix."""


class InputError(TwinserveError, ValueError):
    """A request is malformed or past a limit; `param` names the field at fault."""

    def __init__(self, message: str, param: str | None = None) -> None:
        super().__init__(message)
        self.param = param


class LoadError(TwinserveError):
    """A device, backbone or checkpoint cannot be used."""


class DataError(TwinserveError):
    """A data file cannot be read; the message gives the file and, where there is one, the line."""


class DeviceLostError(RuntimeError):
    """A CUDA error has stuck: nothing more can run on the device until the process restarts."""
