"""A simulated 2D detector on video, whose errors last for many frames as real ones do.

They come from BlazePose on rendered people (`tools/fit_detector_errors.py`): a bias that is linear
in the pose, and the sequences of residuals that it left, which are played back.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from kinevox.body.evidence import interpolated
from kinevox.body.model import segment_indices
from kinevox.body.offsets import PERSONAL_OFFSETS, keypoint_offsets, personal_offsets
from kinevox.core.arrays import Floats, Ints, Mask
from kinevox.core.camera import Camera, level_axes
from kinevox.core.sighting import Sightings
from kinevox.core.skeleton import (
    ARMS,
    BIG_TOES,
    FACE,
    FEET,
    HIPS,
    JOINTS,
    LEGS,
    MIRROR,
    SMALL_TOES,
    root,
)
from kinevox.detectors.blazepose_depth import depth_sigma
from kinevox.training.sequences import wandering

PATH = Path(__file__).with_name("detector_errors.npz")
_RESIDUAL_HZ = 10
# Of a residual's x, y, depth and confidence, which the file has as integers.
STORED_UNITS = np.array([1, 1, 4, 10], np.float32) / 1000
_ORIENTED = segment_indices("pelvis", "head", "thigh", "foot")
# Residuals are drawn from the sequence, of this many, whose person faces most nearly the same way.
_CANDIDATES = 8
# On real people, against triangulation, BlazePose's depths lean towards the camera by about
# 5 degrees more than on renders. So each sequence leans by a slope in this range, and each pair of
# joints has an offset of this standard deviation, with heavy tails.
_DEPTH_SLOPES, _DEPTH_HABIT_M = (-0.03, 0.17), 0.035
_ALL, _NONE = np.arange(JOINTS), np.arange(0)


@dataclass(frozen=True, eq=False)
class SimulatedDetector:
    """BlazePose, or a detector with other habits and no depths."""

    offsets: Floats  # (23, 3) of its keypoints on their segments
    has_depth: bool
    lacks: Ints
    jitter_m: float  # drawn afresh in every frame

    @classmethod
    def random(cls, rng: np.random.Generator, blazepose: bool) -> "SimulatedDetector":
        """On one person."""
        own = keypoint_offsets("blazepose")
        personal = np.tensordot(rng.normal(size=PERSONAL_OFFSETS), personal_offsets("blazepose"), 1)
        if blazepose:
            jitter_m = np.exp(rng.uniform(np.log(0.001), np.log(0.008)))
            return cls(own + personal, True, SMALL_TOES, jitter_m)
        habit = rng.normal(0, rng.uniform(0, 0.012), (JOINTS, 3))
        offsets = rng.uniform(0, 1.2) * (rng.integers(2) * own + personal)
        offsets += (habit + habit[MIRROR] * [1, -1, 1]) / 2**0.5
        lacks = [_NONE, _NONE, SMALL_TOES, FEET, FEET][rng.integers(5)]
        return cls(offsets, False, lacks, np.exp(rng.uniform(np.log(0.003), np.log(0.025))))

    def detect(
        self,
        rng: np.random.Generator,
        camera: Camera,
        keypoints: Floats,  # (T, 23, 3) with this detector's offsets
        rotations: Floats,  # (T, 21, 3, 3)
        fps: float,
    ) -> Sightings:
        """A row for each frame, in view 0. A frame in which it finds nobody has no confidence."""
        count, sight = len(keypoints), keypoints - camera.centre
        axes, ranges = level_axes(root(sight)), np.linalg.norm(sight, axis=-1)
        pose, turns = (sight - root(sight)[:, None]) @ axes.mT, axes[:, None] @ rotations
        bias = (regressors(pose, turns) @ _measured()[0]).reshape(count, JOINTS, 4)
        residual = _residuals(rng, turns[:, 0, :, 0].mean(0), count, fps)
        across, deep = rng.uniform(0.45, 1.15), rng.uniform(0.7, 1.3)
        error = rng.uniform(0.4 * self.has_depth, 1.1) * bias[..., :2] + across * residual[..., :2]
        if not self.has_depth:  # other detectors may be far better
            error *= rng.uniform(0.1, 1.1)
        error += self.jitter_m * rng.standard_normal(error.shape)
        confidence = (bias[..., 3] + residual[..., 3]).clip(0, 1)
        if not self.has_depth:
            confidence[:, SMALL_TOES] = confidence[:, BIG_TOES]
            error[:, SMALL_TOES] = error[:, BIG_TOES]
            even = rng.choice([rng.uniform(0, 0.7), 1], p=[0.85, 0.15])
            confidence += even * (rng.uniform(0.6, 1) - confidence)
        depth = ranges - np.linalg.norm(root(sight), axis=-1, keepdims=True)
        depth += rng.uniform(0.6, 1.3) * bias[..., 2] + deep * residual[..., 2]
        habit = _DEPTH_HABIT_M / 2 * rng.standard_t(4, JOINTS)
        depth += rng.uniform(*_DEPTH_SLOPES) * pose[..., 1] + habit + habit[MIRROR]
        depth += 2 * self.jitter_m * rng.standard_normal(depth.shape)
        confidence = self._with_faults(rng, pose, error, confidence, fps)
        confidence[:, self.lacks] = 0
        source = _exchanged(rng, count, fps)
        pixels = camera.project(keypoints + error @ axes[:, :2])
        pixels, confidence, depth = (
            part[np.arange(count)[:, None], source] for part in (pixels, confidence, depth)
        )
        depth = depth - root(depth[..., None]) if self.has_depth else np.nan * depth
        return Sightings.in_view(0, pixels, confidence, depth, depth_sigma(confidence))

    def _with_faults(
        self, rng: np.random.Generator, pose: Floats, error: Floats, confidence: Floats, fps: float
    ) -> Floats:
        """The confidences, once joints are hidden and missed. Their `error` grows in place."""
        count = len(pose)
        wrong = wandering(rng, (count, JOINTS), rng.uniform(0.01, 0.3) * fps) > rng.uniform(1.8, 4)
        error += wrong[..., None] * 0.1 * wandering(rng, error.shape, fps / 2)
        confidence = confidence * np.where(wrong, rng.uniform(0.3, 1), 1)
        hidden = np.zeros((count, JOINTS), bool)
        if rng.random() < 0.2:  # by furniture or the image's edge, most often from below
            heading = np.pi / 2 if rng.random() < 0.6 else rng.uniform(0, 2 * np.pi)
            along = pose[..., :2] @ [np.cos(heading), np.sin(heading)]
            share = rng.uniform(0, 0.6) + rng.uniform(0, 0.2) * wandering(rng, (count, 1), fps)
            hidden = along > along.max() - share * np.ptp(along)
        if not self.has_depth:
            dropped = wandering(rng, hidden.shape, rng.uniform(0.01, 0.5) * fps)
            hidden |= dropped + np.isin(_ALL, FACE) * rng.uniform(0, 2) > rng.uniform(1.5, 4)
        error += hidden[..., None] * 0.08 * wandering(rng, error.shape, fps / 2)
        guessed = rng.choice([0, rng.uniform(0.1, 0.5)], p=[0.7, 0.3])
        missed = _spell(rng, count, fps, 0.15, 0.45) | (
            rng.random(count) < rng.choice([0, 0, 0, 0.08])
        )
        return confidence * np.where(hidden, guessed, 1) * ~missed[:, None]


def regressors(pose: Floats, rotations: Floats) -> Floats:
    """What the bias is linear in, from a pose (T, 23, 3) and segments on the camera's axes."""
    oriented = rotations[:, _ORIENTED, :, 0]
    parts = 2 * np.delete(pose, [*FACE[1:], HIPS[1], *FEET], 1), oriented, oriented[..., 2] ** 2
    return np.hstack([*(p.reshape(len(pose), -1) for p in parts), np.full((len(pose), 1), 3)])


@cache
def _measured() -> tuple[Floats, Floats, Floats]:
    """The bias's coefficients, the residuals (N, frames, 23, 4), and how each pelvis faced."""
    with np.load(PATH) as stored:
        bias, facing = (stored[key].astype(np.float32) for key in ("bias", "facing"))
        residuals = stored["residuals"] * STORED_UNITS
    mirrored = residuals[:, :, MIRROR] * np.array([-1, 1, 1, 1], np.float32)
    return bias, np.concatenate([residuals, mirrored]), np.vstack([facing, facing * [-1, 1, 1]])


def _residuals(rng: np.random.Generator, facing: Floats, count: int, fps: float) -> Floats:
    """(count, 23, 4): a measured sequence at another pace, forwards and backwards in turn."""
    _, residuals, facings = _measured()
    some = rng.integers(len(residuals), size=_CANDIDATES)
    own = residuals[some[(facings[some] @ facing).argmax()]]
    last = len(own) - 1
    place = rng.uniform(0, 2 * last) + np.arange(count) * _RESIDUAL_HZ / fps * rng.uniform(0.3, 1.2)
    return interpolated(np.abs(last - place % (2 * last)), np.arange(len(own), dtype=float), own)


def _spell(
    rng: np.random.Generator, count: int, fps: float, chance: float, longest_s: float
) -> Mask:
    """(count,): by that chance, one run of frames."""
    reach = rng.uniform(0, longest_s / 2) * fps * (rng.random() < chance)
    return np.abs(np.arange(count) - rng.uniform(0, count)) < reach


def _exchanged(rng: np.random.Generator, count: int, fps: float) -> Ints:
    """(count, 23): the joint that each keypoint is really of. At times a limb is the other one."""
    source = np.tile(_ALL, (count, 1))
    for limb, chance in ((LEGS[2:], 0.15), (ARMS[2:], 0.05), (_ALL, 0.02)):
        sides = [limb, limb[limb < MIRROR[limb]], limb[limb > MIRROR[limb]]]
        moved = sides[rng.integers(3) if len(limb) < JOINTS else 0]
        source[np.ix_(_spell(rng, count, fps, chance, 0.25), moved)] = MIRROR[moved]
    return source
