"""Infers a keypoint file's layout and orientation from a sample of its people."""

import numpy as np

from kinevox.core.arrays import Floats, Mask
from kinevox.core.skeleton import BONES, FACE, FEET, HIPS, SHOULDERS, TORSO
from kinevox.formats.keypoints.layouts import KeypointLayout, layouts_with

MIN_CONFIDENCE = 0.3  # below it, detectors put joints anywhere, also outside the image
# The bones of the face and the feet. Read in a wrong order, they span the body instead.
_SHORT_BONES = BONES[np.isin(BONES[:, 1], [*FACE, *FEET])]
# A person votes for a layout if those bones are this many times longer in any other.
_CLEAR_RATIO = 1.5
_MAJORITY = 0.6  # of the people who can be measured, that must vote for one layout
# Against a person's whole extent. They are about 0.05 of it, and 0.3 in the wrong order.
_MAX_SHORT_BONE = 0.15


def identify(people: Floats) -> KeypointLayout | None:
    """The layout of a sample of people (P, K, 3), or None if their shapes do not settle it."""
    # One with no face to measure can only be chosen by its name.
    candidates = [each for each in layouts_with(people.shape[1]) if each.joints[FACE].all()]
    if len(candidates) == 1:
        return candidates[0] if _is_plausible(candidates[0].convert(people)) else None
    lengths = np.array([_short_bone_length(layout.convert(people)) for layout in candidates])
    lengths = lengths[:, (lengths > 0).all(0)]
    shortest, runner_up = np.sort(lengths, axis=0)[:2]
    clear = runner_up > _CLEAR_RATIO * shortest
    votes = np.bincount(lengths.argmin(0)[clear], minlength=len(candidates))
    return candidates[votes.argmax()] if votes.max() > _MAJORITY * len(clear) else None


def stand_upright(people: Floats) -> bool:
    """Whether most people (P, 23, 3) have their shoulders above their hips in the image."""
    people = _with_torsos(people)
    across, down = (people[:, HIPS, :2] - people[:, SHOULDERS, :2]).mean(1).T
    return bool((down > np.abs(across)).sum() > len(people) / 2)


def _is_plausible(people: Floats) -> bool:
    people = _with_torsos(people)
    points = np.where(people[..., 2:] > 0, people[..., :2], people[:, TORSO[:1], :2])
    extent = np.linalg.norm(np.ptp(points, axis=1), axis=-1)
    lengths, seen = _short_bones(people)
    implausible = (lengths > _MAX_SHORT_BONE * extent[:, None]).sum(1) > seen.sum(1) / 2
    return bool(implausible.sum() <= _MAJORITY * len(people))


def _with_torsos(people: Floats) -> Floats:
    return people[(people[:, TORSO, 2] > MIN_CONFIDENCE).all(1)]


def _short_bone_length(people: Floats) -> Floats:
    """(P, 23, 3) to the mean (P,) over the bones that were seen, or 0."""
    lengths, seen = _short_bones(people)
    return lengths.sum(1) / np.maximum(seen.sum(1), 1)


def _short_bones(people: Floats) -> tuple[Floats, Mask]:
    """Their lengths (P, B), which are 0 where they were not seen, and which were seen."""
    first, second = people[:, _SHORT_BONES[:, 0]], people[:, _SHORT_BONES[:, 1]]
    seen = (first[..., 2] > 0) & (second[..., 2] > 0)
    return np.linalg.norm(first[..., :2] - second[..., :2], axis=-1) * seen, seen
