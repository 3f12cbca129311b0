"""What a shot's flow says of its camera: the focal length, and whether it turns or travels.

A camera that only turns and zooms maps one view onto another in a way that depends on its focal
length alone. Each keyframe is fitted so at a range of focal lengths. What none of them explains is
parallax, and shows travel.
"""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from kinevox.core.arrays import Floats
from kinevox.core.camera import Camera
from kinevox.core.flow import FEATURE
from kinevox.geometry.robust import cauchy_loss
from kinevox.odometry.resection import PAN_TILT, ROLL, SIGMA_PX, ZOOM, Matches, RelativePose, resect

# A camera turns on the spot, or is a crop that moves over a larger image, or travels.
MotionModel = Literal["turns", "crops", "travels"]

# Focal lengths against the assumed one. The last has next to no perspective.
_RATIOS = 2 ** np.append(np.arange(-4, 14) / 3, 7)
_ASSUMED = int(np.abs(_RATIOS - 1).argmin())
_TEST_FRAMES = 8  # between tests for parallax
# Neighbouring features share their errors, so a keyframe's count as only this many.
_INDEPENDENT_FEATURES = 18
# The negative log likelihood by which one focal length must beat another.
_CONVINCING = 6.0
_WIDEST_CROP = 1.5  # how far a crop moves at most, in lengths of its longer side
# A view has parallax if this share of its features are off by more than some pixels, plus a share
# of how far they have moved, which lens distortion and a rolling shutter account for.
_PARALLAX_SHARE, _PARALLAX_PX, _DISTORTION = 0.2, 0.6, 0.02
# A camera travels if this share of the views that were tested have it.
_TRAVELLING_SHARE = 0.25


@dataclass(eq=False)
class SelfCalibration:
    """`camera` has the intrinsics that are assumed for the shot's first frame."""

    camera: Camera
    # For each of the ratios: the cost of the keyframes that have ended, and the present one's zoom.
    _costs: Floats = field(default_factory=lambda: np.zeros(len(_RATIOS)))
    _zooms: Floats = field(default_factory=lambda: np.ones(len(_RATIOS)))
    _shift: Floats = field(default_factory=lambda: np.zeros(2))  # of those keyframes, in pixels
    _latest: np.ndarray | None = None  # features, as the bytes that a checkpoint can hold
    _frames: int = 0
    _tests: int = 0
    _with_parallax: int = 0

    def add(self, features: np.ndarray) -> None:
        """Those of the next `Flow` that has any."""
        latest, self._latest = self._latest, features.view(np.uint8)
        if latest is not None and not np.array_equal(
            latest.view(FEATURE)["keyframe"], features["keyframe"]
        ):
            costs, zooms, shift = self._test(latest.view(FEATURE))
            self._costs, self._zooms = self._costs + costs, self._zooms * zooms
            self._shift = self._shift + shift
        self._frames += 1
        if not self._frames % _TEST_FRAMES:
            self._test(features)

    @property
    def travels(self) -> bool:
        return self._with_parallax > _TRAVELLING_SHARE * self._tests

    def conclusion(self) -> tuple[MotionModel, float]:
        """The model, and the focal length against the assumed one: exactly 1 if it is not shown."""
        assert self._latest is not None
        costs = self._costs + self._test(self._latest.view(FEATURE))[0]
        best = int(costs[:-1].argmin())
        if self.travels or costs[_ASSUMED] - costs.min() < _CONVINCING:
            return "travels" if self.travels else "turns", 1.0
        is_short = np.linalg.norm(self._shift) < _WIDEST_CROP * max(self.camera.size)
        if is_short and costs[-1] - costs[best] < _CONVINCING:
            return "crops", 1.0
        if not 0 < best < len(costs) - 2:
            return "turns", float(_RATIOS[best])
        near = slice(best - 1, best + 2)
        square, linear, _ = np.polyfit(np.log(_RATIOS[near]), costs[near], 2)
        return "turns", float(np.exp(-linear / square / 2))

    def _test(self, features: np.ndarray) -> tuple[Floats, Floats, Floats]:
        """Each ratio's cost and zoom since the keyframe, and the image's shift."""
        own = Matches.of(features, self.camera)
        start = RelativePose().advanced(np.zeros((len(_RATIOS), 9)))
        motion, _, squared = resect(
            start, PAN_TILT + ROLL + ZOOM, own.zoomed(_RATIOS * self._zooms)
        )
        noise = SIGMA_PX**2 + np.median(squared, 1).min()
        costs = _INDEPENDENT_FEATURES * cauchy_loss(squared / noise).mean(1)
        moves = own.seen - own.keyframe
        allowed = _PARALLAX_PX + _DISTORTION * own.focal_px * np.median(np.hypot(*moves.T))
        self._tests += 1
        self._with_parallax += bool((squared[costs.argmin()] > allowed**2).mean() > _PARALLAX_SHARE)
        return costs, motion.zoom[:, 0], self.camera.matrix[0, 0] * np.median(moves, 0)
