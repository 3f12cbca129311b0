"""What the commands print. Messages go to the error stream, and results to the output stream."""

import logging
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console

# Where output goes to a file, a bar cannot move, and is printed anew this often.
_LOG_EVERY_S = 20
# Names from users' files are printed as they are, never read as markup.
console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        console.print(record.getMessage())


def show_library_messages() -> None:
    """Print kinevox's announcements and warnings as plain lines."""
    logger = logging.getLogger("kinevox")
    logger.handlers, logger.propagate = [_Handler()], False
    logger.setLevel(logging.INFO)
    warnings.showwarning = lambda message, *_, **__: console.print(
        f"Warning: {message}", style="yellow"
    )


class _Rate(bars.ProgressColumn):
    def render(self, task: bars.Task) -> str:
        return f"{task.speed:.1f}/s" if task.speed else ""


@contextmanager
def progress_bar(total: int | None, label: str) -> Iterator[Callable[..., None]]:
    """A bar with a rate and the time left. It yields `update(done, label=None, total=None)`."""
    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        _Rate(),
        bars.TimeRemainingColumn(),
    )
    with bars.Progress(
        *columns,
        console=console,
        transient=True,
        refresh_per_second=4,
        disable=not console.is_terminal,
    ) as bar:
        task = bar.add_task(label, total=total)
        printed = bar.get_time()

        def update(done: int, label: str | None = None, total: int | None = None) -> None:
            nonlocal printed
            bar.update(task, completed=done, description=label, total=total)
            if bar.disable and bar.get_time() - printed > _LOG_EVERY_S:
                console.print(bar.make_tasks_table(bar.tasks))
                printed = bar.get_time()

        yield update
