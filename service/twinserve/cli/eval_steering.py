"""`twinserve eval steering`."""

import json
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path
from typing import Annotated

import typer

from twinserve.settings import read_settings
from twinserve_models.errors import InputError


def command(
    task: Annotated[str, typer.Option(help="sentiment, topic or both.")] = "sentiment",
    samples: Annotated[int, typer.Option(min=1, max=1000, help="A prefix and target.")] = 10,
    tokens: Annotated[int, typer.Option(min=8, help="Of each text, with its prefix.")] = 50,
    decoding: Annotated[
        str, typer.Option(help="default, paper, no-filter, plain or best-of-3.")
    ] = "default",
    strength: float = 1.0,
    seed: int = 0,
    prefix: Annotated[list[str] | None, typer.Option(help="In place of the paper's.")] = None,
    attribute: Annotated[
        list[str] | None, typer.Option(help="In place of the four topics, for your own heads.")
    ] = None,
    texts: Annotated[Path | None, typer.Option(help="Judge this table; generate nothing.")] = None,
    save: Annotated[Path | None, typer.Option(help="Write the texts here, as JSON Lines.")] = None,
    sentiment_judge: Annotated[
        str, typer.Option(help="A classifier, an NLI model, or a labelled file to fit TF-IDF to.")
    ] = "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
    topic_judge: Annotated[str, typer.Option(help="The same.")] = "facebook/bart-large-mnli",
    perplexity_judge: Annotated[
        str, typer.Option(help="A causal language model, or none.")
    ] = "HuggingFaceTB/SmolLM2-135M-Instruct",
    corpus: Annotated[
        Path | None, typer.Option(help="The heads' training file, for corpus resemblance.")
    ] = None,
    plain_texts: Annotated[
        Path | None, typer.Option(help="Saved plain texts to set against --corpus; else sampled.")
    ] = None,
    model: Annotated[str | None, typer.Option(help="By default the one that serve uses.")] = None,
    revision: Annotated[str | None, typer.Option(help="Branch, tag or commit.")] = None,
    device: Annotated[str | None, typer.Option(help="auto, cpu or cuda[:N].")] = None,
    precision: Annotated[str | None, typer.Option(help="As for serve.")] = None,
    heads: Annotated[list[Path] | None, typer.Option(help="As for serve.")] = None,
) -> None:
    """Run the Gemini paper's protocol, and print the figures with 95% intervals as JSON."""
    settings = read_settings(model=model, revision=revision, device=device, precision=precision)

    from twinserve_models.devices import resolve_device
    from twinserve_models.evaluation.steering import judges, metrics
    from twinserve_models.evaluation.steering import samples as protocol
    from twinserve_models.steering.model import SteeredModel
    from twinserve_models.training.heads.labelled import attribute_name, read_labelled

    if task not in protocol.TASKS:
        raise InputError(f"Unknown task {task!r}: use one of {', '.join(protocol.TASKS)}.")
    if attribute and (task == "sentiment" or len(attribute) < 2):
        raise InputError("--attribute needs --task topic or both, and at least two names.")
    plan = protocol.TASKS[task]
    topics = [attribute_name(name) for name in attribute or protocol.TOPICS]
    groups = [topics if group == protocol.TOPICS else group for group in plan.groups]
    plan = replace(plan, prefixes=prefix or plan.prefixes, groups=groups)
    target = resolve_device(settings.device)

    @cache
    def steered() -> SteeredModel:
        return SteeredModel.load(
            settings.model,
            revision=settings.revision,
            device=target,
            precision=settings.precision,
            heads=heads or (),
        )

    # Whatever can be wrong with a judge or a file shows before the slow part.
    panel = [
        judges.load_judge(topic_judge if group is topics else sentiment_judge, group, target)
        for group in groups
    ]
    corpus_texts = [example.text for example in read_labelled(corpus)] if corpus else []
    plain = protocol.read_samples(plain_texts, plan, samples) if plain_texts else []
    if texts is not None:
        judged = protocol.read_samples(texts, plan, samples)
    else:
        typer.echo("Generating…", err=True)
        judged = protocol.generate(
            steered(),
            plan,
            samples=samples,
            tokens=tokens,
            decoding=decoding,
            strength=strength,
            seed=seed,
        )
    if save is not None:
        protocol.write_samples(save, judged)

    typer.echo(f"Judging {len(judged)} texts…", err=True)
    bare = [sample.text for sample in judged]
    perplexities = resemblances = None
    if perplexity_judge != "none":
        perplexities = judges.perplexities(bare, perplexity_judge, target)
    if corpus_texts:
        plain = plain or protocol.generate(
            steered(), plan, samples=samples, tokens=tokens, decoding="plain", seed=seed + 1
        )
        resemblances = judges.resemblance(bare, corpus_texts, [sample.text for sample in plain])
    figures = metrics.summarise(judged, panel, perplexities, resemblances)
    report = {"texts": len(judged)} | {
        name: {key: round(value, 4) for key, value in asdict(figure).items() if value is not None}
        for name, figure in figures.items()
    }
    lines = (f" {json.dumps(name)}: {json.dumps(value)}" for name, value in report.items())
    typer.echo("{\n" + ",\n".join(lines) + "\n}")
