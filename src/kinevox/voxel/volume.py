"""A block of voxels in the upright world."""

from dataclasses import dataclass
from functools import cached_property
from math import ceil, floor

import numpy as np

from kinevox.core.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Volume:
    """Voxels on the world's axes."""

    centre: Floats  # (3,)
    voxel_m: float
    shape: tuple[int, ...]  # voxels along x, y and z
    # (4,): low x, low y, high x and high y of a person's box. Voxels outside it stay empty.
    box: Floats | None = None

    @cached_property
    def first(self) -> Floats:
        """The centre of voxel (0, 0, 0)."""
        return self.centre - self.voxel_m * (np.array(self.shape) - 1) / 2

    @property
    def bounds(self) -> Ints:
        """(2, 3): the indices of the first and the last voxel inside the box."""
        low, high = [0, 0, 0], [count - 1 for count in self.shape]
        if self.box is not None:
            box = (self.box.reshape(2, 2) - self.first[:2]) / self.voxel_m
            for axis, (start, stop) in enumerate(box.T.tolist()):
                low[axis], high[axis] = max(ceil(start), 0), min(floor(stop), high[axis])
        return np.array([low, high])

    def coordinates(self, axis: int) -> Floats:
        """Where the voxels' centres lie along one axis."""
        return self.first[axis] + self.voxel_m * np.arange(self.shape[axis])
