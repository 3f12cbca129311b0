"""Tidy tables of joints and of joint angles. They hold no text from users' files."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from kinevox.body.isb import ISB_NAMES, isb_angles
from kinevox.core.anatomy import joint_angles
from kinevox.core.reliability import measured, only_measured
from kinevox.core.result import Result
from kinevox.core.skeleton import JOINT_NAMES
from kinevox.formats.exports.bodies import upright_bodies
from kinevox.formats.exports.people import upright_joints
from kinevox.formats.exports.table import chunks, rows_as_text, write_table

_KEYS = "frame,time,track"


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
    names = [*joint_angles(upright_joints(result, slice(0))), *ISB_NAMES]
    mask, signed = measured(result), np.full((len(result), len(ISB_NAMES)), np.nan, np.float32)
    for own, person in upright_bodies(result):
        signed[own] = isb_angles(person, mask[own] & np.isfinite(result.joints[own]).all(-1))

    def body() -> Iterator[str]:
        for rows in chunks(len(result)):
            angles = joint_angles(only_measured(upright_joints(result, rows), mask[rows])).values()
            columns = _keys(result, rows), *angles, *signed[rows].T
            yield from rows_as_text("%s" + ",%.2f" * len(names), *columns)

    write_table(path, [",".join([_KEYS, *names])], body())


def _keys(result: Result, rows: slice) -> np.ndarray:
    """Each row's first three cells."""
    # A table has no place to say that its times are only assumed, so it then states none.
    time = result.time[rows] * (np.nan if result.metadata.fps_assumed else 1)
    text = "".join(rows_as_text("%d,%.6f,%d", result.frame[rows], time, result.track[rows]))
    return np.array(text.splitlines(), object)
