"""A motion bank: real movement to build synthetic scenes from."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from scipy.spatial.transform import Rotation

from kinevox.body.kinematics import Motion, angles_of
from kinevox.core.arrays import Floats, Ints, Mask, unit
from kinevox.core.errors import KinevoxError
from kinevox.core.skeleton import (
    ANKLES,
    COCO_JOINTS,
    FEET,
    JOINT_NAMES,
    JOINTS,
    LEFT_HIP,
    LEFT_KNEE,
    RIGHT_HIP,
    SEGMENT_NAMES,
    SEGMENTS,
    root,
)
from kinevox.training.bank_correction import (
    corrected_joints,
    corrected_rotations,
    foot_contacts,
    with_bent_toes,
)

FPS = 30.0
_SPLITS = ("train", "val", "test")
# Sitting, crouching and lying are rare in motion capture and common in life.
_LOW_ROOT_M = 0.62
_LOW_POSE_WEIGHT = 3.0
# From the ankle to the big toe, the small toe and the heel: to the left, forward and up.
LEFT_FOOT_M = np.array([[0, 0.17, -0.06], [0.06, 0.14, -0.06], [0, -0.05, -0.06]])


@dataclass(frozen=True, eq=False)
class BodyMotions:
    """A bank's frames as the body model's coordinates."""

    motion: Motion
    contact: Floats  # (frames, 4) from 0 to 1
    ground: Floats  # (frames, 4) the height of each contact point, or 0 near the floor


@dataclass(frozen=True, eq=False)
class MotionBank:
    """One split of a bank, at 30 frames a second, with Z up and the floor at zero."""

    joints: Floats  # (frames, 23, 3) metres
    clips: list[slice]  # of `joints`
    couples: list[tuple[slice, slice]]  # clips that share a world and a clock
    name: str = "motions"
    bodies: BodyMotions | None = None  # if the bank has its segments' rotations

    @staticmethod
    def is_in(folder: Path) -> bool:
        return (folder / "motions.npz").exists()

    @classmethod
    def of_poses(cls, name: str, clips: Sequence[Floats]) -> "MotionBank":
        """From a data set's clips (frames, 23, 3) with no feet. Incomplete poses are left out."""
        whole = [clip[np.isfinite(clip[:, :COCO_JOINTS]).all((1, 2))] for clip in clips]
        ends = np.cumsum([0, *(len(clip) for clip in whole if len(clip))]).tolist()
        if not ends[-1]:
            raise KinevoxError(f"That part of {name} has no pose with all its joints. Add more.")
        joints = np.concatenate(whole).astype(np.float32)
        joints[:, FEET] = _default_feet(joints)
        return cls(joints, [slice(*pair) for pair in pairwise(ends)], [], name)

    @classmethod
    def load(cls, folder: Path, split: str) -> "MotionBank":
        """Read a folder that docs/training.md describes. With `segments.npz`, it is corrected."""
        try:
            with np.load(folder / "motions.npz") as bank:
                joints, clip, names = bank["joints_mm"], bank["clip"], tuple(bank["joint_names"])
            listed = json.loads((folder / "clips.json").read_bytes())
            _check(listed)
            segments = _read_segments(folder / "segments.npz", len(clip), len(listed))
            partners = {i: c.get("partner") for i, c in enumerate(listed) if c["split"] == split}
        except (OSError, ValueError, KeyError, TypeError, AttributeError, BadZipFile) as error:
            raise KinevoxError(
                f"{folder} is not a motion bank ({error}). Name a folder that holds motions.npz "
                "and clips.json, as docs/training.md describes."
            ) from error
        if names != JOINT_NAMES or joints.shape != (len(clip), JOINTS, 3):
            raise KinevoxError(f"{folder / 'motions.npz'} must hold these joints: {JOINT_NAMES}.")
        rows = np.flatnonzero(np.isin(clip, list(partners)))
        if not rows.size:
            raise KinevoxError(
                f"{folder / 'clips.json'} has no clip in the split {split!r}. Add some."
            )
        rows = rows[np.argsort(clip[rows], kind="stable")]
        present, starts, counts = np.unique(clip[rows], return_index=True, return_counts=True)
        spans = {int(i): slice(a, a + n) for i, a, n in zip(present, starts, counts, strict=True)}
        couples = [(spans[i], spans[partners[i]]) for i in spans if partners[i] in spans]
        joints, bodies = _completed(joints[rows] / 1000, rows, folder), None
        if segments:
            quaternions, measured = segments
            # A subject's skeleton is fitted once, and its thigh tells one fit from another.
            thighs = np.linalg.norm(joints[starts, LEFT_KNEE] - joints[starts, LEFT_HIP], axis=1)
            fits = [
                f"{listed[i].get('subject')} {t:.2f}" for i, t in zip(spans, thighs, strict=True)
            ]
            subjects = np.repeat(np.unique(fits, return_inverse=True)[1], counts)
            joints, bodies = _corrected(
                joints, quaternions[rows], measured[clip[rows]], subjects, list(spans.values())
            )
        name = folder.resolve().name
        return cls(joints.astype(np.float32), list(spans.values()), couples, name, bodies)

    def sample_rows(self, rng: np.random.Generator, count: int) -> Ints:
        """Random frames. Long clips count for less than their length, and low poses for more."""
        return np.searchsorted(self._cumulative_weight, rng.random(count))

    @cached_property
    def _cumulative_weight(self) -> Floats:
        weight = np.where(root(self.joints)[:, 2] < _LOW_ROOT_M, _LOW_POSE_WEIGHT, 1.0)
        for clip in self.clips:
            weight[clip] /= np.sqrt(clip.stop - clip.start)
        total = weight.cumsum()
        return total / total[-1]


def _completed(joints: Floats, rows: Ints, folder: Path) -> Floats:
    """With feet in the frames that lack any of their points. No scene can be made of a NaN."""
    unknown: Mask = np.logical_not(np.isfinite(joints).all(-1))
    if unknown[:, :COCO_JOINTS].any():
        row, joint = np.argwhere(unknown[:, :COCO_JOINTS])[0]
        raise KinevoxError(
            f"{folder / 'motions.npz'} has no {JOINT_NAMES[joint]} in frame {rows[row]}. Fill it "
            "in, or leave that frame out."
        )
    footless = np.flatnonzero(unknown.any(1))
    joints[footless[:, None], FEET] = _default_feet(joints[footless])
    return joints


def _default_feet(joints: Floats) -> Floats:
    """(frames, 6, 3): level, and pointing the way that the hips face."""
    left = unit((joints[:, LEFT_HIP] - joints[:, RIGHT_HIP]) * [1, 1, 0])
    axes = np.stack([left, np.cross(left, [0, 0, 1]), np.broadcast_to([0, 0, 1], left.shape)], 1)
    offsets = np.concatenate([LEFT_FOOT_M, LEFT_FOOT_M * [-1, 1, 1]]) @ axes
    return joints[:, ANKLES.repeat(3)] + offsets


def _read_segments(path: Path, frames: int, clips: int) -> tuple[Ints, Mask] | None:
    """Each frame's quaternions, and which segments each clip measured. None without the file."""
    if not path.exists():
        return None
    with np.load(path) as segments:
        rotations, measured = segments["rotations"], segments["measured"]
        names = tuple(segments["segment_names"])
    if (names, rotations.shape, len(measured)) != (SEGMENT_NAMES, (frames, SEGMENTS, 4), clips):
        raise ValueError(f"{path.name} needs a row for each frame, of the segments {SEGMENT_NAMES}")
    return rotations, measured


def _corrected(
    joints: Floats, quaternions: Ints, measured: Mask, subjects: Ints, clips: list[slice]
) -> tuple[Floats, BodyMotions]:
    before = Rotation.from_quat(quaternions.reshape(-1, 4).astype(float)).as_matrix()
    before = before.reshape(-1, SEGMENTS, 3, 3)
    after, (contact, ground) = np.empty_like(before), np.empty((2, len(joints), 4))
    for own in subjects == np.unique(subjects)[:, None]:
        after[own] = corrected_rotations(before[own], measured[own])
    for clip in clips:
        contact[clip], ground[clip] = foot_contacts(joints[clip], before[clip], FPS)
        after[clip] = with_bent_toes(after[clip], contact[clip])
    joints = corrected_joints(joints, before, after)
    motion = Motion(root(joints), after[:, 0].copy(), angles_of(after))
    return joints, BodyMotions(motion, contact, ground)


def _check(clips: list[dict[str, Any]]) -> None:
    """A mistyped split or partner would leave clips out without a word."""
    for index, clip in enumerate(clips):
        if clip.get("split") not in _SPLITS:
            raise ValueError(
                f"clip {index} has the split {clip.get('split')!r}, not one of {_SPLITS}"
            )
        if clip.get("partner") is not None and clip["partner"] not in range(len(clips)):
            raise ValueError(
                f"clip {index} has the partner {clip['partner']!r}, which is no clip's index"
            )
