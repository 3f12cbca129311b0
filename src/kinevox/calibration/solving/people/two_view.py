"""Two-view geometry: each first guess is refined, and the one with the most support wins."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from kinevox.calibration.solving.people.bundle import Bundle, matching_cost, spread_sample
from kinevox.calibration.solving.people.bundle_adjustment import adjust
from kinevox.calibration.solving.people.lifting import LiftedPoses
from kinevox.calibration.solving.people.relative_pose import (
    RelativePoseScores,
    initial_relative_pose,
    peaks,
    possible_lags,
    score_relative_poses,
)
from kinevox.calibration.solving.priors import ClockSource, Priors
from kinevox.calibration.solving.rig_state import RigState
from kinevox.core.arrays import Floats, Ints
from kinevox.geometry.two_view import associate, match_poses, same_frame

_GUESSES = 4
_POSES, _ITERATIONS = 100, 8
# Once the lag stays put, the next round of matching allows for a less rough layout, in metres.
_SLACKS_M, _MOST_ROUNDS = (0.1, 0.04, 0.0), 7
_SCANNED_AT_ONCE = 10_000  # sightings times lags, which bounds the memory
_SEARCH_S = 0.5  # about a guess's lag
# Answers closer than this are the same answer.
_SAME_LAG_S, _SAME_ANGLE = 0.2, np.radians(20)
# Another answer is as good as the best if it has these shares of its agreement and its support.
_RIVAL_AGREEMENT, _RIVAL_SUPPORT = 0.85, 0.5
# Cameras must have filmed together for this share of the shorter one's time. Any two short
# stretches of walking match.
LEAST_OVERLAP = 1 / 3
# True edges agree by 0.4 to 0.8, and unrelated footage by under 0.2 unless it barely moves.
# So the fewer the poses, the better they must agree.
_LEAST_AGREEMENT, _LEAST_EVIDENCE = 0.3, 0.45
# The first and the last quarter of a take are each judged, if they hold this many poses.
_END_SHARE, _END_POSES = 0.25, 2.0


@dataclass(frozen=True, eq=False)
class TwoViewGeometry:
    """Two views' layout, and the evidence for it."""

    layout: RigState
    support: float  # the matched sightings' fits, summed over different poses
    agreement: float  # their mean, over all the sightings that should have a match
    end_agreement: float  # the same at the worse end of the take, which falls if a camera moved
    rival_lag: float | None = None  # of another answer that is as good
    clock: ClockSource = "motion"

    @property
    def lag(self) -> float:
        return float(self.layout.lag[1] - self.layout.lag[0])

    @property
    def is_supported(self) -> bool:
        return (
            self.agreement >= _LEAST_AGREEMENT and self.support * self.agreement >= _LEAST_EVIDENCE
        )

    @property
    def is_certain(self) -> bool:
        return self.is_supported and self.rival_lag is None


def guess_lags(first: LiftedPoses, second: LiftedPoses, priors: Priors) -> RelativePoseScores:
    """By where the people stand if the cameras' places are known, and else by their poses."""
    if priors.poses is None:
        return score_relative_poses(first, second)
    lags = possible_lags(first, second)
    return RelativePoseScores(
        lags, np.zeros(len(lags)), scan(first, second, priors.poses, lags, 0.0)
    )


def estimate_two_view(
    first: LiftedPoses, second: LiftedPoses, scores: RelativePoseScores, priors: Priors
) -> TwoViewGeometry | None:
    """The best answer. Among equals, the audio decides, or else that the files start together."""
    audio_lag = float(priors.audio_lag[1] - priors.audio_lag[0])
    expected = 0.0 if np.isnan(audio_lag) and priors.together else audio_lag
    same_lag = _SAME_LAG_S / priors.tick_s
    shared = _overlaps(first, second, scores.lag) >= LEAST_OVERLAP
    guesses = peaks(scores.count * shared, int(np.ceil(same_lag)), _GUESSES).tolist()
    if not np.isnan(expected) and not (np.abs(scores.lag[guesses] - expected) < 2).any():
        guesses.append(int(np.abs(scores.lag - expected).argmin()))
    without_audio = replace(priors, audio_lag=np.full(2, np.nan))
    tried = [_refine(first, second, scores.lag[g], scores.yaw[g], without_audio) for g in guesses]
    edges = sorted((edge for edge in tried if edge), key=lambda edge: -edge.support)
    if not edges:
        return None
    equals = [
        edge
        for edge in edges
        if edge.agreement >= _RIVAL_AGREEMENT * edges[0].agreement
        and edge.support >= _RIVAL_SUPPORT * edges[0].support
    ]
    foreseen = [edge for edge in equals if abs(edge.lag - expected) < same_lag]
    best = (foreseen or equals)[0]
    rivals = [
        edge
        for edge in equals
        if abs(edge.lag - best.lag) > same_lag or _angle_between(edge, best) > _SAME_ANGLE
    ]
    if foreseen and not np.isnan(audio_lag):
        best = replace(best, clock="sound")
    elif foreseen and rivals:
        best = replace(best, clock="assumed")
    left = [edge.lag for edge in rivals if edge in foreseen or not foreseen]
    return replace(best, rival_lag=left[0] if left else None)


def measure(first: LiftedPoses, second: LiftedPoses, layout: RigState) -> TwoViewGeometry:
    """The evidence for a layout of two views."""
    views, placed = (first, second), (first.placed(layout, 0), second.placed(layout, 1))
    found, scores = associate(*placed, first.tick, matching_cost), []
    for view, rows in enumerate(found.rows.T):
        own, other = views[view], views[1 - view]
        camera = layout.camera(1 - view, other.camera)
        due = np.isin(own.tick + round(layout.lag[view] - layout.lag[1 - view]), other.ticks)
        due &= camera.sees(placed[view].points.mean(1) + placed[view].origin)
        due[rows] = True
        fit = np.zeros(len(due))
        fit[rows] = 1 - found.cost
        scores.append(_scores(fit[due], own.novelty[due]))
    # Furniture and walls hide people from one camera, so the kinder of the two counts.
    support, agreements = np.min(scores, axis=0)[0], np.max(scores, axis=0)[1:]
    return TwoViewGeometry(
        layout, float(support), float(agreements[0]), float(agreements[1:].min())
    )


def _scores(fit: Floats, weight: Floats) -> Floats:
    """The support, and the agreement over all, at the start and at the end."""
    total, passed = weight.sum(), np.cumsum(weight)
    end = max(_END_SHARE * total, _END_POSES)
    parts = passed > 0, passed <= end, passed > total - end
    means = [fit[part] @ weight[part] / max(weight[part].sum(), 1e-9) for part in parts]
    return np.array([fit @ weight, *means])


def scan(
    first: LiftedPoses, second: LiftedPoses, layout: RigState, lags: Ints, slack_m: float
) -> Floats:
    """For each of consecutive `lags`, how well fixed cameras match a sample of the first's rows."""
    rows, chance = spread_sample(first.novelty, 2 * _POSES)
    placed = first.placed(layout, 0), second.placed(layout, 1)
    best = np.zeros((len(rows), len(lags)))
    for some in np.array_split(rows, 1 + best.size // _SCANNED_AT_ONCE):
        cell, others = same_frame((first.tick[some, None] - lags).ravel(), second.tick)
        pairs = np.column_stack([some[cell // len(lags)], others])
        found = match_poses(*placed, pairs, matching_cost, slack_m)
        a, b = found.rows.T
        cells = np.searchsorted(rows, a), first.tick[a] - second.tick[b] - lags[0]
        np.maximum.at(best, cells, 1 - found.cost)
    return (first.novelty[rows] / chance) @ best


def _refine(
    first: LiftedPoses, second: LiftedPoses, lag: int, yaw: float, priors: Priors
) -> TwoViewGeometry | None:
    views = first, second
    if priors.poses is not None:
        layout = replace(priors.poses, lag=np.array([0.0, lag]))
    elif guess := initial_relative_pose(first, second, lag, yaw, priors.usual_zoom is not None):
        layout = _adjusted(views, guess[1], guess[0], priors)
    else:
        return None
    reach, slacks_m = int(_SEARCH_S / priors.tick_s), list(_SLACKS_M)
    for _ in range(_MOST_ROUNDS):
        slack_m, lag = slacks_m[0], round(layout.lag[1])
        lags = lag + np.arange(-reach, reach + 1)
        best = lags[scan(first, second, layout, lags, slack_m).argmax()] if slack_m else lag
        if abs(best - lag) > 1:
            layout = replace(layout, lag=np.array([0.0, best]))
        else:
            del slacks_m[0]
        placed = first.placed(layout, 0), second.placed(layout, 1)
        found = associate(*placed, first.tick, matching_cost, slack_m)
        if not len(found):
            return None
        layout = _adjusted(views, found.rows, layout, priors)
        if not slacks_m:
            return measure(first, second, layout)
    return None


def _adjusted(
    views: tuple[LiftedPoses, LiftedPoses], pairs: Ints, layout: RigState, priors: Priors
) -> RigState:
    chosen, chance = spread_sample(views[0].novelty[pairs[:, 0]], _POSES)
    bundle = Bundle.of(views, pairs[chosen], chance)
    return adjust(views, bundle, layout, priors, _ITERATIONS).layout


def _overlaps(first: LiftedPoses, second: LiftedPoses, lags: Ints) -> Floats:
    """At each lag, the share of the shorter view's time with people that the other has too."""
    ticks = [np.unique(view.tick) for view in (first, second)]
    differences = (ticks[0][:, None] - ticks[1]).ravel() - lags[0]
    counts = np.bincount(
        differences[(differences >= 0) & (differences < len(lags))], None, len(lags)
    )
    return counts / max(counts.max(), 1)


def _angle_between(a: TwoViewGeometry, b: TwoViewGeometry) -> float:
    one, other = (edge.layout.rotation[1] @ edge.layout.rotation[0].T for edge in (a, b))
    return float(Rotation.from_matrix(one @ other.T).magnitude())
