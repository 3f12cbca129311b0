"""The whole body's centre of mass, by de Leva's (1996) segment parameters."""

from dataclasses import dataclass

import numpy as np

from kinevox.core.anatomy import neck
from kinevox.core.arrays import Floats, Ints
from kinevox.core.skeleton import (
    ANKLES,
    BIG_TOES,
    EARS,
    ELBOWS,
    HEELS,
    HIPS,
    JOINTS,
    KNEES,
    NOSE,
    SHOULDERS,
    WRISTS,
)


@dataclass(frozen=True, eq=False)
class SegmentMass:
    near: Ints  # the joints at its ends, on the left and the right
    far: Ints
    percent: float  # of the body's mass, for both sides of a limb
    along: float  # the share of the way from the near end at which its centre lies


# The means of women's and men's in de Leva's table 4. A hand's mass is put at the wrist, and the
# head's between the ears.
SEGMENT_MASSES = {
    "head": SegmentMass(EARS, EARS, 6.81, 0.0),
    "trunk": SegmentMass(SHOULDERS, HIPS, 43.02, 0.405),
    "upper_arm": SegmentMass(SHOULDERS, ELBOWS, 5.26, 0.576),
    "forearm": SegmentMass(ELBOWS, WRISTS, 3.0, 0.457),
    "hand": SegmentMass(WRISTS, WRISTS, 1.17, 0.0),
    "thigh": SegmentMass(HIPS, KNEES, 28.94, 0.385),
    "shank": SegmentMass(KNEES, ANKLES, 9.14, 0.437),
    "foot": SegmentMass(HEELS, BIG_TOES, 2.66, 0.421),
}


def centre_of_mass(joints: Floats) -> Floats:
    """(..., 23, 3) to (..., 3). Nearby joints stand in for lacking ears and feet."""
    joints = with_feet(joints)
    for stand_in in (joints[..., NOSE, :], neck(joints)):
        ears = joints[..., EARS, :]
        joints[..., EARS, :] = np.where(np.isnan(ears), stand_in[..., None, :], ears)
    weights = np.zeros(JOINTS)
    for own in SEGMENT_MASSES.values():
        weights[own.near] += own.percent / 200 * (1 - own.along)
        weights[own.far] += own.percent / 200 * own.along
    return weights[weights > 0] @ joints[..., weights > 0, :]


def with_feet(joints: Floats) -> Floats:
    """A copy (..., 23, 3) with the ankles in place of lacking heels and big toes."""
    joints = joints.astype(float)
    for pair in (HEELS, BIG_TOES):
        own = joints[..., pair, :]
        joints[..., pair, :] = np.where(np.isnan(own), joints[..., ANKLES, :], own)
    return joints
