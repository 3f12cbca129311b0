"""A result as bouts: stretches in which one person's legs are seen without a break."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from kinevox.analysis.mass import with_feet
from kinevox.core.arrays import Floats, Ints
from kinevox.core.reliability import measured
from kinevox.core.result import Result
from kinevox.core.series import frame_step, interpolated, low_pass, runs, unbroken_rows
from kinevox.core.skeleton import ANKLES, HIPS, KNEES, LEGS

_CUTOFF_HZ = 10.0  # keeps a runner's foot strike, and removes raw joints' jitter
_SHORTEST_S, _FEWEST_FRAMES = 0.5, 5  # less holds no step
_LONGEST_FILLED_S = 0.15  # a filled gap that is longer could hide an event
ASSUMED_RATE = "Times and speeds are left out, as the frame rate is only assumed. Give --fps."


@dataclass(frozen=True, eq=False)
class Bout:
    """Positions within it are fractional indices into its rows."""

    track: int
    rows: Ints  # (T,) in the result
    frame: Floats  # (T,)
    time: Floats  # (T,) seconds, or NaN if the rate is only assumed
    rate: float  # rows a second
    joints: Floats  # (T, 23, 3) filtered, with Z up. Ankles stand in for lacking feet.
    contact: Floats  # (T, 4), or NaN
    leg_m: float  # from the hip to the ankle, when straight
    camera: Floats  # (T, 3) where a lone one is, or NaN

    def seconds(self, positions: Floats) -> Floats:
        return interpolated(self.time, positions)


def bouts(result: Result, notes: list[str]) -> Iterator[Bout]:
    """In the order of the tracks, and then of time. What is left out is added to `notes`."""
    about, rate = result.metadata, result.metadata.fps / frame_step(result)
    if about.fps_assumed:
        notes.append(ASSUMED_RATE)
    seen = np.asarray(measured(result)[:, ANKLES].all(1))
    seen &= np.isfinite(result.joints[:, [*HIPS, *KNEES, *ANKLES]]).all((1, 2))
    unseen: Counter[int] = Counter()
    for unbroken in unbroken_rows(result):
        track, usable = int(result.track[unbroken[0]]), seen[unbroken]
        for start, stop in runs(result.views[unbroken][:, LEGS].max(1) == 0):
            usable[start:stop] &= stop - start <= _LONGEST_FILLED_S * rate
        unseen[track] += int((~usable).sum())
        for start, stop in runs(usable):
            if stop - start < max(_SHORTEST_S * rate, _FEWEST_FRAMES):
                continue
            rows = unbroken[start:stop]
            joints = with_feet(about.rig.upright_points(result.joints[rows]))
            links = np.diff(joints[:, np.array([HIPS, KNEES, ANKLES])], axis=1)
            yield Bout(
                track=track,
                rows=rows,
                frame=result.frame[rows].astype(float),
                time=result.time[rows] * (np.nan if about.fps_assumed else 1),
                rate=rate,
                joints=low_pass(joints, _CUTOFF_HZ, rate),
                contact=result.contact[rows],
                leg_m=float(np.median(np.linalg.norm(links, axis=-1).sum(1))),
                camera=about.rig.upright_points(_lone_camera(result, rows)),
            )
    notes += tally("Frames left out, as a leg was not seen", unseen)


def _lone_camera(result: Result, rows: Ints) -> Floats:
    rig, path = result.metadata.rig, result.camera_path
    if len(path):
        own = path[np.searchsorted(path["frame"][:-1], result.frame[rows])]
        return -np.vecmat(own["translation"], own["rotation"])
    return np.broadcast_to(rig.centres if len(rig) == 1 else np.nan, (len(rows), 3))


def tally(what: str, counts: Counter[int], most: int = 6) -> list[str]:
    """A note of the largest counts by track, or none if all are zero."""
    parts = [f"{count} of track {track}" for track, count in (+counts).most_common()]
    rest = f", and some of {len(parts) - most} more tracks" * (len(parts) > most)
    return [f"{what}: {', '.join(parts[:most])}{rest}."] if parts else []


def column_means(table: np.ndarray, names: Iterable[str]) -> dict[str, float]:
    """Of the cells that are not empty, or NaN."""
    known = {name: table[name][np.isfinite(table[name])] for name in names}
    return {name: float(own.mean()) if len(own) else np.nan for name, own in known.items()}


def crossings(signal: Floats, level: float, after: Ints) -> np.ndarray:
    """The fractional indices at which a signal (T,) passes a level, just before those rows."""
    return after - (signal[after] - level) / (signal[after] - signal[after - 1])
