"""The calibration of a recording that is given none."""

import logging
import os
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from kinevox.core.errors import KinevoxError
from kinevox.formats import projects
from kinevox.formats.calibrations import (
    Calibration,
    NoCalibration,
    find_calibration,
    read_calibration,
)
from kinevox.formats.footage import Footage, pair


def own_calibration(
    folder: Path, take: str | None, footage: Sequence[Footage[object]]
) -> Calibration:
    """The folder's, or else its project's, or else the one beside it that names its footage."""
    try:
        return find_calibration(folder, projects.calibration_files(folder, take))
    except NoCalibration:
        for parent in projects.project_folders(folder):
            with suppress(NoCalibration):
                return read_calibration(parent)
        parent = Path(os.path.normpath(folder.absolute())).parent
        if not (files := _shared_files(parent, footage)):
            raise
    shared = find_calibration(parent, files)
    _announce(shared.path)
    return shared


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
