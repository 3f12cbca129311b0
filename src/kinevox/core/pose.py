"""What a live caller gets for each person in each frame."""

from dataclasses import dataclass

from kinevox.core.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Pose:
    """One tracked person in one frame. The fields mean what a `Result`'s do."""

    track: int
    joints: Floats  # (23, 3)
    confidence: Floats  # (23,)
    views: Ints  # (23,)
    rotations: Floats  # (21, 4)
    contact: Floats  # (4,)
    sigma_m: Floats  # (23,)
    hands: Floats | None = None  # (2, 21, 3)
