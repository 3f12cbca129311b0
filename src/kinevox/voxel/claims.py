"""Shares out a frame's sightings, so that each serves one person.

Every sighting has two rows of rays: row 2i as it came, and row 2i + 1 with left and right
exchanged. A person takes at most one row from each view, which also repairs mirrored sightings.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from scipy.optimize import linear_sum_assignment

from kinevox.core.arrays import Floats, Ints, Mask
from kinevox.core.jit import kernel
from kinevox.core.prediction import Prediction
from kinevox.voxel.matching import SAME_PERSON, pair_up, prediction_costs
from kinevox.voxel.rays import Rays

# Detectors are seldom mirrored, so a mirrored row must fit better by this much.
_MIRROR_COST = 0.12
# A sighting that costs more than this against a prediction is of somebody else.
_EXPECTED = 1.2
# With a track to vouch for them, a person's sightings may agree less well with each other.
_SAME_TRACKED_PERSON = 1.5
# Two tracks become one only on clearly better evidence than a stray sighting needs.
_SAME_TWO_TRACKS = 0.7


@dataclass(frozen=True, eq=False)
class Group:
    """One free sighting, and those that agree with it."""

    row: int  # its own, as it came or mirrored
    rows: Ints  # all, sorted
    reach: float  # the range of the root along its own ray
    root: Floats  # (3,) roughly
    support: float  # grows with the views and with how well they agree


class Claims:
    """The sightings of one frame that are still to be had."""

    def __init__(self, rays: Rays) -> None:
        self._rays = rays
        self._pairs = pair_up(rays)
        self._mirror_cost = _MIRROR_COST * (np.arange(len(rays)) % 2)
        self._free = np.ones(len(rays), bool)

    @property
    def _unclaimed(self) -> Ints:
        """The free sightings' rows, as they came."""
        return 2 * np.flatnonzero(self._free[::2])

    def take(self, rows: Ints) -> None:
        self._free[rows] = self._free[rows ^ 1] = False

    def groups(self) -> list[Group]:
        """For each free sighting, the best company that it can find among the other free ones."""
        rays, groups = self._rays, []
        for row in self._unclaimed:
            grown = [self._grown(np.array([first])) for first in (row, row + 1)]
            supports = [_support(rows, self._pairs.cost, self._mirror_cost) for rows in grown]
            rows = grown[supports[1] > supports[0]]
            reach = (
                self._pairs.root_range[rows[0], rows[1:]].mean()
                if len(rows) > 1
                else rays.root_range[row]
            )
            place = rays.origin[row] + reach * rays.root_direction[rows[0]]
            groups.append(Group(rows[0], np.sort(rows), reach, place, max(supports)))
        return groups

    def evidence(self, groups: Sequence[Group], *, settle: bool) -> Rays:
        """The free sightings' rays. With `settle`, each is scaled to where its group meets.

        One view takes everyone for an adult, and puts a child half as far again as they are.
        """
        if not settle:
            return self._rays[self._unclaimed]
        rays, reach = (
            self._rays[np.array([group.row for group in groups])],
            np.array([g.reach for g in groups]),
        )
        return replace(
            rays, root_range=reach, depth=rays.depth * (reach / rays.root_range)[:, None]
        )

    def follow(self, predictions: Sequence[Prediction]) -> list[Ints]:
        """Let known people, the longest known first, claim their rows. Some may get none."""
        if not predictions:
            return []
        costs = prediction_costs(predictions, self._rays) + self._mirror_cost
        groups = [
            _agreeing(rows, self._pairs.cost, cost)
            for rows, cost in zip(self._auction(predictions, costs), costs, strict=True)
        ]
        for rows in groups:
            self.take(rows)
        # A track that knew its range from one view only will have looked in the wrong place in the
        # others, and someone else's track may have started there.
        for person in sorted(range(len(groups)), key=lambda p: -len(groups[p])):
            if len(groups[person]):
                groups[person] = self._grown(groups[person])
                self.take(groups[person])
        for a, b in combinations(range(len(groups)), 2):
            costs = self._pairs.cost[groups[a][:, None], groups[b]]
            if costs.size and costs.mean() < _SAME_TWO_TRACKS:
                groups[a], groups[b] = np.concatenate([groups[a], groups[b]]), groups[b][:0]
        return [np.sort(rows) for rows in groups]

    def _auction(self, predictions: Sequence[Prediction], costs: Floats) -> list[Ints]:
        """In each view, share the sightings out at the least total cost (P, rows)."""
        view = self._rays.view
        best = np.minimum(costs[:, ::2], costs[:, 1::2])
        # A vague prediction fits anything a little, and must not outbid a sharp one for that.
        vagueness = 0.5 * np.log([prediction.spread for prediction in predictions])[:, None]
        bids = np.where(best < _EXPECTED, best + vagueness - vagueness.max() - _EXPECTED, 0)
        claimed: list[list[int]] = [[] for _ in predictions]
        for columns in np.split(np.arange(len(view) // 2), np.flatnonzero(np.diff(view[::2])) + 1):
            for person, column in zip(*linear_sum_assignment(bids[:, columns]), strict=True):
                if bids[person, columns[column]] < 0:
                    row = 2 * columns[column]
                    claimed[person].append(row + (costs[person, row + 1] < costs[person, row]))
        return [np.array(rows, np.int64) for rows in claimed]

    def _grown(self, rows: Ints) -> Ints:
        return _grow(rows, self._pairs.cost, self._mirror_cost, self._free)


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
def _grow(rows: Ints, pair_cost: Floats, mirror_cost: Floats, free: Mask) -> Ints:
    """Add free rows, the best first, for as long as they fit."""
    free = free.copy()
    for row in rows:
        free[row] = free[row ^ 1] = False
    while True:
        best, lowest = -1, SAME_PERSON
        for row in range(len(free)):
            if free[row]:
                cost = _cost_against(row, rows, pair_cost, np.inf) + mirror_cost[row]
                if cost < lowest:
                    best, lowest = row, cost
        if best < 0:
            return rows
        rows = np.append(rows, best)
        free[best] = free[best ^ 1] = False


@kernel
def _support(rows: Ints, pair_cost: Floats, mirror_cost: Floats) -> float:
    total = 0.0
    for row in rows:
        total -= mirror_cost[row]
        if len(rows) > 1:
            total += SAME_PERSON - _cost_against(row, rows, pair_cost, np.inf) * len(rows) / (
                len(rows) + 0.5
            )
    return total


@kernel
def _agreeing(rows: Ints, pair_cost: Floats, expected_cost: Floats) -> Ints:
    """Settle each row's left and right with the others, and give up rows that contradict them."""
    while len(rows) > 1:
        strain = np.empty(len(rows))
        for index in range(len(rows)):
            row = rows[index]
            as_is = _cost_against(row, rows, pair_cost, 3.0)
            exchanged = _cost_against(row ^ 1, rows, pair_cost, 3.0)
            if 2 * exchanged + expected_cost[row ^ 1] < 2 * as_is + expected_cost[row]:
                rows[index], as_is = row ^ 1, exchanged
            strain[index] = as_is
        if strain.max() < _SAME_TRACKED_PERSON:
            break
        rows = np.delete(rows, (strain + 0.5 * expected_cost[rows]).argmax())
    return rows
