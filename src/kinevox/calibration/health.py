"""Finds the cameras that contradict the rest, and why."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from kinevox.calibration import faults
from kinevox.calibration.agreement import Agreement
from kinevox.calibration.faults import Fault
from kinevox.calibration.figures import WILD_M, Figures
from kinevox.calibration.level import find_level
from kinevox.calibration.repairs import (
    REACH_S,
    Repair,
    best_repair,
    gains_by_a_shift,
    pose_repairs,
    step_repairs,
)
from kinevox.calibration.sample import Sample, in_one_view, spread
from kinevox.core.arrays import Floats
from kinevox.core.rig import Rig
from kinevox.voxel.depth import Model

# The cameras are compared at this many moments, and again this much later.
_MOMENTS, _PROBE_S = 32, 0.1
_SIGHTINGS_FOR_UP = 8
# Sound cameras miss by 2 to 6 cm, which is the detector's doing. One that misses by more than the
# first figure is at fault, and so is one beyond the second that is that many times the others.
_MISS_M, _SMALL_MISS_M, _TIMES_THE_OTHERS = 0.10, 0.075, 3
# If most cameras miss, but by less than this, the calibration is rough and none is singled out
# unless it misses by that many times as much.
_ROUGH_M, _TIMES_ROUGH = 0.2, 2
_LEAST_FIGURES = 4  # to accuse a camera on
# Below these scores, with its best partner or with any, it is worth trying to repair a camera.
_LOW_BEST_SCORE, _LOW_SCORE = 0.42, 0.2
# A knock parts the frames in two. Each part has this many at least, and is this nearly all alike.
_PART_FRAMES, _PART_SHARE = 6, 0.8
# After a knock the person's figure is shifted but keeps its shape, unlike a bystander's.
_SAME_SHAPE_M = 0.075


@dataclass(frozen=True)
class Miss:
    """How far a camera's keypoints usually lie from the people as the other cameras have them."""

    metres: float
    pixels: float


@dataclass(frozen=True, eq=False)
class Health:
    """The faults, and the agreement of the cameras that are sound or could be put right."""

    faults: tuple[Fault, ...]
    agreement: Agreement
    misses: dict[str, Miss]  # of each camera that could be compared, as it is calibrated


def diagnose(rig: Rig, sample: Sample, model: Model, fps: float | None = None) -> Health:
    """For a rig of two or more cameras. With `fps`, the sample's frames follow on each other.

    Without it, a camera that is out of step cannot be told from one that was moved, so only swaps
    and inversions are reported.
    """
    probe = max(round(_PROBE_S * fps), 1) if fps else 0
    shared = [number for number in sorted(sample) if len(set(sample[number].view)) > 1]
    moments = np.array(spread(shared, _MOMENTS), int)
    frames = np.intersect1d([moments, moments + probe], shared).astype(int)
    ups = [_rough_up(rig, view, sample, model) for view in range(len(rig))]

    def figures(view: int, numbers: list[int]) -> Figures:
        return Figures.of(rig.cameras[view], ups[view], sample, view, numbers, model)

    @cache
    def throughout(view: int) -> Figures:
        numbers, reach = np.array(sorted(sample)), REACH_S * (fps or 0)
        near = np.searchsorted(frames, numbers - reach) < np.searchsorted(frames, numbers + reach)
        return figures(view, numbers[near].tolist())

    agreement = Agreement({v: figures(v, frames.tolist()) for v in range(len(rig))}, frames)
    misses = {
        own.camera.name: Miss(miss, miss * own.camera.matrix[0, 0] / float(np.median(own.ranges)))
        for view, own in agreement.figures.items()
        if not np.isnan(miss := _miss(agreement, view))
    }
    repairs: list[Repair] = []
    for _ in range(2 * len(rig)):
        scores = {view: agreement.scores(view).values() for view in agreement.figures}
        repair = None
        if min(map(min, scores.values())) < _LOW_SCORE or _culprit(agreement) is not None:
            repair = best_repair(agreement, pose_repairs(agreement))
        if not repair and fps and len(frames) >= 2 * _PART_FRAMES:
            shifted = {r.views[0] for r in repairs if r.fault.late_s}
            suspects = [
                view
                for view in sorted(scores.keys() - shifted)
                if max(scores[view]) < _LOW_BEST_SCORE or gains_by_a_shift(agreement, view, probe)
            ]
            repair = best_repair(agreement, step_repairs(agreement, suspects, throughout, fps))
        if not repair:
            break
        repairs.append(repair)
        agreement = repair.agreement
    found, sound = _unexplained(agreement)
    # A repair that leaves its camera at fault was a coincidence.
    named = [r.fault for r in repairs if all(view in sound.figures for view in r.views)]
    return Health((*named, *(found if fps else ())), sound, misses)


def _rough_up(rig: Rig, view: int, sample: Sample, model: Model) -> Floats:
    """On the camera's own axes, and owing nothing to extrinsics that may be wrong."""
    own = in_one_view(sample, view, _SIGHTINGS_FOR_UP)
    return find_level(rig.cameras[view], own, model).up if len(own) else np.array([0.0, -1, 0])


def _unexplained(agreement: Agreement) -> tuple[list[Fault], Agreement]:
    """The faults that no repair undoes, and the agreement of the other cameras."""
    found, rest = [], agreement
    while len(rest.figures) > 2 and (view := _culprit(rest)) is not None:
        found.append(_knock(rest, view) or faults.moved(_name(rest, view), _miss(rest, view)))
        rest = rest.without([view])
    misses = {view: _miss(rest, view) for view in rest.figures}
    usual = _median(np.array([*misses.values()]))
    if usual > (_MISS_M if len(misses) > 2 else _SMALL_MISS_M) or (found and np.isnan(usual)):
        # With no sound cameras left to compare with, the blame so far was a guess.
        blamed = rest if usual < _ROUGH_M else agreement
        names = tuple(_name(blamed, view) for view in blamed.figures)
        return [*(found if blamed is rest else ()), faults.disagree(names, usual)], blamed
    knocks = [knock for view in rest.figures if (knock := _knock(rest, view))]
    if len(misses) > 2 and knocks:
        # Three cameras all miss when one is knocked, but it is the one that agrees least.
        views = {_name(rest, view): view for view in rest.figures}
        knocks.sort(key=lambda knock: rest.support(views[knock.cameras[0]]))
        knocks = knocks[:1] if len(misses) == 3 else knocks
    apart = [faults.apart(_name(rest, view)) for view in rest.figures if _is_apart(rest, view)]
    return [*found, *knocks[: 1 if len(misses) == 2 else None], *apart], rest


def _culprit(agreement: Agreement) -> int | None:
    """The camera that is most at fault, if any is."""
    misses = {view: _miss(agreement, view) for view in agreement.figures}
    blame = {}
    for view, miss in misses.items():
        others = _median(np.array([m for other, m in misses.items() if other != view]))
        rough = _TIMES_ROUGH * others if len(misses) > 3 and others < _ROUGH_M else 0
        if miss > max(_MISS_M, rough) or miss > max(_SMALL_MISS_M, _TIMES_THE_OTHERS * others):
            blame[view] = agreement.support(view) / miss
    return min(blame, key=blame.__getitem__, default=None)


def _miss(agreement: Agreement, view: int) -> float:
    """The camera's usual miss, or NaN on too little evidence."""
    misses = agreement.misses(view)
    judged = np.isin(agreement.figures[view].frame, agreement.frames[~np.isnan(misses)])
    return _median(misses) if judged.sum() >= _LEAST_FIGURES else np.nan


def _knock(agreement: Agreement, view: int) -> Fault | None:
    """If the camera agrees up to some frame and not after it, or the other way round."""
    misses = agreement.misses(view)
    judged = ~np.isnan(misses)
    frames, misses = agreement.frames[judged], misses[judged]
    if len(frames) < 2 * _PART_FRAMES:
        return None
    wrong = misses > _SMALL_MISS_M
    trend = np.cumsum(wrong - wrong.mean())
    split = int(np.abs(trend).argmax()) + 1
    late = trend[split - 1] < 0
    part = (np.arange(len(frames)) >= split) == late
    if (
        min(split, len(frames) - split) < _PART_FRAMES
        or min(wrong[part].mean(), 1 - wrong[~part].mean()) < _PART_SHARE
        or (miss := _median(misses[part])) < max(_MISS_M, _TIMES_ROUGH * _median(misses[~part]))
    ):
        return None
    # The knock came somewhere between two of the frames, and all of that stretch is given up.
    span = faults.ALWAYS[frames[split - 1] + 1 :] if late else faults.ALWAYS[: frames[split]]
    if len(agreement.figures) == 2:
        return faults.disagree(tuple(_name(agreement, v) for v in agreement.figures), miss, span)
    shifted = _median(agreement.shape_misses(view)[judged][part]) < _SAME_SHAPE_M
    return faults.moved(_name(agreement, view), miss, span) if shifted else None


def _is_apart(agreement: Agreement, view: int) -> bool:
    """Whether the camera saw people while others did, with no sign that they share a place."""
    seen = len(set(agreement.figures[view].frame)) >= max(len(agreement.frames) / 2, _PART_FRAMES)
    return seen and bool(np.isnan(agreement.misses(view)).all())


def _median(misses: Floats) -> float:
    known = np.minimum(misses[~np.isnan(misses)], WILD_M)
    return float(np.median(known)) if len(known) else np.nan


def _name(agreement: Agreement, view: int) -> str:
    return agreement.figures[view].camera.name
