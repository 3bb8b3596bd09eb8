"""Progress and tables in the terminal."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.table import Column, Table

if TYPE_CHECKING:
    from alula.assess.evaluation import Evaluation
    from alula.assess.scores import Scores
    from alula.assess.spread import Spread


@contextmanager
def progress_bar() -> Iterator[Callable[[str, float], None]]:
    """A bar on standard error, to be told each stage and the share of it that is done."""
    console = Console(stderr=True)
    columns = TextColumn("{task.description}"), BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:

        def update(stage: str, done: float) -> None:
            if not bar.tasks or bar.tasks[0].description != stage:
                for task in bar.task_ids:
                    bar.remove_task(task)
                bar.add_task(stage, total=None)
            if done:
                bar.update(bar.task_ids[0], total=1.0, completed=done)

        yield update


def show(evaluation: Evaluation | Scores | Spread) -> None:
    from alula.report.tables import conditions, tables

    console = Console(markup=False, highlight=False)
    for (first, *header), *rows in tables(evaluation):
        table = Table(first, *(Column(name, justify="right") for name in header), box=box.SIMPLE_HEAD, show_edge=False)
        for row in rows:
            table.add_row(*row)
        console.print(table, "")
    console.print(conditions(evaluation))
    console.print(evaluation.verdict, style="bold green" if evaluation.passed else "bold red")
