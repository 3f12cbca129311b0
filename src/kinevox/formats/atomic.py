"""Writing a file so that a failure leaves the earlier one as it was."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from kinevox.core.errors import KinevoxError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary path, in the same folder and with the same suffix, that becomes `path`.

    It does so only if the block ends without an error. Missing folders are made.
    """
    with _temporary_beside(path) as temporary:
        yield temporary
        temporary.replace(path)


def check_writable(path: Path) -> None:
    """Fail now, and not after the work, if `path` could not be written."""
    with _temporary_beside(path):
        pass


@contextmanager
def _temporary_beside(path: Path) -> Iterator[Path]:
    # Hidden, so that a leftover from a killed run is never taken for footage.
    temporary = path.parent / f".kinevox-{secrets.token_hex(6)}{path.suffix}"
    try:
        if path.is_dir():
            raise KinevoxError(f"{path} is a folder. Give the name of a file to write.")
        path.parent.mkdir(parents=True, exist_ok=True)
        temporary.touch()
        yield temporary
    except OSError as error:
        raise KinevoxError(
            f"{path} cannot be written: {error.strerror or error}. "
            "Choose a place that you may write to and that has room."
        ) from error
    finally:
        with suppress(OSError):
            temporary.unlink()
