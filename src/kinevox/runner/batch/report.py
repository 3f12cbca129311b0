"""One attempt at a take, which ends in a report whatever goes wrong. Every worker runs this."""

import logging
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from kinevox.core.errors import KinevoxError
from kinevox.runner.options import Take
from kinevox.runner.take import Outcome, TakeProgress, run_take

# A process may die through no fault of its take, and the next one resumes where it stopped.
TRIES = 3


@dataclass(frozen=True)
class Report:
    """What became of one take of many: an `outcome`, or else an `error`."""

    recording: Path
    outcome: Outcome | None = None
    error: str | None = None
    warnings: tuple[str, ...] = ()

    @property
    def state(self) -> Literal["done", "resumed", "skipped", "failed"]:
        return self.outcome.state if self.outcome else "failed"


def attempt(take: Take, progress: TakeProgress, say: Callable[[str], None]) -> Report:
    """`say` is told of downloads and the like, as they happen."""
    outcome = error = None
    with warnings.catch_warnings(record=True) as caught, relaying(say):
        try:
            outcome = run_take(take, progress=progress)
        except KinevoxError as mistake:
            error = str(mistake)
        except Exception as fault:
            error = _unexpected(fault)
    said = dict.fromkeys(str(warning.message) for warning in caught)
    return Report(take.opener.path, outcome, error, tuple(said))


def announce(recording: Path, message: str) -> None:
    """Pass on what a worker had to say."""
    logging.getLogger("kinevox").info("%s: %s", recording, message)


def lost(take: Take, how: str) -> Report:
    """For a take whose process never answered."""
    return Report(take.opener.path, error=how)


def _unexpected(fault: Exception) -> str:
    place = traceback.extract_tb(fault.__traceback__)[-1]
    return (
        f"Unexpected {type(fault).__name__} at {Path(place.filename).name}:{place.lineno}: "
        f"{fault}. Run this take alone to see the traceback."
    )


class _Relay(logging.Handler):
    def __init__(self, say: Callable[[str], None]) -> None:
        super().__init__()
        self._say = say

    def emit(self, record: logging.LogRecord) -> None:
        self._say(record.getMessage())


@contextmanager
def relaying(say: Callable[[str], None]) -> Iterator[None]:
    """Tells `say` what kinevox announces meanwhile."""
    logger, relay = logging.getLogger("kinevox"), _Relay(say)
    logger.setLevel(logging.INFO)
    logger.addHandler(relay)
    try:
        yield
    finally:
        logger.removeHandler(relay)
