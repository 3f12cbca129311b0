"""The part of a picture that a network looks at."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import cv2
import numpy as np

from kinevox.core.arrays import Floats, Image, Mask
from kinevox.core.camera import Camera

Images: TypeAlias = Sequence[Image | None]  # one per view

# A crop whose samples would lie further apart than this is sampled on a finer grid and averaged,
# against aliasing. At steps of about five pixels that doubled the time and gained nothing.
_WIDEST_STEP_PX = 6
# Samples along the side of one output pixel, beyond which only the time grows.
_MOST_SAMPLES = 4
_GREY = (128, 128, 128)
# The sine of the angle from the vertical within which a line of sight has no usable "up".
_OVERHEAD_SINE = 0.1
# How far two crops of one person may differ, as shares of their height: in place, by about half
# a body's width; in size and turn together, by about 50% or 30 degrees.
_SAME_CENTRE = 0.08
_SAME_UP = 0.25


@dataclass(frozen=True, eq=False)
class Crop:
    """A turned rectangle in one view. Its width follows from the shape of the network's input."""

    view: int
    centre: Floats  # (2,) pixels
    up: Floats  # (2,) pixels from the centre to the middle of the top edge
    erased: tuple[Floats, ...] = ()  # outlines (N, 2) in the picture, painted over in the cut

    @property
    def height(self) -> float:
        return 2 * float(np.hypot(*self.up))

    def agrees_with(self, other: "Crop", slack_px: float = 0.0) -> bool:
        """Whether a network would read the same person from both."""
        reach = min(self.height, other.height)
        return bool(
            self.view == other.view
            and np.hypot(*(self.centre - other.centre)) < _SAME_CENTRE * reach + slack_px
            and np.hypot(*(self.up - other.up)) < _SAME_UP * reach
        )

    def drift_to(self, other: "Crop") -> float:
        """How far `other` has moved, grown and turned, as a share of this crop's height."""
        change = np.hypot(*(self.centre - other.centre)) + np.hypot(*(self.up - other.up))
        return float(change) / self.height

    def hides(self, points: Floats) -> Mask:
        """Which points (N, 2) of the picture are painted over."""
        hidden = np.zeros(len(points), bool)
        for outline in self.erased:
            contour = outline.astype(np.float32)
            hidden |= [cv2.pointPolygonTest(contour, xy, False) > 0 for xy in points.tolist()]
        return hidden

    def to_image(self, points: Floats, size: tuple[int, int]) -> Floats:
        """Points (..., 2) in the pixels of a cut of `size` (width, height) to the picture's."""
        x, y = self.up * 2 / size[1]
        return (points - np.divide(size, 2)) @ np.array([[-y, x], [-x, -y]]) + self.centre

    def from_image(self, size: tuple[int, int]) -> Floats:
        """The inverse of `to_image`, as a matrix (3, 3) for homogeneous pixels."""
        origin, right, down = self.to_image(np.eye(3, 2, -1), size)
        return np.linalg.inv([*np.column_stack([right - origin, down - origin, origin]), [0, 0, 1]])

    def cut(self, images: Images, size: tuple[int, int], fill: int = 0) -> Image:
        """The crop's content at `size` (width, height), with `fill` outside the picture."""
        image = images[self.view]
        assert image is not None
        samples = int(np.clip(np.ceil(self.height / size[1] / _WIDEST_STEP_PX), 1, _MOST_SAMPLES))
        # The samples of one output pixel are spread evenly around that pixel's own position.
        first = (1 / samples - 1) / 2
        origin, right, down = self.to_image(first + np.eye(3, 2, -1) / samples, size)
        fine = cv2.warpAffine(
            image,
            np.column_stack([right - origin, down - origin, origin]),
            (size[0] * samples, size[1] * samples),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderValue=(fill, fill, fill),
        )
        cut = cv2.resize(fine, size, interpolation=cv2.INTER_AREA) if samples > 1 else fine
        for outline in self.erased:
            corners = (outline - origin) @ np.linalg.inv([right - origin, down - origin]) / samples
            cv2.fillConvexPoly(cut, corners.round().astype(np.int32), _GREY)
        return np.asarray(cut, np.uint8)


def upward(camera: Camera, pixel: Floats) -> Floats:
    """The unit direction (2,) in which a standing person at `pixel` points in the picture."""
    ray = camera.directions(pixel)
    if np.hypot(*ray[:2]) < _OVERHEAD_SINE:
        return np.array([0.0, -1.0])
    low, high = camera.project(camera.centre + ray + np.array([[0, 0, 0], [0, 0, 1e-3]]))
    return (high - low) / np.hypot(*(high - low))
