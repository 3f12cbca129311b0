"""The poses and clocks of cameras that stay as they are, by bundle adjustment under priors.

Only a correction that stands out from its uncertainty, and that would change a result, is kept.
Every other camera keeps its stated values to the last digit, and with them so does the world.
"""

from dataclasses import dataclass, replace

import numpy as np

from kinevox.calibration.refinement.excerpt import Excerpt
from kinevox.calibration.sampling import spread
from kinevox.calibration.solving.people.bundle import gather
from kinevox.calibration.solving.people.bundle_adjustment import Solution, adjust
from kinevox.calibration.solving.people.two_view import LEAST_OVERLAP, scan
from kinevox.calibration.solving.priors import Priors
from kinevox.calibration.solving.rig_state import LAG, STEP, RigState
from kinevox.core.arrays import Floats, Mask, unit

_POSES, _ITERATIONS = 100, 6
_LEAST_POSES = 8  # matched in a camera, to correct it
# Metres of error that matching allows for, in a round that follows a large step and a small one.
_ROUGH_SLACK_M, _FINE_SLACK_M, _MOST_ROUNDS = 0.15, 0.03, 5
_SIGMAS = 3.0
# A detector's bias differs from view to view, and passes for a small rotation. So a new pose that
# moves the rays this far at the people must bring `_GAIN`, and a smaller one ever more.
_POSE_M = 0.08
_CLOCK_M = 0.01  # how far joints move in the least time offset that is worth correcting
# A camera that agrees less than this with every other may be too far out of sync for the
# adjustment. Its offset is searched for up to this, against this many partners.
_CONVINCING, _REACH_S, _PARTNERS = 0.5, 4.0, 3
_SEARCHED_TICKS = 2500  # of such a camera are lifted, however long the take
_GAIN = 1.1  # in matches, that a new pose or a searched offset must bring
# That bias lasts, so any number of poses tell no more of a camera's pose than 3 to 8 independent
# ones would. The prior then holds what the views barely show: for two cameras, a rotation within
# their epipolar plane, which can move people by far more than a small correction mends. A new pose
# must prove itself with the fewest, which understate it, and is then measured with the most.
_FEWEST_INDEPENDENT, _MOST_INDEPENDENT = 3, 8
# Of a camera's centre, in metres: as calibrated, and against earlier in the same take.
_CENTRE_SIGMA_M, _LATER_CENTRE_SIGMA_M = 0.02, 0.002


@dataclass(frozen=True, eq=False)
class _Fit:
    layout: RigState
    moved: Mask  # (V,) against the prior
    gain: Floats  # (V,) in matches, that each new pose must bring
    lagging: Mask  # (V,)


def estimate(excerpt: Excerpt, prior: RigState, *, later: bool = False) -> RigState:
    """The `prior` itself if it needs no correction. Lengths are about metres, and lags frames.

    If it is of an earlier stretch, so that this one is `later`, cameras rotate only in place.
    """
    if len(excerpt.moments) < _LEAST_POSES / 2:
        return prior
    best = _corrected(excerpt, prior, prior, later)
    if (start := _searched(excerpt, prior, best)) is not prior:
        rival = _corrected(excerpt, start, prior, later)
        # For a steady walker, a stride earlier looks much like a panned camera.
        gain = 1 if (best.rotation != prior.rotation).any() else _GAIN
        shifted = start.lag != prior.lag
        if _matches(excerpt, rival) @ shifted > gain * _matches(excerpt, best) @ shifted:
            return rival
    return best


def _corrected(excerpt: Excerpt, start: RigState, prior: RigState, later: bool) -> RigState:
    # Every pose is free while the clocks are found, to take up the detector's bias in each view.
    views, every = np.arange(len(prior)), np.ones(len(prior), bool)
    fit = _adjusted(excerpt, start, prior, every, later)
    # It is done again, as the first steps drag sound cameras along.
    if fit and (fit.moved | fit.lagging).any():
        fit = _adjusted(excerpt, _with_poses(fit.layout, prior, ~fit.moved), prior, every, later)
    if not fit:
        return prior
    lags, layout = (
        np.where(fit.lagging, _unattenuated(excerpt, fit, prior, later), prior.lag),
        fit.layout,
    )
    lagging, moved = fit.lagging, fit.moved
    while moved.any():  # with the others held, until every new pose has proved itself
        start = _with_poses(layout, prior, ~moved)
        fit = _adjusted(excerpt, start, prior, moved, later, independent=_FEWEST_INDEPENDENT) or fit
        layout = replace(_with_poses(fit.layout, prior, ~moved), lag=lags)
        proofs = [
            _gain(excerpt, layout, _with_poses(layout, prior, views == view), view) / fit.gain[view]
            if moved[view]
            else np.inf
            for view in range(len(prior))
        ]
        if min(proofs) > 1:
            fit = _adjusted(excerpt, layout, prior, moved, later, independent=_MOST_INDEPENDENT)
            layout = fit.layout if fit else layout
            break
        moved = moved & (views != np.argmin(proofs))
    layout = replace(_with_poses(layout, prior, ~moved), lag=lags)
    # A detector's bias changes as people move, and with it what passes for a small time offset.
    for view in np.flatnonzero(lagging & later).tolist():
        before = replace(layout, lag=np.where(views == view, prior.lag, layout.lag))
        layout = layout if _gain(excerpt, layout, before, view) > _GAIN else before
    same = np.array_equal(layout.lag, prior.lag) and np.array_equal(layout.rotation, prior.rotation)
    return prior if same else layout


def _unattenuated(excerpt: Excerpt, fit: _Fit, prior: RigState, later: bool) -> Floats:
    """(V,) lags by the secant method, between the whole frames on each side.

    Noise in the joints' velocities draws an estimate towards the frame that it was read at.
    """
    layout, every = fit.layout, np.ones(len(prior), bool)
    lag, whole = layout.lag, np.rint(layout.lag)
    side, forth = np.sign(lag - whole) * fit.lagging, np.abs(lag - whole)
    for _ in range(_MOST_ROUNDS):  # until the frames bracket each lag
        across = replace(layout, lag=np.where(side, whole + side, lag))
        if not side.any() or not (other := _adjusted(excerpt, across, prior, every, later, 1)):
            break
        back = side * (across.lag - other.layout.lag)
        lag = np.where(side, whole + side * forth / (forth + np.maximum(back, 0) + 1e-9), lag)
        whole, side, forth = whole + side, side * (back < 0), -back
    return lag


def is_better(excerpt: Excerpt, layout: RigState, other: RigState) -> bool:
    """Whether some camera matches a clearly larger share of its people by the `layout`.

    A count would favour no time offset, as any other leaves frames unpaired at the take's ends.
    """
    matched, chances = np.sum(
        [excerpt.agreement(layout), excerpt.agreement(other)], (2, 3)
    ).swapaxes(0, 1)
    own, others = matched / np.maximum(chances, 1)
    return bool((own > _GAIN * others).any())


def _gain(excerpt: Excerpt, layout: RigState, other: RigState, view: int) -> float:
    """The view's matches by the `layout`, against those by the `other`."""
    return _matches(excerpt, layout)[view] / max(_matches(excerpt, other)[view], 1)


def _adjusted(
    excerpt: Excerpt,
    layout: RigState,
    prior: RigState,
    free: Mask,
    later: bool,
    rounds: int = _MOST_ROUNDS,
    *,
    independent: float = np.inf,
) -> _Fit | None:
    """Rounds of matching and adjustment. None if no two cameras match anyone.

    With few `independent` poses, the likelihood is tempered, and needs a good start.
    """
    priors = Priors(excerpt.tick_s, np.full(len(prior), np.nan), False, None, prior, free)
    priors = replace(priors, centre_sigma_m=_LATER_CENTRE_SIGMA_M if later else _CENTRE_SIGMA_M)
    slack_m = _ROUGH_SLACK_M
    for _ in range(rounds):
        views, rest = excerpt.views(layout)
        if not (bundle := gather(views, replace(rest, lag=0 * rest.lag), _POSES, slack_m)):
            return None
        priors = replace(priors, pose_weight=max(bundle.weight.sum() / independent, 1))
        solution = adjust(views, bundle, rest, priors, _ITERATIONS)
        judged = (bundle.rows >= 0).sum(0) >= _LEAST_POSES
        lag = layout.lag + (solution.layout.lag - rest.lag) * excerpt.step - prior.lag
        clock = _reference(lag, judged, later)
        lag = np.where(judged, lag - lag[clock], 0)
        step = np.abs(prior.lag + lag - layout.lag).max() / excerpt.step
        same_frames = (np.rint(prior.lag + lag) == np.rint(layout.lag)).all()
        settled = same_frames and _displacement(solution, layout).max() < _POSE_M
        layout = replace(solution.layout, lag=prior.lag + lag)
        if settled:
            break
        slack_m = _ROUGH_SLACK_M if step > 1 else _FINE_SLACK_M
    gain = 1 + (_GAIN - 1) * (_POSE_M / (_displacement(solution, prior) + 1e-9)) ** 2
    stated = replace(prior, lag=layout.lag)
    moved = judged & free & (_matches(excerpt, layout) > gain * _matches(excerpt, stated))
    ticks = np.abs(lag) / excerpt.step
    if (lagging := ticks * solution.speed > _CLOCK_M).any():
        lags = STEP * np.arange(len(prior)) + LAG
        covariance = solution.equations.covariance()[np.ix_(lags, lags)]
        variance = np.diag(covariance) + covariance[clock, clock] - 2 * covariance[clock]
        lagging &= ticks**2 > _SIGMAS**2 * variance
    return _Fit(layout, moved, gain, lagging)


def _reference(lag: Floats, judged: Mask, later: bool) -> int:
    """The view whose clock is kept: the medoid. Of two, the one that has dropped no frames."""
    if later and judged.sum() == 2:
        return int(np.where(judged, lag, np.inf).argmin())
    distances = np.abs(lag[:, None] - lag[judged]).sum(1).round(6)
    return int(np.where(judged, distances, np.inf).argmin())


def _displacement(solution: Solution, other: RigState) -> Floats:
    """(V,): the RMS distance at the people between each camera's rays and those of `other`."""
    now, then = (layout.local(solution.points) for layout in (solution.layout, other))
    squares = (np.cross(now, unit(then)) ** 2).sum(-1) * solution.seen
    return np.sqrt(squares.sum((0, 2)) / np.maximum(solution.seen.sum((0, 2)), 1))


def _with_poses(layout: RigState, other: RigState, views: Mask) -> RigState:
    return replace(
        layout,
        rotation=np.where(views[:, None, None], other.rotation, layout.rotation),
        translation=np.where(views[:, None], other.translation, layout.translation),
        zoom=other.zoom,
    )


def _matches(excerpt: Excerpt, layout: RigState) -> Floats:
    """(V,)."""
    return excerpt.agreement(layout)[0].sum((0, 1))


def _searched(excerpt: Excerpt, prior: RigState, refined: RigState) -> RigState:
    """The `prior` with the best lags for the cameras that do not convince, or else itself."""
    matched, chances = (table.sum(0) for table in excerpt.agreement(refined))
    scores, layout = (matched / np.maximum(chances, _LEAST_POSES)).max(1), prior
    suspects = (scores < _CONVINCING) | (refined.rotation != prior.rotation).any((1, 2))
    length = np.ptp(excerpt.numbers) / excerpt.step
    reach = round(min(_REACH_S / excerpt.tick_s, (1 - LEAST_OVERLAP) * length))
    lags = np.arange(-reach, reach + 1)
    moments = excerpt.moments
    if len(moments) and np.ptp(moments) > _SEARCHED_TICKS:
        moments = np.array(spread(moments.tolist(), _SEARCHED_TICKS // len(lags)))
    order = [view for view in np.argsort(scores).tolist() if suspects[view]]
    for view in order[: len(prior) - 1]:
        views, rest = excerpt.views(layout)
        own = excerpt.around(view, round(layout.lag[view]), reach, moments)
        views = [poses[np.isin(poses.tick, moments)] for poses in views]
        partners = np.argsort(-scores - (chances[view] > 0))[: _PARTNERS + 1].tolist()
        support = np.sum(
            [
                scan(views[other], own, rest[[other, view]], lags, _FINE_SLACK_M)
                for other in partners
                if other != view
            ],
            axis=0,
        )
        best = lags[support.argmax()]
        if abs(best) < reach and support.max() > _GAIN * support[reach]:
            layout = replace(
                layout, lag=layout.lag + best * excerpt.step * np.eye(len(prior))[view]
            )
    return layout
