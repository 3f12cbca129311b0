"""A bounded sample of people at single moments, each with their sightings in several views."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from kinevox.calibration.solving.people.lifting import LiftedPoses
from kinevox.calibration.solving.rig_state import RigState
from kinevox.core.arrays import Floats, Ints, Mask
from kinevox.geometry.robust import cauchy_loss
from kinevox.geometry.two_view import SIZE_SIGMA, associate, masked_mean

_LOSS_SCALE = 2.0  # of the Cauchy loss, in standard deviations
# The mean loss of a joint at which two sightings no longer match. Noise alone gives about 2.
_MISMATCH = 5.6
# Sizes that a person may have in the rig's unit, from a toddler among adults to the reverse.
_SMALLEST, _LARGEST = 0.4, 1.9
_REPEATS_POWER = 0.15  # a hundred sightings of one pose tell as much as two poses do


@dataclass(frozen=True, eq=False)
class Bundle:
    """A row is one person at one moment."""

    rows: Ints  # (N, V) of each view's poses, or -1
    weight: Floats  # (N,) how many independent poses each stands for
    person: Ints  # (N,) from 0. Someone who was lost from sight comes back as another.

    @classmethod
    def of(cls, views: Sequence[LiftedPoses], rows: Ints, share: Floats) -> "Bundle":
        """From rows (N, V), each of which had the chance `share` (N,) of being among them."""
        if not len(rows):
            return cls(rows, share, rows[:, 0])
        present = rows >= 0
        novelty = stack_views([view.novelty for view in views], rows)
        tracks = stack_views([view.track for view in views], rows)
        lengths = stack_views([np.bincount(view.track, minlength=2) for view in views], tracks)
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


def stack_views(arrays: Sequence[np.ndarray], rows: Ints) -> np.ndarray:
    """(N, V, ...): each view's array at its own column of `rows` (N, V). Empty ones give ones."""
    filled = [
        array if len(array) else np.ones((1, *array.shape[1:]), array.dtype) for array in arrays
    ]
    return np.stack([array[own] for array, own in zip(filled, rows.T, strict=True)], 1)


def spread_sample(weights: Floats, count: int) -> tuple[Ints, Floats]:
    """About `count` indices, as dense as the weights are high, and the chance that each had."""
    chance = np.minimum(weights * count / max(weights.sum(), 1e-12), 1)
    chosen = np.flatnonzero(np.diff(np.floor(np.cumsum(chance) + 0.5), prepend=0))
    return chosen, chance[chosen]


def matching_cost(chi_squared: Floats, shared: Mask, sizes: Floats, slack_m: float) -> Floats:
    """The solver's `MatchingCost`, from 0 to 1: the mean Cauchy loss of the joints and the size."""
    unequal = np.log(sizes[:, 0] / sizes[:, 1]) / (SIZE_SIGMA + slack_m)
    loss = masked_mean(cauchy_loss(chi_squared, _LOSS_SCALE), shared)
    loss += cauchy_loss(unequal**2, _LOSS_SCALE) / 2
    smaller = np.minimum(sizes[:, 0], sizes[:, 1])
    plausible = (smaller > _SMALLEST) & (smaller < _LARGEST)
    return np.where(plausible & (loss < _MISMATCH), loss / _MISMATCH, np.inf)


def gather(
    views: Sequence[LiftedPoses], layout: RigState, count: int, slack_m: float = 0.0
) -> Bundle:
    """About `count` people whom several views see, at moments as unlike each other as can be."""
    placed = [view.placed(layout, index) for index, view in enumerate(views)]
    clocks = [view.frame for view in placed]
    moments, moment = np.unique(np.concatenate(clocks), return_inverse=True)
    novelty = np.concatenate([view.novelty for view in views])
    view_of = np.repeat(np.arange(len(views)), list(map(len, views)))
    filming = np.bincount(np.unique(moment * len(views) + view_of) // len(views))
    crowd = np.mean(np.bincount(moment) / filming) if len(moment) else 1
    chosen, chance = spread_sample(
        np.where(filming > 1, np.bincount(moment, novelty), 0.0), round(count / crowd)
    )
    costs: dict[tuple[ViewRow, ViewRow], float] = {}
    for a, b in combinations(range(len(views)), 2):
        found = associate(placed[a], placed[b], moments[chosen], matching_cost, slack_m)
        for (i, j), cost in zip(found.rows.tolist(), found.cost.tolist(), strict=True):
            costs[(a, i), (b, j)] = cost
    groups = _groups(costs)
    rows, when = np.full((len(groups), len(views)), -1), np.zeros(len(groups), int)
    for index, group in enumerate(groups):
        for view, row in group:
            rows[index, view], when[index] = row, clocks[view][row]
    return Bundle.of(views, rows, chance[np.searchsorted(moments[chosen], when)])


ViewRow = tuple[int, int]


def _groups(costs: dict[tuple[ViewRow, ViewRow], float]) -> list[frozenset[ViewRow]]:
    """Joins matches, the best first, where at least half of the pairs across them match too."""
    group_of: dict[ViewRow, frozenset[ViewRow]] = defaultdict(frozenset)
    for a, b in sorted(costs, key=costs.__getitem__):
        first, second = group_of[a] or frozenset([a]), group_of[b] or frozenset([b])
        if {view for view, _ in first} & {view for view, _ in second}:
            continue
        agreeing = sum((min(p, q), max(p, q)) in costs for p in first for q in second)
        if 2 * agreeing >= len(first) * len(second):
            group_of.update(dict.fromkeys(first | second, first | second))
    return sorted({group for group in group_of.values() if group}, key=min)
