"""What is solved for: each camera's place, zoom, lag and radial distortion."""

from dataclasses import dataclass, fields, replace

import numpy as np
from scipy.spatial.transform import Rotation

from kinevox.core.arrays import Floats, Ints
from kinevox.core.camera import Camera
from kinevox.formats.calibrations.radial import with_radial_distortion

# A step of one camera: a rotation, a translation, the log of its zoom, its lag and its
# barrel distortion.
STEP = 9
ROTATION, SHIFT, ZOOM, LAG, BARREL = slice(0, 3), slice(3, 6), 6, 7, 8
_LEAST_DIVISOR = 0.1  # keeps the division model defined outside the image
_GENERATORS = np.cross(np.eye(3)[:, None], np.eye(3)).mT.reshape(3, 9)  # of rotations, by axis


@dataclass(frozen=True, eq=False)
class RigState:
    """A point X lies at `rotation @ X + translation` for a camera."""

    rotation: Floats  # (V, 3, 3)
    translation: Floats  # (V, 3)
    zoom: Floats  # (V,) the focal length against that which its poses were read through
    lag: Floats  # (V,) what its ticks lack of the common clock's
    barrel: Floats  # (V,) the division model's term, in the slopes of the poses as they were read

    @classmethod
    def of(cls, cameras: list[Camera], lag: Floats) -> "RigState":
        rotation, translation = zip(*((c.rotation, c.translation) for c in cameras), strict=True)
        ones = np.ones(len(cameras))
        return cls(np.array(rotation), np.array(translation), ones, lag, 0 * ones)

    def __len__(self) -> int:
        return len(self.zoom)

    def __getitem__(self, views: Ints | list[int]) -> "RigState":
        return RigState(*(getattr(self, field.name)[views] for field in fields(self)))

    @property
    def centres(self) -> Floats:
        return -np.einsum("vji,vj->vi", self.rotation, self.translation)

    def local(self, points: Floats) -> Floats:
        """(N, K, 3) on each camera's axes: (N, V, K, 3)."""
        return points[:, None] @ self.rotation.mT + self.translation[:, None]

    def camera(self, view: int, initial: Camera) -> Camera:
        """The camera whose poses were lifted with the intrinsics of `initial`."""
        zoom, barrel = self.zoom[view], self.barrel[view]
        posed = replace(
            initial,
            matrix=initial.matrix * [zoom, zoom, 1],
            rotation=self.rotation[view],
            translation=self.translation[view],
        )
        if not barrel:
            return posed

        def undistort(radii: Floats) -> Floats:
            pixels = initial.matrix[:2, 2] + radii[:, None] * [posed.matrix[0, 0], 0]
            x, _, z = (initial.directions(pixels) @ initial.rotation.T).T
            return x / z / zoom / divisor(barrel, (x / z) ** 2)

        return with_radial_distortion(posed, undistort)

    def moved(self, rotation: Floats, translation: Floats, scale: float = 1) -> "RigState":
        """In a world whose points are `scale * (rotation @ X + translation)`."""
        rotated = self.rotation @ rotation.T
        shifted = scale * (self.translation - rotated @ translation)
        return replace(self, rotation=rotated, translation=shifted)

    def stepped(self, step: Floats, pivots: Floats) -> "RigState":
        """After steps (V, STEP) about what each camera looks at: (V, 3) on its own axes.

        Orbiting the subject, and zooming in while backing away, barely change an image. Steps
        about the subject, with the log of its distance, keep those valleys straight.
        """
        rotation = Rotation.from_rotvec(step[:, ROTATION]).as_matrix()
        shift = step[:, SHIFT].copy()
        shift[:, 2] = pivots[:, 2] * np.expm1(np.clip(shift[:, 2] / pivots[:, 2], -1, 1))
        translation = np.einsum("vij,vj->vi", rotation, self.translation - pivots) + pivots + shift
        zoom = self.zoom * np.exp(np.clip(step[:, ZOOM], -1, 1))
        lag, barrel = self.lag + step[:, LAG], self.barrel + step[:, BARREL]
        return RigState(rotation @ self.rotation, translation, zoom, lag, barrel)


def cross_matrix(vectors: Floats) -> Floats:
    """(..., 3, 3), whose product with any vector is the cross product of these (..., 3) and it."""
    return (vectors.reshape(-1, 3) @ _GENERATORS).reshape(*vectors.shape, 3)


def rotation_vectors(rotations: Floats) -> Floats:
    """(V, 3) of rotations (V, 3, 3) short of a half turn. SciPy's checks cost ten times as much."""
    sines = rotations.reshape(-1, 9) @ _GENERATORS.T / 2
    angles = np.arctan2(np.sqrt(np.vecdot(sines, sines)), (rotations.trace(0, 1, 2) - 1) / 2)
    return sines / np.sinc(angles / np.pi)[:, None]


def divisor(barrel: Floats | float, squared_radius: Floats) -> Floats:
    """Fitzgibbon's division model: distorted slopes over this are the undistorted ones."""
    return np.maximum(1 - barrel * squared_radius, _LEAST_DIVISOR)


def distorted(barrel: Floats, slopes: Floats) -> tuple[Floats, Floats, Floats]:
    """The inverse, for slopes (..., 2), and its Jacobians by them (..., 2, 2) and by `barrel`."""
    squares = (slopes**2).sum(-1, keepdims=True)
    root = np.sqrt(np.maximum(1 + 4 * barrel * squares, _LEAST_DIVISOR))
    factor = 2 / (1 + root)
    falling = -(factor**2) / root * slopes  # by the product of `barrel` and the squared radius
    outer = (2 * barrel * falling)[..., None] * slopes[..., None, :]
    return factor * slopes, factor[..., None] * np.eye(2) + outer, squares * falling
