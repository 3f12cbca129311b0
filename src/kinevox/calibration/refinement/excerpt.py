"""A bounded sample of a stretch of a take, lifted for the bundle adjustment."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cache
from itertools import combinations

import numpy as np

from kinevox.calibration.sampling import Sample, head_counts, spread
from kinevox.calibration.solving.people.bundle import matching_cost
from kinevox.calibration.solving.people.detection import ViewSightings
from kinevox.calibration.solving.people.lifting import LiftedPoses, lift
from kinevox.calibration.solving.rig_state import RigState
from kinevox.core.arrays import Floats, Ints
from kinevox.core.camera import Camera
from kinevox.geometry.lifting import DepthModel
from kinevox.geometry.two_view import ViewPoses, associate

# Moments are as many as give this many images, within these limits.
_IMAGES, _MOMENTS = 128, (32, 64)
_MOMENTS_OF_A_PART = 12
# Cameras are touched most as a take starts and ends, so further moments crowd there, this near.
_NEAREST_S = 0.2
_TICK_HZ = 25  # near enough: a tick is a whole number of frames
_VELOCITY_TICKS = 2  # on each side of a moment


@dataclass(frozen=True, eq=False)
class SightedTake:
    """A take's sightings, and the cameras among them that are refined together."""

    sample: Sample
    views: Sequence[int]  # the sample's, for each camera
    cameras: Sequence[Camera]  # levelled, as the depth network needs them
    model: DepthModel
    fps: float


class Excerpt:
    """The cameras' poses at a few moments of some frames on the common clock.

    A layout's lags are in frames here. Each view is read at the whole frames nearest to its lag.
    """

    def __init__(
        self, footage: SightedTake, frames: range, lags: Floats, *, dense: bool = False
    ) -> None:
        """The moments show people to two cameras at those `lags`. If `dense`, a tick is a frame."""
        self.footage, self.frames, self._lags = footage, frames, lags
        self.step = 1 if dense else max(round(footage.fps / _TICK_HZ), 1)  # frames in a tick
        self.tick_s = self.step / footage.fps
        numbers, counts = head_counts(footage.sample)
        self.numbers = numbers
        peopled = [numbers[counts[:, view : view + 1].any(1)] for view in footage.views]
        shifted = np.concatenate([own + round(lag) for own, lag in zip(peopled, lags, strict=True)])
        shared, cameras = np.unique(shifted, return_counts=True)
        shared = shared[cameras > 1]
        shared = shared[(frames.start <= shared) & (shared < frames.stop)]
        count = int(np.clip(_IMAGES / len(footage.views), *_MOMENTS))
        self.moments = _chosen(np.unique(-(-shared // self.step)), count, _NEAREST_S / self.tick_s)
        self._read = cache(footage.sample.__getitem__)
        self._at_moments = cache(self._lift_moments)

    def within(self, frames: range) -> "Excerpt":
        """A part of it, which lifts nothing anew unless it would have too few moments."""
        numbers = self.moments * self.step
        moments = self.moments[(frames.start <= numbers) & (numbers < frames.stop)]
        if len(moments) < _MOMENTS_OF_A_PART:
            return Excerpt(self.footage, frames, self._lags)

        def at_moments(view: int, shift: int) -> LiftedPoses:
            poses = self._at_moments(view, shift)
            return poses[np.isin(poses.tick, moments)]

        part = copy(self)
        part.frames, part.moments, part._at_moments = frames, moments, cache(at_moments)
        return part

    def views(self, layout: RigState) -> tuple[list[LiftedPoses], RigState]:
        """The poses at the moments, and the layout with the lags that they still have, in ticks."""
        whole = np.rint(layout.lag).astype(int)
        views = [self._at_moments(*pair) for pair in enumerate(whole.tolist())]
        return views, replace(layout, lag=(layout.lag - whole) / self.step)

    def around(self, view: int, shift: int, reach: int, moments: Ints) -> LiftedPoses:
        """A view's poses up to `reach` ticks from a moment, renumbered `shift` frames higher."""
        ticks = np.unique(moments[:, None] + np.arange(-reach, reach + 1))
        ticks = ticks[np.isin(ticks * self.step - shift, self.numbers)]
        read = self._read if reach <= _VELOCITY_TICKS else self.footage.sample.__getitem__
        own, by_tick = self.footage.views[view], {}
        for tick in ticks.tolist():
            seen = read(tick * self.step - shift)
            by_tick[tick] = seen[seen.view == own]
        detected = ViewSightings.of(by_tick, own)
        return lift(detected, self.footage.cameras[view], self.footage.model, self.tick_s)

    def _lift_moments(self, view: int, shift: int) -> LiftedPoses:
        poses = self.around(view, shift, _VELOCITY_TICKS, self.moments)
        kept = poses[np.isin(poses.tick, self.moments)]
        return replace(kept, novelty=np.minimum(kept.novelty * len(poses) / max(len(kept), 1), 1))

    def agreement(self, layout: RigState) -> tuple[Floats, Floats]:
        """(M, V, V) twice: each pair's soft count of matches, and the most that it could have."""
        placed = self._placed(layout)
        heads = np.array([self._summed(view.frame) for view in placed]).T
        matched = np.zeros((len(self.moments), len(placed), len(placed)))
        for a, b in combinations(range(len(placed)), 2):
            matched[:, a, b] = matched[:, b, a] = self._matched(placed[a], placed[b])
        return matched, np.minimum(heads[:, None], heads[..., None]) * (1 - np.eye(len(placed)))

    def matches_if_late(self, layout: RigState, ticks: Sequence[int]) -> Floats:
        """(V, K, M): each view's matches with all others, if it alone lagged by those `ticks`."""
        placed, rest = self._placed(layout), replace(layout, lag=0 * layout.lag)
        matched = np.zeros((len(placed), len(ticks), len(self.moments)))
        for view, index in np.ndindex(matched.shape[:2]):
            shift = round(float(layout.lag[view])) + ticks[index] * self.step
            own = self.around(view, shift, 0, self.moments).placed(rest, view)
            for other in placed[:view] + placed[view + 1 :]:
                matched[view, index] += self._matched(own, other)
        return matched

    def _placed(self, layout: RigState) -> list[ViewPoses]:
        rest = replace(layout, lag=0 * layout.lag)
        return [view.placed(rest, index) for index, view in enumerate(self.views(layout)[0])]

    def _matched(self, first: ViewPoses, second: ViewPoses) -> Floats:
        found = associate(first, second, self.moments, matching_cost)
        return self._summed(found.frame, 1 - found.cost)

    def _summed(self, ticks: Ints, weights: Floats | None = None) -> Floats:
        return np.bincount(self.moments.searchsorted(ticks), weights, len(self.moments)) * 1.0


def _chosen(ticks: Ints, count: int, nearest: float) -> Ints:
    """`count` of them evenly, and towards each end others at half the spacing, and half again."""
    halves = len(ticks) / count / 2 ** np.arange(1, 32)
    places = halves[halves >= nearest].astype(int)
    return np.union1d(spread(ticks.tolist(), count), ticks[[*places, *(-1 - places)]]).astype(int)
