"""A lone camera in each frame of a shot, from the flow of its background. It is causal."""

from dataclasses import dataclass, field, replace

import numpy as np

from kinevox.core.arrays import Floats, Ints
from kinevox.core.camera import Camera
from kinevox.core.flow import Flow, FlowState
from kinevox.geometry.robust import cauchy_weight
from kinevox.odometry.resection import (
    PAN_TILT,
    ROLL,
    SHIFT,
    TRAVEL,
    ZOOM,
    Depths,
    Matches,
    RelativePose,
    resect,
)
from kinevox.odometry.self_calibration import MotionModel, SelfCalibration

# Travel along the line of sight looks like a zoom, so no model has both.
_FREE = {
    "turns": PAN_TILT + ROLL + ZOOM,
    "crops": ROLL + ZOOM + SHIFT,
    "travels": PAN_TILT + ROLL + TRAVEL,
}
# Any feature's inverse depth, as a share of the inverse of the camera's height: its mean and sigma.
_USUAL_DEPTH, _DEPTH_SIGMA = 0.2, 0.25
# One on the floor has that share to within this, as the horizon is not known exactly.
_FLOOR_SIGMA = 0.02
# A depth that passes to the next keyframe gains this error, as a share of it.
_HANDOVER_SIGMA = 0.03


@dataclass(frozen=True, eq=False)
class Shot:
    """What is known of a shot before its frames are followed."""

    camera: Camera  # in its first frame, in the upright world
    model: MotionModel | None = None  # None to decide as it goes
    floor: float = 0.0  # its height, which gives travel its scale
    stretch: float = 1.0  # of the travel, to keep planted feet still
    level: bool = False  # its world is more nearly so than one person's feet could make it


@dataclass(eq=False)
class Odometer:
    shot: Shot
    _lens: SelfCalibration
    _keyframe: Camera | None = None
    _motion: RelativePose = field(default_factory=RelativePose)  # since the keyframe
    _ids: Ints = field(default_factory=lambda: np.zeros(0, int))
    _pixels: Floats = field(default_factory=lambda: np.zeros((0, 2)))  # in the keyframe
    _prior: Depths = field(default_factory=lambda: Depths(np.zeros(0), np.zeros(0)))
    _depths: Depths = field(default_factory=lambda: Depths(np.zeros(0), np.zeros(0)))
    _postponed: np.ndarray | None = None  # features

    @classmethod
    def of(cls, shot: Shot) -> "Odometer":
        return cls(shot, SelfCalibration(shot.camera))

    def follow(self, flow: Flow, *, briefly: bool = False) -> Camera | None:
        """The next frame's camera, which stays as it was wherever the flow is not known.

        `briefly` is for a frame whose own camera is not wanted, and returns None.
        """
        if flow.state == FlowState.MOVED:
            features = flow.features
            if not np.array_equal(features["keyframe"], self._pixels):
                self._catch_up()
                self._start_keyframe(features["id"].astype(int), features["keyframe"].astype(float))
            if self.shot.model is None:
                self._lens.add(features)
            self._postponed = features
        # Travel has local minima, so it is followed through every frame.
        if not briefly or self.shot.model == "travels":
            self._catch_up()
        if briefly or not self._keyframe:
            return None
        camera, first = _moved(self._keyframe, self._motion), self.shot.camera.centre
        centre = first + self.shot.stretch * (camera.centre - first)
        return replace(camera, translation=-camera.rotation @ centre)

    def _catch_up(self) -> None:
        if self._postponed is None or not self._keyframe:
            return
        matches, self._postponed = Matches.of(self._postponed, self._keyframe), None
        model, found = (
            self.shot.model or ("travels" if self._lens.travels else "turns"),
            matches.found,
        )
        if model != "travels":
            self._motion = resect(self._motion, _FREE[model], matches)[0]
            return
        prior = Depths(self._prior.mean[found], self._prior.information[found])
        self._motion, depths, _ = resect(self._motion, _FREE[model], matches, prior)
        self._depths.mean[found], self._depths.information[found] = depths.mean, depths.information

    def _start_keyframe(self, ids: Ints, pixels: Floats) -> None:
        """The last frame's camera is its own. Features that go on bring their depths."""
        old, height = self._keyframe, abs(self.shot.camera.centre[2] - self.shot.floor) or 1.0
        key = _moved(old, self._motion) if old else self.shot.camera
        # The floor's inverse depth along each ray, times the camera's height.
        descent = -(key.normalised(pixels) @ key.rotation[:2, 2] + key.rotation[2, 2])
        mean = np.maximum(descent, _USUAL_DEPTH) / height
        information = np.full(len(ids), (height / _DEPTH_SIGMA) ** 2)
        if old:
            _, new, kept = np.intersect1d(ids, self._ids, return_indices=True)
            depth = self._depths.mean[kept]
            forward = self._motion.points(old.normalised(self._pixels[kept]), depth)[:, 2]
            mean[new] = np.maximum(depth, 0) / np.maximum(forward, 0.05)
            information[new] = 1 / (
                1 / self._depths.information[kept] + (_HANDOVER_SIGMA * depth) ** 2
            )
        # A feature may stand above the floor, which a robust weight allows for, but not below it.
        sigma, above = _FLOOR_SIGMA / height, np.maximum(mean - descent / height, 0)
        on_floor = cauchy_weight((above / sigma) ** 2, 2) ** 2 / sigma**2
        mean += on_floor / (information + on_floor) * (descent / height - mean)
        self._prior = Depths(mean, information + on_floor)
        self._depths = Depths(mean.copy(), information)
        self._keyframe, self._motion, self._ids, self._pixels = key, RelativePose(), ids, pixels


def _moved(keyframe: Camera, motion: RelativePose) -> Camera:
    rotation, crop = motion.rotation @ keyframe.rotation, np.eye(3)
    crop[:2] = np.column_stack([motion.zoom * np.eye(2), motion.shift])
    centre = keyframe.centre + motion.travel @ keyframe.rotation
    return replace(
        keyframe, matrix=keyframe.matrix @ crop, rotation=rotation, translation=-rotation @ centre
    )
