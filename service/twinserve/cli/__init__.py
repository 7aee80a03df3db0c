"""The `twinserve` command. Each command imports torch only once it runs."""

import sys
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from twinserve.cli import (
    adapt,
    download,
    eval_classifier,
    eval_steering,
    eval_translation,
    generate,
    score,
    score_translations,
    serve,
    train_about,
    train_heads,
    train_translator,
    translate,
)
from twinserve.version import VERSION
from twinserve_models.errors import TwinserveError


class _Commands(TyperGroup):
    """`score` takes a text, so `score translations` is one name and not a group's command."""

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if args[:2] == ["score", "translations"] and args[2:]:
            args = ["score translations", *args[2:]]
        return super().resolve_command(ctx, args)


app = typer.Typer(
    cls=_Commands,
    no_args_is_help=True,
    add_completion=False,
    # A traceback's locals could hold API keys and users' text.
    pretty_exceptions_enable=False,
)
train = typer.Typer(help="Train attribute heads or a translator.", no_args_is_help=True)
evaluate = typer.Typer(help="Measure steering or translation.", no_args_is_help=True)
app.add_typer(train, name="train")
app.add_typer(evaluate, name="eval")

app.command("serve")(serve.command)
app.command("generate")(generate.command)
app.command("translate")(translate.command)
app.command("score")(score.command)
app.command("score translations")(score_translations.command)
app.command("download")(download.command)
train.command("translator")(train_translator.command)
evaluate.command("translation")(eval_translation.command)
app.command("adapt")(adapt.command)
train.command("heads")(train_heads.command)
train.command("about")(train_about.command)
evaluate.command("steering")(eval_steering.command)
evaluate.command("classifier")(eval_classifier.command)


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


def main() -> None:
    try:
        app()
    except TwinserveError as error:
        sys.exit(f"error: {error}")
