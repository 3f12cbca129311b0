"""A person found in one frame."""

from dataclasses import dataclass

from kinevox.core.arrays import Floats, Ints
from kinevox.core.sighting import Sightings


@dataclass(frozen=True, eq=False)
class Person:
    """What the voxel stage knows of someone, in the upright world."""

    joints: Floats  # (23, 3), all finite
    root_covariance: Floats  # (3, 3) an error that all the joints share
    confidence: Floats  # (23,)
    views: Ints  # (23,) the cameras that support each joint
    sightings: Sightings  # their own, with left and right put right
    rows: Ints  # (V,) in each view, the row of the frame's sightings that is theirs, or -1
    track: int | None  # of the prediction that found them; None for a newcomer
    size: float  # against an average adult, by this frame alone
    size_sigma: float  # as a share of the size; infinite if this frame does not tell
    assumed_size: float  # that they were placed with
    ground: float  # the height of what they stand on
    vetoed: bool  # cameras that look at their place see nobody there
    mirrored: bool  # every one of their sightings had left and right exchanged
    hidden: bool = False  # vetoed only because their lone sighting lies on someone seen better
