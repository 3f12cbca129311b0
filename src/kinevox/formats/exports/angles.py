"""A result's joint angles in degrees, by name. Each (N,) is NaN where it was not measured."""

import numpy as np

from kinevox.body.isb import ISB_NAMES, isb_angles
from kinevox.core.anatomy import joint_angles
from kinevox.core.arrays import Floats
from kinevox.core.reliability import measured, only_measured
from kinevox.core.result import Result
from kinevox.formats.exports.bodies import upright_bodies
from kinevox.formats.exports.people import upright_joints
from kinevox.formats.exports.table import chunks


def angles_of_joints(result: Result) -> dict[str, Floats]:
    """Those that need no more than the joints' centres."""
    names, mask = joint_angles(upright_joints(result, slice(0))), measured(result)
    columns = np.empty((len(names), len(result)))
    for rows in chunks(len(result)):
        joints = only_measured(upright_joints(result, rows), mask[rows])
        columns[:, rows] = [*joint_angles(joints).values()]
    return dict(zip(names, columns, strict=True))


def signed_angles(result: Result) -> dict[str, Floats]:
    """Those between the body's segments, in the ISB's sequences."""
    mask, columns = measured(result), np.full((len(result), len(ISB_NAMES)), np.nan, np.float32)
    for rows, person in upright_bodies(result):
        columns[rows] = isb_angles(person, mask[rows] & np.isfinite(result.joints[rows]).all(-1))
    return dict(zip(ISB_NAMES, columns.T, strict=True))
