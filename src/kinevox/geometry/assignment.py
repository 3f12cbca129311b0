"""Assigns sightings to people: linear assignment for tracks, greedy grouping for the rest.

Every sighting has two rows of rays: row 2i as it came, and row 2i + 1 with left and right
exchanged. A person takes at most one row from each view, which also repairs mirrored sightings.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations, pairwise

import numpy as np
from scipy.optimize import linear_sum_assignment

from kinevox.core.arrays import Floats, Ints, Mask
from kinevox.core.jit import kernel
from kinevox.core.prediction import Prediction
from kinevox.core.skeleton import BODY
from kinevox.geometry.association import SAME_PERSON, Pairs, prediction_costs
from kinevox.geometry.rays import Rays

# Detectors are seldom mirrored, so a mirrored row must fit better by this much.
_MIRROR_COST = 0.12
_UNCERTAINTY_COST = 1.0
# A sighting that costs more than this against a prediction is of somebody else.
_EXPECTED = 1.2
# With a track to support them, a person's sightings may agree less well with each other.
_SAME_TRACKED_PERSON = 1.5
# The track's weight against that of the other views.
_TRACK_WEIGHT = 0.5
# Costs between rows are truncated here, or one outlier would reject them all.
_OUTLIER_COST = 3.0
# Two tracks become one only on clearly better evidence than a stray sighting needs.
_SAME_TWO_TRACKS = 0.7


@dataclass(frozen=True, eq=False)
class Group:
    """One free sighting, and those that agree with it."""

    row: int  # its own, as it came or mirrored
    rows: Ints  # all, sorted
    root_range: float  # the range of the root along its own ray
    root: Floats  # (3,) roughly
    support: float  # grows with the views and with how well they agree


class Assignment:
    """The sightings of one frame that are still to be had."""

    def __init__(self, rays: Rays) -> None:
        self._rays = rays
        self._pairs = Pairs(rays)
        self._mirror_cost = _mirror_costs(rays)
        self._free = np.ones(len(rays), bool)
        self._view_starts = np.flatnonzero(np.diff(rays.view[::2], prepend=-1, append=-1)).tolist()
        self._groups: dict[int, Group] = {}

    @property
    def _unassigned(self) -> Ints:
        """The free sightings' rows, as they came."""
        return 2 * np.flatnonzero(self._free[::2])

    def take(self, rows: Ints) -> None:
        self._free[rows] = self._free[rows ^ 1] = False

    def groups(self) -> list[Group]:
        """For each free sighting, the best company that it can find among the other free ones."""
        rows = self._unassigned.tolist()
        if rows and not self._groups:
            self._pairs.compare(*[np.flatnonzero(self._free)] * 2)
        taken = set(np.flatnonzero(~self._free).tolist())
        for row in rows:
            if row not in self._groups or not taken.isdisjoint(self._groups[row].rows.tolist()):
                self._groups[row] = self._group(row)
        return [self._groups[row] for row in rows]

    def evidence(self, *, settle: bool) -> Rays:
        """The free sightings' rays. With `settle`, each is scaled to its group's triangulation.

        One view takes everyone for an adult, and puts a child half as far again as they are.
        """
        if not settle:
            return self._rays[self._unassigned]
        groups = self.groups()
        rays = self._rays[np.array([group.row for group in groups])]
        root_range = np.array([group.root_range for group in groups])
        depth = rays.depth * (root_range / rays.root_range)[:, None]
        return replace(rays, root_range=root_range, depth=depth)

    def follow(self, predictions: Sequence[Prediction]) -> list[Ints]:
        """Assign rows to the tracked people, the best known first. Some may get none."""
        if not predictions:
            return []
        costs = prediction_costs(predictions, self._rays) + self._mirror_cost
        groups = []
        for rows, cost in zip(self._hungarian(predictions, costs), costs, strict=True):
            both_ways = np.concatenate([rows, rows ^ 1])
            self._pairs.compare(both_ways, both_ways)
            groups.append(_agreeing(rows, self._pairs.cost, cost))
        self.take(np.concatenate(groups))
        self._pairs.compare(np.flatnonzero(self._free), np.arange(len(self._free)))
        # A track that knew its range from one view only will have looked in the wrong place in the
        # others, and someone else's track may have started there.
        for person in sorted(range(len(groups)), key=lambda p: -len(groups[p])):
            if len(groups[person]) and self._free.any():
                groups[person] = self._grown(groups[person])
                self.take(groups[person])
        self._merge(groups)
        return [np.sort(rows) for rows in groups]

    def _merge(self, groups: list[Ints]) -> None:
        """Where two tracks have one person in different views, the first takes all."""
        views = [set(self._rays.view[rows].tolist()) for rows in groups]
        for a, b in combinations(range(len(groups)), 2):
            if views[a] and views[b] and views[a].isdisjoint(views[b]):
                self._pairs.compare(groups[a], groups[b])
                if _cost_between(groups[a], groups[b], self._pairs.cost) < _SAME_TWO_TRACKS:
                    groups[a], groups[b] = np.concatenate([groups[a], groups[b]]), groups[b][:0]
                    views[a], views[b] = views[a] | views[b], set()

    def _hungarian(self, predictions: Sequence[Prediction], costs: Floats) -> list[Ints]:
        """In each view, the linear assignment with the least total of the costs (P, rows)."""
        best = np.minimum(costs[:, ::2], costs[:, 1::2])
        # An uncertain prediction fits anything a little, and must not beat a sharp one for that.
        uncertainty = 0.5 * np.log([prediction.spread for prediction in predictions])[:, None]
        scores = np.where(best < _EXPECTED, best + uncertainty - uncertainty.max() - _EXPECTED, 0)
        assigned: list[list[int]] = [[] for _ in predictions]
        mirrored = costs[:, 1::2] < costs[:, ::2]
        for start, stop in pairwise(self._view_starts):
            people, columns = linear_sum_assignment(scores[:, start:stop])
            for person, column in zip(people.tolist(), (start + columns).tolist(), strict=True):
                if scores[person, column] < 0:
                    assigned[person].append(2 * column + bool(mirrored[person, column]))
        return [np.array(rows, np.int64) for rows in assigned]

    def _group(self, row: int) -> Group:
        grown = [self._grown(np.array([first])) for first in (row, row + 1)]
        supports = [_support(rows, self._pairs.cost, self._mirror_cost) for rows in grown]
        rows = grown[supports[1] > supports[0]]
        own, others = rows[0], rows[1:]
        rays, ranges = self._rays, self._pairs.root_range[own, others]
        root_range = ranges.mean() if others.size else rays.root_range[own]
        place = rays.origin[own] + root_range * rays.root_direction[own]
        return Group(own, np.sort(rows), root_range, place, max(supports))

    def _grown(self, rows: Ints) -> Ints:
        return _grow(rows, self._pairs.cost, self._mirror_cost, self._free)


def _mirror_costs(rays: Rays) -> Floats:
    """(rows,): the prior cost of taking each row rather than its mirror image.

    The depth network is less certain of the less likely of the two. Such rays fit anything, so
    without a charge for that the wrong one would be favoured.
    """
    uncertainty = np.log(rays.lateral_sigma * rays.depth_sigma)[:, BODY].mean(1).reshape(-1, 2)
    extra = _MIRROR_COST + _UNCERTAINTY_COST * np.maximum(uncertainty[:, 1] - uncertainty[:, 0], 0)
    return np.column_stack([0 * extra, extra]).ravel()


@kernel
def _cost_against(row: int, rows: Ints, pair_cost: Floats, limit: float) -> float:
    """A row's mean cost against the other rows, each counted up to `limit`."""
    total, others = 0.0, 0
    for other in rows:
        if other // 2 != row // 2:
            total += min(pair_cost[row, other], limit)
            others += 1
    return total / max(others, 1)


@kernel
def _cost_between(first: Ints, second: Ints, pair_cost: Floats) -> float:
    total = 0.0 if len(first) and len(second) else np.inf
    for row in first:
        total += _cost_against(row, second, pair_cost, np.inf) / len(first)
    return total


@kernel
def _grow(rows: Ints, pair_cost: Floats, mirror_cost: Floats, free: Mask) -> Ints:
    """Add free rows, the best first, for as long as they fit. A view's own cost keeps it to one."""
    free_rows = np.flatnonzero(free)
    total, extra = np.zeros(len(free_rows)), mirror_cost[free_rows]
    for row in rows:
        total += pair_cost[row][free_rows]
    while True:
        cost = total / len(rows) + extra
        best = cost.argmin()
        if cost[best] >= SAME_PERSON:
            return rows
        rows = np.append(rows, free_rows[best])
        total += pair_cost[free_rows[best]][free_rows]


@kernel
def _support(rows: Ints, pair_cost: Floats, mirror_cost: Floats) -> float:
    """By how much a group's rows beat the limit, in sum. A lone row has nothing to beat it with."""
    margin = SAME_PERSON - _cost_between(rows, rows, pair_cost) if len(rows) > 1 else 0.0
    return len(rows) * margin - mirror_cost[rows].sum()


@kernel
def _agreeing(rows: Ints, pair_cost: Floats, expected_cost: Floats) -> Ints:
    """Settle each row's left and right with the others, and give up rows that contradict them."""
    while len(rows) > 1:
        disagreement = np.empty(len(rows))
        for index in range(len(rows)):
            row = rows[index]
            as_is = _cost_against(row, rows, pair_cost, _OUTLIER_COST)
            exchanged = _cost_against(row ^ 1, rows, pair_cost, _OUTLIER_COST)
            if exchanged - as_is < _TRACK_WEIGHT * (expected_cost[row] - expected_cost[row ^ 1]):
                rows[index], as_is = row ^ 1, exchanged
            disagreement[index] = as_is
        if disagreement.max() < _SAME_TRACKED_PERSON:
            break
        rows = np.delete(rows, (disagreement + _TRACK_WEIGHT * expected_cost[rows]).argmax())
    return rows
