"""Corrections as the user is told of them. A large one is a fault."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from kinevox.calibration.diagnostics import faults
from kinevox.calibration.diagnostics.faults import ALWAYS, Fault
from kinevox.calibration.refinement.corrections import Correction
from kinevox.core.arrays import Floats
from kinevox.core.rig import Rig

# Shutters that are not locked to each other differ by less, and no trimming would help them.
_FAULT_FRAMES, _FAULT_S = 1.5, 0.05
_FAULT_DEGREES = 2.0  # a calibration from a small board or from people may be off by less


@dataclass(frozen=True, eq=False)
class Clocks:
    """What is known of a recording's clocks before its refinement."""

    fps: float
    rounding: Floats  # (V,) frames of each stated offset that reading whole frames leaves unapplied
    lags: Floats  # (V,) whole frames, from a search over the whole take


def findings(
    rig: Rig, corrections: Sequence[Correction], clocks: Clocks
) -> tuple[tuple[Fault, ...], tuple[str, ...]]:
    """The faults, and remarks on the other corrections."""
    found, small = [], []
    for own, degrees, frames in _changes(rig, corrections, clocks):
        name, since = rig.names[own.view], ALWAYS[own.frames.start :]
        if 0 < degrees < _FAULT_DEGREES and not since.start:
            small.append(f"the rotation of {name} by {degrees:.1f} degrees")
        elif degrees:
            other = rig.names[1 - own.view] if len(rig) == 2 else None
            found.append(faults.displaced(name, degrees, since, other))
        if abs(frames) < max(_FAULT_FRAMES, _FAULT_S * clocks.fps) and not since.start:
            small += [f"the time offset of {name} by {frames / clocks.fps:+.3f} s"] * bool(own.lag)
        elif frames and since.start:
            found.append(faults.skipped(name, frames, clocks.fps, since))
        elif frames:
            found.append(faults.out_of_sync(name, frames, clocks.fps))
    remark = f"From the people, this run has refined {', '.join(small)}."
    return tuple(found), (remark,) * bool(small)


def records(rig: Rig, corrections: Sequence[Correction], clocks: Clocks) -> list[dict[str, Any]]:
    """For a result's metadata: what changed in a camera from one of its frames on."""
    return [
        {
            "camera": rig.names[own.view],
            "from_frame": own.frames.start,
            "rotation_deg": round(degrees, 3),
            "time_offset_s": round(frames / clocks.fps, 4),
        }
        for own, degrees, frames in _changes(rig, corrections, clocks)
        if degrees or frames
    ]


def _changes(
    rig: Rig, corrections: Sequence[Correction], clocks: Clocks
) -> Iterator[tuple[Correction, float, float]]:
    """Each correction's degrees and frames against the camera's last, or against what is stated."""
    for before, own in zip((None, *corrections), corrections, strict=False):
        stated = rig.cameras[own.view]
        if not (before and own.frames.start):
            before = Correction(own.view, range(0), clocks.rounding[own.view] if own.lag else 0)
        old, new = ((each.camera or stated).rotation for each in (before, own))
        angle = 0 if np.array_equal(old, new) else Rotation.from_matrix(new @ old.T).magnitude()
        yield own, float(np.degrees(angle)), float(own.lag - before.lag)
