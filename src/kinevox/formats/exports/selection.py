"""A result on its way from a file to an export: checked, with its people and rate chosen."""

import math
from collections.abc import Collection
from dataclasses import fields, replace
from pathlib import Path

import numpy as np

from kinevox.core.errors import KinevoxError
from kinevox.core.result import Metadata, Result
from kinevox.formats.clock import SAME_RATE, common_rate
from kinevox.formats.footage import listed
from kinevox.formats.reading import reading

_NOT_ROWS = {"processed_frames", "metadata", "camera_path"}
_RUN_FPS = "run_fps"  # among the settings of a result that has been retimed


def require_valid(result: Result, path: Path) -> None:
    """Refuse a result whose clock an edit has broken, which every format relies on."""
    fps, frames = result.metadata.fps, result.processed_frames
    frame_steps, track_steps = np.diff(result.frame), np.diff(result.track)
    with reading(path, "a kinevox result", "Restore it, or run the recording again."):
        if not 0 < fps < math.inf:
            raise ValueError(f"its frame rate is {fps}")
        if (
            not len(frames)
            or (np.diff(frames) <= 0).any()
            or not np.isin(result.frame, frames).all()
        ):
            raise ValueError("processed_frames does not list its frames in order")
        if ((frame_steps < 0) | ((frame_steps == 0) & (track_steps <= 0))).any():
            raise ValueError("its rows are not sorted by frame and then by track")


def tracks_by_presence(result: Result) -> list[int]:
    """Whoever is in most frames comes first, and of equals whoever more cameras saw."""
    tracks, owner, frames = np.unique(result.track, return_inverse=True, return_counts=True)
    support = np.bincount(owner, result.views.sum(1))
    return tracks[np.lexsort((-support, -frames))].tolist()


def only_tracks(result: Result, tracks: Collection[int]) -> Result:
    """Those people's rows. The frames that were processed stay, and so does the clock."""
    present = np.unique(result.track).tolist()
    if absent := [track for track in tracks if track not in present]:
        remedy = f"Choose among {listed([*map(str, present)])}." if present else "It holds nobody."
        raise KinevoxError(f"The result has no track {absent[0]}. {remedy}")
    own = np.isin(result.track, list(tracks))
    rows = (field.name for field in fields(result) if field.name not in _NOT_ROWS)
    return replace(result, **{name: getattr(result, name)[own] for name in rows})


def at_rate(result: Result, fps: float) -> Result:
    """The result, retimed to `fps`. Its frames keep their numbers."""
    metadata = result.metadata
    common_rate([], fps)  # refuses what is no rate
    if not metadata.fps_assumed and math.isclose(fps, metadata.fps, rel_tol=SAME_RATE):
        return result
    settings = metadata.settings | {
        _RUN_FPS: metadata.settings.get(_RUN_FPS, metadata.fps),
        "time_offsets": _offsets_at(metadata, fps),
    }
    metadata = replace(metadata, fps=fps, fps_assumed=False, settings=settings, fingerprint="")
    return replace(result, time=result.frame / fps, metadata=metadata)


def run_clock(metadata: Metadata) -> tuple[float, dict[str, float]]:
    """The frame rate and time offsets, in seconds, at which the run numbered the frames."""
    fps = metadata.settings.get(_RUN_FPS, metadata.fps)
    return fps, _offsets_at(metadata, fps)


def _offsets_at(metadata: Metadata, fps: float) -> dict[str, float]:
    offsets = metadata.settings.get("time_offsets", {})
    return {name: seconds * (metadata.fps / fps) for name, seconds in offsets.items()}
