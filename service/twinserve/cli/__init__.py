"""The `twinserve` command. It imports only the command that is run, and that one torch last."""

import atexit
import gc
import os
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from twinserve.version import VERSION
from twinserve_models.errors import TwinserveError

# By group. `train heads` is the function `command` in train_heads.py.
_COMMANDS = {
    "": ("serve", "generate", "translate", "score", "score translations", "download", "adapt"),
    "train": ("translator", "heads", "about"),
    "eval": ("translation", "steering", "classifier"),
}


class _Commands(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        return [*_COMMANDS[self.name or ""], *super().list_commands(ctx)]

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in _COMMANDS[self.name or ""]:
            return super().get_command(ctx, cmd_name)
        module = "_".join(f"{self.name or ''} {cmd_name}".split())
        single = typer.Typer(add_completion=False)
        single.command(cmd_name)(import_module(f"{__name__}.{module}").command)
        return typer.main.get_command(single)

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        # `score` takes a text, so `score translations` is one name and not a group's command.
        if args[:2] == ["score", "translations"] and args[2:]:
            args = ["score translations", *args[2:]]
        if args[0] not in (names := self.list_commands(ctx)):
            # Typer looks among these for what a mistyped name may have meant.
            self.commands = {name: self.get_command(ctx, name) for name in names}
        return super().resolve_command(ctx, args)


app = typer.Typer(
    cls=_Commands,
    no_args_is_help=True,
    add_completion=False,
    # A traceback's locals could hold API keys and users' text.
    pretty_exceptions_enable=False,
)
for _name, _help in (
    ("train", "Train attribute heads or a translator."),
    ("eval", "Measure steering or translation."),
):
    app.add_typer(typer.Typer(), name=_name, help=_help, cls=_Commands, no_args_is_help=True)


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(VERSION)
        raise typer.Exit


@app.callback()
def _root(
    _version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Steered GPT-2 and a multilingual insertion translator behind one REST service."""


def respect_cpu_quota(limit: Path = Path("/sys/fs/cgroup/cpu.max")) -> None:
    """In a container, torch would spin a thread for each of the host's cores."""
    with suppress(OSError, ValueError):  # there is no limit
        quota, period = map(int, limit.read_text().split())
        if quota // period < len(os.sched_getaffinity(0)):
            os.environ.setdefault("OMP_NUM_THREADS", str(max(1, quota // period)))


def _exit_at_once() -> None:
    """Taking torch apart takes Python longer than a translation does."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        stream.flush()
    os._exit(0)


def main() -> None:
    # Importing torch makes a million objects, which Python would walk many times, and at exit.
    gc.set_threshold(1_000_000)
    gc.callbacks.append(lambda *_: gc.set_threshold(50_000))
    atexit.register(gc.freeze)
    atexit.register(_exit_at_once)  # it runs after those that the command adds
    respect_cpu_quota()
    try:
        app()
    except BaseException as ending:
        if not isinstance(ending, SystemExit) or ending.code not in (0, None):
            atexit.unregister(_exit_at_once)
        if isinstance(ending, TwinserveError):
            sys.exit(f"error: {ending}")
        raise
