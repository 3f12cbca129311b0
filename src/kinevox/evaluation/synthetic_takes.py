"""Synthetic takes with exact truth: the hard cases for finding and tracking people."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from kinevox.core.arrays import Floats
from kinevox.core.errors import KinevoxError
from kinevox.core.frame import Frame
from kinevox.core.rig import Rig
from kinevox.core.skeleton import JOINTS, root
from kinevox.training.bodies import random_sizes, rebuild, rotated
from kinevox.training.faults import Faults, observe
from kinevox.training.motions import FPS, MotionBank
from kinevox.training.rigs import ring_rig

STANDARD_FAULTS = Faults(noise_m=0.015, outliers=0.04, mirrored=0.02, missed=0.08, people_hide=True)
_PERSONAL_SPACE_M = 0.6
_CHILD_SIZE = 0.62
_PLATFORM_M = 1.5


@dataclass(frozen=True, eq=False)
class SyntheticTake:
    """A recording, and the truth of it."""

    rig: Rig
    frames: Iterable[Frame]
    people: Floats  # (T, P, 23, 3)

    def thinned(self, every: int) -> "SyntheticTake":
        return SyntheticTake(self.rig, list(self.frames)[::every], self.people[::every])


def _moves(
    rng: np.random.Generator, bank: MotionBank, frames: int, sizes: Floats, half_side: float
) -> Floats:
    """(T, P, 23, 3): people who stay on a square of floor, and never walk through each other."""
    clips = [clip for clip in bank.clips if clip.stop - clip.start >= frames]
    if not clips:
        raise KinevoxError(f"The motion bank has no clip of {frames} frames. Ask for fewer.")
    people = np.zeros((frames, 0, JOINTS, 3))
    while (placed := people.shape[1]) < len(sizes):
        clip = clips[rng.integers(len(clips))]
        poses = bank.joints[
            rng.integers(clip.start, clip.stop - frames + 1) + np.arange(frames), None
        ]
        poses = rebuild(rng, _centred(rng, poses), sizes[placed : placed + 1])
        poses[..., :2] += rng.uniform(-half_side, half_side, 2)
        path = root(poses)[..., :2]
        clear = (np.linalg.norm(root(people)[..., :2] - path, axis=-1) > _PERSONAL_SPACE_M).all()
        if clear and np.abs(path).max() < half_side:
            people = np.concatenate([people, poses], axis=1)
        half_side *= 1.0002  # so that a bank of nothing but sprints still fits in the end
    return people


def _centred(rng: np.random.Generator, poses: Floats) -> Floats:
    middle = np.append(root(poses)[..., :2].mean((0, 1)), 0)
    return rotated(poses - middle, np.full(poses.shape[1], rng.uniform(0, 2 * np.pi)))


def _room(rng: np.random.Generator, bank: MotionBank, frames: int) -> tuple[Floats, float]:
    return _moves(rng, bank, frames, random_sizes(rng, 3, 0), 2.0), 2.0


def _hall(rng: np.random.Generator, bank: MotionBank, frames: int) -> tuple[Floats, float]:
    return _moves(rng, bank, frames, random_sizes(rng, 12, 0), 6.0), 6.0


def _platform(rng: np.random.Generator, bank: MotionBank, frames: int) -> tuple[Floats, float]:
    people = _moves(rng, bank, frames, np.array([1.0, _CHILD_SIZE]), 1.2)
    return people + np.array([0, 0, _PLATFORM_M]), 2.5


def _couple(rng: np.random.Generator, bank: MotionBank, frames: int) -> tuple[Floats, float]:
    couples = [pair for pair in bank.couples if min(c.stop - c.start for c in pair) >= frames]
    if not couples:
        raise KinevoxError(f"The motion bank has no two-person take of {frames} frames. Add one.")
    pair = couples[rng.integers(len(couples))]
    span = rng.integers(min(c.stop - c.start for c in pair) - frames + 1) + np.arange(frames)
    poses = np.stack([bank.joints[clip.start + span] for clip in pair], axis=1)
    return rebuild(rng, _centred(rng, poses), random_sizes(rng, 2, 0)), 2.0


SCENES: dict[str, Callable[[np.random.Generator, MotionBank, int], tuple[Floats, float]]] = {
    "room": _room,  # three adults on 4 by 4 m
    "couple": _couple,  # two dancers in contact
    "hall": _hall,  # twelve adults on 12 by 12 m
    "platform": _platform,  # a child and an adult, 1.5 m above the floor
}


def make_take(
    bank: MotionBank,
    scene: str,
    cameras: int | Rig,
    seed: int,
    *,
    frames: int = 120,
    faults: Faults = STANDARD_FAULTS,
) -> SyntheticTake:
    """One of `SCENES`, filmed by a ring of cameras or a given rig.

    With three cameras or more, the first also takes something that stands still for a person.
    """
    rng = np.random.default_rng(seed)
    people, radius = SCENES[scene](rng, bank, frames)
    rig = ring_rig(rng, cameras, radius) if isinstance(cameras, int) else cameras
    false = np.full((len(rig), *people.shape[2:]), np.nan)
    if len(rig) >= 3:
        false[0] = _moves(rng, bank, 1, np.ones(1), radius)[0, 0]
    filmed = [
        Frame(number, number / FPS, sightings=observe(rng, rig, poses, faults, false)[0])
        for number, poses in enumerate(people)
    ]
    return SyntheticTake(rig, filmed, people)
