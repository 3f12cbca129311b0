"""A first layout from a board: at the true lag, two cameras' paths of it are the same shape."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from kinevox.calibration.figures import same_frame
from kinevox.calibration.solving import refusals
from kinevox.calibration.solving.beliefs import Beliefs
from kinevox.calibration.solving.board.views import BoardView
from kinevox.calibration.solving.layout import Layout
from kinevox.calibration.solving.quality import Clock
from kinevox.calibration.solving.votes import peaks
from kinevox.core.arrays import Floats

_PICTURES = 100  # compared at each lag
_SAME_PLACE = 0.03  # as a share of the range, which a first lens knows no better
_LEAST_AGREEMENT = 0.4
_RIVAL, _SAME_LAG_S = 0.9, 1.0  # a peak with this share of the best, this far off, is as good


@dataclass(frozen=True, eq=False)
class _Link:
    """From the first camera's axes to the second's."""

    rotation: Floats
    translation: Floats
    lag: int
    support: float  # pictures that agree
    agreement: float  # their share
    moves: bool


def link_boards(
    views: Sequence[BoardView], points: Floats, beliefs: Beliefs
) -> tuple[Layout, list[Clock]]:
    """The cameras on the first one's axes, and where each one's lag comes from."""
    outline = points[[0, points[:, 0].argmax(), points[:, 1].argmax(), -1]]
    paths = [view.placed(outline) for view in views]
    names = [view.camera.name for view in views]
    layout = Layout.of([view.camera for view in views], np.zeros(len(views)))
    clocks: list[Clock] = ["assumed"] * len(views)
    found = {
        (a, b): _best(views[a], views[b], paths[a], paths[b], beliefs.among([a, b]))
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
            raise refusals.no_shared_board([names[view] for view in lost])
        (a, b), link, clock, rival = max(
            reaching, key=lambda item: (item[3] is None, item[1].support)
        )
        if rival is not None:
            raise refusals.repeats(
                [names[b]], names[a], (link.lag * beliefs.tick_s, rival * beliefs.tick_s)
            )
        rotation, translation, lag = link.rotation, link.translation, link.lag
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
    first: BoardView, second: BoardView, path_a: Floats, path_b: Floats, beliefs: Beliefs
) -> tuple[_Link, Clock, int | None] | None:
    """The link, where its lag comes from, and a lag that is as good."""
    some = np.arange(0, len(first.tick), 1 + len(first.tick) // _PICTURES)

    def at(lag: int) -> _Link:
        rows, others = same_frame(first.tick[some] - lag, second.tick)
        return _fit(path_a[some[rows]], path_b[others], lag)

    lags = np.unique(first.tick[some, None] - second.tick)
    links = [at(lag) for lag in lags.tolist()]
    tops = peaks(np.array([link.support for link in links]), round(_SAME_LAG_S / beliefs.tick_s), 2)
    if not tops.size or (best := links[tops[0]]).agreement < _LEAST_AGREEMENT:
        return None
    heard = beliefs.heard[1] - beliefs.heard[0]
    expected = (
        round(heard) if np.isfinite(heard) else 0 if beliefs.together or not best.moves else None
    )
    if expected in lags and (link := at(expected)).agreement >= _RIVAL * best.agreement:
        return link, "sound" if np.isfinite(heard) else "motion" if best.moves else "assumed", None
    if not best.moves:
        return (
            None  # the cameras saw it at rest at different times, and perhaps in different places
        )
    rivals = [links[top].lag for top in tops[1:] if links[top].support >= _RIVAL * best.support]
    return best, "motion", rivals[0] if rivals else None


def _fit(first: Floats, second: Floats, lag: int) -> _Link:
    """The rigid motion between two paths (N, 4, 3), with little say for wrong poses."""
    reach = _SAME_PLACE * np.linalg.norm([first.mean(1), second.mean(1)], axis=-1).max(0)
    weight = np.ones(len(first))
    for _ in range(2):
        a, b = (np.average(path.mean(1), axis=0, weights=weight) for path in (first, second))
        spread = np.einsum("n,nki,nkj->ij", weight, second - b, first - a)
        left, _, right = np.linalg.svd(spread)
        rotation = left * [1, 1, np.linalg.det(left @ right)] @ right
        misses = np.linalg.norm((first - a) @ rotation.T + b - second, axis=-1).mean(1) / reach
        weight = 1 / (1 + misses**2) ** 2
    moves = np.median(np.linalg.norm(first - first.mean(0), axis=-1).mean(1) / reach) > 1
    return _Link(rotation, b - rotation @ a, lag, weight.sum(), weight.mean(), bool(moves))
