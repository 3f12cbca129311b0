"""Each person's rigid body, for the exports that need more than joints."""

from collections.abc import Iterator

import numpy as np

from kinevox.body.recovery import RigidBody, recover_body, trunk_size
from kinevox.body.segments import Segments, segments_of
from kinevox.core.arrays import Ints
from kinevox.core.errors import KinevoxError
from kinevox.core.result import Result
from kinevox.core.skeleton import TORSO
from kinevox.formats.exports.people import motions


def body_of(result: Result, rows: Ints) -> RigidBody:
    """Of one person's rows, on the result's own axes."""
    joints, track = result.joints[rows].astype(float), result.track[rows[0]]
    if not (np.isfinite(joints[:, TORSO]).all() and trunk_size(joints) > 0):
        raise KinevoxError(
            f"Track {track} lacks a hip or a shoulder, so no bones can be fitted. "
            "Use .c3d, .trc or .csv, which hold the joints themselves."
        )
    time = result.frame[rows] / result.metadata.fps
    if (np.diff(time) <= 0).any():
        raise KinevoxError(
            f"The rows of track {track} are not sorted by frame, or repeat one. Give each "
            "person one row in a frame, in order."
        )
    return recover_body(joints, result.rotations[rows], time)


def upright_body(result: Result, rows: Ints) -> Segments:
    """As `body_of`, with Z up and the floor at zero."""
    return segments_of(body_of(result, rows), result.metadata.rig.to_upright)


def upright_bodies(result: Result) -> Iterator[tuple[Ints, Segments]]:
    """Everyone's rows that a body can be fitted to, and that body."""
    for person in motions(result):
        whole = np.isfinite(person.joints[:, TORSO]).all((1, 2))
        if whole.any() and trunk_size(person.joints[whole]) > 0:
            rows = person.rows[whole]
            rows = rows[np.unique(result.frame[rows], return_index=True)[1]]
            yield rows, upright_body(result, rows)
