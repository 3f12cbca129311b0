"""A bounded sample of a stretch of a take, lifted for the bundle adjustment."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import combinations

import numpy as np

from kinevox.calibration.sampling import Sample, head_counts, spread
from kinevox.calibration.solving.people.bundle import matching_cost
from kinevox.calibration.solving.people.detection import ViewSightings
from kinevox.calibration.solving.people.lifting import LiftedPoses, lift_each, tracked
from kinevox.calibration.solving.rig_state import RigState
from kinevox.core.arrays import Floats, Ints
from kinevox.core.camera import Camera
from kinevox.geometry.lifting import DepthModel
from kinevox.geometry.two_view import ViewPoses, associate, same_frame

# Moments are as many as give this many images, within these limits.
_IMAGES, _MOMENTS = 128, (32, 64)
_MOMENTS_OF_A_PART = 12
# Cameras are touched most as a take starts and ends, so further moments crowd there, this near.
_NEAREST_S = 0.2
_TICK_HZ = 25  # near enough: a tick is a whole number of frames
_VELOCITY_TICKS = 2  # on each side of a moment
_KEPT_POSES = 4000  # of each camera, at about 1 kB each


@dataclass(frozen=True, eq=False)
class SightedTake:
    """A take's sightings, and the cameras among them that are refined together."""

    sample: Sample
    views: Sequence[int]  # the sample's, for each camera
    cameras: Sequence[Camera]  # levelled, as the depth network needs them
    model: DepthModel
    fps: float
    _lifted: dict[int, LiftedPoses] = field(default_factory=dict)

    def poses(self, view: int, frames: Ints) -> LiftedPoses:
        """A camera's in those frames, and in any others that it has kept. A tick is a frame."""
        kept = self._lifted.pop(view, None)
        new = np.setdiff1d(frames, [] if kept is None else kept.ticks)
        if kept is None or len(new):
            detected = ViewSightings.of(self.sample, self.views[view], new.tolist())
            lifted = lift_each(detected, self.cameras[view], self.model)
            kept = lifted if kept is None else kept.joined(lifted)
        if len(kept) <= _KEPT_POSES:
            self._lifted[view] = kept
        return kept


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
        self._agreements: dict[bytes, tuple[Floats, Floats]] = {}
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
        part._agreements = {}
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
        found = self._in_frames(view, ticks * self.step - shift)
        return tracked(replace(found, ticks=ticks, tick=ticks[found.tick]), self.tick_s)

    def _in_frames(self, view: int, frames: Ints) -> LiftedPoses:
        """Untracked. Their ticks index the `frames`, which may repeat or lie outside the take."""
        known = self.footage.poses(view, frames[np.isin(frames, self.numbers)])
        index, rows = same_frame(frames, known.tick)
        return replace(known[rows], tick=index)

    def _lift_moments(self, view: int, shift: int) -> LiftedPoses:
        poses = self.around(view, shift, _VELOCITY_TICKS, self.moments)
        kept = poses[np.isin(poses.tick, self.moments)]
        return replace(kept, novelty=np.minimum(kept.novelty * len(poses) / max(len(kept), 1), 1))

    def agreement(self, layout: RigState) -> tuple[Floats, Floats]:
        """(M, V, V) twice: each pair's soft count of matches, and the most that it could have."""
        key = np.append(layout.rotation, [*layout.translation.T, np.rint(layout.lag)]).tobytes()
        if key not in self._agreements:
            self._agreements[key] = self._agreement(self._placed(layout))
        return self._agreements[key]

    def _agreement(self, placed: Sequence[ViewPoses]) -> tuple[Floats, Floats]:
        count, views = len(self.moments), len(placed)
        heads = np.array([np.bincount(view.frame, minlength=count) for view in placed]).T
        matched = np.zeros((count, views, views))
        for a, b in combinations(range(views), 2):
            matched[:, a, b] = matched[:, b, a] = _matched(placed[a], placed[b], count)
        return matched, np.minimum(heads[:, None], heads[..., None]) * (1 - np.eye(views))

    def matches_at_lags(self, layout: RigState, ticks: Sequence[int]) -> Floats:
        """(V, K, M): each view's matches with all others, if it alone lagged by those `ticks`."""
        # All the lags are associated at once, as if each were a further run through the moments.
        frames = self.step * (self.moments - np.array(ticks)[:, None])
        runs, rest = np.tile(self.moments, len(ticks)), replace(layout, lag=0 * layout.lag)
        placed = []
        for view, poses in enumerate(self.views(layout)[0]):
            index, rows = same_frame(runs, poses.tick)
            placed.append(replace(poses[rows], tick=index).placed(rest, view))
        matched = np.zeros((len(placed), frames.size))
        for view, lag in enumerate(layout.lag.tolist()):
            own = self._in_frames(view, frames.ravel() - round(lag)).placed(rest, view)
            for other in placed[:view] + placed[view + 1 :]:
                matched[view] += _matched(own, other, frames.size)
        return matched.reshape(len(placed), *frames.shape)

    def _placed(self, layout: RigState) -> list[ViewPoses]:
        """Their frames index the moments."""
        rest = replace(layout, lag=0 * layout.lag)
        return [
            replace(poses, tick=self.moments.searchsorted(poses.tick)).placed(rest, view)
            for view, poses in enumerate(self.views(layout)[0])
        ]


def _matched(first: ViewPoses, second: ViewPoses, frames: int) -> Floats:
    """The soft count of matches in each of that many frames."""
    found = associate(first, second, np.arange(frames), matching_cost)
    return np.bincount(found.frame, 1 - found.cost, frames).astype(float)


def _chosen(ticks: Ints, count: int, nearest: float) -> Ints:
    """`count` of them evenly, and towards each end others at half the spacing, and half again."""
    halves = len(ticks) / count / 2 ** np.arange(1, 32)
    places = halves[halves >= nearest].astype(int)
    return np.union1d(spread(ticks.tolist(), count), ticks[[*places, *(-1 - places)]]).astype(int)
