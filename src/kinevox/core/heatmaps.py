"""What FasterVoxelPose+'s backbone adds to a sighting."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from kinevox.core.arrays import Floats, Ints
from kinevox.core.camera import Camera
from kinevox.core.skeleton import JOINTS, MIRROR


@dataclass(frozen=True, eq=False)
class Heatmaps:
    """A view's dense heatmaps, and one person's box and depth in them."""

    camera: Camera  # the view's, without distortion and with a pixel to each cell
    # (H, W, 23), shared by everyone in the view: a float32 array, or a float16 tensor on a GPU
    values: Any
    box: Floats  # (4,) left, top, right and bottom, in cells
    root_depth: float  # metres from the camera's plane
    root_depth_sigma: float  # as a fraction of that
    channels: Ints = field(default_factory=lambda: np.arange(JOINTS))  # of each joint

    def mirrored(self) -> Self:
        return replace(self, channels=self.channels[MIRROR])
