"""Which camera is at fault when no repair helps: one that was moved, for all or part of a take."""

import numpy as np

from kinevox.calibration.consistency import OUTLIER_M, Consistency
from kinevox.calibration.diagnostics import faults
from kinevox.calibration.diagnostics.faults import Fault
from kinevox.core.arrays import Floats

# Sound cameras miss by 2 to 7 cm, which is the detector's doing. One that misses by more than the
# first figure is at fault, and so is one beyond the second that is that many times the others.
_MISS_M, _SMALL_MISS_M, _TIMES_THE_OTHERS = 0.10, 0.075, 3
# With three cameras the other two alone place each person, and their errors add to the miss.
_MISS_OF_THREE_M = 0.12
# If most cameras miss, but by less than this, the calibration is rough and none is singled out
# unless it misses by that many times as much.
_ROUGH_M, _TIMES_ROUGH = 0.2, 1.5
# Two cameras that miss each other by more than this no longer find their people together.
_ROUGH_PAIR_M = 0.15
_LEAST_FIGURES, _LEAST_FIGURES_OF_FEW = 4, 8  # to accuse a camera on: of many, and of two or three
# A knock parts the frames in two. Each part has this many at least, and is this nearly all alike.
PART_FRAMES, _PART_SHARE = 6, 0.8
# After a knock the person's figure is shifted but keeps its shape, unlike a bystander's.
_SAME_SHAPE_M = 0.075


def isolate_faults(agreement: Consistency) -> tuple[list[Fault], Consistency]:
    """The faults, and the agreement of the cameras that are left."""
    found, rest = [], agreement
    while len(rest.figures) > 2 and (view := worst_camera(rest)) is not None:
        found.append(
            _knock(rest, view) or faults.moved(_name(rest, view), typical_residual(rest, view))
        )
        rest = rest.without([view])
    knocks = [k for view in sorted(rest.figures, key=rest.support) if (k := _knock(rest, view))]
    # Of two or three cameras all miss when one is knocked, and it is the one that agrees least.
    knocks = knocks[: 1 if len(rest.figures) <= 3 else None]
    miss = _median(np.array([typical_residual(rest, view) for view in rest.figures]))
    if not knocks and miss > (_MISS_OF_THREE_M if len(rest.figures) > 2 else _SMALL_MISS_M):
        # With no sound cameras left to compare with, the blame so far was a guess.
        return [_disagreement(agreement, miss, faults.ALWAYS, len(rest.figures))], agreement
    apart = [
        faults.moved(_name(rest, view), OUTLIER_M)
        if _median(rest.turned_misses(view)) < _SAME_SHAPE_M
        else faults.apart(_name(rest, view))
        for view in rest.figures
        if _is_apart(rest, view)
    ]
    return [*found, *knocks, *apart], rest


def _disagreement(agreement: Consistency, miss: float, frames: range, compared: int) -> Fault:
    names = tuple(_name(agreement, view) for view in agreement.figures)
    usable = miss < (_ROUGH_M if compared > 2 else _ROUGH_PAIR_M)
    return faults.disagree(names, miss, frames, usable=usable)


def worst_camera(agreement: Consistency) -> int | None:
    """The camera that is most at fault, if any is."""
    misses = {view: typical_residual(agreement, view) for view in agreement.figures}
    blame = {}
    for view, miss in misses.items():
        others = _median(np.array([m for other, m in misses.items() if other != view]))
        rough = _TIMES_ROUGH * others if len(misses) > 3 and others < _ROUGH_M else 0
        limit = min(max(_MISS_M, rough), max(_SMALL_MISS_M, _TIMES_THE_OTHERS * others))
        if miss > (limit if len(misses) > 3 else _MISS_OF_THREE_M):
            blame[view] = agreement.support(view) / miss
    return min(blame, key=blame.__getitem__, default=None)


def typical_residual(agreement: Consistency, view: int) -> float:
    """The camera's usual miss, or NaN on too little evidence."""
    misses = agreement.misses(view)
    judged = np.isin(agreement.figures[view].frame, agreement.frames[~np.isnan(misses)])
    least = _LEAST_FIGURES if len(agreement.figures) > 3 else _LEAST_FIGURES_OF_FEW
    return _median(misses) if judged.sum() >= least else np.nan


def _knock(agreement: Consistency, view: int) -> Fault | None:
    """If the camera agrees up to some frame and not after it, or the other way round."""
    misses = agreement.misses(view)
    judged = ~np.isnan(misses)
    frames, misses = agreement.frames[judged], misses[judged]
    if len(frames) < 2 * PART_FRAMES:
        return None
    wrong = misses > _SMALL_MISS_M
    trend = np.cumsum(wrong - wrong.mean())
    split = int(np.abs(trend).argmax()) + 1
    late = trend[split - 1] < 0
    part = (np.arange(len(frames)) >= split) == late
    if (
        min(split, len(frames) - split) < PART_FRAMES
        or min(wrong[part].mean(), 1 - wrong[~part].mean()) < _PART_SHARE
        or (miss := _median(misses[part])) < max(_MISS_M, _TIMES_ROUGH * _median(misses[~part]))
    ):
        return None
    # The knock came somewhere between two of the frames, and all of that stretch is given up.
    span = faults.ALWAYS[frames[split - 1] + 1 :] if late else faults.ALWAYS[: frames[split]]
    if len(agreement.figures) == 2:
        return _disagreement(agreement, miss, span, 2)
    shifted = _median(agreement.turned_misses(view)[judged][part]) < _SAME_SHAPE_M
    return faults.moved(_name(agreement, view), miss, span) if shifted else None


def _is_apart(agreement: Consistency, view: int) -> bool:
    """Whether the camera saw people while others did, with no sign that they share a place."""
    seen = len(set(agreement.figures[view].frame)) >= max(len(agreement.frames) / 2, PART_FRAMES)
    return seen and bool(np.isnan(agreement.misses(view)).all())


def _median(misses: Floats) -> float:
    known = np.minimum(misses[~np.isnan(misses)], OUTLIER_M)
    return float(np.median(known)) if len(known) else np.nan


def _name(agreement: Consistency, view: int) -> str:
    return agreement.figures[view].camera.name
