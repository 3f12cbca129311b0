"""Forward kinematics of the model, and the coordinates of given segment orientations."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from kinevox.body.model import (
    CARRIERS,
    COORDINATE_AXES,
    COORDINATE_SEGMENTS,
    COORDINATE_SIGNS,
    COORDINATES,
    MID_RANGES,
    PARENTS,
    PATHS,
)
from kinevox.core.arrays import Floats, Ints
from kinevox.core.jit import kernel
from kinevox.core.skeleton import SEGMENTS

# Each segment's coordinates are those from one of these up to the next.
_FIRST = np.searchsorted(COORDINATE_SEGMENTS, np.arange(SEGMENTS + 1))


@dataclass(frozen=True, eq=False)
class Motion:
    """The model's coordinates in each of T frames."""

    position: Floats  # (T, 3) of the pelvis, between the hips' centres
    orientation: Floats  # (T, 3, 3) of the pelvis
    angles: Floats  # (T, COORDINATES) radians

    def __len__(self) -> int:
        return len(self.position)

    def __getitem__(self, frames: slice | Ints) -> "Motion":
        return Motion(self.position[frames], self.orientation[frames], self.angles[frames])

    def after(self, first: "Motion") -> "Motion":
        """With its first frames replaced by those."""
        rest = self[len(first) :]
        return Motion(
            *map(np.concatenate, zip(vars(first).values(), vars(rest).values(), strict=True))
        )

    def rotations(self) -> Floats:
        """Each segment's orientation: (T, 21, 3, 3)."""
        return self.rotations_and_axes()[0]

    def rotations_and_axes(self) -> tuple[Floats, Floats]:
        """Also the angular velocity (T, COORDINATES, 3) that each coordinate gives at unit rate."""
        rotations, axes = np.empty((len(self), SEGMENTS, 3, 3)), np.empty((*self.angles.shape, 3))
        rotations[:, 0] = self.orientation
        _forward(np.ascontiguousarray(self.angles, float), rotations, axes)
        return rotations, axes

    def points(self, vectors: Floats) -> Floats:
        """The 23 keypoints and 4 contact points (T, 27, 3) of a body with `vectors` (48, 3)."""
        return self.position[:, None] + from_pelvis(self.rotations(), vectors)[:, SEGMENTS:]


def from_pelvis(rotations: Floats, vectors: Floats) -> Floats:
    """The joints' centres and then the points (..., 48, 3), by rotations (..., 21, 3, 3)."""
    return PATHS @ np.einsum("...ij,...j->...i", rotations[..., CARRIERS, :, :], vectors)


def angles_of(rotations: Floats) -> Floats:
    """The coordinates (T, COORDINATES) that come nearest to rotations (T, 21, 3, 3).

    What a joint cannot do is left to its children, so that their orientations are kept.
    """
    angles, reached = np.zeros((len(rotations), COORDINATES)), rotations.copy()
    for segment in range(1, SEGMENTS):
        own = slice(_FIRST[segment], _FIRST[segment + 1])
        start = reached[:, PARENTS[segment]] @ MID_RANGES[segment]
        values = np.zeros((len(rotations), 3))
        axes = COORDINATE_AXES[own]
        values[:, axes] = swing_and_twist(start.mT @ rotations[:, segment])[:, axes]
        angles[:, own] = values[:, axes] * COORDINATE_SIGNS[own]
        reached[:, segment] = start @ exp(values * [1, 1, 0]) @ exp(values * [0, 0, 1])
    return angles


def swing_and_twist(rotations: Floats) -> Floats:
    """Rotations (T, 3, 3) as a rotation vector's X and Y, and then an angle about Z: (T, 3)."""
    x, y, z = rotations[:, :, 2].T
    aside = np.hypot(x, y)
    per_sine = np.arctan2(aside, z) / np.maximum(aside, 1e-12)
    sine, cosine = rotations[:, 1, 0] - rotations[:, 0, 1], rotations[:, 0, 0] + rotations[:, 1, 1]
    return np.column_stack([-y * per_sine, x * per_sine, np.arctan2(sine, cosine)])


def exp(vectors: Floats) -> Floats:
    """Rotation vectors (T, 3) as matrices."""
    return Rotation.from_rotvec(vectors).as_matrix()


def log(rotations: Floats) -> Floats:
    """The inverse of `exp`, short of half a turn. SciPy's would first orthogonalise each matrix."""
    sines = (rotations - rotations.mT)[..., [2, 0, 1], [1, 2, 0]] / 2
    sine = np.sqrt(np.vecdot(sines, sines))
    angle = np.arctan2(sine, (np.einsum("...ii", rotations) - 1) / 2)
    return sines * (angle / np.maximum(sine, 1e-12))[..., None]


@kernel
def _forward(angles: Floats, rotations: Floats, axes: Floats) -> None:
    """Fills in all but the pelvis's `rotations`, and the `axes`."""
    value, start = np.empty(3), np.empty((3, 3))
    for t in range(len(angles)):
        for s in range(1, SEGMENTS):
            value[0] = value[1] = value[2] = 0.0
            for c in range(_FIRST[s], _FIRST[s + 1]):
                value[COORDINATE_AXES[c]] = COORDINATE_SIGNS[c] * angles[t, c]
            x, y, cos, sin = value[0], value[1], math.cos(value[2]), math.sin(value[2])
            # The coefficients of Rodrigues's formula and of its left Jacobian.
            swing = math.sqrt(x * x + y * y + 1e-8)
            a, b = math.sin(swing) / swing, (1 - math.cos(swing)) / swing**2
            d = (1 - a) / swing**2
            for i in range(3):
                for j in range(3):
                    start[i, j] = 0.0
                    for k in range(3):
                        start[i, j] += rotations[t, PARENTS[s], i, k] * MID_RANGES[s, k, j]
                u, v, w = start[i, 0], start[i, 1], start[i, 2]
                across = v * x - u * y
                first, second = u + b * y * across - a * y * w, v - b * x * across + a * x * w
                rotations[t, s, i, 0] = first * cos + second * sin
                rotations[t, s, i, 1] = second * cos - first * sin
                rotations[t, s, i, 2] = w * (1 - b * (x * x + y * y)) - a * across
                rates = (
                    u + d * y * across - b * y * w,
                    v - d * x * across + b * x * w,
                    rotations[t, s, i, 2],
                )
                for c in range(_FIRST[s], _FIRST[s + 1]):
                    axes[t, c, i] = COORDINATE_SIGNS[c] * rates[COORDINATE_AXES[c]]
