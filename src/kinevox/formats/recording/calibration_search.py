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
    CalibrationFile,
    NoCalibration,
    find_calibration,
    read_calibration,
)
from kinevox.formats.footage import Footage, pair
from kinevox.formats.reading import read_head

_NAME_HINT = re.compile(r"^calib|^camera_array|\.qca\.|\.xcp$", re.IGNORECASE)
# The known formats', and those that people save matrices in.
_SUFFIXES = {
    *(s for known in FORMATS for s in known.suffixes),
    ".npy",
    ".npz",
    ".mat",
    ".h5",
    ".csv",
}


def own_calibration(
    folder: Path, take: str | None, footage: Sequence[Footage[object]]
) -> CalibrationFile:
    """The folder's, or else its project's, or else the one beside it that names its footage."""
    own = projects.calibration_files(folder, take)
    try:
        return find_calibration(folder, own)
    except NoCalibration:
        _check_unread(own)
        inherited = _inherited(folder, footage)
        _check_misplaced(folder, footage, inherited)
        if inherited is None:
            raise
    return inherited


def _inherited(folder: Path, footage: Sequence[Footage[object]]) -> CalibrationFile | None:
    for parent in projects.project_folders(folder):
        with suppress(NoCalibration):
            return read_calibration(parent)
    parent = Path(os.path.normpath(folder.absolute())).parent
    if not (files := _shared_files(parent, footage)):
        return None
    shared = find_calibration(parent, files)
    _announce(shared.path)
    return shared


def _check_unread(paths: Sequence[Path]) -> None:
    """What was meant as the calibration must not be replaced by another silently."""
    for path in paths:
        if _NAME_HINT.search(path.name) and path.suffix.lower() in _SUFFIXES and path.is_file():
            if not read_head(path).strip():
                raise KinevoxError(f"{path} is empty. Export it again, or delete it.")
            warnings.warn(
                f"{path} is not a known calibration, and is not used. Convert it to Pose2Sim's "
                "TOML or another known format.",
                stacklevel=2,
            )


def _check_misplaced(
    folder: Path, footage: Sequence[Footage[object]], inherited: CalibrationFile | None
) -> None:
    """Nor must one in a subfolder, though it may be another session's and so is not just used."""
    for path in projects.files_below(folder):
        if not any(path.suffix.lower() in k.suffixes and k.recognises(path) for k in FORMATS):
            continue
        problem = (
            f"{path} is a calibration, but not in a place where kinevox takes it for the take's"
        )
        try:
            found = read_calibration(path)
        except KinevoxError as error:
            warnings.warn(f"A calibration is not used: {error}", stacklevel=2)
            return
        remedy = f"Give it as --calibration, or move it into {folder}."
        # An earlier run leaves its own beside its result, and must be able to run again.
        if inherited or not footage or _is_from_a_run(found):
            warnings.warn(f"{problem}, and is not used. {remedy}", stacklevel=2)
            return
        raise KinevoxError(f"{problem}. {remedy} For a new one, use `kinevox calibrate`.")


def _is_from_a_run(calibration: CalibrationFile) -> bool:
    return calibration.path.suffix == ".toml" and not calibration.rig.unknown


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
