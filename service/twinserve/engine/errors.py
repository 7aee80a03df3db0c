"""The ways in which the engine refuses or ends a request that is not itself at fault."""

SHUTTING_DOWN = "The server is shutting down. Try again, or try another."


class EngineError(Exception):
    """Its message is safe to show to the client."""


class OverloadedError(EngineError):
    """The endpoint's queue is full."""


class UnavailableError(EngineError):
    """The engine is loading, draining or without a worker."""


class SwitchedOffError(EngineError):
    """The server was started without this family of models."""


class DeadlineError(EngineError):
    """The request ran out of time."""


class JobError(EngineError):
    """A job raised, or the worker was lost while it held the job."""
