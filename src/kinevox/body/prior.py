"""The learned motion prior: what a person's keypoints over about a second imply of their body.

A temporal network reads the voxel stage's poses at 30 Hz, on the axes of a virtual camera that
follows the person from the main view. For each frame it gives a mean and a standard deviation of
the keypoints, the joint angles, the pelvis's orientation and the vertical, and the foot contacts.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import uniform_filter1d
from scipy.special import expit

from kinevox.body.evidence import Evidence, interpolated
from kinevox.body.kinematics import Motion
from kinevox.body.model import (
    CONTACT_NAMES,
    COORDINATES,
    MIRROR_SIGNS,
    OPPOSITE_CONTACTS,
    OPPOSITE_COORDINATES,
)
from kinevox.core.arrays import Floats, Ints, unit
from kinevox.core.camera import level_axes
from kinevox.core.skeleton import ANKLES, BIG_TOES, HEELS, HIPS, JOINTS, MIRROR, SHOULDERS, root

# From features (frames, FEATURES) to values and standard deviations, each (frames, TARGETS).
PriorModel = Callable[[Floats], Sequence[Floats]]

RATE_HZ = 30
# Each block of the network mixes a frame with those this far before and after it.
DILATIONS = (1, 2, 4, 8, 2)
REACH_FRAMES = sum(DILATIONS)
# No dilation is a multiple of this, so frames this far apart in padding are read as photos.
APART = 3

_ENDS = np.cumsum([3 * JOINTS, 6, 3, COORDINATES, len(CONTACT_NAMES)]).tolist()
KEYPOINTS, PELVIS, UP, ANGLES, CONTACT = map(slice, [0, *_ENDS], _ENDS)
TARGETS = _ENDS[-1]
# The first features are first guesses of the targets up to here, which the network corrects.
GUESSED = UP.stop
_MOVING = np.column_stack([ANKLES, HEELS, BIG_TOES]).ravel()
FEATURES = GUESSED + 7 * JOINTS + 3 * (len(_MOVING) + 1) + 3
VELOCITIES = slice(-2 - 3 * (len(_MOVING) + 1), -2)
# Velocities are compressed above this, so that a foot at rest stands out from a slow one.
_SLOW_M_S = 0.3
# The network repeats what the cameras show, which a fit has a term of its own for. So a fit scales
# its standard deviations by the first of these, and by the second for one camera's depths.
_REPEATED, _LONE_DEPTH = 2.5, 0.9


def _reflection(*blocks: tuple[ArrayLike, ArrayLike]) -> tuple[Ints, Floats]:
    """The order and the signs of a vector's mirror image, from each block's (rows, columns)."""
    orders: list[int] = []
    signs: list[float] = []
    for order, sign in blocks:
        own = np.broadcast_to(sign, (np.size(order), np.shape(sign)[-1]))
        orders += (
            len(orders) + np.arange(own.size).reshape(own.shape)[np.asarray(order)].ravel()
        ).tolist()
        signs += own.ravel().tolist()
    return np.array(orders), np.array(signs, np.float32)


_ACROSS = [-1, 1, 1]
_GUESSES = (MIRROR, _ACROSS), (range(3), _ACROSS)
_FEATURE_ORDER, _FEATURE_SIGNS = _reflection(
    *_GUESSES,
    (MIRROR, [1, -1, 1]),
    *[(MIRROR, [1])] * 4,
    ([0], [1]),
    ([3, 4, 5, 0, 1, 2, 6], _ACROSS),
    ([0], [1, 1]),
)
_TARGET_ORDER, _TARGET_SIGNS = _reflection(
    *_GUESSES, (OPPOSITE_COORDINATES, MIRROR_SIGNS[:, None]), (OPPOSITE_CONTACTS, [1])
)


@dataclass(frozen=True, eq=False)
class Prior:
    """For each of T frames, in the upright world."""

    axes: Floats  # (T, 3, 3) rows: the virtual camera's right, down and forward
    keypoints: Floats  # (T, 23, 3) from the mid-hip
    keypoint_sigma: Floats  # (T, 23, 3) along the `axes`
    widening: Floats  # (T, 23, 3) the factor on that in a fit
    orientation: Floats  # (T, 3, 3) of the pelvis
    orientation_sigma: Floats  # (T, 3) radians about its own axes
    angles: Floats  # (T, COORDINATES)
    angle_sigma: Floats
    up: Floats  # (T, 3)
    up_sigma: Floats  # (T, 3) along the `axes`
    contact: Floats  # (T, 4) from 0 to 1

    def __getitem__(self, frames: slice | Ints) -> "Prior":
        return Prior(*(getattr(self, field.name)[frames] for field in fields(self)))


@dataclass(frozen=True, eq=False)
class PriorInput:
    """A person's evidence as the network reads it. Training and running both build it here."""

    evidence: Evidence
    size: float  # against an average adult
    axes: Floats  # as in `Prior`
    pose: Floats  # (T, 23, 3) in the world

    @classmethod
    def of(cls, evidence: Evidence, size: float) -> "PriorInput":
        pose, lone = evidence.joints.copy(), evidence.views[evidence.frame] == 1
        # What one camera sees stays on its rays. The voxel stage gives the depths.
        frames, origin = evidence.frame[lone], evidence.origin[lone, None]
        ranges = np.linalg.norm(pose[frames] - origin, axis=-1, keepdims=True)
        seen = evidence.confidence[lone, :, None] > 0
        pose[frames] = np.where(seen, origin + ranges * evidence.direction[lone], pose[frames])
        return cls(evidence, size, level_axes(root(pose) - evidence.viewpoint), pose)

    @property
    def times(self) -> Floats:
        """Those of the network's frames, which end with the evidence."""
        time = self.evidence.time
        count = int(np.ceil((time[-1] - time[0]) * RATE_HZ - 1e-6))
        return time[-1] + np.arange(-count, 1) / RATE_HZ

    def features(self, *, level: bool, temporal: bool = True) -> Floats:
        """(frames, FEATURES). `level` says that the world's vertical is known.

        Unless they are `temporal`, they are of the evidence's own frames, each taken as a photo.
        """
        evidence, main = self.evidence, self.evidence.in_main_view[:, None]
        local = self._on_axes(self.pose - root(self.pose)[:, None]) / self.size
        trunk = local[:, SHOULDERS].mean(1)
        across = sum(local[:, pair[0]] - local[:, pair[1]] for pair in (HIPS, SHOULDERS))
        torso = _orthonormal(np.cross(across, trunk), trunk)
        sight = unit(root(self.pose)[evidence.frame] - evidence.origin)
        parallax = 1 - np.vecdot(sight, self.axes[evidence.frame, 2])[:, None] ** 2
        own_depth = main & np.isfinite(evidence.depth)
        parts = [
            *(local, torso[..., 0], torso[..., 2], self.axes[..., 2]),
            local @ torso,
            evidence.by_frame(evidence.confidence * main),
            np.log1p(evidence.by_frame(evidence.confidence * ~main)),
            np.log1p(2 * evidence.by_frame(evidence.confidence * parallax)),
            4
            * evidence.by_frame(
                np.where(own_depth, evidence.depth - local[evidence.frame, :, 2], 0)
            ),
            evidence.by_frame(own_depth.any(1).astype(float)),
        ]
        still = np.hstack([part.reshape(len(local), -1) for part in parts])
        still = self._resampled(still) if temporal else still
        features = np.zeros((len(still), FEATURES), np.float32)
        # The last feature tells a frame from the padding around the first and the last.
        features[:, : VELOCITIES.start], features[:, VELOCITIES.stop :] = still, [level, 1]
        if temporal and len(still) > 1:
            moving = self._resampled(np.hstack([self.pose[:, _MOVING], root(self.pose)[:, None]]))
            velocity = np.gradient(moving, axis=0) * RATE_HZ @ self._resampled(self.axes).mT
            velocity = np.arcsinh(velocity / self.size / _SLOW_M_S) / 2
            features[:, VELOCITIES] = velocity.reshape(len(still), -1)
        return features

    def targets(self, motion: Motion, keypoints: Floats, up: Floats, contact: Floats) -> Floats:
        """What the network should say (T, TARGETS), in each frame of the evidence."""
        pelvis = self.axes @ motion.orientation
        local = self._on_axes(keypoints - root(keypoints)[:, None]) / self.size
        parts = local, pelvis[..., 0], pelvis[..., 2], self.axes @ up, motion.angles, contact
        return np.hstack([part.reshape(len(local), -1) for part in parts], dtype=np.float32)

    def prior(self, model: PriorModel, *, level: bool, temporal: bool) -> Prior:
        """The inverse of `targets`, for the network's output."""
        features = self.features(level=level, temporal=temporal)
        if temporal:
            outputs = interpolated(self.evidence.time, self.times, np.stack(model(features), 1))
        else:
            apart = np.zeros((APART * len(features), FEATURES), np.float32)
            apart[::APART] = features
            outputs = np.stack(model(apart), 1)[::APART]
        value, sigma = outputs.astype(float).swapaxes(0, 1)
        forward, up = value[:, PELVIS].reshape(-1, 2, 3).swapaxes(0, 1)
        forward_sigma, tilt_sigma = np.linalg.norm(sigma[:, PELVIS].reshape(-1, 2, 3), axis=-1).T
        widening = np.full((len(value), JOINTS, 3), _REPEATED)
        widening[self.evidence.keypoint_views < 2, 2] = _LONE_DEPTH
        return Prior(
            axes=self.axes,
            keypoints=self.size * value[:, KEYPOINTS].reshape(-1, JOINTS, 3) @ self.axes,
            keypoint_sigma=self.size * sigma[:, KEYPOINTS].reshape(-1, JOINTS, 3),
            widening=widening,
            orientation=self.axes.mT @ _orthonormal(forward, up),
            orientation_sigma=np.column_stack([tilt_sigma, tilt_sigma, forward_sigma]) / 2**0.5,
            angles=value[:, ANGLES],
            angle_sigma=sigma[:, ANGLES],
            up=unit(np.vecmat(value[:, UP], self.axes)),
            up_sigma=sigma[:, UP],
            contact=expit(value[:, CONTACT]),
        )

    def _on_axes(self, vectors: Floats) -> Floats:
        return vectors @ self.axes.mT

    def _resampled(self, values: Floats) -> Floats:
        """At the network's times. Faster footage is averaged, which spares it some noise."""
        time, times = self.evidence.time, self.times
        if (width := (len(time) // len(times)) // 2 * 2 + 1) > 1:
            values = uniform_filter1d(values, width, 0, mode="nearest")
        return interpolated(times, time, values)


def symmetric(model: PriorModel, features: Floats) -> Sequence[Floats]:
    """The model's mean with its own mirror image, so that neither side is favoured."""
    value, sigma = model(features[:, _FEATURE_ORDER] * _FEATURE_SIGNS)
    mirrored = value[:, _TARGET_ORDER] * _TARGET_SIGNS, sigma[:, _TARGET_ORDER]
    return [(own + other) / 2 for own, other in zip(model(features), mirrored, strict=True)]


def _orthonormal(forward: Floats, up: Floats) -> Floats:
    """Rotations (T, 3, 3) with the columns forward, left and up. `forward` gives way."""
    up = unit(up + 1e-9)
    left = unit(np.cross(up, forward) + 1e-9)
    return np.stack([np.cross(left, up), left, up], -1)
