"""Which files an output may replace: kinevox's own, others only when told to, and no input."""

import os
import stat
import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from zipfile import BadZipFile

from kinevox.core.errors import KinevoxError
from kinevox.formats.calibrations import read_calibration
from kinevox.formats.exports.unsigned import has_own_layout, is_damaged_archive
from kinevox.formats.video import images
from kinevox.storage.atomic import check_writable
from kinevox.storage.signature import read_signature

_FRAME_SUFFIXES = {*images.SUFFIXES, ".json"}  # of which a camera's folder has one for each frame
_UNREADABLE = (OSError, EOFError, LookupError, TypeError, ValueError, BadZipFile, zlib.error)


def require_replaceable(path: Path, overwrite: bool) -> None:
    """Refuse a place that cannot be written, or that holds a file which is not kinevox's own."""
    check_writable(path)
    if overwrite or not path.exists():
        return
    if _is_read_only(path):
        reason = "is read-only"
    elif not _is_own(path):
        reason = "exists, and kinevox did not write it, or it has been changed since"
    else:
        return
    raise KinevoxError(
        f"{path} {reason}. Give the output another name, or replace the file with --overwrite "
        "(in Python, overwrite=True)."
    )


def require_no_input(path: Path, inputs: Iterable[Path | str]) -> None:
    """Refuse `path` if it is one of a recording's files or folders, or a calibration."""
    used = [file for file in map(Path, inputs) if file.exists()]
    real = path.resolve()
    # Among a camera's frames, even a new file would be taken for one of them.
    places = [real, real.parent] if path.suffix.lower() in _FRAME_SUFFIXES else [real]
    if any(place.exists() and place.samefile(file) for place in places for file in used) or (
        path.is_file() and _is_calibration(path)
    ):
        raise KinevoxError(
            f"{path} is part of the recording. Give the output another name or folder."
        )


def is_own_companion(path: Path) -> bool:
    """Whether kinevox wrote it beside another output, and nobody has changed or protected it."""
    with suppress(*_UNREADABLE):
        if path.is_file() and not _is_read_only(path) and (signature := read_signature(path)):
            return signature.intact and signature.companion
    return False


def _is_own(path: Path) -> bool:
    with suppress(*_UNREADABLE):
        if not path.is_file():
            return False
        if not path.stat().st_size:  # nothing is lost, and programs reserve names so
            return True
        signature = read_signature(path)
        if (signature and signature.intact) or is_damaged_archive(path):
            return True
        return signature is None and has_own_layout(path)
    return False


def _is_read_only(path: Path) -> bool:
    # The mode counts too, as an administrator has access to everything.
    return not (os.access(path, os.W_OK) and path.stat().st_mode & stat.S_IWUSR)


def _is_calibration(path: Path) -> bool:
    try:
        read_calibration(path)
    except KinevoxError:
        return False
    return True
