"""A camera's motion since a keyframe, from features seen in both: robust two-view Gauss-Newton.

Features are in normalised image coordinates. Each has an inverse depth with a prior, and those are
eliminated by the Schur complement.
"""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.spatial.transform import Rotation

from kinevox.core.arrays import Floats, Mask
from kinevox.core.camera import Camera
from kinevox.core.flow import TRACKING_PX
from kinevox.geometry.robust import cauchy_weight

# The unknowns, by their place in a step.
PAN_TILT, ROLL, ZOOM, SHIFT, TRAVEL = [0, 1], [2], [3], [4, 5], [6, 7, 8]
# A feature's error, in tracking pixels. Its Cauchy loss starts wider by these factors.
SIGMA_PX = 0.3
_SLACKS = (30, 8, 3, 1.5, 1.5)
# How far each unknown may change in a step: radians, a logarithm, image coordinates and metres.
_DAMPING = np.array([1, 1, 1, 1, 1, 1, 0.1, 0.1, 0.1]) ** -2.0


@dataclass(frozen=True, eq=False)
class Matches:
    """The features of a `Flow` that were found, or a batch of those."""

    found: Mask  # of all the features
    keyframe: Floats  # (N, 2)
    seen: Floats  # (N, 2)
    sharpness: Floats  # (N, 2, 2)
    focal_px: Floats  # () in tracking pixels

    @classmethod
    def of(cls, features: np.ndarray, camera: Camera) -> "Matches":
        found = np.isfinite(features["pixel"]).all(1)
        own, focal = features[found], camera.matrix[0, 0] * TRACKING_PX / max(camera.size)
        keyframe, seen = camera.normalised(np.array([own["keyframe"], own["pixel"]], float))
        return cls(found, keyframe, seen, own["sharpness"].astype(float), np.array(focal))

    def zoomed(self, factors: Floats) -> "Matches":
        """A batch, for focal lengths longer by those factors (B,)."""
        keyframe, seen = (points / factors[:, None, None] for points in (self.keyframe, self.seen))
        return replace(self, keyframe=keyframe, seen=seen, focal_px=self.focal_px * factors)


@dataclass(frozen=True, eq=False)
class RelativePose:
    """A point X on the keyframe's axes is seen at `zoom * slope + shift`, where `slope` is the
    projection of `rotation @ (X - travel)`. Each array may have a batch's dimensions in front.
    """

    rotation: Floats = field(default_factory=lambda: np.eye(3))
    zoom: Floats = field(default_factory=lambda: np.ones(1))
    shift: Floats = field(default_factory=lambda: np.zeros(2))
    travel: Floats = field(default_factory=lambda: np.zeros(3))

    def advanced(self, step: Floats) -> "RelativePose":
        return RelativePose(
            Rotation.from_rotvec(step[..., :3]).as_matrix() @ self.rotation,
            self.zoom * np.exp(step[..., ZOOM].clip(-1, 1)),
            self.shift + step[..., SHIFT],
            self.travel + step[..., TRAVEL],
        )

    def points(self, keyframe: Floats, inverse_depth: Floats) -> Floats:
        """(..., N, 3): on the camera's axes now, in units of their depths in the keyframe."""
        rays = np.concatenate([keyframe, np.ones_like(keyframe[..., :1])], -1)
        return (rays - inverse_depth[..., None] * self.travel[..., None, :]) @ self.rotation.mT


@dataclass(frozen=True, eq=False)
class Depths:
    """Features' inverse depths (N,), per metre, and the information about each."""

    mean: Floats
    information: Floats


def resect(
    start: RelativePose, free: list[int], matches: Matches, prior: Depths | None = None
) -> tuple[RelativePose, Depths, Floats]:
    """Also the depths, and the squared residuals (..., N) in pixels.

    Without a `prior`, the features are infinitely far.
    """
    sharpness, pixels = matches.sharpness, matches.focal_px[..., None] ** 2
    prior = prior or Depths(np.zeros(len(sharpness)), np.ones(len(sharpness)))
    motion, depth = start, prior.mean
    for slack in _SLACKS:
        residual, by_motion, by_depth = _linearised(motion, matches.keyframe, matches.seen, depth)
        residual, by_depth = np.matvec(sharpness, residual), np.matvec(sharpness, by_depth)
        by_motion, squared = (
            sharpness @ by_motion[..., free],
            pixels * np.vecdot(residual, residual),
        )
        weight = pixels / SIGMA_PX**2 * cauchy_weight(squared, slack * SIGMA_PX)
        own = prior.information + weight * np.vecdot(by_depth, by_depth)
        pull = prior.information * (depth - prior.mean) + weight * np.vecdot(by_depth, residual)
        coupling = weight[..., None] * np.vecmat(by_depth, by_motion)
        rows = (*weight.shape[:-1], -1, len(free))
        weighted = (weight[..., None, None] * by_motion).reshape(rows)
        matrix = weighted.mT @ by_motion.reshape(rows) - coupling.mT @ (coupling / own[..., None])
        gradient = np.vecmat(residual.reshape(rows[:-1]), weighted) - np.vecmat(
            pull / own, coupling
        )
        step = np.zeros((*gradient.shape[:-1], len(_DAMPING)))
        step[..., free] = -np.linalg.solve(matrix + np.diag(_DAMPING[free]), gradient[..., None])[
            ..., 0
        ]
        motion = motion.advanced(step)
        depth = depth - (pull + np.matvec(coupling, step[..., free])) / own
    return motion, Depths(depth, own), squared


def _linearised(
    motion: RelativePose, keyframe: Floats, seen: Floats, depth: Floats
) -> tuple[Floats, Floats, Floats]:
    """Residuals (..., N, 2), and their derivatives by a step (..., N, 2, 9) and by the depths."""
    points = motion.points(keyframe, depth)
    forward, zoom = np.maximum(points[..., 2:], 0.05), motion.zoom[..., None, :]
    slope = points[..., :2] / forward
    x, y, by_motion = slope[..., 0], slope[..., 1], np.zeros((*slope.shape, len(_DAMPING)))
    by_motion[..., 0, :4] = zoom * np.stack([-x * y, 1 + x * x, -y, x], -1)
    by_motion[..., 1, :4] = zoom * np.stack([-1 - y * y, x * y, x, y], -1)
    by_motion[..., SHIFT] = np.eye(2)
    axes = motion.rotation[..., None, :, :]
    by_point = (axes[..., :2, :] - slope[..., None] * axes[..., 2:, :]) * (zoom / forward)[
        ..., None
    ]
    by_motion[..., TRAVEL] = -depth[..., None, None] * by_point
    by_depth = -np.matvec(by_point, motion.travel[..., None, :])
    return zoom * slope + motion.shift[..., None, :] - seen, by_motion, by_depth
