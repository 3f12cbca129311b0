"""A block of voxels in the upright world."""

from dataclasses import dataclass

import numpy as np

from kinevox.core.arrays import Floats


@dataclass(frozen=True, eq=False)
class Volume:
    """Voxels on the world's axes."""

    centre: Floats  # (3,)
    voxel_m: float
    shape: tuple[int, ...]  # voxels along x, y and z
    # (4,): low x, low y, high x and high y of a person's box. Voxels outside it stay empty.
    box: Floats | None = None

    @property
    def first(self) -> Floats:
        """The centre of voxel (0, 0, 0)."""
        return self.centre - self.voxel_m * (np.array(self.shape) - 1) / 2

    def coordinates(self, axis: int) -> Floats:
        """Where the voxels' centres lie along one axis."""
        return self.first[axis] + self.voxel_m * np.arange(self.shape[axis])
