"""Fault isolation when no hypothesis fits: which camera was moved, for all or part of a take."""

import numpy as np

from kinevox.calibration.consistency import OUTLIER_M, Consistency
from kinevox.calibration.diagnostics import faults
from kinevox.calibration.diagnostics.faults import Fault
from kinevox.core.arrays import Floats

# Detectors give good cameras residuals of 2 to 7 cm. A camera above the first limit is at fault,
# and so is one above the second that has that many times the others' residual.
_RESIDUAL_M, _SMALL_RESIDUAL_M, _TIMES_THE_OTHERS = 0.10, 0.075, 3
# With three cameras the other two alone place each person, and their errors add to the residual.
_RESIDUAL_OF_THREE_M = 0.12
# If most residuals are high, but under this, the calibration is rough and no camera is singled out
# unless it has that many times as much.
_ROUGH_M, _TIMES_ROUGH = 0.2, 1.5
# Two cameras with a residual above this no longer find their people together.
_ROUGH_PAIR_M = 0.15
_LEAST_POSES, _LEAST_POSES_OF_FEW = 4, 8  # to judge a camera on: of many, and of two or three
# A view in which the detector mostly fails has few sightings, and poor ones. So what must exceed a
# limit is the median's lower confidence bound, at this many standard errors.
_SIGMAS = 2.0
# A change point splits the frames. Each part has this many at least, and is this nearly all alike.
PART_FRAMES, _PART_SHARE = 6, 0.8
# After a camera moves, a person's pose is shifted but keeps its shape, unlike a bystander's.
_SAME_SHAPE_M = 0.075


def isolate_faults(consistency: Consistency) -> tuple[list[Fault], Consistency]:
    """The faults, and the consistency of the cameras that are left."""
    found, rest = [], consistency
    while len(rest.lifted) > 2 and (view := worst_camera(rest)) is not None:
        moved = faults.moved(_name(rest, view), typical_residual(rest, view))
        found.append(_change_point(rest, view) or moved)
        rest = rest.without([view])
    changes = [f for v in sorted(rest.lifted, key=rest.support) if (f := _change_point(rest, v))]
    # Of two or three cameras all change when one is moved, and it is the one that agrees least.
    changes = changes[: 1 if len(rest.lifted) <= 3 else None]
    residual = _median(np.array([typical_residual(rest, view) for view in rest.lifted]))
    limit = _RESIDUAL_OF_THREE_M if len(rest.lifted) > 2 else _SMALL_RESIDUAL_M
    least = _median(np.array([typical_residual(rest, view, _SIGMAS) for view in rest.lifted]))
    if not changes and least > limit:
        # With no good cameras left to compare with, the faults so far were a guess.
        return [_disagreement(consistency, residual, faults.ALWAYS, len(rest.lifted))], consistency
    apart = [
        faults.moved(_name(rest, view), OUTLIER_M)
        if _median(rest.rotated_residuals(view)) < _SAME_SHAPE_M
        else faults.apart(_name(rest, view))
        for view in rest.lifted
        if _is_apart(rest, view)
    ]
    return [*found, *changes, *apart], rest


def _disagreement(consistency: Consistency, residual: float, frames: range, compared: int) -> Fault:
    names = tuple(_name(consistency, view) for view in consistency.lifted)
    usable = residual < (_ROUGH_M if compared > 2 else _ROUGH_PAIR_M)
    return faults.disagree(names, residual, frames, usable=usable)


def worst_camera(consistency: Consistency) -> int | None:
    """The camera that is most at fault, if any is."""
    residuals = {view: typical_residual(consistency, view) for view in consistency.lifted}
    suspects = {}
    for view, residual in residuals.items():
        others = _median(np.array([m for other, m in residuals.items() if other != view]))
        rough = _TIMES_ROUGH * others if len(residuals) > 3 and others < _ROUGH_M else 0
        limit = min(max(_RESIDUAL_M, rough), max(_SMALL_RESIDUAL_M, _TIMES_THE_OTHERS * others))
        least = typical_residual(consistency, view, _SIGMAS)
        if least > (limit if len(residuals) > 3 else _RESIDUAL_OF_THREE_M):
            suspects[view] = consistency.support(view) / residual
    return min(suspects, key=suspects.__getitem__, default=None)


def typical_residual(consistency: Consistency, view: int, sigmas: float = 0) -> float:
    """The camera's median residual less those standard errors, or NaN on too little evidence."""
    residuals = consistency.residuals(view)
    judged = np.isin(consistency.lifted[view].frame, consistency.frames[~np.isnan(residuals)])
    least = _LEAST_POSES if len(consistency.lifted) > 3 else _LEAST_POSES_OF_FEW
    return _median(residuals, sigmas) if judged.sum() >= least else np.nan


def _change_point(consistency: Consistency, view: int) -> Fault | None:
    """By CUSUM: if the camera agrees up to some frame and not after it, or the other way round."""
    residuals = consistency.residuals(view)
    judged = ~np.isnan(residuals)
    frames, residuals = consistency.frames[judged], residuals[judged]
    if len(frames) < 2 * PART_FRAMES:
        return None
    wrong = residuals > _SMALL_RESIDUAL_M
    trend = np.cumsum(wrong - wrong.mean())
    split = int(np.abs(trend).argmax()) + 1
    after = trend[split - 1] < 0
    part = (np.arange(len(frames)) >= split) == after
    if (
        min(split, len(frames) - split) < PART_FRAMES
        or min(wrong[part].mean(), 1 - wrong[~part].mean()) < _PART_SHARE
        or (residual := _median(residuals[part]))
        < max(_RESIDUAL_M, _TIMES_ROUGH * _median(residuals[~part]))
    ):
        return None
    # The change came somewhere between two of the frames, and all of that stretch is given up.
    span = faults.ALWAYS[frames[split - 1] + 1 :] if after else faults.ALWAYS[: frames[split]]
    if len(consistency.lifted) == 2:
        return _disagreement(consistency, residual, span, 2)
    shifted = _median(consistency.rotated_residuals(view)[judged][part]) < _SAME_SHAPE_M
    return faults.moved(_name(consistency, view), residual, span) if shifted else None


def _is_apart(consistency: Consistency, view: int) -> bool:
    """Whether the camera saw people while others did, with no sign that they share a place."""
    seen = len(set(consistency.lifted[view].frame)) >= max(len(consistency.frames) / 2, PART_FRAMES)
    return seen and bool(np.isnan(consistency.residuals(view)).all())


def _median(residuals: Floats, sigmas: float = 0) -> float:
    """Or the order statistic that lies that many standard errors below it, as in a sign test."""
    known = np.minimum(residuals[~np.isnan(residuals)], OUTLIER_M)
    if not len(known):
        return np.nan
    return float(np.quantile(known, max(1 - sigmas / np.sqrt(len(known)), 0) / 2))


def _name(consistency: Consistency, view: int) -> str:
    return consistency.lifted[view].camera.name
