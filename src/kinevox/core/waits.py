"""Long waits that may come in the middle of any job, for whoever displays that job's progress."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager

# Given a wait's label, how much is done and of how much, it shows that while it is entered.
Display = Callable[[str, int, int | None], AbstractContextManager[None]]

_displays: list[Display] = []


@contextmanager
def waiting(label: str, done: int = 0, total: int | None = None) -> Iterator[None]:
    """The block is such a wait. Any thread may enter one."""
    with ExitStack() as stack:
        for display in _displays[-1:]:
            stack.enter_context(display(label, done, total))
        yield


@contextmanager
def showing_waits(display: Display) -> Iterator[None]:
    _displays.append(display)
    try:
        yield
    finally:
        _displays.remove(display)
