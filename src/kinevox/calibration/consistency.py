"""How well a rig's cameras agree about the people in some frames."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from itertools import combinations

import numpy as np

from kinevox.calibration.lifting import LiftedView
from kinevox.core.arrays import Floats, Ints, Mask, unit
from kinevox.core.camera import Camera
from kinevox.geometry.robust import cauchy_weight
from kinevox.geometry.rotation import nearest_rotation
from kinevox.geometry.two_view import (
    MIN_SHARED_JOINTS,
    TwoViewMatches,
    masked_mean,
    match_poses,
    same_frame,
)

# Added to the residual if the two views' sizes for a person differ by a factor of e.
_SIZE_RESIDUAL_M = 0.15
OUTLIER_M = 0.4  # no one joint counts for more
_MISMATCH_M = 0.25
_HALF_INLIER_M = 0.04
# Two cameras can vouch for a person to a third if they agree this well, from different sides.
_VOUCHED_M, _VOUCHED_SINE = 0.07, 0.25
# Against the usual size. Two figures of different people can meet, but seldom at such a size.
_LIFE_SIZES = (0.5, 1.6)
# Two rays pass each other at about half the distance by which one misses a point.
_PAIR_DOUBT = 2
_MOST_VOUCHED = 1500  # keeps a large rig quick
# A detector cannot be blamed for missing someone at the picture's edge, or a few pixels tall.
_EDGE_M, _LEAST_PX_PER_M = 0.3, 18
FEW_VIEWS = 11  # up to this many, every pair costs no more than ten partners each

Pair = tuple[int, int]


def associate(first: LiftedView, second: LiftedView) -> TwoViewMatches:
    """The mutual nearest neighbours in each frame. A match's `cost` is its residual."""
    rows = np.column_stack(same_frame(first.frame, second.frame))
    return match_poses(first.poses, second.poses, rows, _truncated_residual).mutual_best()


def _truncated_residual(chi_squared: Floats, shared: Mask, sizes: Floats) -> Floats:
    mean = masked_mean(np.minimum(np.sqrt(chi_squared), OUTLIER_M), shared)
    residual = np.hypot(mean, _SIZE_RESIDUAL_M * np.log(sizes[:, 0] / sizes[:, 1]))
    return np.where(residual < _MISMATCH_M, residual, np.inf)


def inlier_count(matches: TwoViewMatches) -> float:
    """A soft count, in which each match has the Cauchy weight of its residual."""
    return float(cauchy_weight(matches.cost**2, _HALF_INLIER_M).sum())


def score(first: LiftedView, second: LiftedView, meetings: TwoViewMatches) -> float:
    """From 0 to 1: how many of the figures that could have met did, and how closely."""
    frames = np.intersect1d(first.frame, second.frame)
    chances = np.minimum(_counts(first.frame, frames), _counts(second.frame, frames)).sum()
    return inlier_count(meetings) / max(int(chances), 1)


class Consistency:
    """Some cameras' figures, by view, at the same ascending `frames`."""

    def __init__(
        self,
        figures: Mapping[int, LiftedView],
        frames: Ints,
        like: "Consistency | None" = None,
        *,
        sparse: bool = False,
    ) -> None:
        """Pairs of figures that `like` has already compared are not compared again.

        If `sparse`, a camera of a large rig is compared with only a few of the others.
        """
        self.figures, self.frames, self._sparse = dict(sorted(figures.items())), frames, sparse
        self.meetings: dict[Pair, TwoViewMatches] = {}
        self._scores: dict[Pair, float] = {}
        self._misses: dict[int, Floats] = {}
        for pair in _pairs_among([*self.figures], sparse=sparse):
            if like and pair in like.meetings and all(like.figures[v] is figures[v] for v in pair):
                self.meetings[pair], self._scores[pair] = like.meetings[pair], like._scores[pair]
            else:
                first, second = (figures[view] for view in pair)
                self.meetings[pair] = associate(first, second)
                self._scores[pair] = score(first, second, self.meetings[pair])

    def changed(self, figures: Mapping[int, LiftedView]) -> "Consistency":
        return Consistency(self.figures | dict(figures), self.frames, self, sparse=self._sparse)

    def without(self, views: Collection[int]) -> "Consistency":
        rest = {view: figures for view, figures in self.figures.items() if view not in views}
        return Consistency(rest, self.frames, self, sparse=self._sparse)

    def scores(self, view: int) -> dict[int, float]:
        """Against each view that it was compared with."""
        return {sum(pair) - view: value for pair, value in self._scores.items() if view in pair}

    def support(self, view: int) -> float:
        return sum(self.scores(view).values())

    @cached_property
    def size(self) -> float | None:
        """The calibration's units for each metre of an adult. None if no two cameras agree."""
        every = TwoViewMatches.join(list(self.meetings.values()))
        close = every.size[every.cost < _VOUCHED_M]
        return float(np.median(close)) if len(close) else None

    def misses(self, view: int) -> Floats:
        """In each frame, by how much the camera's best figure misses anyone whom the others see.

        Taking the best leaves out bystanders and false detections. It is infinite if a figure
        should have matched and none did, and NaN if nothing could be expected.
        """
        if view not in self._misses:
            self._misses[view] = self._find_misses(view)
        return self._misses[view]

    def _find_misses(self, view: int) -> Floats:
        own, count = self.figures[view], len(self.frames)
        people = self._vouched_for(view, in_sight=True)
        person, row = same_frame(people.frame, own.frame)
        by_three = _least(_reprojection(people[person], own, row), self._at(own.frame[row]), count)
        misses = np.where(np.isin(self.frames, own.frame[row]), by_three, np.nan)
        doubt = np.where(np.isnan(misses), 1, _PAIR_DOUBT)
        for other in self.scores(view):
            theirs = self.figures[other]
            # Two rays can meet at a wrong place, so a pair speaks only where no third view can.
            pairs = self._between(view, other)
            pairs = pairs[self._is_life_size(pairs)]
            pairs = pairs[
                ~np.isin(pairs.rows[:, int(other > view)], self._vouched_rows(other, view))
            ]
            by_two = _least(pairs.cost, self._at(pairs.frame), count)
            expected = np.union1d(self._in_sight(own, theirs), self._in_sight(theirs, own))
            speaks = np.isfinite(by_two) | np.isin(self.frames, expected)
            misses = np.fmin(misses, np.where(speaks, doubt * by_two, np.nan))
        return misses

    def turned_misses(self, view: int) -> Floats:
        """(frames,): as `misses`, had the camera been turned on the spot to fit each figure."""
        own, people = self.figures[view], self._vouched_for(view, in_sight=False)
        person, row = same_frame(people.frame, own.frame)
        misses = _reprojection(people[person], own, row, turn=True)
        return _least(misses, self._at(own.frame[row]), len(self.frames))

    def _at(self, frames: Ints) -> Ints:
        return np.searchsorted(self.frames, frames)

    def _between(self, view: int, other: int) -> TwoViewMatches:
        return self.meetings[min(view, other), max(view, other)]

    @cached_property
    def _vouched(self) -> dict[Pair, TwoViewMatches]:
        vouched = {}
        for pair, m in self.meetings.items():
            a, b = (unit(m.centroids - self.figures[view].camera.centre) for view in pair)
            wide = np.linalg.norm(np.cross(a, b), axis=1) > _VOUCHED_SINE
            vouched[pair] = m[(m.cost < _VOUCHED_M) & wide & self._is_life_size(m)]
        return vouched

    def _is_life_size(self, meetings: TwoViewMatches) -> Mask:
        low, high = np.multiply(_LIFE_SIZES, self.size or 1)
        return (low < meetings.size) & (meetings.size < high)

    def _vouched_rows(self, view: int, without: int) -> Ints:
        rows = [
            m.rows[:, pair.index(view)]
            for pair, m in self._vouched.items()
            if view in pair and without not in pair
        ]
        return np.concatenate([np.zeros(0, int), *rows])

    def _vouched_for(self, view: int, *, in_sight: bool) -> TwoViewMatches:
        none = next(iter(self.meetings.values()))[np.zeros(0, int)]
        people = TwoViewMatches.join(
            [none, *(m for pair, m in self._vouched.items() if view not in pair)]
        )
        rows = np.flatnonzero(
            self._could_see(self.figures[view].camera, people.centroids) | (not in_sight)
        )
        return people[rows[:: 1 + len(rows) // _MOST_VOUCHED]]

    def _in_sight(self, figures: LiftedView, other: LiftedView) -> Ints:
        """The frames in which the other camera sees someone, and looks at one of these figures."""
        places = figures.camera.centre + (self.size or 1) * figures.middles
        inside = self._could_see(other.camera, places)
        return np.intersect1d(figures.frame[inside], other.frame)

    def _could_see(self, camera: Camera, places: Floats) -> Mask:
        size = self.size or 1
        reach = size * camera.matrix[1, 1] / _LEAST_PX_PER_M
        near = np.linalg.norm(places - camera.centre, axis=-1) < reach
        return near & (camera.margin(places) > size * _EDGE_M)


def _reprojection(
    people: TwoViewMatches, figures: LiftedView, rows: Ints, *, turn: bool = False
) -> Floats:
    """How far each row's rays miss its person, as it is or after the camera's best `turn`."""
    sure = people.shared & figures.sure[rows]
    share = sure / np.maximum(sure.sum(1, keepdims=True), 1)
    sight = (people.joints - figures.camera.centre) / people.size[:, None, None]
    rays = figures.directions[rows] * np.linalg.norm(sight, axis=-1, keepdims=True)
    if turn:
        rays = rays @ nearest_rotation((share[..., None] * rays).mT @ sight)
    miss = (np.minimum(np.linalg.norm(sight - rays, axis=-1), OUTLIER_M) * share).sum(1)
    return np.where(sure.sum(1) >= MIN_SHARED_JOINTS, miss, np.inf)


def _counts(frame: Ints, frames: Ints) -> Ints:
    return np.searchsorted(frame, frames, "right") - np.searchsorted(frame, frames)


def _least(values: Floats, groups: Ints, count: int) -> Floats:
    """The least value of each group, and infinity for a group with none."""
    lowest = np.full(count, np.inf)
    np.minimum.at(lowest, groups, values)
    return lowest


def _pairs_among(views: Sequence[int], *, sparse: bool) -> list[Pair]:
    """All of them, or if `sparse` about ten for each view: neighbours, and ever further ones."""
    count, pairs = len(views), list(combinations(views, 2))
    if not sparse or count <= FEW_VIEWS:
        return pairs
    steps = np.geomspace(1, count // 2, FEW_VIEWS // 2).round().astype(int).tolist()
    kept = {(view, views[(at + step) % count]) for at, view in enumerate(views) for step in steps}
    return [pair for pair in pairs if pair in kept or pair[::-1] in kept]
