"""A result on its way from a file to an export: checked, with its people and frames chosen."""

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from kinevox.core.arrays import Ints, Mask
from kinevox.core.errors import KinevoxError, listed
from kinevox.core.result import Metadata, Result
from kinevox.core.skeleton import root
from kinevox.formats.clock import SAME_RATE, common_rate
from kinevox.formats.reading import reading

_RUN_FPS = "run_fps"  # among the settings of a result that has been retimed
_DETACHED = "detached"  # among the settings: the edit after which it no longer matches its footage
_BOUND = re.compile(r"(?P<frame>\d+)|(?P<seconds>\d+\.?\d*|\.\d+) ?s")
_ROUNDING_FRAMES = 1e-6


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
    _require_tracks(result, tracks)
    return with_rows(result, np.isin(result.track, list(tracks)))


def drop_tracks(result: Result, tracks: Collection[int]) -> Result:
    """Everyone else's rows, as for `only_tracks`."""
    _require_tracks(result, tracks)
    return with_rows(result, ~np.isin(result.track, list(tracks)))


def join_tracks(result: Result, tracks: Sequence[int]) -> Result:
    """Those tracks as one person's, under the first one's number. Between them stays a gap."""
    if len(set(tracks)) < 2:
        raise KinevoxError("Give two or more different tracks to join, as in --join 0,3.")
    _require_tracks(result, tracks)
    own = np.isin(result.track, list(tracks))
    frames, counts = np.unique(result.frame[own], return_counts=True)
    if len(shared := frames[counts > 1]):
        places = np.searchsorted(result.processed_frames, shared)
        spans = np.split(shared, 1 + np.flatnonzero(np.diff(places) > 1))
        names = [f"{span[0]} to {span[-1]}" if len(span) > 1 else f"{span[0]}" for span in spans]
        together = np.unique(result.track[own & np.isin(result.frame, shared)])
        raise KinevoxError(
            f"Tracks {listed([*map(str, together)])} are there at once in frames {listed(names)}, "
            "so they cannot be one person. Join others, or leave those frames out with --frames."
        )
    track = np.where(own, tracks[0], result.track)
    return with_rows(replace(result, track=track), np.lexsort((track, result.frame)))


def trim(result: Result, start: int | str | None = None, stop: int | str | None = None) -> Result:
    """From `start` up to, but without, `stop`: frame numbers, or seconds as in "2.5s".

    Frames keep their numbers and times.
    """
    first, end = _frame_at(result, start, 0), _frame_at(result, stop, math.inf)

    def within(frames: Ints) -> Mask:
        return (frames >= first) & (frames < end)

    frames, path = result.processed_frames, result.camera_path
    if not within(frames).any():
        span = ":".join("" if bound is None else str(bound) for bound in (start, stop))
        seconds = " to ".join(f"{frame / result.metadata.fps:.2f}s" for frame in frames[[0, -1]])
        raise KinevoxError(
            f"The range {span} holds no frames. Choose within frames {frames[0]} to {frames[-1]}"
            + ("." if result.metadata.fps_assumed else f", or {seconds}.")
        )
    return replace(
        with_rows(result, within(result.frame)),
        processed_frames=frames[within(frames)],
        camera_path=path[within(path["frame"])],
    )


def in_place(result: Result) -> Result:
    """Each person's mid-hip stays above where it began. It still rises, falls and turns."""
    hips, up = root(result.joints).astype(float), result.metadata.rig.to_upright[2, :3]
    if not (known := np.isfinite(hips).all(1)).all():
        raise KinevoxError(
            f"Track {result.track[~known][0]} lacks a hip, so it has no root to pin. Choose "
            "others with --track."
        )
    _, first, owner = np.unique(result.track, return_index=True, return_inverse=True)
    travel = hips - hips[first][owner]
    travel = (travel - np.outer(travel @ up, up)).astype(result.joints.dtype)
    return replace(
        result,
        joints=result.joints - travel[:, None],
        hands=None if result.hands is None else result.hands - travel[:, None, None],
        metadata=detached(result.metadata, "pinned in place"),
    )


def _frame_at(result: Result, bound: int | str | None, default: float) -> float:
    text = "" if bound is None else str(bound).strip()
    if not text:
        return default
    if not (match := _BOUND.fullmatch(text)):
        raise KinevoxError(
            f"{text} is neither a frame's number nor a time. Write a frame as 100, and a time "
            "as 2.5s."
        )
    if match["frame"]:
        return float(text)
    require_rate(result, f"A time such as {text}")
    return float(match["seconds"]) * result.metadata.fps - _ROUNDING_FRAMES


def require_rate(result: Result, what: str) -> None:
    if result.metadata.fps_assumed:
        raise KinevoxError(
            f"{what} needs the frame rate, but the recording has no clock. Give it with --fps."
        )


def _require_tracks(result: Result, tracks: Collection[int]) -> None:
    present = np.unique(result.track).tolist()
    if absent := [track for track in tracks if track not in present]:
        remedy = f"Choose among {listed([*map(str, present)])}." if present else "It holds nobody."
        raise KinevoxError(f"The result has no track {absent[0]}. {remedy}")


def with_rows(result: Result, rows: Ints | Mask) -> Result:
    """Without the run's fingerprint, as a later run must not take it for its finished result."""
    columns = {name: getattr(result, name)[rows] for name in result.columns}
    return replace(result, **columns, metadata=replace(result.metadata, fingerprint=""))


def detached(metadata: Metadata, edit: str) -> Metadata:
    """For a result that has been edited so that it no longer matches its footage."""
    return replace(metadata, settings=metadata.settings | {_DETACHED: edit}, fingerprint="")


def matches_footage(metadata: Metadata) -> bool:
    return _DETACHED not in metadata.settings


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
    if not matches_footage(metadata):
        raise KinevoxError(
            f"The result has been {metadata.settings[_DETACHED]}, so it no longer matches its "
            "footage. Use the result that the run wrote."
        )
    fps = metadata.settings.get(_RUN_FPS, metadata.fps)
    return fps, _offsets_at(metadata, fps)


def _offsets_at(metadata: Metadata, fps: float) -> dict[str, float]:
    offsets = metadata.settings.get("time_offsets", {})
    return {name: seconds * (metadata.fps / fps) for name, seconds in offsets.items()}
