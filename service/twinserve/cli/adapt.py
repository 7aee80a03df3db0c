"""`twinserve adapt`."""

import shlex
import shutil
from pathlib import Path
from typing import Annotated

import typer

from twinserve.cli import training_options as options
from twinserve.cli.options import MODEL_SETTINGS, with_settings
from twinserve.cli.progress_bars import stage_progress
from twinserve.loading import load_steering
from twinserve.settings import Settings
from twinserve_models.errors import InputError


@with_settings(*MODEL_SETTINGS)
def command(
    settings: Settings,
    out: options.Out,
    heads: Annotated[
        list[Path] | None, typer.Option(help="Your own gpt2 heads, to adapt with the bundled.")
    ] = None,
    texts: Annotated[
        int | None,
        typer.Option(min=10, max=20_000, help="Texts to sample: 400 on a CPU, 4,000 on a GPU."),
    ] = None,
    seed: int = 0,
    data: Annotated[
        Path | None,
        typer.Option(help="Train by the bundled recipes, on their files here. Hours on a CPU."),
    ] = None,
) -> None:
    """Remake the gpt2 heads for another backbone, such as a chat model. Needs no data."""

    from twinserve_models.runtime.devices import profile, resolve_device
    from twinserve_models.steering.heads.store import BUNDLED_HEADS, load_heads, save_heads
    from twinserve_models.training.heads.transfer import transfer_heads
    from twinserve_models.training.heads.workflow import prepare_out
    from twinserve_models.training.native import native_heads

    if data and heads:
        raise InputError("--data trains the bundled attributes alone. Leave out --heads.")
    count = texts or profile(resolve_device(settings.device)).adaptation_texts
    steered = load_steering(settings.model_copy(update={"heads": []}))
    gpt2 = load_heads(BUNDLED_HEADS).backbone
    if steered.backbone.identity == gpt2.identity and not data:
        raise InputError(f"There is nothing to adapt: {steered.name} already has native heads.")
    own = {"model": gpt2.name, "revision": None, "precision": "auto", "heads": heads or []}
    teacher = load_steering(settings.model_copy(update=own))
    names = {name for each in teacher.head_sets for name in each.names}
    work = prepare_out(out, steered.backbone, names) / ".work"
    with stage_progress() as report:
        if data:
            adapted = native_heads(steered.backbone, data, texts, seed, work, report)
        else:
            adapted = transfer_heads(steered.backbone, teacher, count, seed, report)
    save_heads(out, adapted.heads, steered.backbone, adapted.terms, adapted.about)
    if data:
        shutil.rmtree(work)
    for label, correlation in adapted.agreement.items():
        typer.echo(f"{label}: correlation {correlation:.2f} with gpt2's heads on held-out text")
    arguments = shlex.join(["--model", steered.name, "--heads", str(out)])
    typer.echo(f"Serve them with: twinserve serve {arguments}")
