"""A rigid body's segments in a world, by name."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from kinevox.body.model import NEUTRAL, PARENTS, PATHS
from kinevox.body.recovery import RigidBody
from kinevox.core.arrays import Floats
from kinevox.core.quaternions import composed
from kinevox.core.skeleton import JOINTS, SEGMENT_NAMES, SEGMENTS, body_size


@dataclass(frozen=True, eq=False)
class Segments:
    """One person in T frames."""

    vectors: Floats  # (48, 3), as from `shape_basis`
    orientations: dict[str, Rotation]  # (T,)
    centres: dict[str, Floats]  # (T, 3) of the joint at which each segment begins

    @property
    def size(self) -> float:
        """Against the model's adult."""
        keypoints = (PATHS @ np.array([self.vectors, NEUTRAL]))[:, SEGMENTS : SEGMENTS + JOINTS]
        own, adult = body_size(keypoints)
        return float(own / adult)


def segments_of(body: RigidBody, to_world: Floats) -> Segments:
    """Moved by a rigid transform (4, 4)."""
    turn = Rotation.from_matrix(to_world[:3, :3])
    turns = [composed(turn, Rotation.from_quat(own)) for own in body.quaternions.swapaxes(0, 1)]
    centres = [turn.apply(body.position) + to_world[:3, 3]]
    for parent, vector in zip(PARENTS[1:], body.vectors[1:SEGMENTS], strict=True):
        centres.append(centres[parent] + turns[parent].apply(vector))
    return Segments(
        body.vectors,
        dict(zip(SEGMENT_NAMES, turns, strict=True)),
        dict(zip(SEGMENT_NAMES, centres, strict=True)),
    )


def on_side(name: str, side: str) -> str:
    """A segment's or a joint's full name. Those of the trunk, and full names, stay as they are."""
    return name if name in SEGMENT_NAMES or name.startswith(("left", "right")) else f"{side}_{name}"
