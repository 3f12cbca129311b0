"""One rig from pairs of views: a greedy spanning tree of the pose graph, and its refinement."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from itertools import combinations

import numpy as np
from scipy.sparse.csgraph import connected_components

from kinevox.calibration.consistency import Pair
from kinevox.calibration.solving import errors
from kinevox.calibration.solving.people.bundle import gather
from kinevox.calibration.solving.people.bundle_adjustment import Solution, adjust
from kinevox.calibration.solving.people.lifting import LiftedPoses
from kinevox.calibration.solving.people.two_view import (
    TwoViewGeometry,
    estimate_two_view,
    guess_lags,
    measure,
)
from kinevox.calibration.solving.priors import ClockSource, Priors
from kinevox.calibration.solving.rig_state import RigState
from kinevox.core.arrays import Floats, Mask

_POSES, _ITERATIONS = 500, 12
_CONVINCING = 0.45  # an edge's agreement that no other need be tried against
_STEADY = 0.4  # a camera that stood still keeps this share of its agreement at both ends of a take
_MOST_TRIES = 2  # edges for each camera, before the footage is given up


def initial_rig(views: Sequence[LiftedPoses], priors: Priors) -> tuple[RigState, Priors]:
    """A rough layout, grown along the likeliest edges, and the priors less any wrong audio lag."""
    scores = {
        (a, b): guess_lags(views[a], views[b], priors.among([a, b]))
        for a, b in combinations(range(len(views)), 2)
    }
    pairs = sorted(scores, key=lambda pair: -scores[pair].count.max())

    @cache
    def edge(pair: Pair) -> TwoViewGeometry | None:
        return estimate_two_view(
            views[pair[0]], views[pair[1]], scores[pair], priors.among(list(pair))
        )

    layout = priors.poses or RigState.of([view.camera for view in views], np.zeros(len(views)))
    placed: set[int] = set()
    by_audio, clocks = np.zeros(len(views), bool), dict[int, ClockSource]()
    while len(placed) < len(views):
        reaching = [pair for pair in pairs if not placed or len(placed & {*pair}) == 1]
        reaching = reaching[: _MOST_TRIES * len(views)]
        certain: dict[Pair, TwoViewGeometry] = {}
        for pair in reaching:
            if (found := edge(pair)) and found.is_certain:
                certain[pair] = found
                if found.agreement > _CONVINCING:
                    break
        if not certain:
            raise _refusal(views, placed or {0}, reaching, edge, priors.tick_s)
        pair, found = max(certain.items(), key=lambda item: item[1].agreement)
        known = int(pair[1] in placed)
        ends = pair[known], pair[1 - known]
        layout = _joined(layout, *ends, found.layout[[known, 1 - known]], views[ends[0]])
        placed |= {*pair}
        by_audio[list(pair)] |= found.clock == "sound"
        clocks = dict.fromkeys(pair, found.clock) | clocks
    if priors.poses:
        layout = replace(priors.poses, lag=layout.lag)
    layout = replace(layout, lag=layout.lag - layout.lag[0])
    sources = tuple(clocks[view] for view in range(len(views)))
    audio_lag = np.where(by_audio, priors.audio_lag, np.nan)
    return layout, replace(priors, audio_lag=audio_lag, clocks=sources)


def refine(
    views: Sequence[LiftedPoses], layout: RigState, priors: Priors, slacks_m: Sequence[float]
) -> Solution:
    """Rounds of matching and adjustment. Each slack allows for the error that is left."""
    for slack_m in slacks_m:
        bundle = gather(views, layout, _POSES // 2 if slack_m else _POSES, slack_m)
        if lost := np.flatnonzero(~(bundle.rows >= 0).any(0)).tolist():
            raise _apart(views, lost)
        solution = adjust(views, bundle, layout, priors, _ITERATIONS)
        layout = solution.layout
    return solution


def agreements(views: Sequence[LiftedPoses], layout: RigState) -> Floats:
    """(V,): each view's best two-view `agreement`. Refuses views that do not hold together."""
    table, ends = np.zeros((2, len(views), len(views)))
    for a, b in combinations(range(len(views)), 2):
        edge = measure(views[a], views[b], layout[[a, b]])
        table[a, b] = table[b, a] = edge.agreement * edge.is_certain
        ends[a, b] = ends[b, a] = edge.end_agreement
    if lost := _outside(table > 0):
        raise _apart(views, lost)
    if lost := _outside((table > 0) & (ends > _STEADY * table)):
        raise errors.moved([views[view].camera.name for view in lost])
    return table.max(1)


def _outside(connected: Mask) -> list[int]:
    """The views outside the largest connected component of the edges (V, V)."""
    groups = connected_components(connected)[1]
    return np.flatnonzero(groups != np.bincount(groups).argmax()).tolist()


def _joined(layout: RigState, known: int, new: int, pair: RigState, poses: LiftedPoses) -> RigState:
    """With a new view, placed as it is in the `pair` of the known view and itself."""
    joined = layout[np.arange(len(layout))]
    if not layout.translation.any():
        joined.zoom[known] = pair.zoom[0]
    # The pair may have had another zoom for the known view, and so the people at another depth.
    nearer = (poses.zoomed(pair.zoom[0]) - poses.zoomed(joined.zoom[known])).mean((0, 1))
    rotation = pair.rotation[1] @ pair.rotation[0].T
    shift = layout.translation[known] + nearer - pair.translation[0]
    joined.rotation[new] = rotation @ layout.rotation[known]
    joined.translation[new] = rotation @ shift + pair.translation[1]
    joined.zoom[new] = pair.zoom[1]
    joined.lag[new] = layout.lag[known] + pair.lag[1] - pair.lag[0]
    return joined


def _refusal(
    views: Sequence[LiftedPoses],
    placed: set[int],
    tried: list[Pair],
    edge: Callable[[Pair], TwoViewGeometry | None],
    tick_s: float,
) -> errors.NotCalibrated:
    for a, b in tried:
        if (found := edge((a, b))) and found.is_supported and found.rival_lag is not None:
            new, known, sign = (a, b, -tick_s) if b in placed else (b, a, tick_s)
            offsets = sign * found.lag, sign * found.rival_lag
            return errors.repeats([views[new].camera.name], views[known].camera.name, offsets)
    return _apart(views, sorted({*range(len(views))} - placed))


def _apart(views: Sequence[LiftedPoses], lost: list[int]) -> errors.NotCalibrated:
    names = [view.camera.name for view in views]
    others = [name for view, name in enumerate(names) if view not in lost]
    return errors.no_overlap([names[view] for view in lost], others or ["another camera"])
