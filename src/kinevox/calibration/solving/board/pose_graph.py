"""A board's pose graph: at the true lag, two cameras' paths of the board are the same shape."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.spatial.distance import cdist

from kinevox.calibration.solving import errors
from kinevox.calibration.solving.board.views import BoardView
from kinevox.calibration.solving.people.relative_pose import peaks
from kinevox.calibration.solving.priors import ClockSource, Priors
from kinevox.calibration.solving.rig_state import RigState
from kinevox.core.arrays import Floats
from kinevox.geometry.robust import geman_mcclure_weight
from kinevox.geometry.rotation import nearest_rotation
from kinevox.geometry.two_view import same_frame

_IMAGES = 100  # compared at each lag
_SAME_PLACE = 0.03  # as a share of the range, which the initial intrinsics know no better
_LEAST_AGREEMENT = 0.5
_MOVING = 2.5  # poses that must agree to tell a lag: any one agrees with any other
_RIVAL, _SAME_LAG_S = 0.9, 1.0  # a peak with this share of the best, this far off, is as good


@dataclass(frozen=True, eq=False)
class _Edge:
    """From the first camera's axes to the second's."""

    rotation: Floats
    translation: Floats
    lag: int
    support: float  # different poses that agree
    agreement: float  # their share


def initial_board_rig(
    views: Sequence[BoardView], points: Floats, priors: Priors
) -> tuple[RigState, list[ClockSource]]:
    """The cameras on the first one's axes, and where each one's lag comes from."""
    outline = points[np.array([0, *points[:, :2].argmax(0), -1])]
    paths = [view.placed(outline) for view in views]
    names = [view.camera.name for view in views]
    layout = RigState.of([view.camera for view in views], np.zeros(len(views)))
    clocks: list[ClockSource] = ["assumed"] * len(views)
    found = {
        (a, b): _best(views[a], views[b], paths[a], paths[b], priors.among([a, b]))
        for a, b in combinations(range(len(views)), 2)
    }
    placed = {0}
    while len(placed) < len(views):
        reaching = [
            (pair, *answer)
            for pair, answer in found.items()
            if answer and len(placed & {*pair}) == 1
        ]
        if not reaching:
            lost = sorted({*range(len(views))} - placed)
            if len(placed) < len(lost) - 1 and any(found.values()):
                lost = sorted(placed)
            raise errors.no_shared_board([names[view] for view in lost])
        (a, b), edge, clock, rival = max(
            reaching, key=lambda item: (item[3] is None, item[1].support)
        )
        if rival is not None:
            raise errors.repeats(
                [names[b]], names[a], (edge.lag * priors.tick_s, rival * priors.tick_s)
            )
        rotation, translation, lag = edge.rotation, edge.translation, edge.lag
        if b in placed:
            a, b, rotation, translation, lag = b, a, rotation.T, -rotation.T @ translation, -lag
        layout.rotation[b] = rotation @ layout.rotation[a]
        layout.translation[b] = rotation @ layout.translation[a] + translation
        layout.lag[b], clocks[b] = layout.lag[a] + lag, clock
        if len(placed) == 1:
            clocks[a] = clock
        placed.add(b)
    return layout, clocks


def _best(
    first: BoardView, second: BoardView, path_a: Floats, path_b: Floats, priors: Priors
) -> tuple[_Edge, ClockSource, int | None] | None:
    """The edge, where its lag comes from, and a lag that is as good."""
    some = np.arange(0, len(first.tick), 1 + len(first.tick) // _IMAGES)
    reach = _SAME_PLACE * np.median(np.linalg.norm([*path_a[:, 0], *path_b[:, 0]], axis=1))
    flat = path_a[some].reshape(len(some), -1)
    novelty = 1 / (cdist(flat, flat) < 2 * reach).sum(1)  # a board at rest counts once
    # The cameras' images can be half a tick apart even at the best lag.
    speed_px = np.linalg.norm(first.motion().velocity[some], axis=-1).max(1)
    blur = speed_px / 2 * first.translation[some, 2] / first.camera.matrix[0, 0]

    def at(lag: int) -> _Edge:
        rows, others = same_frame(first.tick[some] - lag, second.tick)
        return _fit(
            path_a[some[rows]], path_b[others], novelty[rows], np.hypot(reach, blur[rows]), lag
        )

    lags = np.unique(first.tick[some, None] - second.tick)
    edges = [at(lag) for lag in lags.tolist()]
    supports = np.array([edge.support * (edge.agreement > _LEAST_AGREEMENT) for edge in edges])
    tops = peaks(supports * (supports > _MOVING), round(_SAME_LAG_S / priors.tick_s), 2)
    equals = [edges[top] for top in tops if supports[top] >= _RIVAL * supports.max()]
    audio = priors.audio_lag[1] - priors.audio_lag[0]
    # A board at rest tells no lag, and needs none.
    expected = round(audio) if np.isfinite(audio) else 0 if priors.together or not equals else None
    if expected is not None and expected in lags:
        edge, best = at(expected), equals[0] if equals else None
        if edge.agreement >= _RIVAL * (best.agreement if best else 1) and edge.support >= (
            best.support / 2 if best else 0
        ):
            return edge, "sound" if np.isfinite(audio) else "motion" if best else "assumed", None
    if not equals:
        return None
    return equals[0], "motion", equals[1].lag if equals[1:] else None


def _fit(first: Floats, second: Floats, novelty: Floats, reach: Floats, lag: int) -> _Edge:
    """The Kabsch fit of two paths (N, 4, 3), with Geman-McClure weights at the scale `reach`."""
    weight = novelty
    for _ in range(2):
        a, b = (np.average(path.mean(1), axis=0, weights=weight) for path in (first, second))
        rotation = nearest_rotation(np.einsum("n,nki,nkj->ij", weight, second - b, first - a))
        residuals = np.linalg.norm((first - a) @ rotation.T + b - second, axis=-1).mean(1)
        weight = novelty * geman_mcclure_weight((residuals / reach) ** 2)
    support = float(weight.sum())
    return _Edge(rotation, b - rotation @ a, lag, support, support / novelty.sum())
