"""The cameras of one recording."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from kinevox.core.arrays import Floats
from kinevox.core.camera import Camera

# What a calibration may leave open. The cameras then hold the file's own numbers, or stand-ins.
# "unit" alone is one of metres, centimetres and millimetres. With "scale", it can be any length.
Unknown = Literal["unit", "scale", "up", "lenses", "poses"]


@dataclass(frozen=True, eq=False)
class Rig:
    """Cameras in metres on the calibration's own axes. A *view* is an index into `cameras`."""

    cameras: tuple[Camera, ...]
    # (4, 4), rigid: from the calibration's axes to a world with Z up.
    to_upright: Floats = field(default_factory=lambda: np.eye(4))
    unknown: frozenset[Unknown] = frozenset()

    def __len__(self) -> int:
        return len(self.cameras)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(camera.name for camera in self.cameras)

    @cached_property
    def centres(self) -> Floats:
        """(V, 3)."""
        return np.array([camera.centre for camera in self.cameras])

    @cached_property
    def frustums(self) -> Floats:
        """(V, 4, 4): see `Camera.frustum`."""
        return np.array([camera.frustum for camera in self.cameras])

    def upright_points(self, points: Floats) -> Floats:
        """From the calibration's axes (..., 3) to the world with Z up and the floor at zero."""
        return points @ self.to_upright[:3, :3].T + self.to_upright[:3, 3]

    def upright(self) -> "Rig":
        """The same cameras in the world with Z up, where all the stages work."""
        return Rig(tuple(camera.moved(self.to_upright) for camera in self.cameras))
