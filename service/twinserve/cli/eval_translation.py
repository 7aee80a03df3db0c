"""`twinserve eval translation`: the translator's figures on test files."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import StrEnum
from functools import cache, partial
from pathlib import Path
from typing import Annotated

import typer
from rich.box import MARKDOWN
from rich.console import Console
from rich.table import Table

from twinserve.cli import training_options as options
from twinserve.loading import load_translator
from twinserve.settings import read_settings
from twinserve_models.errors import DataError, InputError, LoadError

_PLOT_FORMATS = (".svg", ".png", ".pdf")


class Report(StrEnum):
    QUALITY = "quality"
    ONE_TARGET = "one-target"
    PEER = "peer"
    CONTROLS = "controls"
    RULES = "rules"
    RANKING = "ranking"
    DIVERSITY = "diversity"
    CONSISTENCY = "consistency"


def command(
    files: Annotated[
        list[Path], typer.Argument(help="Test files, in the formats of `train translator`.")
    ],
    translator: Annotated[str | None, typer.Option(help="One, as for serve.")] = None,
    reports: Annotated[
        list[Report] | None, typer.Option("--report", help="Repeatable. Default: quality.")
    ] = None,
    sources: Annotated[
        list[str] | None, typer.Option("--source", help="Repeatable. Default: every language.")
    ] = None,
    rows: Annotated[
        int | None, typer.Option(min=2, help="Only so many sentences a source.")
    ] = None,
    samples: Annotated[int, typer.Option(min=1, help="Joint samples for consistency.")] = 100,
    plot: Annotated[Path | None, typer.Option(help="Where to draw the diversity report.")] = None,
    encoding: options.Encoding = None,
    device: options.Device = None,
    precision: options.Precision = None,
) -> None:
    """Print BLEU, chrF and rounds for every direction, or the other reports."""
    settings = read_settings(translator=translator, device=device, precision=precision)
    reports = reports or [Report.DIVERSITY if plot else Report.QUALITY]
    if plot:
        _check_plot(plot, reports)

    from twinserve_models.kermit.translator import Translator
    from twinserve_models.runtime.devices import resolve_device
    from twinserve_models.training.translator.readers import read_tables
    from twinserve_models.translation.languages.names import resolve_language

    try:
        from twinserve_models.evaluation.translation import (
            cases,
            controls,
            peer,
            quality,
            ranking,
            rules,
            sampling,
        )
    except ModuleNotFoundError as error:
        raise LoadError(f"Evaluation needs {error.name}: install twinserve[eval].") from error

    chosen_device = resolve_device(settings.device)
    model = load_translator(settings).members[0].open()
    load_peer = cache(partial(peer.Peer, chosen_device))
    tags = [resolve_language(name, list(model.pairs), "source") for name in sources or model.pairs]
    served = [
        [{key: text for key, text in record.items() if key in model.languages} for record in table]
        for table in read_tables(files, model.languages, encoding)
    ]
    sets = [
        found for table in served for tag in tags if (found := cases.cases_from(table, tag)[:rows])
    ]
    if not sets:
        raise DataError(
            f"No row has a source and a translation among {', '.join(model.languages)}."
        )
    measures: dict[Report, Callable[[Sequence[cases.Case]], Iterable[quality.Line]]] = {
        Report.QUALITY: partial(quality.quality, model),
        Report.ONE_TARGET: partial(quality.one_target, model),
        Report.RULES: partial(rules.rules, model),
        Report.PEER: lambda found: load_peer().quality(found),
    }
    if isinstance(model, Translator):
        measures[Report.CONTROLS] = partial(controls.controls, model)
        measures[Report.RANKING] = partial(ranking.ranking, model)
        measures[Report.DIVERSITY] = partial(sampling.diversity, model)
    elif lacking := [report for report in reports if report not in measures]:
        raise InputError(f"The {lacking[0]} report needs a KERMIT, and {model.name} is none.")
    for report in reports:
        if report == Report.CONSISTENCY and isinstance(model, Translator):
            lines = list(sampling.consistency(model, load_peer(), samples))
        else:
            lines = [line for found in sets for line in measures[report](found)]
        if report == Report.PEER and not lines:
            targets = ", ".join(peer.Peer.TARGETS)
            raise DataError(f"{peer.Peer.NAME} translates only from en into {targets}.")
        _print(f"{report}: {peer.Peer.NAME if report == Report.PEER else model.name}", lines)
        if plot and report == Report.DIVERSITY:
            sampling.plot_diversity(lines, plot)


def _check_plot(path: Path, reports: Sequence[Report]) -> None:
    if Report.DIVERSITY not in reports:
        raise InputError("--plot draws the diversity report: add --report diversity.")
    if path.suffix.lower() not in _PLOT_FORMATS:
        raise InputError(f"--plot must end in one of {', '.join(_PLOT_FORMATS)}.")
    options.check_writable(path)


def _print(title: str, lines: list[dict[str, str | float]]) -> None:
    console = Console(markup=False, highlight=False, width=120)
    columns = list(dict.fromkeys(key for line in lines for key in line if key != "signature"))
    table = Table(*columns, box=MARKDOWN)
    for line in lines:
        table.add_row(*_cells(line, columns))
    console.print(title, table)
    for signature in dict.fromkeys(line["signature"] for line in lines if "signature" in line):
        console.print(signature, soft_wrap=True)


def _cells(line: Mapping[str, str | float], columns: Iterable[str]) -> Iterable[str]:
    for column in columns:
        value = line.get(column, "")
        digits = 2 if column in ("confidence", "Spearman") else 1
        yield f"{value:.{digits}f}" if isinstance(value, float) else str(value)
