"""Whether an output's name holds a cached result, a resumable run, or nothing."""

import glob
import os
from contextlib import ExitStack, suppress
from itertools import chain
from pathlib import Path

from kinevox.core.errors import KinevoxError
from kinevox.formats.results.npz import read_npz
from kinevox.formats.results.sightings import is_sightings, read_sightings
from kinevox.storage.checkpoint import unfinished
from kinevox.storage.locks import Busy, locked, variants, work_folder


def has_fingerprint(path: Path, fingerprint: str) -> bool:
    """Whether the file is a whole result, or whole sightings, with that fingerprint."""
    with suppress(KinevoxError):
        holder = read_sightings(path).header if is_sightings(path) else read_npz(path, mapped=True)
        return holder.metadata.fingerprint == fingerprint
    return False


def mark_export(path: Path, result: Path) -> None:
    """Most formats have no room for a fingerprint, so an export gets its result's time."""
    with suppress(OSError):
        os.utime(path, ns=(path.stat().st_atime_ns, result.stat().st_mtime_ns))


def is_export(path: Path, result: Path) -> bool:
    """Whether it was made from the result that is there now, and has not been changed since."""
    with suppress(OSError):
        return path.stat().st_mtime_ns == result.stat().st_mtime_ns
    return False


def lock_own_name(preferred: Path, command: str, finished: str | None, stack: ExitStack) -> Path:
    """Claim a name like `preferred` that costs nobody a file or their unfinished work.

    It is the one under which this `command` was cut short, if there is one. A result with the
    fingerprint `finished` does not stand in the way.
    """

    def is_resumed(path: Path) -> bool:
        return (unfinished(work_folder(path)) or "").startswith(command)

    def is_available(path: Path) -> bool:
        if path.exists():
            return finished is not None and has_fingerprint(path, finished)
        return is_resumed(path) or not unfinished(work_folder(path))

    folders = sorted(
        preferred.parent.glob(work_folder(Path(f"{glob.escape(preferred.stem)}-*")).name)
    )
    interrupted = filter(is_resumed, (folder.with_name(folder.stem[1:]) for folder in folders))
    names = chain(interrupted, variants(preferred))
    while True:
        path = next(filter(is_available, names))
        with suppress(Busy), ExitStack() as attempt:
            attempt.enter_context(locked(path, None if is_resumed(path) else 0))
            if is_available(path):  # still, now that nobody else can write it
                stack.push(attempt.pop_all())
                return path
