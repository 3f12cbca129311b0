"""Random people in motion, as the body model: a bank's clips with other bodies, styles and paces.

The styles differ between left and right, so that a prior learns not to hide a limp.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import gaussian_filter1d

from kinevox.body.kinematics import Motion, angles_of, exp, from_pelvis, log, swing_and_twist
from kinevox.body.model import (
    CONTACTS,
    COORDINATE_AXES,
    COORDINATE_NAMES,
    COORDINATE_SEGMENTS,
    COORDINATE_SIGNS,
    COORDINATES,
    HIGHEST,
    LOWEST,
    MIRROR_SIGNS,
    OPPOSITE_CONTACTS,
    OPPOSITE_COORDINATES,
    PROPORTION_SIGMAS,
    coordinate_indices,
    segment_indices,
    shape_basis,
)
from kinevox.core.arrays import Floats
from kinevox.core.errors import KinevoxError
from kinevox.core.skeleton import SEGMENTS
from kinevox.training.motions import FPS, BodyMotions, MotionBank

# Shares of the sequences.
_BORROWED_ARMS, _STANDING, _SQUATTING, _ASYMMETRIC, _TUMBLING = 0.25, 0.16, 0.1, 0.3, 0.05
_EXERCISING = 0.4  # of those who stand or squat
# Against marker recordings, a bank's knees sag by up to this share in stance, fading out by swing.
_MOST_SAG, _SWING_KNEE = 0.85, np.radians(50)
# The sigma in degrees of a person's own habit in each coordinate. It also wanders over time.
_HABITS = {"thigh": 3, "shank": 2, "foot": 3, "lumbar": 3, "thorax": 3, "toes": 3, "clavicle": 5}
_USUAL_HABIT, _PELVIS_HABITS = 7, np.radians([1.5, 3.5, 2])
_HABIT = np.radians(
    [next((v for k, v in _HABITS.items() if k in name), _USUAL_HABIT) for name in COORDINATE_NAMES]
)
_PROPORTIONS = np.minimum(list(PROPORTION_SIGMAS.values()), 0.12)

_HIPS, _KNEES, _ANKLES, _LUMBAR, _NECK = map(
    coordinate_indices,
    ("thigh_flexion", "shank_flexion", "foot_dorsiflexion", "lumbar_flexion", "neck_flexion"),
)
_THIGH_ABDUCTION, _THIGH_ROTATION = map(coordinate_indices, ("thigh_abduction", "thigh_rotation"))
_ARM_SEGMENTS = np.reshape(segment_indices("clavicle", "upper_arm", "forearm", "hand"), (-1, 2)).T
_ARMS, [_THORAX] = np.isin(COORDINATE_SEGMENTS, _ARM_SEGMENTS), segment_indices("thorax")
_LEGS = np.isin(COORDINATE_SEGMENTS, segment_indices("thigh", "shank", "foot", "toes"))
_SHANKS, _FEET = segment_indices("shank"), segment_indices("foot")
_OF_FEET = np.flatnonzero(np.isin(COORDINATE_SEGMENTS, _FEET)).reshape(2, 3)
_REFLECTION = np.array([1, -1, 1])
_HANGING = angles_of(np.tile(np.eye(3), (1, SEGMENTS, 1, 1)))[0]
_BASIS, (_X, _Y, _Z) = shape_basis(), np.eye(3)


@dataclass(frozen=True, eq=False)
class Performance:
    """One person over time, on ground at a height of zero unless they climb."""

    motion: Motion
    contact: Floats  # (T, 4)
    proportions: Floats  # near their size


def random_performance(
    rng: np.random.Generator, bank: MotionBank, frames: int, fps: float = FPS, size: float = 1.0
) -> Performance:
    """It starts over the origin, facing anywhere. A short clip turns back at its ends."""
    if bank.bodies is None:
        raise KinevoxError(
            f"The motion bank {bank.name} has no segments.npz, which the motion prior learns from. "
            "Add it, as docs/training.md describes."
        )
    pace = np.exp(rng.normal(-0.05, 0.17)) * FPS / fps
    chance = rng.random()
    if chance < _STANDING + _SQUATTING:
        bodies = _standing(rng, _excerpt(rng, bank, bank.bodies, frames, pace * rng.random()))
        if rng.random() < _EXERCISING:
            _exercise_arms(rng, bodies.motion, fps)
        bodies = _squatting(rng, bodies, fps) if chance < _SQUATTING else bodies
    else:
        bodies = _excerpt(rng, bank, bank.bodies, frames, pace)
    if rng.random() < _BORROWED_ARMS:
        other = _excerpt(rng, bank, bank.bodies, frames, pace)
        bodies.motion.angles[:, _ARMS] = other.motion.angles[:, _ARMS]
    bodies = _mirrored(bodies) if rng.random() < 0.5 else bodies
    proportions = size * np.exp(rng.normal(0, _PROPORTIONS))
    motion = _styled(rng, bodies.motion, fps)
    bodies = replace(bodies, motion=replace(motion, position=size * motion.position))
    motion = _planted(bodies, np.tensordot(proportions, _BASIS, 1), fps)
    turn, contact = exp(rng.uniform(-np.pi, np.pi) * _Z[None]), bodies.contact
    position = (motion.position - motion.position[0] * [1, 1, 0]) @ turn[0].T
    if rng.random() < _TUMBLING:  # lying, hanging or in a somersault, which banks lack
        spin = rng.normal(0, 2.5, 3) * rng.integers(2) * np.arange(frames)[:, None] / fps
        turn, contact = exp(spin) @ exp(rng.normal(0, 1.2, (1, 3))), 0 * contact
        position = position + _Z * size / 2
    return Performance(
        Motion(position, turn @ motion.orientation, motion.angles), contact, proportions
    )


def wandering(rng: np.random.Generator, shape: tuple[int, ...], frames: float) -> Floats:
    """Gaussian noise of unit variance, correlated over that many frames of its first axis."""
    place, share = np.divmod(np.arange(shape[0]) / frames + rng.random(), 1)
    knots = rng.standard_normal((int(place[-1]) + 2, *shape[1:]), np.float32)
    angle = (np.pi / 2 * share).reshape(-1, *[1] * (len(shape) - 1)).astype(np.float32)
    return np.cos(angle) * knots[place.astype(int)] + np.sin(angle) * knots[place.astype(int) + 1]


def _excerpt(
    rng: np.random.Generator, bank: MotionBank, bodies: BodyMotions, frames: int, pace: float
) -> BodyMotions:
    row = bank.sample_rows(rng, 1)[0]
    clip = next(clip for clip in bank.clips if row < clip.stop)
    last, span = max(clip.stop - clip.start - 1, 1), pace * (frames - 1)
    first = np.clip(row - clip.start - span / 2, 0, max(last - span, 0))
    place = last - np.abs(last - (first + pace * np.arange(frames)) % (2 * last))
    before, share = clip.start + place.astype(int), place[:, None] % 1
    before, after = np.minimum([before, before + 1], clip.stop - 1)

    def between(values: Floats) -> Floats:
        return values[before] + share * (values[after] - values[before])

    start, end = bodies.motion.orientation[before], bodies.motion.orientation[after]
    orientation = exp(share * log(end @ start.mT)) @ start
    motion = Motion(between(bodies.motion.position), orientation, between(bodies.motion.angles))
    return BodyMotions(motion, between(bodies.contact), between(bodies.ground))


def _standing(rng: np.random.Generator, bodies: BodyMotions) -> BodyMotions:
    """At rest on straight legs, as people in footage often are and performers never."""
    angles, count = bodies.motion.angles, len(bodies.motion)
    angles[:, _LEGS] = 0
    angles[:, ~_LEGS] -= rng.uniform(0.3, 1) * (angles - _HANGING)[:, ~_LEGS] * ~_ARMS[~_LEGS]
    angles[:, _ARMS] -= rng.choice([0, 0.8]) * (angles - _HANGING)[:, _ARMS]
    # In laboratories' standing trials, the hips are centimetres ahead of the ankles and shoulders.
    spread, outward, knee, sway, lean = np.radians(
        rng.uniform([-1, 0, -3, 1, 0], [10, 18, 7, 7, 5])
    )
    angles[:, _LUMBAR] -= lean
    angles[:, _NECK] += lean
    angles[:, _THIGH_ABDUCTION], angles[:, _THIGH_ROTATION] = spread, outward
    angles[:, _OF_FEET[:, 1]] = spread
    angles[:, _KNEES], angles[:, _ANKLES] = knee, knee / 2 + sway
    angles[:, _HIPS] = knee / 2 - sway
    motion = Motion(np.zeros((count, 3)), np.tile(np.eye(3), (count, 1, 1)), angles)
    return BodyMotions(motion, np.ones((count, 4)), np.zeros((count, 4)))


def _exercise_arms(rng: np.random.Generator, motion: Motion, fps: float) -> None:
    """Raises and bends the arms in any plane, together or separately, as in a gym or clinic."""
    rotations, time = motion.rotations(), np.arange(len(motion))[:, None] / fps
    draws = rng.random((2, 7))
    for arm, outward, own in zip(
        _ARM_SEGMENTS, (1, -1), draws[[0, int(rng.integers(2))]], strict=True
    ):
        wave = np.clip(0.5 + 0.65 * np.cos(2 * np.pi * (own[0] + 0.7 * own[1] * time)), 0, 1)
        plane, elevation = np.radians(100) * own[2], np.radians(40 + 125 * own[3] ** 1.5) * wave
        axis = np.array([outward * np.cos(plane), -np.sin(plane), 0])
        twist = outward * np.radians(100 * own[4] - 40) * wave
        elbow = np.radians(8 + 120 * own[5] ** 3) * np.maximum(wave, own[6] < 0.5)
        clavicle, upper_arm, forearm, hand = arm
        rotations[:, clavicle] = rotations[:, _THORAX] @ exp(outward * elevation / 8 * _X)
        rotations[:, upper_arm] = rotations[:, _THORAX] @ exp(elevation * axis) @ exp(twist * _Z)
        rotations[:, forearm] = rotations[:, hand] = rotations[:, upper_arm] @ exp(-elbow * _Y)
    motion.angles[:, _ARMS] = angles_of(rotations)[:, _ARMS]


def _squatting(rng: np.random.Generator, standing: BodyMotions, fps: float) -> BodyMotions:
    """Squats, sitting down and rising, or staying seated. The feet stay flat."""
    angles = standing.motion.angles
    phase = rng.random() + np.arange(len(angles)) / fps / rng.uniform(1.5, 5)
    depth = np.clip(rng.uniform(0.4, 0.8) - rng.uniform(0.5, 0.9) * np.cos(2 * np.pi * phase), 0, 1)
    depth = gaussian_filter1d(depth, fps / 10, mode="nearest")[:, None]
    seated = rng.random() < 0.4
    depth = np.ones_like(depth) if seated and rng.random() < 0.4 else depth
    knee = depth * np.radians(rng.uniform(75, 105) if seated else rng.uniform(60, 130))
    shank = knee * (rng.uniform(-0.05, 0.2) if seated else rng.uniform(0.2, 0.36))
    # Whoever sits leans forward on the way, and back at the end.
    lean = knee * rng.uniform(0.2, 0.55) * (1 - seated * rng.uniform(0.5, 1.3) * depth**4)
    pelvis = lean * rng.uniform(0.4, 0.9) - seated * depth**4 * rng.uniform(0, 0.3)
    angles[:, _KNEES] += knee
    angles[:, _ANKLES] += shank
    angles[:, _HIPS] += knee - shank + pelvis
    angles[:, _THIGH_ABDUCTION] += (
        np.sin(knee - shank) * angles[:, _THIGH_ROTATION] * rng.uniform(0.5, 1.2)
    )
    angles[:, _LUMBAR] += lean - pelvis
    angles[:, _NECK] -= lean * rng.uniform(0, 0.7)
    # The feet keep their orientation, whatever the hips do.
    motion = replace(standing.motion, orientation=exp(pelvis * _Y))
    feet = exp(angles[0, _THIGH_ROTATION, None] * _Z * [[1], [-1]])
    return replace(standing, motion=_with_feet(motion, feet[None]))


def _mirrored(bodies: BodyMotions) -> BodyMotions:
    motion, sides = bodies.motion, OPPOSITE_CONTACTS
    orientation = motion.orientation * _REFLECTION * _REFLECTION[:, None]
    angles = motion.angles[:, OPPOSITE_COORDINATES] * MIRROR_SIGNS
    motion = Motion(motion.position * _REFLECTION, orientation, angles)
    return BodyMotions(motion, bodies.contact[:, sides], bodies.ground[:, sides])


def _styled(rng: np.random.Generator, motion: Motion, fps: float) -> Motion:
    feet, angles = motion.rotations()[:, _FEET], motion.angles.copy()
    knees = np.clip(angles[:, _KNEES], 0, _SWING_KNEE)
    sag = rng.uniform(0, _MOST_SAG) * knees * (1 - knees / _SWING_KNEE)
    angles[:, _KNEES] -= sag
    angles[:, _HIPS] -= sag / 2
    habit = rng.standard_normal(COORDINATES)
    habit = (
        0.85
        * (habit + habit[OPPOSITE_COORDINATES] * (np.arange(COORDINATES) != OPPOSITE_COORDINATES))
        / 2**0.5
    )
    drift = 0.5 * wandering(rng, angles.shape, 1.5 * fps) * np.where(_LEGS, 0.3, 1)
    angles += _HABIT * rng.uniform(0.5, 1.3) * (habit + drift)
    if rng.random() < _ASYMMETRIC:
        knee, hip = (pair[rng.integers(2)] for pair in (_KNEES, _HIPS))
        least = angles[:, knee].min()
        change = (angles[:, knee] - least) * rng.uniform(-0.6, 0.15) + rng.uniform(-0.03, 0.2)
        angles[:, knee] += change
        angles[:, _HIPS[_KNEES.index(knee)]] += change * rng.uniform(0, 0.6)
        angles[:, hip] += (angles[:, hip] - angles[:, hip].mean()) * rng.normal(0, 0.15)
    # The pelvis tilts on its own: the thighs and the spine stay where they were.
    roll, pitch, yaw = tilt = rng.normal(0, _PELVIS_HABITS)
    angles[:, _HIPS] += pitch
    angles[:, _THIGH_ABDUCTION] -= roll * np.array([1, -1])
    angles[:, _THIGH_ROTATION] -= yaw * np.array([1, -1])
    angles[:, _LUMBAR[0] + np.arange(3)] -= [pitch, roll, yaw]
    styled = Motion(
        motion.position, motion.orientation @ exp(tilt[None]), angles.clip(LOWEST, HIGHEST)
    )
    return _with_feet(styled, feet @ exp(rng.normal(0, 0.08) * _Z * [[1], [-1]]))


def _with_feet(motion: Motion, feet: Floats) -> Motion:
    """With the ankles that give the feet those orientations (T, 2, 3, 3)."""
    local = motion.rotations()[:, _SHANKS].mT @ feet
    for side, own in enumerate(_OF_FEET):
        values = swing_and_twist(local[:, side])[:, COORDINATE_AXES[own]]
        motion.angles[:, own] = values * COORDINATE_SIGNS[own]
    return motion


def _planted(bodies: BodyMotions, vectors: Floats, fps: float) -> Motion:
    """With the pelvis moved so that the feet in contact stay put, and on their ground."""
    motion, weight = bodies.motion, bodies.contact[..., None] ** 2
    soles = (
        motion.position[:, None]
        + from_pelvis(motion.rotations(), vectors)[:, SEGMENTS:][:, CONTACTS]
    )
    held = np.minimum(weight[1:], weight[:-1])
    slip = (held * np.diff(soles, axis=0)).sum(1) / np.maximum(held.sum(1), 0.1)
    shift = np.vstack([np.zeros(3), -np.cumsum(slip, 0)])
    # Heights are met on average over half a second, which leaves the planted feet still.
    excess = (weight[..., 0] * (soles[..., 2] + shift[:, 2:] - bodies.ground)).sum(1)
    means = gaussian_filter1d([excess, weight.sum((1, 2))], fps / 2, mode="nearest")
    shift[:, 2] -= means[0] / (means[1] + 1e-6)
    return replace(motion, position=motion.position + shift)
