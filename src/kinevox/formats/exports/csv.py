"""Tidy tables of joints, joint angles and the centre of mass, with no text from users' files."""

import logging
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from kinevox.analysis.mass import centre_of_mass
from kinevox.core.arrays import Floats
from kinevox.core.reliability import measured
from kinevox.core.result import Result
from kinevox.core.skeleton import JOINT_NAMES, KNEES
from kinevox.formats.exports.angles import angles_of_joints, signed_angles
from kinevox.formats.exports.people import upright_joints
from kinevox.formats.exports.table import chunks, rows_as_text, write_table

_KEYS = "frame,time,track"

_log = logging.getLogger(__name__)


def write_joints(result: Result, path: Path) -> None:
    """A row for one joint of one person in one frame, in metres on the result's own axes."""
    pose = "\n".join(f"%s,{name},%.6f,%.6f,%.6f,%.4f,%d" for name in JOINT_NAMES)

    def body() -> Iterator[str]:
        for rows in chunks(len(result)):
            keys = _keys(result, rows)
            values = *result.joints[rows].T, result.confidence[rows].T, result.views[rows].T
            by_joint = zip(*values, strict=True)
            yield from rows_as_text(pose, *(cell for own in by_joint for cell in (keys, *own)))

    write_table(path, [f"{_KEYS},joint,x,y,z,confidence,views"], body())


def write_angles(result: Result, path: Path) -> None:
    """A row for one person in one frame, in degrees."""
    _write_columns(result, path, angles_of_joints(result) | signed_angles(result), 2)


def write_centre_of_mass(result: Result, path: Path) -> None:
    """A row for one person in one frame, in metres in the upright world."""
    centres = centres_of_mass(result)
    _write_columns(result, path, dict(zip("xyz", centres.T, strict=True)), 4)
    if empty := np.isnan(centres[:, 0]).sum():
        _log.info("%s: %d rows are empty, as a limb was not seen.", path.name, empty)


def centres_of_mass(result: Result) -> Floats:
    """(N, 3) in the upright world. NaN without the thighs, which weigh too much to be guessed."""
    centres = np.empty((len(result), 3))
    for rows in chunks(len(result)):
        centres[rows] = centre_of_mass(upright_joints(result, rows))
    centres[~measured(result)[:, KNEES].all(1)] = np.nan
    return centres


def _write_columns(result: Result, path: Path, columns: dict[str, Floats], decimals: int) -> None:
    template = "%s" + f",%.{decimals}f" * len(columns)

    def body() -> Iterator[str]:
        for rows in chunks(len(result)):
            cells = (column[rows] for column in columns.values())
            yield from rows_as_text(template, _keys(result, rows), *cells)

    write_table(path, [",".join([_KEYS, *columns])], body())


def _keys(result: Result, rows: slice) -> np.ndarray:
    """Each row's first three cells."""
    # A table has no place to say that its times are only assumed, so it then states none.
    time = result.time[rows] * (np.nan if result.metadata.fps_assumed else 1)
    text = "".join(rows_as_text("%d,%.6f,%d", result.frame[rows], time, result.track[rows]))
    return np.array(text.splitlines(), object)
