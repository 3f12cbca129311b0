"""What is solved for: each camera's place, zoom and lag."""

from dataclasses import dataclass, fields, replace

import numpy as np
from scipy.spatial.transform import Rotation

from kinevox.core.arrays import Floats, Ints
from kinevox.core.camera import Camera

# A step of one camera: a rotation, a translation, the log of its zoom and its lag.
STEP = 8
ROTATION, SHIFT, ZOOM, LAG = slice(0, 3), slice(3, 6), 6, 7


@dataclass(frozen=True, eq=False)
class RigState:
    """A point X lies at `rotation @ X + translation` for a camera."""

    rotation: Floats  # (V, 3, 3)
    translation: Floats  # (V, 3)
    zoom: Floats  # (V,) the focal length against that which its poses were read through
    lag: Floats  # (V,) what its ticks lack of the common clock's

    @classmethod
    def of(cls, cameras: list[Camera], lag: Floats) -> "RigState":
        rotation, translation = zip(*((c.rotation, c.translation) for c in cameras), strict=True)
        return cls(np.array(rotation), np.array(translation), np.ones(len(cameras)), lag)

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
        return replace(
            initial,
            matrix=initial.matrix * [self.zoom[view], self.zoom[view], 1],
            rotation=self.rotation[view],
            translation=self.translation[view],
        )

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
        return RigState(rotation @ self.rotation, translation, zoom, self.lag + step[:, LAG])
