"""Writing a file so that a failure leaves the earlier one as it was."""

import errno
import os
import secrets
import stat
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from kinevox.core.errors import KinevoxError

# The disk, the user's share of it, or the size that one file may have.
_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary path, in the same folder and with the same suffix, that becomes `path`.

    It does so only if the block ends without an error. Missing folders are made.
    """
    with _temporary_beside(path) as temporary:
        yield temporary
        # A disk may say only now that it is full, and a power cut must not leave an empty file.
        with temporary.open("r+b") as file:
            os.fsync(file.fileno())
        if sys.platform == "win32" and path.is_file():  # which replaces no read-only file
            path.chmod(stat.S_IWRITE)
        temporary.replace(path)


def check_writable(path: Path) -> None:
    """Fail now, and not after the work, if `path` could not be written."""
    with _temporary_beside(path):
        pass


def remove_leftovers(path: Path) -> None:
    """Remove what killed runs had written of `path`. Nobody else may be writing it."""
    for leftover in path.parent.glob(f"{_prefix(path)}*"):
        with suppress(OSError):
            leftover.unlink()


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Reports a failure to write as the user's to put right."""
    try:
        yield
    except OSError as error:
        remedy = (
            "Make room on that disk, and give the same command again."
            if error.errno in _FULL
            else "Choose a place that you may write to and that has room."
        )
        raise KinevoxError(
            f"{path} cannot be written: {error.strerror or error}. {remedy}"
        ) from error


@contextmanager
def _temporary_beside(path: Path) -> Iterator[Path]:
    temporary = path.parent / f"{_prefix(path)}{secrets.token_hex(6)}{path.suffix}"
    try:
        with writing(path):
            if path.is_dir():
                raise KinevoxError(f"{path} is a folder. Give the name of a file to write.")
            path.parent.mkdir(parents=True, exist_ok=True)
            temporary.touch()
            yield temporary
    finally:
        with suppress(OSError):
            temporary.unlink()


def _prefix(path: Path) -> str:
    # Hidden, so that a leftover from a killed run is never taken for footage.
    return f".kinevox-{zlib.crc32(os.fsencode(path.name)):08x}-"
