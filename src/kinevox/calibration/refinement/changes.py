"""Cameras that change during a take, found by binary segmentation of their agreement."""

from dataclasses import dataclass, replace

import numpy as np

from kinevox.calibration.refinement.estimation import estimate, is_better
from kinevox.calibration.refinement.excerpt import Excerpt, SightedTake
from kinevox.calibration.solving.rig_state import RigState
from kinevox.core.arrays import Floats, Ints, Mask

_MOST_SPLITS = 3  # one inside another
# Each part has this many moments, and lasts longer than a detector's passing errors do.
_PART_MOMENTS, _PART_S = 4, 0.4
# A split is tried where a camera's agreement falls to this share, by this many standard errors.
_FALL, _SIGMAS = 0.9, 3.5
# A few dropped frames cost less agreement than occlusion does, and show only against another lag.
_RIVAL_TICKS = (-10, -4, -2, 2, 4, 10)


@dataclass(frozen=True, eq=False)
class Stretch:
    """It lasts until the next one. A camera that did not change has the very same values."""

    start: int  # on the clock of the stretch before it
    layout: RigState


def stretches(
    footage: SightedTake, frames: range, prior: RigState, *, later: bool = False, splits: int = 0
) -> list[Stretch]:
    """At least one, in order. The arguments are those of `estimate`."""
    excerpt = Excerpt(footage, frames, prior.lag)
    whole = [Stretch(frames.start, layout := estimate(excerpt, prior, later=later))]
    if splits == _MOST_SPLITS or not (worse := _worse_part(excerpt, layout, prior)):
        return whole
    # Most falls are of people who hide each other, and one estimate shows that.
    if layout is prior and estimate(excerpt.within(worse), prior, later=True) is prior:
        return whole
    rough = worse.start if worse.start > frames.start else worse.stop
    old = estimate(Excerpt(footage, range(frames.start, rough), prior.lag), prior, later=later)
    new = estimate(Excerpt(footage, range(rough, frames.stop), old.lag), old, later=True)
    if new is old:
        return whole
    jumps = new.lag - old.lag
    jump = round(jumps[np.abs(jumps).argmax()])
    changed = (jumps != 0) | (new.rotation != old.rotation).any((1, 2))
    # The camera whose clock jumped shows the same frames in both, and the others shift against it.
    split = _located(footage, frames, old, replace(new, lag=new.lag - jump), changed)
    if not _has_two_parts(excerpt, split):
        return whole
    first, second = range(frames.start, split), range(split + max(jump, 0), frames.stop)
    before = stretches(footage, first, prior, later=later, splits=splits + 1)
    after = stretches(footage, second, before[-1].layout, later=True, splits=splits + 1)
    if after[0].layout is before[-1].layout:
        return whole if len(before) == len(after) == 1 else [*before, *after[1:]]
    # People who keep still at first fit any time offset, so that is no sign of a change.
    stated = not later and before[-1].layout is prior
    if stated and not is_better(Excerpt(footage, first, prior.lag), prior, after[0].layout):
        alone = len(after) == 1 and layout is not prior
        return whole if alone else [Stretch(frames.start, after[0].layout), *after[1:]]
    return [*before, Stretch(split, after[0].layout), *after[1:]]


def _worse_part(excerpt: Excerpt, layout: RigState, prior: RigState) -> range | None:
    """The start or the end of the frames, if some camera agrees clearly less there.

    That is against how many people it could match, or where it matched more by the `prior` or at
    another lag.
    """
    matched, chances = (table.sum(2).T for table in excerpt.agreement(layout))
    rivals = [*excerpt.matches_at_lags(layout, _RIVAL_TICKS).swapaxes(0, 1)]
    if layout is not prior:
        rivals.append(excerpt.agreement(prior)[0].sum(2).T)
    series = [*zip(matched, chances, strict=True)]
    for rival in rivals:
        series += zip(matched, np.maximum(matched, rival), strict=True)
    best, part = _SIGMAS, None
    for own, most in series:
        if len(judged := np.flatnonzero(most)) >= 2 * _PART_MOMENTS:
            splits = excerpt.step * excerpt.moments[judged[_PART_MOMENTS : 1 - _PART_MOMENTS]]
            sigmas = _t_statistics(own[judged] / most[judged]) * _has_two_parts(excerpt, splits)
            if abs(t := sigmas[at := np.abs(sigmas).argmax()]) > best:
                split, frames = int(splits[at]), excerpt.frames
                best = abs(t)
                part = range(split, frames.stop) if t > 0 else range(frames.start, split)
    return part


def _has_two_parts(excerpt: Excerpt, splits: Ints | int) -> Mask:
    margin = _PART_S * excerpt.footage.fps
    first, last = excerpt.step * excerpt.moments[[0, -1]] + [margin, -margin]
    return np.logical_and(first <= splits, splits <= last)


def _t_statistics(values: Floats) -> Floats:
    """Student's t of the fall at each split, and zero where it is too small to matter."""
    count = len(values)
    first = np.arange(_PART_MOMENTS, count - _PART_MOMENTS + 1)
    sums = np.cumsum(values)[first - 1]
    means = np.array([sums / first, (values.sum() - sums) / (count - first)])
    between = np.sqrt(first * (count - first) / count) * (means[0] - means[1])
    within = np.maximum(count * values.var() - between**2, 1e-9) / (count - 2)
    return between / np.sqrt(within) * (means.min(0) < _FALL * means.max(0))


def _located(
    footage: SightedTake, frames: range, before: RigState, after: RigState, views: Mask
) -> int:
    """The first frame in which those views fit the later layout better, by ever finer sampling."""
    while True:
        excerpt = Excerpt(footage, frames, before.lag, dense=True)
        old, new = (excerpt.agreement(each)[0].sum(2) @ views for each in (before, after))
        lead = np.cumsum(np.append(0, old - new))
        split, edges = int(lead.argmax()), [frames.start, *excerpt.moments.tolist(), frames.stop]
        narrower = range(edges[max(split - 3, 0)], edges[min(split + 4, len(edges) - 1)])
        if len(excerpt.moments) < 16 or np.diff(excerpt.moments).max() == 1:
            return edges[split + 1]
        frames = narrower
