"""One run at a time for each output. The lock is the system's, so it dies with its process."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from kinevox.core.errors import KinevoxError
from kinevox.storage.atomic import remove_leftovers, writing

_LOCK = "lock"
# A process that has just been killed takes a moment to go.
_TIMEOUT_S = 5.0
# File systems allow 255 bytes in a name, and the folder's is longer than its output's.
_MAX_NAME_BYTES = 240


class Busy(KinevoxError):
    """Another run is writing the output."""


def work_folder(output: Path) -> Path:
    """Hidden beside the output, so that it is on the same disk and is never taken for footage."""
    name = os.fsencode(output.name)
    fits = len(name) <= _MAX_NAME_BYTES
    return output.with_name(f".{output.name if fits else hashlib.sha256(name).hexdigest()}.kinevox")


@contextmanager
def locked(output: Path, timeout_s: float | None = None) -> Iterator[Path]:
    """The output's work folder, for this run alone. It goes afterwards if it is empty.

    Another run's lock is waited for: a moment, that long, or for ever if that is negative.
    """
    folder = work_folder(output)
    lock = FileLock(folder / _LOCK)
    with writing(output):
        try:
            _acquire(lock, folder, _TIMEOUT_S if timeout_s is None else timeout_s)
        except Timeout:
            raise Busy(
                f"Another run is writing {output}. Wait for it to end, or give another name."
            ) from None
    try:
        remove_leftovers(output)
        yield folder
    finally:
        # Windows cannot remove a file that is open, and elsewhere it is safe only while it is held.
        with suppress(OSError):
            (folder / _LOCK).unlink()
        lock.release()
        with suppress(OSError):
            folder.rmdir()


def empty(folder: Path, but: Path | None = None) -> None:
    """Remove the work from a folder that this run has locked."""
    for path in folder.iterdir():
        if path.name != _LOCK and path != but:
            with suppress(OSError):
                path.unlink()


def variants(path: Path) -> Iterator[Path]:
    """The name, and then the same with -2, -3 and so on."""
    yield path
    yield from (path.with_stem(f"{path.stem}-{number}") for number in count(2))


def free_name(path: Path) -> Path:
    """A name that nobody asked for must not replace an earlier file."""
    return next(name for name in variants(path) if not name.exists())


def _acquire(lock: FileLock, folder: Path, timeout_s: float) -> None:
    while not lock.is_locked:
        folder.mkdir(parents=True, exist_ok=True)
        with suppress(FileNotFoundError):  # the run before has just taken the folder away
            lock.acquire(timeout=timeout_s)
