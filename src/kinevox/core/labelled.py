"""An image with known people: what the image networks are trained and scored on."""

from collections.abc import Callable
from dataclasses import dataclass

from kinevox.core.arrays import Floats, Image


@dataclass(frozen=True, eq=False)
class LabelledImage:
    """A row is one person. NaN marks a joint with no label, and an occluded joint has one."""

    read: Callable[[], Image]
    keypoints: Floats  # (P, 23, 2) pixels
    boxes: Floats  # (P, 4) left, top, right and bottom, in pixels
    # (P, 23, 3) metres on the camera's axes, and that camera's (3, 3). None in a 2D data set.
    joints: Floats | None = None
    matrix: Floats | None = None
    action: str = ""  # what the people do, where scores are given by action
