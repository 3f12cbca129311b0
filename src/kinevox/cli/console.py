"""What the commands print. Messages go to the error stream, and results to the output stream."""

import logging
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from unicodedata import category

from rich import progress as bars
from rich.cells import cell_len, set_cell_size
from rich.console import Console

from kinevox.core.waits import showing_waits

# Where output goes to a file, a bar cannot move, and is printed anew this often.
_LOG_EVERY_S = 20
# Names from users' files are printed as they are, never read as markup.
console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def printable(text: str, keep: str = "\n") -> str:
    """With control characters spelled out, as a terminal obeys those in a file's name too."""
    return "".join(
        ascii(letter)[1:-1] if category(letter) in ("Cc", "Cs") and letter not in keep else letter
        for letter in text
    )


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """A table's lines, never cut or wrapped, so that a log can be searched."""
    cells = [[printable(cell, "") for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(set_cell_size, row, widths)).rstrip() for row in cells]


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        console.print(printable(record.getMessage()))


def show_library_messages() -> None:
    """Print kinevox's announcements and warnings as plain lines."""
    logger = logging.getLogger("kinevox")
    logger.handlers, logger.propagate = [_Handler()], False
    logger.setLevel(logging.INFO)
    warnings.showwarning = lambda message, *_, **__: console.print(
        printable(f"Warning: {message}"), style="yellow"
    )


class _Rate(bars.ProgressColumn):
    def render(self, task: bars.Task) -> str:
        return f"{task.speed:.1f}/s" if task.speed else ""


@contextmanager
def progress_bars() -> Iterator["Bars"]:
    """Bars with a rate and the time left, which vanish at the end. Waits add their own."""
    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        _Rate(),
        bars.TimeRemainingColumn(),
    )
    with (
        Bars(
            *columns,
            console=console,
            transient=True,
            refresh_per_second=4,
            disable=not console.is_terminal,
        ) as shown,
        showing_waits(shown.wait),
    ):
        yield shown


class Bars(bars.Progress):
    _printed: float | None = None

    def move(
        self, bar: bars.TaskID, done: int, label: str | None = None, total: int | None = None
    ) -> None:
        """Going back starts the bar's rate and time afresh."""
        if any(task.id == bar and done < task.completed for task in self.tasks):
            self.reset(bar)
        self.update(bar, completed=done, description=label and printable(label, ""), total=total)
        self._printed = self._printed or self.get_time()
        if self.disable and self.get_time() - self._printed > _LOG_EVERY_S:
            console.print(self.make_tasks_table(self.tasks))
            self._printed = self.get_time()

    @contextmanager
    def wait(self, label: str, done: int, total: int | None) -> Iterator[None]:
        """A further bar, for as long as the block takes."""
        bar = self.add_task(label, total=total, completed=done)
        try:
            self.move(bar, done)
            yield
        finally:
            self.remove_task(bar)


@contextmanager
def progress_bar(total: int | None, label: str) -> Iterator[Callable[..., None]]:
    """One bar. It yields `update(done, label=None, total=None)`."""
    with progress_bars() as shown:
        yield partial(shown.move, shown.add_task(label, total=total))
