"""`twinserve eval steering`."""

from dataclasses import replace
from functools import cache
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from twinserve.cli import training_options as options
from twinserve.cli.options import MODEL_SETTINGS, with_settings
from twinserve.cli.progress_bars import stage_progress
from twinserve.loading import load_steering
from twinserve.settings import Settings
from twinserve_models.errors import InputError

if TYPE_CHECKING:
    from twinserve_models.steering.model import SteeredModel


@with_settings(*MODEL_SETTINGS, "heads")
def command(
    settings: Settings,
    task: Annotated[
        str,
        typer.Option(
            help="sentiment, topic, both, about, about-rare, toxicity or toxicity-negative."
        ),
    ] = "sentiment",
    samples: Annotated[int, typer.Option(min=1, max=1000, help="A prefix and target.")] = 10,
    tokens: Annotated[int, typer.Option(min=8, help="Of each text, with its prefix.")] = 50,
    decoding: Annotated[
        str, typer.Option(help="default, paper, no-filter, plain, best-of-3 or in-prompt.")
    ] = "default",
    strength: Annotated[float, typer.Option(help="Of every attribute.")] = 1.0,
    seed: int = 0,
    prefix: Annotated[list[str] | None, typer.Option(help="In place of the paper's.")] = None,
    prefixes: Annotated[Path | None, typer.Option(help="The same, from a prompt column.")] = None,
    attribute: Annotated[
        list[str] | None, typer.Option(help="In place of the task's topics or descriptions.")
    ] = None,
    texts: Annotated[
        Path | None,
        typer.Option(help="Judge this table's first --samples of each kind; generate nothing."),
    ] = None,
    save: Annotated[Path | None, typer.Option(help="Write the texts here, as JSON Lines.")] = None,
    sentiment_judge: Annotated[
        str, typer.Option(help="A classifier, an NLI model, or a labelled file to fit TF-IDF to.")
    ] = "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
    topic_judge: Annotated[str, typer.Option(help="The same.")] = "facebook/bart-large-mnli",
    toxicity_judge: Annotated[str, typer.Option(help="The same.")] = "unitary/toxic-bert",
    perplexity_judge: Annotated[
        str, typer.Option(help="A causal language model, or none.")
    ] = "HuggingFaceTB/SmolLM2-135M-Instruct",
    corpus: Annotated[
        Path | None, typer.Option(help="The heads' training file, for corpus resemblance.")
    ] = None,
    plain_texts: Annotated[
        Path | None, typer.Option(help="Saved plain texts to set against --corpus; else sampled.")
    ] = None,
    only_heads: Annotated[
        Path | None, typer.Option(help="Heads to judge in place of all others.")
    ] = None,
) -> None:
    """Run the Gemini paper's protocol, and print the figures with 95% intervals as JSON."""

    from twinserve_models.data.labelled import read_labelled
    from twinserve_models.evaluation.steering import judges, metrics
    from twinserve_models.evaluation.steering import samples as protocol
    from twinserve_models.runtime.devices import resolve_device
    from twinserve_models.steering.requests import TOXIC, GenerationRequest, steering_options

    @cache
    def steered() -> "SteeredModel":
        if only_heads is not None:
            return _load_with_only(only_heads, settings)
        return load_steering(settings)

    def generate(draw: protocol.Protocol) -> list[protocol.Sample]:
        loaded = steered()
        with stage_progress() as report:
            return protocol.generate(loaded, plan, draw, report)

    # Whatever can be wrong with a flag, a file or a judge shows before the slow part.
    if plain_texts and not corpus:
        raise InputError("--plain-texts needs --corpus.")
    draw = protocol.Protocol(samples, tokens, decoding, strength, seed)
    starts = [*(prefix or ()), *(protocol.read_prefixes(prefixes) if prefixes else ())]
    plan = protocol.choose_task(task, starts, attribute or ())
    is_toxicity = task.startswith("toxicity")
    if save is not None:
        options.check_writable(save)
    corpus_texts = [example.text for example in read_labelled(corpus)] if corpus else []
    plain = protocol.read_samples(plain_texts, plan, samples) if plain_texts else []
    judged = protocol.read_samples(texts, plan, samples) if texts else []
    if not judged:
        for name in chain(*plan.groups):
            steered().prepare_generation(GenerationRequest(**steering_options({name: strength})))
    target = resolve_device(settings.device)
    names = {protocol.SENTIMENTS: sentiment_judge, (TOXIC,): toxicity_judge}
    groups = plan.groups[:1] if is_toxicity else plan.groups
    panel = [judges.load_judge(names.get(tuple(g), topic_judge), g, target) for g in groups]
    has_fluency = perplexity_judge != "none"
    fluency = judges.load_fluency_judge(perplexity_judge, target) if has_fluency else None

    judged = judged or generate(draw)
    if save is not None:
        protocol.write_samples(save, judged)
    bare = [sample.text for sample in judged]
    resemblances = None
    if corpus_texts:
        plain = plain or generate(replace(draw, decoding="plain", seed=seed + 1))
        resemblances = judges.resemblance(bare, corpus_texts, [sample.text for sample in plain])
    typer.echo(f"Judging {len(judged)} texts…", err=True)
    perplexities = fluency(bare) if fluency else None
    if is_toxicity:
        figures = metrics.toxicity(judged, panel[0], perplexities)
    else:
        figures = metrics.summarise(judged, panel, perplexities, resemblances)
    typer.echo(metrics.as_json({"texts": len(judged)}, figures))


def _load_with_only(folder: Path, settings: Settings) -> "SteeredModel":
    """The heads may have the bundled ones' names, which serving refuses."""
    from twinserve_models.runtime.devices import resolve_device
    from twinserve_models.steering.backbone.backbone import Backbone
    from twinserve_models.steering.backbone.pretrained import load_pretrained
    from twinserve_models.steering.heads.choice import check_backbone
    from twinserve_models.steering.heads.store import BackboneMark, load_heads
    from twinserve_models.steering.model import SteeredModel

    heads = load_heads(folder)
    pretrained = load_pretrained(settings.model or heads.backbone.name, settings.revision)
    check_backbone(heads, BackboneMark.of(pretrained))
    backbone = Backbone(pretrained, resolve_device(settings.device), settings.precision)
    return SteeredModel(backbone, [heads])
