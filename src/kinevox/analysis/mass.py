"""The whole body's centre of mass, by de Leva's (1996) segment parameters."""

import numpy as np

from kinevox.core.anatomy import neck
from kinevox.core.arrays import Floats
from kinevox.core.skeleton import (
    ANKLES,
    BIG_TOES,
    EARS,
    ELBOWS,
    HEELS,
    HIPS,
    KNEES,
    NOSE,
    SHOULDERS,
    WRISTS,
)

# Each segment's ends, its percentage of the mass (of both sides, for a limb), and how far along it
# its centre lies. They are the means of women's and men's. A hand's mass is put at the wrist, and
# the head's between the ears.
_SEGMENTS = (
    (EARS, EARS, 6.81, 0.0),
    (SHOULDERS, HIPS, 43.02, 0.405),
    (SHOULDERS, ELBOWS, 5.26, 0.576),
    (ELBOWS, WRISTS, 3.0, 0.457),
    (WRISTS, WRISTS, 1.17, 0.0),
    (HIPS, KNEES, 28.94, 0.385),
    (KNEES, ANKLES, 9.14, 0.437),
    (HEELS, BIG_TOES, 2.66, 0.421),
)


def centre_of_mass(joints: Floats) -> Floats:
    """(..., 23, 3) to (..., 3). Nearby joints stand in for lacking ears and feet."""
    joints = with_feet(joints)
    for stand_in in (joints[..., NOSE, :], neck(joints)):
        ears = joints[..., EARS, :]
        joints[..., EARS, :] = np.where(np.isnan(ears), stand_in[..., None, :], ears)
    moments = [
        mass * ((1 - along) * joints[..., near, :] + along * joints[..., far, :]).mean(-2)
        for near, far, mass, along in _SEGMENTS
    ]
    return np.sum(moments, 0) / 100


def with_feet(joints: Floats) -> Floats:
    """A copy (..., 23, 3) with the ankles in place of lacking heels and big toes."""
    joints = joints.astype(float)
    for pair in (HEELS, BIG_TOES):
        own = joints[..., pair, :]
        joints[..., pair, :] = np.where(np.isnan(own), joints[..., ANKLES, :], own)
    return joints
