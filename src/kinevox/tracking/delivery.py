"""Tracks as users get them: on the calibration's axes, with only the joints that the input has."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kinevox.core.arrays import Floats, Mask
from kinevox.core.person import Person
from kinevox.core.pose import Pose
from kinevox.core.result import Metadata, Result, narrowed
from kinevox.core.rig import Rig
from kinevox.core.skeleton import JOINTS
from kinevox.tracking.history import Row
from kinevox.tracking.reprojection import reprojection_errors

_FILLED_GAP_CONFIDENCE = 0.05


def as_pose(track: int, joints: Floats, person: Person | None, rig: Rig, has: Mask) -> Pose:
    """From upright joints, of a person or of a filled gap. `has` (23,) is the input's skeleton."""
    turn, shift = rig.to_upright[:3, :3], rig.to_upright[:3, 3]
    joints = np.where(has[:, None], (joints - shift) @ turn, np.nan)
    confidence = has * (person.confidence if person else _FILLED_GAP_CONFIDENCE)
    views = person.views if person else np.zeros(JOINTS)
    return Pose(track, narrowed(joints), confidence.astype(np.float32), views.astype(np.uint8))


def as_result(
    rows: Sequence[Row], frames: Sequence[int], about: Metadata, has: Mask, floor: float
) -> Result:
    """`about` is completed with the cameras' errors, and its rig with the floor's height."""
    rig, shape = about.rig, (len(rows), JOINTS)
    poses = [as_pose(row.track, row.joints, row.person, rig, has) for row in rows]
    error_px, by_camera = reprojection_errors(rows, rig.upright())
    to_floor = rig.to_upright.copy()
    to_floor[2, 3] -= floor
    return Result(
        frame=np.array([row.moment.number for row in rows], np.int64),
        time=np.array([row.moment.time for row in rows], np.float64),
        track=np.array([row.track for row in rows], np.int64),
        joints=narrowed(np.array([pose.joints for pose in poses]).reshape(*shape, 3)),
        confidence=np.array([pose.confidence for pose in poses], np.float32).reshape(shape),
        views=np.array([pose.views for pose in poses], np.uint8).reshape(shape),
        error_px=error_px.astype(np.float32),
        processed_frames=np.array(frames, np.int64),
        metadata=replace(about, rig=replace(rig, to_upright=to_floor), camera_error_px=by_camera),
    )
