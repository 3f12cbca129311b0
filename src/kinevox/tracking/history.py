"""Turns a journal into tracks with the benefit of hindsight, a window of frames at a time."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kinevox.core.arrays import Floats, Ints
from kinevox.core.settings import Settings
from kinevox.core.skeleton import JOINTS
from kinevox.tracking.journal import Journal
from kinevox.tracking.smoothing import REACH_PERIODS, smooth_person

# A longer gap is left open: nobody is made up for longer than a step takes.
_LONGEST_FILLED_GAP_S = 0.5
# Each window is smoothed with a margin on either side, and is at least two of those long.
_WINDOW_FRAMES = 1200
# A margin takes in any gap, and a bounded number of frames however fast the cameras are.
_LEAST_MARGIN_S, _MOST_MARGIN_FRAMES = 2.0, 30_000
# One person in one frame, in the upright world. `frame` and `person` are indices in the window,
# and the latter is -1 in a filled gap. `track` is an index into the tracks that are kept.
_ROW = np.dtype([("frame", "i8"), ("track", "i8"), ("person", "i8"), ("joints", "f8", (JOINTS, 3))])


@dataclass(frozen=True, eq=False)
class Window:
    """Some frames' finished rows, and the journal's records that they came from."""

    stop: int  # the next window's first frame
    frames: np.ndarray
    people: np.ndarray
    rows: np.ndarray  # by frame, and then with the best seen first


def kept_tracks(journal: Journal, settings: Settings) -> np.ndarray:
    """The records of the tracks that are taken for people, by number."""
    pieces = [p if settings.raw else p[p["believable"]] for p in journal.tracks.pieces()]
    tracks = np.concatenate(pieces)
    return tracks[np.argsort(tracks["number"])]


def windows(
    journal: Journal, tracks: np.ndarray, settings: Settings, fps: float, first: int
) -> Iterator[Window]:
    """From the frame `first` on: those `tracks`, smoothed and with short gaps filled."""
    reach_s = REACH_PERIODS / settings.cutoff_hz if settings.cutoff_hz else 0
    margin = min(math.ceil(max(reach_s, _LEAST_MARGIN_S) * fps), _MOST_MARGIN_FRAMES)
    length = max(_WINDOW_FRAMES, 2 * margin)
    for start in range(first, len(journal), length):
        low = max(start - margin, 0)
        frames = journal.frames.read(low, start + length + margin)
        people = journal.people.read(frames["first"][0], frames["stop"][-1])
        smoothed = _smoothed(frames["time"], people, people["frame"] - low, tracks, settings)
        rows = np.concatenate([np.zeros(0, _ROW), *smoothed])
        chosen = _best_seen(rows["frame"], tracks["evidence"][rows["track"]], settings.people)
        inside = (start - low <= rows["frame"]) & (rows["frame"] < start + length - low)
        yield Window(start + length, frames, people, rows[chosen[inside[chosen]]])


def _smoothed(
    times: Floats, people: np.ndarray, frame: Ints, tracks: np.ndarray, settings: Settings
) -> Iterator[np.ndarray]:
    """The rows of each stretch in which one track is seen with no long gap."""
    kept = np.isin(people["track"], tracks["number"]) & ~(settings.raw & people["vetoed"])
    if not kept.any():
        return
    order = np.flatnonzero(kept)[np.argsort(people["track"][kept], kind="stable")]
    longest_gap_s = 0 if settings.raw else _LONGEST_FILLED_GAP_S
    gaps = (np.diff(frame[order]) > 1) & (np.diff(times[frame[order]]) > longest_gap_s)
    for own in np.split(order, 1 + np.flatnonzero(gaps | (np.diff(people["track"][order]) > 0))):
        track = np.searchsorted(tracks["number"], people["track"][own[0]])
        rows = np.empty(frame[own[-1]] + 1 - frame[own[0]], _ROW)
        rows["frame"], rows["track"] = frame[own[0]] + np.arange(len(rows)), track
        rows["person"] = -1
        rows["person"][frame[own] - frame[own[0]]] = own
        joints = people["joints"][own]
        if not settings.raw:
            # Where they would have been placed, had their final size been known then.
            growth = tracks["size"][track] - people["assumed_size"][own]
            joints += people["per_size"][own] * growth[:, None, None]
        sureness = people["information"][own], people["root_covariance"][own]
        seen = rows["person"] >= 0
        rows["joints"] = smooth_person(
            times[rows["frame"]], seen, joints, *sureness, settings.cutoff_hz
        )
        yield rows


def _best_seen(frame: Ints, evidence: Floats, most: int | None) -> Ints:
    """The rows by frame, and in each the `most` that have the most evidence, the best first."""
    order = np.lexsort((-evidence, frame))
    rank = np.arange(len(order)) - np.searchsorted(frame[order], frame[order])
    return order if most is None else order[rank < most]
