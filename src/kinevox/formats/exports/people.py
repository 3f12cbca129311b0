"""A result as each person's movement in the upright world, on one even clock."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from kinevox.core.arrays import Floats, Ints
from kinevox.core.errors import KinevoxError
from kinevox.core.result import Result
from kinevox.core.series import frame_step, is_cut

# Frames that were not processed keep their time, as long as they are fewer than this or than
# the rest. It is five minutes at 60 fps, and a few megabytes for a person.
_MAX_SKIPPED_FRAMES = 18_000
# In a file with a row for every frame. One person for nine hours at 60 fps, or 2 GB of C3D.
_LIMIT_POSES = 2_000_000
_EVERY_ROW = slice(None)


@dataclass(frozen=True, eq=False)
class Presence:
    """One person, in the frames where they are."""

    track: int
    rows: Ints  # (T,) in the result
    joints: Floats  # (T, 23, 3) metres, with Z up and the floor at zero


@dataclass(frozen=True, eq=False)
class Clock:
    """Even ticks from a result's first frame to its last."""

    rate: float  # ticks a second
    step: int  # the source's frames in a tick; more than one if only every nth was processed
    first_frame: int
    count: int
    ticks: Ints  # (N,) of the result's rows
    closed_cuts: int

    def held_rows(self) -> Ints:
        """Of one person: the latest row at each tick, from their first to their last."""
        span = np.arange(self.ticks[0], self.ticks[-1] + 1)
        return np.searchsorted(self.ticks, span, "right") - 1

    def warn_of_cuts(self) -> None:
        if self.closed_cuts:
            warnings.warn(
                "The frame numbers jump too far to keep their times in this format, so "
                f"{self.closed_cuts} cut(s) last one frame each. Times between cuts are true.",
                stacklevel=2,
            )


def upright_joints(result: Result, rows: slice | Ints = _EVERY_ROW) -> Floats:
    """(N, 23, 3) with Z up and the floor at zero."""
    return result.metadata.rig.upright_points(result.joints[rows])


def motions(result: Result) -> Iterator[Presence]:
    """Everyone in turn, in the order of their tracks."""
    order = np.argsort(result.track, kind="stable")
    tracks, starts = np.unique(result.track[order], return_index=True)
    for track, rows in zip(tracks.tolist(), np.split(order, starts[1:]), strict=False):
        yield Presence(track, rows, upright_joints(result, rows))


def clock_of(result: Result) -> Clock:
    frames, fps, step = result.processed_frames, result.metadata.fps, frame_step(result)
    jumps, cuts = np.diff(frames) // step, is_cut(result)
    too_long = jumps.sum() - len(jumps) > max(_MAX_SKIPPED_FRAMES, len(frames))
    jumps[cuts & too_long] = 2
    ticks = np.concatenate([[0], np.cumsum(jumps)])
    return Clock(
        rate=fps / step,
        step=step,
        first_frame=int(frames[0]),
        count=int(ticks[-1]) + 1,
        ticks=ticks[np.searchsorted(frames, result.frame)],
        closed_cuts=int(np.sum(cuts & too_long)),
    )


def require_modest(path: Path, frames: int, people: int) -> None:
    """Refuse a format that has a row for everyone in every frame, if that would be huge."""
    if frames * people > _LIMIT_POSES:
        raise KinevoxError(
            f"{path} would hold {people} people in {frames:,} frames, and the limit is "
            f"{_LIMIT_POSES:,} in all. Choose one with `kinevox export --track`, or use .csv or "
            ".glb, which leave out the frames where someone is absent."
        )
