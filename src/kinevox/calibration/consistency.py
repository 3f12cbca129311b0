"""How well a rig's cameras agree about the people in some frames.

Nothing here needs the world's unit or its up. A residual is measured against the person's own
size, and so comes out in metres for an average adult.
"""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from itertools import combinations

import numpy as np

from kinevox.calibration.lifting import MOST_PROBES, LiftedView
from kinevox.core.arrays import Floats, Ints, Mask, unit
from kinevox.core.camera import Camera
from kinevox.geometry import two_view
from kinevox.geometry.robust import cauchy_weight
from kinevox.geometry.rotation import nearest_rotation
from kinevox.geometry.two_view import (
    MIN_SHARED_JOINTS,
    TwoViewMatches,
    ViewPoses,
    masked_mean,
    same_frame,
)

# Added to the residual if the two views' sizes for a person differ by a factor of e.
_SIZE_RESIDUAL_M = 0.15
OUTLIER_M = 0.4  # no one joint counts for more
_MISMATCH_M = 0.25
_HALF_INLIER_M = 0.04
# A match is verified, and can check a third camera, at this residual and triangulation angle.
_VERIFIED_M, _VERIFIED_SINE = 0.07, 0.25
# Against the usual size. Poses of two different people can match, but seldom at such a size.
_LIFE_SIZES = (0.5, 1.6)
# The distance between two rays is about half the reprojection error in a third view.
_PAIR_FACTOR = 2
_MOST_VERIFIED = 1500  # keeps a large rig quick
# A detector is not expected to find someone at the image's edge, or a few pixels tall.
_EDGE_M, _LEAST_PX_PER_M = 0.3, 18
_MOST_PARTNERS = 3
FEW_VIEWS = 11  # up to this many, every pair costs no more than ten partners each

Pair = tuple[int, int]


def associate(first: LiftedView, second: LiftedView) -> TwoViewMatches:
    """The mutual nearest neighbours in each frame. A match's `cost` is its residual.

    The view that sees fewer people looks only for its `probes` among all of the other's.
    """
    poses, side = [first.poses, second.poses], int(len(second.frame) < len(first.frame))
    probes = (first, second)[side].probes
    poses[side] = ViewPoses._make([poses[side].origin, *(each[probes] for each in poses[side][1:])])
    matches = two_view.associate(poses[0], poses[1], first.frame, _truncated_residual)
    matches.rows[:, side] = probes[matches.rows[:, side]]
    return matches


def _truncated_residual(chi_squared: Floats, shared: Mask, sizes: Floats, _: float) -> Floats:
    mean = masked_mean(np.minimum(np.sqrt(chi_squared), OUTLIER_M), shared)
    residual = np.hypot(mean, _SIZE_RESIDUAL_M * np.log(sizes[:, 0] / sizes[:, 1]))
    return np.where(residual < _MISMATCH_M, residual, np.inf)


def inlier_count(matches: TwoViewMatches) -> float:
    """A soft count, in which each match has the Cauchy weight of its residual."""
    return float(cauchy_weight(matches.cost**2, _HALF_INLIER_M).sum())


def score(first: LiftedView, second: LiftedView, matches: TwoViewMatches) -> float:
    """From 0 to 1: the inlier ratio among the poses that could have been matched."""
    frames = np.intersect1d(first.frame, second.frame)
    fewer = np.minimum(_counts(first.frame, frames), _counts(second.frame, frames))
    return inlier_count(matches) / max(int(np.minimum(fewer, MOST_PROBES).sum()), 1)


class Consistency:
    """Some cameras' poses, by view, at the same ascending `frames`."""

    def __init__(
        self,
        lifted: Mapping[int, LiftedView],
        frames: Ints,
        base: "Consistency | None" = None,
        *,
        sparse: bool = False,
    ) -> None:
        """Pairs of poses that `base` has already compared are not compared again.

        If `sparse`, a camera of a large rig is compared with only a few of the others.
        """
        self.lifted, self.frames, self._sparse = dict(sorted(lifted.items())), frames, sparse
        self.matches: dict[Pair, TwoViewMatches] = {}
        self._scores: dict[Pair, float] = {}
        self._residuals: dict[int, Floats] = {}
        for pair in _pairs_among([*self.lifted], sparse=sparse):
            if base and pair in base.matches and all(base.lifted[v] is lifted[v] for v in pair):
                self.matches[pair], self._scores[pair] = base.matches[pair], base._scores[pair]
            else:
                first, second = (lifted[view] for view in pair)
                self.matches[pair] = associate(first, second)
                self._scores[pair] = score(first, second, self.matches[pair])

    def changed(self, lifted: Mapping[int, LiftedView]) -> "Consistency":
        return Consistency(self.lifted | dict(lifted), self.frames, self, sparse=self._sparse)

    def without(self, views: Collection[int]) -> "Consistency":
        rest = {view: lifted for view, lifted in self.lifted.items() if view not in views}
        return Consistency(rest, self.frames, self, sparse=self._sparse)

    def scores(self, view: int) -> dict[int, float]:
        """Against each view that it was compared with."""
        return {sum(pair) - view: value for pair, value in self._scores.items() if view in pair}

    def partners(self, view: int) -> list[int]:
        """The few views that agree best with one, the best first."""
        scores = self.scores(view)
        return sorted(scores, key=lambda other: -scores[other])[:_MOST_PARTNERS]

    def support(self, view: int) -> float:
        return sum(self.scores(view).values())

    @cached_property
    def size(self) -> float | None:
        """The calibration's units for each metre of an adult. None if no two cameras agree."""
        every = TwoViewMatches.join(list(self.matches.values()))
        close = every.size[every.cost < _VERIFIED_M]
        return float(np.median(close)) if len(close) else None

    def residuals(self, view: int) -> Floats:
        """In each frame, the camera's least reprojection error for anyone whom the others see.

        Taking the least leaves out bystanders and false detections. It is infinite if a pose
        should have matched and none did, and NaN if nothing could be expected.
        """
        if view not in self._residuals:
            self._residuals[view] = self._find_residuals(view)
        return self._residuals[view]

    def _find_residuals(self, view: int) -> Floats:
        own, count = self.lifted[view], len(self.frames)
        people = self._verified_people(view)
        person, row = same_frame(people.frame, own.frame)
        errors = _reprojection(people, person, own, row)
        # Someone at the image's edge need not be seen, but speaks for the camera if they are.
        counts = self._could_see(own.camera, people.centroids)[person] | (errors < _MISMATCH_M)
        frames = own.frame[row[counts]]
        by_three = _least(errors[counts], self._at(frames), count)
        residuals = np.where(np.isin(self.frames, frames), by_three, np.nan)
        alone = np.isnan(residuals)
        factor = np.where(alone, 1, _PAIR_FACTOR)
        for other in self.scores(view):
            theirs = self.lifted[other]
            # Two rays can cross at a wrong place, so a pair counts only without a third view.
            pairs = self.matches[min(view, other), max(view, other)]
            pairs = pairs[self._is_life_size(pairs)]
            pairs = pairs[
                ~np.isin(pairs.rows[:, int(other > view)], self._verified_rows(other, view))
            ]
            by_two = _least(pairs.cost, self._at(pairs.frame), count)
            expected = np.union1d(self._in_sight(own, theirs), self._in_sight(theirs, own))
            counted = np.isfinite(by_two) | np.isin(self.frames, expected)
            # In a crowd, someone may lack a third view only for not having been sampled.
            counted &= alone | (_counts(theirs.frame, self.frames) <= MOST_PROBES)
            residuals = np.fmin(residuals, np.where(counted, factor * by_two, np.nan))
        return residuals

    def rotated_residuals(self, view: int) -> Floats:
        """(frames,): as `residuals`, had the camera been rotated in place to fit each pose."""
        own, people = self.lifted[view], self._verified_people(view)
        person, row = same_frame(people.frame, own.frame)
        residuals = _reprojection(people, person, own, row, rotate=True)
        return _least(residuals, self._at(own.frame[row]), len(self.frames))

    def _at(self, frames: Ints) -> Ints:
        return np.searchsorted(self.frames, frames)

    @cached_property
    def _verified(self) -> dict[Pair, TwoViewMatches]:
        verified = {}
        for pair, m in self.matches.items():
            a, b = (unit(m.centroids - self.lifted[view].camera.centre) for view in pair)
            wide = np.linalg.norm(np.cross(a, b), axis=1) > _VERIFIED_SINE
            verified[pair] = m[(m.cost < _VERIFIED_M) & wide & self._is_life_size(m)]
        return verified

    def _is_life_size(self, matches: TwoViewMatches) -> Mask:
        low, high = np.multiply(_LIFE_SIZES, self.size or 1)
        return (low < matches.size) & (matches.size < high)

    def _verified_rows(self, view: int, without: int) -> Ints:
        rows = [
            m.rows[:, pair.index(view)]
            for pair, m in self._verified.items()
            if view in pair and without not in pair
        ]
        return np.concatenate([np.zeros(0, int), *rows])

    def _verified_people(self, view: int) -> TwoViewMatches:
        none = next(iter(self.matches.values()))[np.zeros(0, int)]
        people = TwoViewMatches.join(
            [none, *(m for pair, m in self._verified.items() if view not in pair)]
        )
        return people[np.arange(0, len(people), 1 + len(people) // _MOST_VERIFIED)]

    def _in_sight(self, lifted: LiftedView, other: LiftedView) -> Ints:
        """The frames in which the other camera sees someone, and looks at one of these poses."""
        places = lifted.camera.centre + (self.size or 1) * lifted.centroids
        inside = self._could_see(other.camera, places)
        return np.intersect1d(lifted.frame[inside], other.frame)

    def _could_see(self, camera: Camera, places: Floats) -> Mask:
        size = self.size or 1
        reach = size * camera.matrix[1, 1] / _LEAST_PX_PER_M
        near = np.linalg.norm(places - camera.centre, axis=-1) < reach
        return near & (camera.margin(places) > size * _EDGE_M)


def _reprojection(
    people: TwoViewMatches, person: Ints, lifted: LiftedView, rows: Ints, *, rotate: bool = False
) -> Floats:
    """Each row's reprojection error, in metres at its `person`. `rotate` fits the camera first."""
    sight = (people.joints - lifted.camera.centre) / people.size[:, None, None]
    ranges, sight = np.linalg.norm(sight, axis=-1)[person], sight[person]
    seen, rays = people.shared[person] & lifted.seen[rows], lifted.directions[rows]
    if rotate:
        rays = rays @ nearest_rotation(((seen * ranges)[..., None] * rays).mT @ sight)
    squares = 2 * ranges * (ranges - np.einsum("nki,nki->nk", rays, sight))
    errors, count = np.sqrt(squares.clip(0, OUTLIER_M**2)), seen.sum(1)
    residual = np.einsum("nk,nk->n", errors, seen) / np.maximum(count, 1)
    return np.where(count >= MIN_SHARED_JOINTS, residual, np.inf)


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
