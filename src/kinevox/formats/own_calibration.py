"""The calibration of a recording that is given none."""

import logging
import os
import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from kinevox.core.errors import KinevoxError
from kinevox.formats import projects
from kinevox.formats.calibrations import (
    FORMATS,
    Calibration,
    NoCalibration,
    find_calibration,
    read_calibration,
)
from kinevox.formats.footage import Footage, pair
from kinevox.formats.reading import read_head

_MEANT = re.compile(r"^calib|^camera_array|\.qca\.|\.xcp$", re.IGNORECASE)


def own_calibration(
    folder: Path, take: str | None, footage: Sequence[Footage[object]]
) -> Calibration:
    """The folder's, or else its project's, or else the one beside it that names its footage."""
    own = projects.calibration_files(folder, take)
    try:
        return find_calibration(folder, own)
    except NoCalibration:
        _check_unread(own)
        for parent in projects.project_folders(folder):
            with suppress(NoCalibration):
                return read_calibration(parent)
        parent = Path(os.path.normpath(folder.absolute())).parent
        if not (files := _shared_files(parent, footage)):
            raise
    shared = find_calibration(parent, files)
    _announce(shared.path)
    return shared


def _check_unread(paths: Sequence[Path]) -> None:
    """What was meant as the calibration must not give way to another without a word."""
    suffixes = {suffix for known in FORMATS for suffix in known.suffixes}
    for path in paths:
        if _MEANT.search(path.name) and path.suffix.lower() in suffixes and path.is_file():
            if not read_head(path).strip():
                raise KinevoxError(f"{path} is empty. Export it again, or delete it.")
            warnings.warn(f"{path} is not a known calibration, and is not used.", stacklevel=2)


def _shared_files(parent: Path, footage: Sequence[Footage[object]]) -> list[Path]:
    """A stray or unreadable file above a take must not keep it from being calibrated."""
    files = []
    with suppress(KinevoxError):
        for path in projects.shared_calibration_files(parent):
            with suppress(KinevoxError):
                if pair(find_calibration(parent, [path]).rig.names, footage):
                    files.append(path)
    return files


@cache  # a run opens its recording several times
def _announce(path: Path) -> None:
    logging.getLogger("kinevox").info("Using the calibration %s.", path)
