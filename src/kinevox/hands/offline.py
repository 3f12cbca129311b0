"""Fits the hands of a finished result, a window of frames at a time."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from kinevox.body.normal_equations import one_blas_thread
from kinevox.core.camera import Camera
from kinevox.core.camera_path import camera_in
from kinevox.core.result import ROW, ROW_WITH_HANDS
from kinevox.core.rig import Rig
from kinevox.hands.arm import FADE_S, attach
from kinevox.hands.fusion import Fused, fuse
from kinevox.hands.inverse_kinematics import fit_hand
from kinevox.hands.shape import HandShape
from kinevox.hands.sightings import LIFTED, arm_size, lifted
from kinevox.storage.checkpoint import Work
from kinevox.storage.table import Table

_WINDOW_FRAMES = 600
# Beyond `FADE_S`, a window's margins hold this long, or so many periods of a low cutoff.
_MARGIN_S, _MARGIN_PERIODS, _MOST_MARGIN_FRAMES = 0.5, 3, 1200


class ByFrame:
    """A table whose records ascend by `frame`."""

    def __init__(self, table: Table) -> None:
        self._table, self.frames = table, np.concatenate([*table.column("frame")])

    def read(self, first: int, last: int) -> np.ndarray:
        """The records of those frames, inclusive."""
        return self._table.read(*np.searchsorted(self.frames, [first, last + 1]).tolist())


class StoredBodies:
    """A result's rows, and its cameras in each frame."""

    def __init__(self, rows: Table, rig: Rig, camera_path: Table | None) -> None:
        self.rows, self._rig = ByFrame(rows), rig
        self._path = ByFrame(camera_path) if camera_path else None

    def cameras(self, frame: int) -> tuple[Camera, ...]:
        if self._path is None:
            return self._rig.cameras
        return (camera_in(self._path.read(frame, frame)[0], self._rig.cameras[0]),)


@dataclass(eq=False)
class HandProgress:
    """How many windows have been measured and fitted, and what each track's hands measure."""

    measured: int = 0
    fitted: int = 0
    shapes: dict[int, HandShape] = field(default_factory=dict)
    sizes: dict[int, float] = field(default_factory=dict)  # of the arms


@one_blas_thread()
def fit_hands(bodies: StoredBodies, log: Table, fps: float, cutoff_hz: float, work: Work) -> Table:
    """The bodies' rows as `ROW_WITH_HANDS`, from a `log` of `HAND_SIGHTING`. It can be resumed."""
    table = work.table("hands-rows", ROW_WITH_HANDS)
    done = work.state.setdefault("hands-fit", HandProgress())
    sightings, frames = ByFrame(log), np.unique(bodies.rows.frames)
    windows = [frames[at : at + _WINDOW_FRAMES] for at in range(0, len(frames), _WINDOW_FRAMES)]
    margin_s = FADE_S + max(_MARGIN_S, _MARGIN_PERIODS / cutoff_hz if cutoff_hz else 0)
    margin = min(math.ceil(margin_s * fps), _MOST_MARGIN_FRAMES)
    for window in windows[done.measured :]:
        rows = bodies.rows.read(window[0], window[-1])
        for own, _, fused in _fused_hands(rows, bodies, sightings, cutoff_hz):
            track = int(rows["track"][own[0]])
            done.shapes.setdefault(track, HandShape()).add(fused)
            done.sizes.setdefault(track, float(np.median(arm_size(rows["joints"][own]))))
        done.measured += 1
        if work.is_due:
            work.save()
    for window in windows[done.fitted :]:
        rows = _without_hands(bodies.rows.read(window[0] - margin, window[-1] + margin))
        for own, side, fused in _fused_hands(rows, bodies, sightings, cutoff_hz):
            person = rows[own]
            track = int(person["track"][0])
            offsets = done.shapes[track].offsets(side, done.sizes[track])
            attach(person, side, fused.frames, fit_hand(fused, offsets, side))
            rows[own] = person
        table.append(rows[(window[0] <= rows["frame"]) & (rows["frame"] <= window[-1])])
        done.fitted += 1
        if work.is_due:
            work.save()
    return table


def _without_hands(bodies: np.ndarray) -> np.ndarray:
    """Records of `ROW` as `ROW_WITH_HANDS`, with none seen."""
    rows = np.zeros(len(bodies), ROW_WITH_HANDS)
    rows[[*(ROW.names or ())]], rows["hands"] = bodies, np.nan
    return rows


def _fused_hands(
    rows: np.ndarray, bodies: StoredBodies, log: ByFrame, cutoff_hz: float
) -> Iterator[tuple[np.ndarray, int, Fused]]:
    """For each hand that was seen in the rows' frames: its person's rows, its side, its points."""
    numbers, starts = np.unique(rows["frame"], return_index=True)
    parts = [np.zeros(0, LIFTED)]
    for number, start, joints in zip(
        numbers, starts, np.split(rows["joints"], starts[1:]), strict=True
    ):
        parts.append(lifted(log.read(number, number), joints, bodies.cameras(number)))
        parts[-1]["person"] += start
    found = np.concatenate(parts)
    hands = 2 * rows["track"][found["person"]] + found["side"]
    for hand in np.unique(hands).tolist():
        own, seen = np.flatnonzero(rows["track"] == hand // 2), found[hands == hand]
        frames = np.searchsorted(own, seen["person"])
        yield own, hand % 2, fuse(rows["time"][own], frames, seen, cutoff_hz)
