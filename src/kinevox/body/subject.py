"""What stays the same in all of a person's frames: their proportions, and the ground they use."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from kinevox.body.model import PATHS, PROPORTION_SIGMAS, shape_basis
from kinevox.body.offsets import (
    PERSONAL_OFFSETS,
    is_measured,
    keypoint_offsets,
    personal_offsets,
)
from kinevox.core.arrays import Floats
from kinevox.core.skeleton import JOINTS, SEGMENTS, body_size

PROPORTIONS = slice(len(PROPORTION_SIGMAS))
# The proportions, and then the keypoints' personal offsets in standard deviations.
SHAPE = slice(PROPORTIONS.stop + PERSONAL_OFFSETS)
# The ground's slopes along X and Y, and its height at the pivot.
GROUND = slice(SHAPE.stop, SHAPE.stop + 3)
PARAMETERS = GROUND.stop
# Where keypoints are taken for the joints' centres, each proportion has this error of its own.
_UNMEASURED_SIGMA = 0.06
_KNOWN_SIGMA = 1e-6


@dataclass(frozen=True, eq=False)
class Subject:
    """A Gaussian estimate of those parameters."""

    detector: str  # whose keypoints the model's are
    mean: Floats  # (PARAMETERS,)
    information: Floats  # (PARAMETERS, PARAMETERS)
    pivot: Floats  # (2,) a place near the person

    @classmethod
    def expected(
        cls, detector: str, size: float, size_sigma: float, ground: Floats, ground_sigmas: Floats
    ) -> "Subject":
        """Someone of average proportions, on level ground through a point (3,)."""
        per_size = size_gradient(detector)[PROPORTIONS]
        scale = size / per_size.sum()
        sigmas = np.array(list(PROPORTION_SIGMAS.values()))
        own = np.diag(sigmas**2 + (0 if is_measured(detector) else _UNMEASURED_SIGMA**2))
        # Proportions vary at a constant size, and the size varies all of them alike.
        keep_size = np.eye(len(own)) - per_size / per_size.sum()
        covariance = scale**2 * np.eye(PARAMETERS)
        covariance[PROPORTIONS, PROPORTIONS] = scale**2 * (
            keep_size @ own @ keep_size.T + size_sigma**2
        )
        covariance[GROUND, GROUND] = np.diag(np.square(ground_sigmas))
        mean = np.zeros(PARAMETERS)
        mean[PROPORTIONS], mean[GROUND] = scale, (0, 0, ground[2])
        return cls(detector, mean, np.linalg.inv(covariance), ground[:2])

    def with_proportions(self, proportions: Sequence[float]) -> "Subject":
        """Held at those that are known. The keypoints' offsets and the ground stay open."""
        mean, held = self.mean.copy(), np.zeros(PARAMETERS)
        mean[PROPORTIONS], held[PROPORTIONS] = proportions, _KNOWN_SIGMA**-2
        return replace(self, mean=mean, information=self.information + np.diag(held))

    def grown(self, growth: float) -> "Subject":
        scales = np.ones(PARAMETERS)
        scales[SHAPE] = growth
        information = self.information / np.outer(scales, scales)
        return replace(self, mean=scales * self.mean, information=information)

    @cached_property
    def vectors(self) -> Floats:
        """(48, 3), with the keypoints where the detector has them."""
        return np.tensordot(self.mean[SHAPE], detector_basis(self.detector), 1)

    @cached_property
    def anatomy(self) -> Floats:
        """(48, 3), with the limbs' keypoints at their joints' centres."""
        return np.tensordot(self.mean[PROPORTIONS], shape_basis(), 1)

    @property
    def size(self) -> float:
        """Against an average adult."""
        return float(self.mean[SHAPE] @ size_gradient(self.detector))

    @property
    def up(self) -> Floats:
        """(3,): the gradient of `heights`."""
        return np.append(-self.mean[GROUND][:2], 1)

    def heights(self, points: Floats) -> Floats:
        """Of points (..., 3) above the ground."""
        return (points - np.append(self.pivot, self.mean[GROUND][2])) @ self.up


def size_of(proportions: Sequence[float], detector: str) -> float:
    """Against an average adult."""
    return float(size_gradient(detector)[PROPORTIONS] @ np.array(proportions))


@cache
def detector_basis(detector: str) -> Floats:
    """(shape, 48, 3): as `shape_basis`, with the detector's keypoints."""
    personal = np.zeros((PERSONAL_OFFSETS, len(PATHS), 3))
    personal[:, SEGMENTS : SEGMENTS + JOINTS] = personal_offsets(detector)
    return np.concatenate([shape_basis(keypoint_offsets(detector)), personal])


@cache
def size_gradient(detector: str) -> Floats:
    """(shape,): `body_size` in neutral standing is about this times the shape."""
    parts, step = (PATHS @ detector_basis(detector))[:, SEGMENTS:], 1e-6
    average = parts[PROPORTIONS].sum(0)
    return (body_size(average + step * parts) - body_size(average)) / step
