"""All that was observed of one person over a stretch of frames."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kinevox.core import series
from kinevox.core.arrays import Floats, Ints, Mask

CHI_SQUARED_MEDIAN = 2 * np.log(2)  # with two degrees of freedom


@dataclass(frozen=True, eq=False)
class Evidence:
    """In the upright world. A frame in a gap has no sightings, and an interpolated pose."""

    time: Floats  # (T,) seconds, ascending
    joints: Floats  # (T, 23, 3) the voxel stage's
    # A row for each sighting, by frame.
    frame: Ints  # (S,) from 0 to T - 1
    view: Ints  # (S,)
    origin: Floats  # (S, 3) the camera's centre
    direction: Floats  # (S, 23, 3) each keypoint's unit ray
    confidence: Floats  # (S, 23), 0 where unseen
    depth: Floats  # (S, 23) as in `Sightings`

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, frames: slice | Ints) -> "Evidence":
        """Those frames, which ascend."""
        renumbered = np.full(len(self), -1)
        renumbered[frames] = np.arange(len(self.time[frames]))
        own = renumbered[self.frame] >= 0
        rows = (part[own] for part in (self.origin, self.direction, self.confidence, self.depth))
        frame = renumbered[self.frame[own]]
        return Evidence(self.time[frames], self.joints[frames], frame, self.view[own], *rows)

    @cached_property
    def views(self) -> Ints:
        """(T,): how many cameras saw the person."""
        return np.bincount(self.frame, minlength=len(self))

    @cached_property
    def keypoint_views(self) -> Floats:
        """(T, 23): how many cameras saw each keypoint."""
        return self.by_frame((self.confidence > 0).astype(float))

    @cached_property
    def in_main_view(self) -> Mask:
        """(S,): the sightings by the camera that saw the person best."""
        return self.view == np.bincount(self.view, self.confidence.sum(1)).argmax()

    @cached_property
    def viewpoint(self) -> Floats:
        """(T, 3): where that camera was."""
        main = self.in_main_view
        return interpolated(self.time, self.time[self.frame[main]], self.origin[main])

    @cached_property
    def triangulation_variances(self) -> tuple[float, float]:
        """Of the rays' residuals from the voxel stage's pose, per axis: the part that lasts from
        one frame to the next, and the part that does not. Infinite without several views.
        """
        order = np.argsort(self.view, kind="stable")
        views, direction = self.views[self.frame[order], None], self.direction[order]
        sight = self.joints[self.frame[order]] - self.origin[order, None]
        # Triangulation takes up three of a keypoint's two residuals in each view.
        residual = np.cross(sight, direction) / np.sqrt(1 - 1.5 / views.clip(2))[..., None]
        usable = (self.confidence[order] > 0) & (views > 1)
        pairs = usable[1:] & usable[:-1] & (np.diff(self.view[order]) == 0)[:, None]
        if not pairs.any():
            return np.inf, np.inf
        both = np.array([residual[1:] + residual[:-1], np.diff(residual, axis=0)])[:, pairs]
        summed, differenced = np.median(np.vecdot(both, both), 1) / CHI_SQUARED_MEDIAN
        return max(summed - differenced, 0) / 4, differenced / 2

    def by_frame(self, values: Floats) -> Floats:
        """The sum (T, ...) of the sightings' values (S, ...) in each frame."""
        sums, seen = np.zeros((len(self), *values.shape[1:])), self.views > 0
        sums[seen] = np.add.reduceat(values, (np.cumsum(self.views) - self.views)[seen])
        return sums


def interpolated(times: Floats, known: Floats, values: Floats) -> Floats:
    """Values (K, ...) at the `known` times, linearly at other times. The ends are held."""
    return series.interpolated(values, np.interp(times, known, np.arange(len(known))))
