"""A bounded sample of people at single moments, each with their sightings in several views."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from kinevox.calibration.solving.people.association import OrientedPoses, match
from kinevox.calibration.solving.people.lifting import LiftedPoses
from kinevox.calibration.solving.rig_state import RigState
from kinevox.core.arrays import Floats, Ints

_REPEATS_POWER = 0.15  # a hundred sightings of one pose tell as much as two poses do


@dataclass(frozen=True, eq=False)
class Bundle:
    """A row is one person at one moment."""

    rows: Ints  # (N, V) of each view's figures, or -1
    weight: Floats  # (N,) how many independent poses each stands for
    person: Ints  # (N,) from 0. Someone who was lost from sight comes back as another.

    @classmethod
    def of(cls, views: Sequence[LiftedPoses], rows: Ints, share: Floats) -> "Bundle":
        """From rows (N, V), each of which had the chance `share` (N,) of being among them."""
        present = rows >= 0
        novelty = np.column_stack(
            [view.novelty[own] for view, own in zip(views, rows.T, strict=True)]
        )
        tracks = np.column_stack([view.track[own] for view, own in zip(views, rows.T, strict=True)])
        lengths = np.column_stack(
            [np.bincount(view.track)[own] for view, own in zip(views, tracks.T, strict=True)]
        )
        # The longest track names the person. Joining tracks would let one swap merge two people.
        namer = (lengths * present).argmax(1)
        names = tracks[np.arange(len(rows)), namer] * len(views) + namer
        novelty = (novelty * present).sum(1) / present.sum(1)
        # A pose that is held repeats the detector's bias but not its noise, so it counts for more
        # than one that flashes by, though not in proportion.
        weight, poses = np.sqrt(novelty) / share, np.minimum(novelty / share, 1).sum()
        poses *= ((1 / share).sum() / poses) ** _REPEATS_POWER
        return cls(rows, weight * poses / weight.sum(), np.unique(names, return_inverse=True)[1])

    def __len__(self) -> int:
        return len(self.rows)


def spread_sample(weights: Floats, count: int) -> tuple[Ints, Floats]:
    """About `count` indices, as dense as the weights are high, and the chance that each had."""
    chance = np.minimum(weights * count / max(weights.sum(), 1e-12), 1)
    chosen = np.flatnonzero(np.diff(np.floor(np.cumsum(chance) + 0.5), prepend=0))
    return chosen, chance[chosen]


def gather(
    views: Sequence[LiftedPoses], layout: RigState, count: int, slack_m: float = 0.0
) -> Bundle:
    """About `count` people whom several views see, at moments as unlike each other as can be."""
    clocks = [view.tick + round(lag) for view, lag in zip(views, layout.lag, strict=True)]
    moments, moment = np.unique(np.concatenate(clocks), return_inverse=True)
    novelty = np.concatenate([view.novelty for view in views])
    view_of = np.repeat(np.arange(len(views)), list(map(len, views)))
    filming = np.bincount(np.unique(moment * len(views) + view_of) // len(views))
    crowd = np.mean(np.bincount(moment) / filming)
    chosen, chance = spread_sample(
        np.where(filming > 1, np.bincount(moment, novelty), 0.0), round(count / crowd)
    )
    placed = [
        OrientedPoses.of(
            view,
            RigState(layout.rotation, layout.translation, layout.zoom, layout.lag.round()),
            index,
        )
        for index, view in enumerate(views)
    ]
    fit: dict[tuple[tuple[int, int], tuple[int, int]], float] = {}
    for a, b in combinations(range(len(views)), 2):
        found = match(
            placed[a], placed[b], np.flatnonzero(np.isin(clocks[a], moments[chosen])), slack_m
        )
        pairs = zip(found.first.tolist(), found.second.tolist(), found.fit.tolist(), strict=True)
        fit |= {((a, i), (b, j)): value for i, j, value in pairs}
    groups = _groups(fit)
    rows, when = np.full((len(groups), len(views)), -1), np.zeros(len(groups), int)
    for index, group in enumerate(groups):
        for view, row in group:
            rows[index, view], when[index] = row, clocks[view][row]
    return Bundle.of(views, rows, chance[np.searchsorted(moments[chosen], when)])


Member = tuple[int, int]  # a view and a row


def _groups(fit: dict[tuple[Member, Member], float]) -> list[frozenset[Member]]:
    """Joins matches, the best first, where at least half of the pairs across them match too."""
    group_of: dict[Member, frozenset[Member]] = defaultdict(frozenset)
    for a, b in sorted(fit, key=lambda pair: -fit[pair]):
        first, second = group_of[a] or frozenset([a]), group_of[b] or frozenset([b])
        if {view for view, _ in first} & {view for view, _ in second}:
            continue
        agreeing = sum((min(p, q), max(p, q)) in fit for p in first for q in second)
        if 2 * agreeing >= len(first) * len(second):
            group_of.update(dict.fromkeys(first | second, first | second))
    return sorted({group for group in group_of.values() if group}, key=min)
