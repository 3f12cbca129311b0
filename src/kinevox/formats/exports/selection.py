"""A result on its way from a file to an export: checked, with its people and rate chosen."""

import math
import warnings
from dataclasses import fields, replace
from pathlib import Path

import numpy as np

from kinevox.core.errors import KinevoxError
from kinevox.core.result import Result
from kinevox.formats.clock import SAME_RATE, common_rate
from kinevox.formats.footage import listed
from kinevox.formats.reading import reading

_NOT_ROWS = {"processed_frames", "metadata"}


def require_sound(result: Result, path: Path) -> None:
    """Refuse a result whose clock an edit has broken, which every format relies on."""
    fps, frames = result.metadata.fps, result.processed_frames
    later, next_track = np.diff(result.frame), np.diff(result.track)
    with reading(path, "a kinevox result", "Restore it, or run the recording again."):
        if not 0 < fps < math.inf:
            raise ValueError(f"its frame rate is {fps}")
        if (
            not len(frames)
            or (np.diff(frames) <= 0).any()
            or not np.isin(result.frame, frames).all()
        ):
            raise ValueError("processed_frames does not list its frames in order")
        if ((later < 0) | ((later == 0) & (next_track <= 0))).any():
            raise ValueError("its rows are not sorted by frame and then by track")


def tracks_by_presence(result: Result) -> list[int]:
    """Whoever is in most frames comes first, and of equals whoever more cameras saw."""
    tracks, owner, frames = np.unique(result.track, return_inverse=True, return_counts=True)
    support = np.bincount(owner, result.views.sum(1))
    return tracks[np.lexsort((-support, -frames))].tolist()


def only_track(result: Result, track: int) -> Result:
    """One person's rows. The frames that were looked at stay, and so does the clock."""
    own = result.track == track
    if not own.any():
        tracks = listed([str(number) for number in np.unique(result.track)])
        remedy = f"Choose among {tracks}." if tracks else "It holds nobody."
        raise KinevoxError(f"The result has no track {track}. {remedy}")
    rows = (field.name for field in fields(result) if field.name not in _NOT_ROWS)
    return replace(result, **{name: getattr(result, name)[own] for name in rows})


def at_rate(result: Result, fps: float, path: Path) -> Result:
    """The result from `path` with `fps` for a rate that was only assumed. A known one stays."""
    about = result.metadata
    common_rate(path, [], fps)  # refuses what is no rate
    if about.fps_assumed:
        about = replace(about, fps=fps, fps_assumed=False)
        return replace(result, time=result.frame / fps, metadata=about)
    if not math.isclose(fps, about.fps, rel_tol=SAME_RATE):
        warnings.warn(
            f"{path} is known to run at {about.fps:g} fps, so {fps:g} is ignored.", stacklevel=2
        )
    return result
