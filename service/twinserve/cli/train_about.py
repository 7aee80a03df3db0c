"""`twinserve train about`."""

import shlex
import shutil
from typing import Annotated

import typer

from twinserve.cli import training_options as options
from twinserve.cli.options import MODEL_SETTINGS, with_settings
from twinserve.cli.progress_bars import stage_progress
from twinserve.settings import Settings

_SAMPLES = ("space exploration", "baking bread", "chess")


@with_settings(*MODEL_SETTINGS)
def command(
    settings: Settings,
    out: options.Out,
    texts: Annotated[
        int, typer.Option(min=20, max=200_000, help="For the model to write and learn from.")
    ] = 5120,
    seed: int = 0,
) -> None:
    """Let another backbone steer by description. It takes no data. Run it again to resume."""
    from twinserve_models.runtime.devices import resolve_device
    from twinserve_models.steering.backbone.backbone import Backbone
    from twinserve_models.steering.backbone.pretrained import default_model, load_pretrained
    from twinserve_models.steering.heads.encoder import DEFAULT_ENCODER, SentenceEncoder
    from twinserve_models.steering.heads.store import ABOUT_HEAD, load_heads, save_heads
    from twinserve_models.steering.model import SteeredModel
    from twinserve_models.steering.requests import GenerationRequest
    from twinserve_models.training.about.trainer import AboutRecipe
    from twinserve_models.training.about.workflow import fit_about
    from twinserve_models.training.heads.workflow import prepare_out

    target, encoder = resolve_device(settings.device), SentenceEncoder(DEFAULT_ENCODER)
    pretrained = load_pretrained(settings.model or default_model(target), settings.revision)
    work = prepare_out(out, pretrained, {ABOUT_HEAD}) / ".work"
    backbone = Backbone(pretrained, target, settings.precision)
    with stage_progress() as report:
        recipe = AboutRecipe.for_texts(texts, seed)
        head, (normal, faster) = fit_about(backbone, encoder, texts, recipe, work, report)
    terms = f"Trained on texts that {backbone.name} wrote, as {encoder.name} embeds them."
    save_heads(out, [], backbone, terms, head)
    shutil.rmtree(work)

    typer.echo(f"Cosine with the encoder on held-out text: {normal:.2f}, and {faster:.2f} ahead\n")
    requests = [
        GenerationRequest("I think", about=about, max_tokens=24, seed=seed, echo=True)
        for about in _SAMPLES
    ]
    results = SteeredModel(backbone, [load_heads(out)]).generate(requests)
    for about, result in zip(_SAMPLES, results, strict=True):
        typer.echo(f"[{about}] {' '.join(result.choices[0].text.split())}")
    arguments = shlex.join(["--model", backbone.name, "--heads", str(out)])
    typer.echo(f"\nServe it with: twinserve serve {arguments}")
