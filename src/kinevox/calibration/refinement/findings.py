"""Corrections as the user is told of them. A large one is a fault."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from kinevox.calibration.diagnostics import faults
from kinevox.calibration.diagnostics.faults import ALWAYS, Fault
from kinevox.calibration.refinement.corrections import Correction
from kinevox.core.arrays import Floats
from kinevox.core.rig import Rig

# Shutters that are not locked to each other differ by less than these frames, and phones that an
# app starts together by less than these seconds. Nothing is wrong with such a rig.
_FAULT_FRAMES, _FAULT_S = 1.5, 0.1
# A calibration from a small board or from people may be off by less.
_FAULT_DEGREES, _FAULT_M = 2.0, 0.25


@dataclass(frozen=True, eq=False)
class Clocks:
    """What is known of a recording's clocks before its refinement."""

    fps: float
    rounding: Floats  # (V,) frames of each stated offset that reading whole frames leaves unapplied
    lags: Floats  # (V,) whole frames, from a search over the whole take


@dataclass(frozen=True)
class Change:
    """A camera from one of its frames on, against how it was before, or at first as stated."""

    camera: str
    from_frame: int
    rotation_deg: float
    shift_m: float
    time_offset_s: float
    rotation_vector: list[float]  # radians, on the camera's axes


def changes(
    rig: Rig, corrections: Sequence[Correction], clocks: Clocks, scale: float
) -> tuple[Change, ...]:
    """`scale` is the metres in one of the rig's units."""
    found = []
    for before, own in zip((None, *corrections), corrections, strict=False):
        stated = rig.cameras[own.view]
        if not (before and own.frames.start):
            before = Correction(own.view, range(0), clocks.rounding[own.view] if own.lag else 0)
        old, new = (each.camera or stated for each in (before, own))
        rotation = Rotation.from_matrix(new.rotation @ old.rotation.T)
        amounts = (
            np.degrees(rotation.magnitude()),
            scale * np.linalg.norm(new.centre - old.centre),
            (own.lag - before.lag) / clocks.fps,
        )
        degrees, metres, seconds = np.round(amounts, 4).tolist()
        if degrees or metres or seconds:
            vector = (rotation.as_rotvec().round(6) + 0).tolist()
            found.append(Change(stated.name, own.frames.start, degrees, metres, seconds, vector))
    return tuple(found)


def findings(
    changes: Sequence[Change], names: Sequence[str], fps: float
) -> tuple[tuple[Fault, ...], tuple[str, ...]]:
    """The faults, and remarks on the other changes, in a rig with those cameras."""
    found, small = [], []
    for change in changes:
        name, since, seconds = change.camera, ALWAYS[change.from_frame :], change.time_offset_s
        when = f" from frame {since.start}" * bool(since.start)
        shift = f" and {cm} cm" if (cm := round(100 * change.shift_m)) else ""
        amount = f"{change.rotation_deg:.1f} degrees{shift}"
        if change.rotation_deg >= _FAULT_DEGREES or change.shift_m >= _FAULT_M:
            other = names[name == names[0]] if len(names) == 2 else None
            found.append(faults.displaced(name, amount, since, other))
        elif change.rotation_deg:
            small.append(f"the pose of {name}{when} by {amount}")
        if abs(seconds) >= max(_FAULT_FRAMES / fps, _FAULT_S):
            offset = name, seconds * fps, fps
            found.append(faults.skipped(*offset, since) if when else faults.out_of_sync(*offset))
        elif seconds:
            frames = f"{seconds * fps:+.1f} frames"
            small.append(f"the time offset of {name}{when} by {seconds:+.3f} s ({frames})")
    remark = f"From the people, this run has refined {', '.join(small)}."
    return tuple(found), (remark,) * bool(small)
