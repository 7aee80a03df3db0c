"""Progress of a command that works in stages."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TaskID


@contextmanager
def stage_progress() -> Iterator[Callable[[str, int, int], None]]:
    """Gives `report(stage, done, total)`: a bar a stage on a terminal, else a line a tenth."""
    console = Console(stderr=True, markup=False, highlight=False)
    tasks: dict[str, TaskID] = {}
    tenths: dict[str, int] = {}
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, disable=not console.is_terminal) as progress:

        def report(stage: str, done: int, total: int) -> None:
            if stage not in tasks:
                tasks[stage] = progress.add_task(stage)
            progress.update(tasks[stage], completed=done, total=total)
            if not console.is_terminal and tenths.get(stage) != 10 * done // total:
                tenths[stage] = 10 * done // total
                console.print(f"{stage}: {done}/{total}")

        yield report
