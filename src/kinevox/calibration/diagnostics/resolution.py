"""Keypoints that were detected at another resolution than the calibration's.

A file of keypoints does not state its image size, but only the true scale makes the views agree.
A grid search on the epipolar distance gives each camera a first scale, robust least squares refines
them, and they are kept only if they explain the disagreement better than a rotation would.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from fractions import Fraction
from functools import partial

import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from kinevox.calibration.consistency import Consistency
from kinevox.calibration.diagnostics.health import rough_up
from kinevox.calibration.diagnostics.hypotheses import SOUND_SCORE, mends
from kinevox.calibration.diagnostics.isolation import isolate_faults
from kinevox.calibration.lifting import LiftedView
from kinevox.calibration.sampling import Sample, Span, growing_samples, shared_frames, spread
from kinevox.core.arrays import Floats, unit
from kinevox.formats.recording import Recording
from kinevox.formats.recording.image_size import lie_inside
from kinevox.geometry.lifting import DepthModel
from kinevox.geometry.robust import cauchy_weight
from kinevox.geometry.rotation import nearest_rotation
from kinevox.geometry.two_view import MIN_SHARED_JOINTS, epipolar_distance, same_frame

Scales = dict[int, float]  # by view: what its keypoints are multiplied by

_MOMENTS, _FEWEST_POSES = 24, 4
# Half a step moves a person by about 10 cm, which is within the reach of the association.
_STEP = 1.04
_GRID = _STEP ** np.arange(-60, 61)  # from a tenth to ten times
_MOST_STEPS = 46  # below the largest scale that fits: people reach past a sixth of the image
_MOST_PAIRS = 150  # of poses, for two views. It bounds the search in a crowd.
# Epipolar distances are shares of a pose's RMS radius, which is about 0.5 m for a whole adult.
_COARSE_DISTANCE, _FINE_DISTANCE = 0.15, 0.05
_ROUNDS = 2  # of association and refinement
# A simpler set of scales is taken if it keeps this share of the agreement.
_AS_GOOD = 0.95
_TWISTS = np.radians(np.arange(-8, 8.1, 0.2))
# One scale for several views may keep less, as separate ones also absorb the calibration's errors.
_AS_GOOD_SHARED = 0.85
# Two views have only the epipolar constraint, and a moved camera can pass for a smaller change.
_LEAST_OF_TWO = 1.3
_LARGEST_DENOMINATOR = 8  # as in 3/8, from 1920 to 720


def keypoint_scales(recording: Recording, span: Span, model: DepthModel) -> dict[str, float]:
    """By camera name, the factors that bring keypoints into the calibration's pixels, if not 1."""
    if not recording.keypoint_scales or len(recording.rig) < 2:
        return {}
    lift = partial(_lifted, recording, _shared_moments(recording, span), model)
    before = lift({})
    seen = {view: own for view, own in before.lifted.items() if len(own.frame) >= _FEWEST_POSES}
    if len(seen) < 2 or (_is_sound(before, seen) and not recording.size_mismatch):
        return {}
    origins = recording.keypoint_origins
    scales = _searched(before.without(before.lifted.keys() - seen), origins)
    for _ in range(_ROUNDS):
        scales = _refined(lift(scales), scales, origins)
    scales = _simplified(lift(scales), scales, origins)
    scales = _confirmed(before, lift, scales, origins)
    if len({scale for scale in scales.values() if _near(scale, 1)} - {1}) > 1:
        return {}  # several different ones near 1 only absorb the calibration's error
    slight = any(0 < abs(np.log(scale)) < np.log(_LEAST_OF_TWO) for scale in scales.values())
    if len(seen) == 2 and slight and not recording.size_mismatch:
        return {}
    if len(shared := set(scales.values())) == 1:
        # A camera that cannot be judged is like all those that can.
        scales = dict.fromkeys(before.lifted, *shared)
    return {recording.rig.names[view]: scale for view, scale in scales.items() if scale != 1}


def _shared_moments(recording: Recording, span: Span) -> Sample:
    sample: Sample = {}
    shared: list[int] = []
    for sample in growing_samples(replace(recording, size_mismatch=None), span, None):
        shared = shared_frames(sample)
        if len(shared) >= _MOMENTS / 2:
            break
    return {number: sample[number] for number in spread(shared, _MOMENTS)}


def _lifted(recording: Recording, sample: Sample, model: DepthModel, scales: Scales) -> Consistency:
    """The agreement of the keypoints at those scales, with ranges that are estimated anew."""
    rig, origins, frames = recording.rig, recording.keypoint_origins[:, None], sorted(sample)
    factors = np.array([scales.get(view, 1) for view in range(len(rig))])[:, None, None]
    scaled = {
        number: replace(s, keypoints=_scaled(s.keypoints, origins[s.view], factors[s.view]))
        for number, s in sample.items()
    }
    lifted = {
        view: LiftedView.of(camera, rough_up(rig, view, scaled, model), scaled, view, frames, model)
        for view, camera in enumerate(rig.cameras)
    }
    return Consistency(lifted, np.array(frames, int), sparse=True)


def _scaled(keypoints: Floats, origin: Floats, scale: Floats | float) -> Floats:
    return origin + scale * (keypoints - origin)


def _is_sound(consistency: Consistency, views: Mapping[int, LiftedView]) -> bool:
    partnered = all(max(consistency.scores(view).values()) > SOUND_SCORE for view in views)
    return partnered and not isolate_faults(consistency)[0]


def _searched(consistency: Consistency, origins: Floats) -> Scales:
    """The grid's best scales: coordinate ascent from each pair's best, on tables of the pairs."""
    lifted = consistency.lifted
    grids = {view: _grid(own, origins[view]) for view, own in lifted.items()}
    rays = {
        view: own.camera.directions(
            _scaled(own.keypoints, origins[view], grids[view][:, None, None, None])
        )
        for view, own in lifted.items()
    }
    tables = {}
    for a, b in consistency.matches:
        tables[a, b] = _table(lifted[a], lifted[b], rays[a], rays[b])
        tables[b, a] = tables[a, b].T

    def ascent(pair: tuple[int, int]) -> dict[int, int]:
        best = np.unravel_index(tables[pair].argmax(), tables[pair].shape)
        steps = dict(zip(pair, map(int, best), strict=True))
        for view in 3 * [*(lifted.keys() - steps), *pair]:
            columns = (tables[view, o][:, at] for o, at in steps.items() if (view, o) in tables)
            steps[view] = int(sum(columns, np.zeros(len(grids[view]))).argmax())
        return steps

    starts = map(ascent, consistency.matches)
    steps = max(starts, key=lambda s: sum(table[s[a], s[b]] for (a, b), table in tables.items()))
    return {view: float(grids[view][at]) for view, at in steps.items()}


def _grid(own: LiftedView, origin: Floats) -> Floats:
    points = own.keypoints[own.seen]
    fitting = [s for s in _GRID if lie_inside(own.camera, _scaled(points, origin, s))]
    return np.array(fitting[-_MOST_STEPS:] or [1.0])


def _table(first: LiftedView, second: LiftedView, rays_a: Floats, rays_b: Floats) -> Floats:
    """(A, B): how many poses have a match, at each scale of rays (A or B, S, 17, 3)."""
    a, b = same_frame(first.frame, second.frame)
    enough = (first.seen[a] & second.seen[b]).sum(1) >= MIN_SHARED_JOINTS
    a, b = a[enough][:_MOST_PAIRS], b[enough][:_MOST_PAIRS]
    sure, baseline = first.seen[a] & second.seen[b], second.camera.centre - first.camera.centre
    distances = epipolar_distance(rays_a[:, None, a], rays_b[None, :, b], sure, baseline)
    mean = np.abs(distances).sum(-1) / sure.sum(1)
    best = np.zeros((len(first.frame), *mean.shape[:2]))
    np.maximum.at(best, a, np.moveaxis(cauchy_weight(mean**2, _COARSE_DISTANCE), -1, 0))
    return best.sum(0)


def _refined(consistency: Consistency, scales: Scales, origins: Floats) -> Scales:
    """Least squares with Cauchy's loss, on the poses that are associated at those scales."""
    lifted, views = consistency.lifted, sorted(scales)
    pairs = {pair: m for pair, m in consistency.matches.items() if len(m) and {*pair} <= {*views}}

    def residuals(logs: Floats) -> Floats:
        rays = {
            view: _zoomed(lifted[view], origins[view], np.exp(log)).directions
            for view, log in zip(views, logs, strict=True)
        }
        parts = [_FINE_DISTANCE * logs]  # which holds a view that has no match
        for (a, b), m in pairs.items():
            baseline = lifted[b].camera.centre - lifted[a].camera.centre
            distances = epipolar_distance(
                rays[a][m.rows[:, 0]], rays[b][m.rows[:, 1]], m.shared, baseline
            )
            parts.append(distances[m.shared])
        return np.concatenate(parts)

    start = np.zeros(len(views))
    fit = least_squares(
        residuals, start, bounds=(-1, 1), loss="cauchy", f_scale=_FINE_DISTANCE, max_nfev=15
    )
    return {view: scales[view] * float(np.exp(x)) for view, x in zip(views, fit.x, strict=True)}


def _zoomed(own: LiftedView, origin: Floats, factor: float) -> LiftedView:
    """For a factor near 1, at which the ranges need not be estimated anew."""
    keypoints = _scaled(own.keypoints, origin, factor)
    return replace(own, keypoints=keypoints, ranges=own.ranges / factor)


def _simplified(consistency: Consistency, scales: Scales, origins: Floats) -> Scales:
    """The scales as 1, as one for all, or as simple ratios, wherever that costs little."""

    def total(tried: Scales) -> float:
        zoomed = {
            view: _zoomed(consistency.lifted[view], origins[view], scale / scales[view])
            for view, scale in tried.items()
        }
        return _total(consistency.changed(zoomed))

    groups = [{view for view in scales if _near(scales[view], own)} for own in scales.values()]
    simplest, free = scales, set(scales)
    for views in [*sorted(groups, key=len, reverse=True), *({view} for view in scales)]:
        if not views <= free:
            continue
        median = float(np.median([scales[view] for view in views]))
        tried = [simplest | dict.fromkeys(views, s) for s in (*_simple_scales(median), median)]
        if (shared := total(tried[-1])) >= _AS_GOOD_SHARED * total(simplest):
            simplest = next(each for each in tried if total(each) >= _AS_GOOD * shared)
            free -= views
    return simplest


def _simple_scales(scale: float) -> list[float]:
    """Those near it, the simplest first."""
    ratio = float(Fraction(min(scale, 1 / scale)).limit_denominator(_LARGEST_DENOMINATOR))
    ratio = 1 / ratio if ratio and scale > 1 else ratio
    return [simple for simple in (1.0, ratio) if _near(simple, scale)]


def _near(first: float, second: float) -> bool:
    return _STEP**-2 < first / second < _STEP**2


def _confirmed(
    before: Consistency, lift: Callable[[Scales], Consistency], scales: Scales, origins: Floats
) -> Scales:
    """Without those that leave their camera at fault, and none if rotations do as well."""
    after = lift(scales)
    changed = tuple(view for view, scale in scales.items() if scale != 1)
    # One scale can meet one partner's epipolar constraint by chance, so the rest must agree too.
    sound = isolate_faults(after)[1].lifted if changed else {}
    if unmended := {v for v in changed if v not in sound or not mends(before, after, v)}:
        rest = {view: scale for view, scale in scales.items() if view not in unmended}
        return _confirmed(before, lift, rest, origins)
    rival = before.changed({v: _knocked(before.lifted[v], origins[v], scales[v]) for v in changed})
    twists = _twisted(before) if changed and len(before.lifted) == 2 else ()
    best = max(map(_total, [rival, *twists]))
    return scales if best < _AS_GOOD * _total(after) else {}


def _twisted(pair: Consistency) -> Iterator[Consistency]:
    """With the second camera rotated about the baseline, by each of some angles."""
    (_, first), (view, second) = pair.lifted.items()
    axis = unit(second.camera.centre - first.camera.centre)
    for twist in Rotation.from_rotvec(_TWISTS[:, None] * axis).as_matrix():
        yield pair.changed({view: second.rotated(second.camera.rotation @ twist)})


def _knocked(own: LiftedView, origin: Floats, scale: float) -> LiftedView:
    """The camera, rotated so that its rays are nearest to those at that scale.

    A knock moves people across the image much as a scale does, but leaves their size alone.
    """
    rays = own.directions[own.seen].T @ _zoomed(own, origin, scale).directions[own.seen]
    return own.rotated(own.camera.rotation @ nearest_rotation(rays))


def _total(consistency: Consistency) -> float:
    return sum(map(consistency.support, consistency.lifted))
