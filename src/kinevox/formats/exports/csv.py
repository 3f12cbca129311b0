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
from kinevox.formats.exports.table import ColumnGroup, chunks, rows_as_text, write_table

_KEYS = "frame,time,track"

_log = logging.getLogger(__name__)


def write_joints(result: Result, path: Path) -> None:
    """A row for one joint of one person in one frame, in metres on the result's own axes."""
    names = np.array(JOINT_NAMES, "S")

    def body() -> Iterator[str]:
        for rows in chunks(len(result)):
            keys = "".join(rows_as_text(*_keys(result, rows))).split()
            yield from rows_as_text(
                (np.array(keys, "S").repeat(len(names)), 0),
                (np.tile(names, len(keys)), 0),
                (result.joints[rows].reshape(-1, 3), 6),
                (result.confidence[rows].ravel(), 4),
                (result.views[rows].ravel(), 0),
            )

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
    def body() -> Iterator[str]:
        for rows in chunks(len(result)):
            values = np.column_stack([column[rows] for column in columns.values()])
            yield from rows_as_text(*_keys(result, rows), (values, decimals))

    write_table(path, [",".join([_KEYS, *columns])], body())


def _keys(result: Result, rows: slice) -> list[ColumnGroup]:
    """Each row's first three cells."""
    # A table has no place to say that its times are only assumed, so it then states none.
    time = result.time[rows] * (np.nan if result.metadata.fps_assumed else 1)
    return [(result.frame[rows], 0), (time, 6), (result.track[rows], 0)]
