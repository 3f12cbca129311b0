"""A calibrated camera, on OpenCV's axes: x right, y down, z forward."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from kinevox.core.arrays import Floats, Mask, unit

# A frustum is bounded by planes, so it cannot reach 90 degrees from the axis.
_MAX_ANGLE = np.radians(85)
_MAX_SLOPE = np.tan(_MAX_ANGLE)
# Beyond the part of the image where it was fitted, a distortion polynomial flattens and folds back.
# It is valid while its derivative by a ray's angle is at least this fraction of that on the axis.
_MIN_DISTORTION_GRADIENT = 0.3
# Counter-clockwise, for the x and y of an image.
_QUARTER_TURN = np.array([[0.0, 1], [-1, 0]])
# Where OpenCV's distortion holds the x and y of a vector: tangential, thin prism (twice) and tilt.
_VECTOR_TERMS = ([3, 2], [8, 10], [9, 11], [12, 13])


@dataclass(frozen=True, eq=False)
class Camera:
    """A point X in the world, in metres, lies at `rotation @ X + translation` for the camera."""

    name: str
    size: tuple[int, int]  # width, height in pixels
    matrix: Floats  # (3, 3)
    rotation: Floats  # (3, 3)
    translation: Floats  # (3,)
    distortion: Floats = field(default_factory=lambda: np.zeros(5))  # in OpenCV's order
    fisheye: bool = False

    @cached_property
    def centre(self) -> Floats:
        """Where the camera stands: (3,)."""
        return -self.rotation.T @ self.translation

    @cached_property
    def frustum(self) -> Floats:
        """Four planes (4, 4), each `normal @ X + offset >= 0` for points that the camera sees."""
        width, height = self.size
        edges = np.array(
            [[0, height / 2], [width, height / 2], [width / 2, 0], [width / 2, height]]
        )
        slopes = np.clip(self.normalised(edges), -_MAX_SLOPE, _MAX_SLOPE)
        left, right, top, bottom = slopes[[0, 1, 2, 3], [0, 0, 1, 1]]
        normals = unit(np.array([[1, 0, -left], [-1, 0, right], [0, 1, -top], [0, -1, bottom]]))
        return np.column_stack([normals @ self.rotation, normals @ self.translation])

    def sees(self, points: Floats) -> Mask:
        """Which points (..., 3) lie in front of the camera and inside its image."""
        return self.margin(points) >= 0

    def margin(self, points: Floats) -> Floats:
        """How many metres each point (..., 3) lies inside the frustum. Negative outside it."""
        return (points @ self.frustum[:, :3].T + self.frustum[:, 3]).min(-1)

    def project(self, points: Floats) -> Floats:
        """World points (..., 3) to pixels (..., 2). NaN for points behind the camera."""
        local = points @ self.rotation.T + self.translation
        depth = np.where(local[..., 2:] > 1e-6, local[..., 2:], np.nan)
        return self._distort(local[..., :2] / depth)

    def directions(self, pixels: Floats) -> Floats:
        """Pixels (..., 2) to the unit directions (..., 3) of their rays in the world."""
        return unit(self.normalised(pixels) @ self.rotation[:2] + self.rotation[2])

    def moved(self, transform: Floats) -> Self:
        """The same camera in a world whose points are `transform` (4, 4, rigid) times these."""
        rotation = self.rotation @ transform[:3, :3].T
        translation = self.translation - rotation @ transform[:3, 3]
        return replace(self, rotation=rotation, translation=translation)

    def rotated(self, quarter_turns: int) -> Self:
        """The camera of these images once they are rotated counter-clockwise, as by `np.rot90`."""
        if not quarter_turns % 4:
            return self
        (width, height), axes, distortion = self.size, np.eye(3), self.distortion.copy()
        axes[:2, :2] = _QUARTER_TURN
        pixels = axes.copy()
        pixels[1, 2] = width - 1
        for terms in _VECTOR_TERMS:
            if not self.fisheye and max(terms) < len(distortion):
                distortion[terms] = _QUARTER_TURN @ distortion[terms]
        once = replace(
            self,
            size=(height, width),
            matrix=pixels @ self.matrix @ axes.T,
            rotation=axes @ self.rotation,
            translation=axes @ self.translation,
            distortion=distortion,
        )
        return once.rotated(quarter_turns % 4 - 1)

    def undistorted(self) -> "Camera":
        return Camera(self.name, self.size, self.matrix, self.rotation, self.translation)

    def resized(self, size: tuple[int, int], x: float, y: float) -> Self:
        """The same camera, with its images stretched by those factors onto ones of `size`."""
        # Pixels are counted from their centres, and a resize keeps the image's edges.
        resize = np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])
        return replace(self, size=size, matrix=resize @ self.matrix)

    @cached_property
    def _is_pinhole(self) -> bool:
        return not self.fisheye and not self.distortion.any()

    def _distort(self, slopes: Floats) -> Floats:
        if not self._is_pinhole and slopes.size:
            excess = np.fmax(_radius(slopes) / self._valid_radius, 1)
            slopes = self._apply_distortion(slopes / excess) * excess
        return slopes @ self.matrix[:2, :2].T + self.matrix[:2, 2]

    def normalised(self, pixels: Floats) -> Floats:
        """Pixels (..., 2) to their rays' slopes from the camera's axis, without distortion."""
        slopes = (pixels - self.matrix[:2, 2]) @ self._from_pixels
        if self._is_pinhole or not slopes.size:
            return slopes
        if (_radius(slopes) < self._safe_radius).all():
            return self._remove_distortion(slopes)
        # Terms that are not radial make the valid region differ with the direction.
        rim = self._apply_distortion(self._valid_radius * slopes / np.fmax(_radius(slopes), 1e-12))
        excess = np.fmax(_radius(slopes) / np.fmax(_radius(rim), 1e-12), 1)
        return self._remove_distortion(slopes / excess) * excess

    @cached_property
    def _valid_radius(self) -> float:
        """The distortion model's limit in normalised coordinates. Beyond it, it is linear."""
        angles, step = np.linspace(0, _MAX_ANGLE, 171, retstep=True)
        rays = np.tan(angles)[:, None] * [1, 0]
        # Opposite sides are averaged, which leaves out the terms that are not radial.
        there, opposite = self._apply_distortion(np.array([rays, -rays]))[..., 0]
        distorted = (there - opposite) / 2
        rising = np.diff(distorted) > _MIN_DISTORTION_GRADIENT * step
        last = max(int(np.logical_and.accumulate(rising).sum()), 1)
        return rays[last, 0]

    @cached_property
    def _safe_radius(self) -> float:
        """A distorted radius that is valid in every direction."""
        rim = self._valid_radius * np.vstack([np.eye(2), -np.eye(2)])
        return 0.9 * float(_radius(self._apply_distortion(rim)).min())

    # OpenCV is imported only for distortion, which spares pinhole rigs its start-up time.
    def _apply_distortion(self, slopes: Floats) -> Floats:
        import cv2

        flat = np.column_stack([slopes.reshape(-1, 2), np.ones(slopes.size // 2)])[:, None]
        model = cv2.fisheye if self.fisheye else cv2
        distorted, _ = model.projectPoints(
            flat, np.zeros(3), np.zeros(3), np.eye(3), self.distortion
        )
        return distorted.reshape(slopes.shape)

    def _remove_distortion(self, slopes: Floats) -> Floats:
        import cv2

        # OpenCV's default of five iterations leaves pixels of error in a wide lens's corners.
        until = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 40, 1e-7)
        undistort: Any = (
            cv2.fisheye.undistortPoints
            if self.fisheye
            else getattr(cv2, "undistortPointsIter", cv2.undistortPoints)  # merged in OpenCV 5
        )
        eye = np.eye(3)
        flat = undistort(
            slopes.reshape(-1, 1, 2), eye, self.distortion, R=eye, P=eye, criteria=until
        )
        return flat.reshape(slopes.shape)

    @cached_property
    def _from_pixels(self) -> Floats:
        return np.linalg.inv(self.matrix[:2, :2]).T


def _radius(points: Floats) -> Floats:
    """(..., 2) to (..., 1)."""
    return np.hypot(points[..., :1], points[..., 1:])


def level_axes(towards: Floats) -> Floats:
    """Rotations (..., 3, 3) of level cameras that look along (..., 3): right, down and forward."""
    forward = unit(towards)
    x, y, z = forward[..., 0], forward[..., 1], forward[..., 2]
    heading = np.arctan2(y, x)
    cos, sin = np.cos(heading), np.sin(heading)
    rows = [sin, -cos, 0 * z, z * cos, z * sin, -np.hypot(x, y), x, y, z]
    return np.stack(rows, -1).reshape(*z.shape, 3, 3)


def aimed_camera(
    name: str, centre: Floats, target: Floats, view_angle: float, size: tuple[int, int]
) -> Camera:
    """A level pinhole camera whose image's shorter side spans `view_angle` radians."""
    rotation = level_axes(target - centre)
    focal = min(size) / 2 / np.tan(view_angle / 2)
    matrix = np.array([[focal, 0, size[0] / 2], [0, focal, size[1] / 2], [0, 0, 1]])
    return Camera(name, size, matrix, rotation, -rotation @ centre)
