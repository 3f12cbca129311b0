"""The hand's kinematic model: a rigid palm, and three bones to each finger.

It is given on the axes of the body's hand segment, which in neutral standing are X forward, Y left
and Z up. At rest the hand is flat, as in VRM's T-pose: the fingers point along -Z, the thumb half
way between them and +X, and the palm faces the thigh. Bones swing, and never twist. Lengths are
metres, for an adult of 1.72 m. A `side` is 0 for the left hand and 1 for the right.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from kinevox.core.arrays import Floats, Mask, unit
from kinevox.core.hand import FINGER_POINTS, FINGERS, HAND_PARENTS, HAND_POINTS

# The bones that move, parents first, as VRM 1.0 names them.
BONE_NAMES = (
    *(f"thumb_{bone}" for bone in ("metacarpal", "proximal", "distal")),
    *(f"{name}_{bone}" for name in FINGERS[1:] for bone in ("proximal", "intermediate", "distal")),
)
# The points at which each bone begins and ends.
BONE_HEADS, BONE_TAILS = FINGER_POINTS[:, :-1].ravel(), FINGER_POINTS[:, 1:].ravel()
PALM = np.array([0, *FINGER_POINTS[:, 0]])  # the points that are fixed on the hand segment

# Of the left hand: each finger's base from the wrist, and the lengths of its bones.
_FINGERS = {
    "thumb": ((0.025, -0.017, -0.024), (0.036, 0.029, 0.023)),
    "index": ((0.021, -0.004, -0.090), (0.042, 0.023, 0.018)),
    "middle": ((0, 0, -0.090), (0.046, 0.025, 0.019)),
    "ring": ((-0.019, 0, -0.084), (0.043, 0.022, 0.018)),
    "little": ((-0.036, -0.004, -0.074), (0.034, 0.018, 0.015)),
}
# (15, 3): each bone's direction at rest, on either side.
DIRECTIONS = np.repeat([(0.5**0.5, 0, -(0.5**0.5)), *[(0, 0, -1)] * 4], 3, axis=0)
INDEX_MCP, MIDDLE_MCP, LITTLE_MCP = FINGER_POINTS[[1, 2, 4], 0]


def _rest_offsets() -> Floats:
    bases, lengths = map(np.array, zip(*_FINGERS.values(), strict=True))
    left = np.zeros((HAND_POINTS, 3))
    left[PALM[1:]], left[BONE_TAILS] = bases, lengths.reshape(-1, 1) * DIRECTIONS
    return np.array([left, left * [1, -1, 1]])


# (2, 21, 3): each point from its parent in `HAND_PARENTS`, at rest.
REST_OFFSETS = _rest_offsets()
HAND_LENGTH_M = float(-REST_OFFSETS[0, FINGER_POINTS[2], 2].sum())


@dataclass(frozen=True, eq=False)
class HandPose:
    """One hand in T frames. Rotations are x, y, z, w, and the identity where it is not `seen`."""

    seen: Mask  # (T,)
    offsets: Floats  # (21, 3) as `REST_OFFSETS`, with the person's own palm and bone lengths
    palm: Floats  # (T, 4) the hand segment's orientation, on the axes of the points
    bones: Floats  # (T, 15, 4) each bone's rotation from rest, on its parent's axes


def palm_axes(points: Floats) -> Floats:
    """(..., 21, 3) to the hand segment's rotation matrices (..., 3, 3), for either side."""
    z = unit(points[..., 0, :] - points[..., MIDDLE_MCP, :])
    y = unit(np.cross(z, points[..., INDEX_MCP, :] - points[..., LITTLE_MCP, :]))
    return np.stack([np.cross(y, z), y, z], -1)


def hand_pose(points: Floats, side: int) -> HandPose:
    """Inverse kinematics of one person's hand (T, 21, 3), which is NaN where unseen."""
    vectors = (points - points[:, HAND_PARENTS]).astype(float)
    with np.errstate(invalid="ignore"):
        axes, directions = palm_axes(points.astype(float)), unit(vectors[:, BONE_TAILS])
    seen = np.isfinite(axes.sum((1, 2)) + directions.sum((1, 2)))
    offsets = REST_OFFSETS[side].copy()
    palm = np.tile([0.0, 0, 0, 1], (len(points), 1))
    bones = np.repeat(palm[:, None], len(BONE_NAMES), axis=1)
    if not seen.any():
        return HandPose(seen, offsets, palm, bones)
    vectors, axes, directions = vectors[seen], axes[seen], directions[seen]
    lengths = np.linalg.norm(vectors[:, BONE_TAILS], axis=-1, keepdims=True)
    offsets[PALM] = np.median(vectors[:, PALM] @ axes, axis=0)
    offsets[BONE_TAILS] = np.median(lengths, axis=0) * DIRECTIONS
    palm[seen] = Rotation.from_matrix(axes).as_quat()
    swings, parents = np.empty((len(axes), len(BONE_NAMES), 4)), axes[:, None]
    for own in (slice(first, None, 3) for first in range(3)):  # one bone of every finger
        rest, local = DIRECTIONS[own], np.vecdot(parents.mT, directions[:, own, None])
        # The shortest arc. The least excess in w leaves a bone that doubles back a rotation.
        swings[:, own] = unit(
            np.dstack([np.cross(rest, local), 1 + 1e-12 + np.vecdot(rest, local)])
        )
        matrices = Rotation.from_quat(swings[:, own].reshape(-1, 4)).as_matrix()
        parents = parents @ matrices.reshape(len(axes), -1, 3, 3)
    bones[seen] = swings
    return HandPose(seen, offsets, palm, bones)
