"""Tracks as users get them: on the calibration's axes, with only the joints that the input has."""

from dataclasses import dataclass, replace

import numpy as np

from kinevox.core.arrays import Floats, Ints, Mask
from kinevox.core.person import Person
from kinevox.core.pose import Pose
from kinevox.core.result import Metadata, narrowed
from kinevox.core.rig import Rig
from kinevox.core.settings import Settings
from kinevox.formats.results.npz import ROW, StoredResult
from kinevox.tracking.floor import upright_zero
from kinevox.tracking.history import Window, kept_tracks, windows
from kinevox.tracking.journal import Journal
from kinevox.tracking.reprojection import BINS, median_px, reprojection_errors

_FILLED_GAP_CONFIDENCE = 0.05


@dataclass(eq=False)
class _Delivered:
    """What the windows so far hand on to the next."""

    frames: int
    numbers: Ints  # of each kept track, counted from 0 in order of appearance; -1 until then
    errors: Ints  # (V, BINS)


def as_pose(track: int, joints: Floats, person: Person, rig: Rig, has: Mask) -> Pose:
    """From upright joints. `has` (23,) is the input's skeleton."""
    confidence = (has * person.confidence).astype(np.float32)
    joints = narrowed(_on_own_axes(joints, rig, has))
    return Pose(track, joints, confidence, person.views.astype(np.uint8))


def as_result(
    journal: Journal, settings: Settings, about: Metadata, has: Mask, floor: float
) -> StoredResult:
    """`about` is completed with the cameras' errors, and its rig with the floor's height."""
    journal.close()
    work, rig, tracks = journal.work, about.rig, kept_tracks(journal, settings)
    table = work.table(f"{journal.name}-rows", ROW)
    nothing = _Delivered(0, np.full(len(tracks), -1), np.zeros((len(rig), BINS), int))
    done = work.state.setdefault(f"{journal.name}-delivered", nothing)
    for window in windows(journal, tracks, settings, about.fps, done.frames):
        table.append(_finished(window, journal, rig, has, done))
        done.frames = window.stop
        if work.is_due:
            work.save()
    to_floor = rig.to_upright.copy()
    to_floor[2, 3] -= upright_zero(floor)
    errors = dict(zip(rig.names, map(median_px, done.errors), strict=True))
    about = replace(about, rig=replace(rig, to_upright=to_floor), camera_error_px=errors)
    return StoredResult(table, journal.frames, has, about)


def _finished(
    window: Window, journal: Journal, rig: Rig, has: Mask, done: _Delivered
) -> np.ndarray:
    """The window's rows as a result has them."""
    rows, people = window.rows, window.people
    tracks, first = np.unique(rows["track"], return_index=True)
    new = [track for track in tracks[np.argsort(first)] if done.numbers[track] < 0]
    done.numbers[new] = done.numbers.max(initial=-1) + 1 + np.arange(len(new))
    rows = rows[np.lexsort((done.numbers[rows["track"]], rows["frame"]))]
    seen, frames = rows["person"] >= 0, window.frames[rows["frame"]]
    own = rows["person"][seen]
    result = np.zeros(len(rows), ROW)
    result["frame"], result["time"] = frames["number"], frames["time"]
    result["track"] = done.numbers[rows["track"]]
    result["joints"] = _on_own_axes(rows["joints"], rig, has)
    result["confidence"], result["error_px"] = has * _FILLED_GAP_CONFIDENCE, np.nan
    result["confidence"][seen] = has * people["confidence"][own]
    result["views"][seen] = people["views"][own]
    sightings = people["first"][own], people["stop"][own], journal.sightings
    result["error_px"][seen] = reprojection_errors(
        rows["joints"][seen], *sightings, rig.upright(), done.errors
    )
    return result


def _on_own_axes(joints: Floats, rig: Rig, has: Mask) -> Floats:
    turn, shift = rig.to_upright[:3, :3], rig.to_upright[:3, 3]
    return np.where(has[:, None], (joints - shift) @ turn, np.nan)
