"""What a page shows of a result. The scripts only draw it."""

from functools import cached_property
from typing import Any

import numpy as np

from kinevox.analysis.gait import Gait, analyse_gait
from kinevox.core.anatomy import SIDES
from kinevox.core.arrays import Floats, Ints
from kinevox.core.colours import track_colour
from kinevox.core.reliability import doubtful_stretches, measured
from kinevox.core.result import Result
from kinevox.core.series import frame_step
from kinevox.core.skeleton import BODY, BONES, JOINT_NAMES, JOINTS
from kinevox.formats.exports.angles import angles_of_joints, signed_angles
from kinevox.formats.exports.people import upright_joints
from kinevox.formats.exports.selection import tracks_by_presence
from kinevox.formats.exports.table import chunks
from kinevox.report.packing import plain
from kinevox.report.prose import methods, notes

_MISSING = -(2**15)  # in an array of int16
_CYCLED = ("hip_flexion", "knee_flexion", "ankle_dorsiflexion")  # the sagittal plane's


class ResultView:
    """Rows are in the order of track and then frame, in the upright world."""

    def __init__(self, result: Result) -> None:
        self.result = result

    def header(self) -> dict[str, Any]:
        """It names no file and no folder."""
        result, about = self.result, self.result.metadata
        doubts = sorted(doubtful_stretches([vars(result)]), key=lambda doubt: doubt.frames)
        camera = result.rig_in(int(result.processed_frames[0])).upright().cameras[0]
        return {
            "fps": about.fps,
            "timed": not about.fps_assumed,
            "step": frame_step(result),
            "cameraCount": len(about.rig),
            "gaze": plain(camera.rotation[2], 3),
            "jointNames": JOINT_NAMES,
            "bones": BONES.tolist(),
            "angleNames": list(self._angles),
            "tracks": self._tracks(),
            "longest": next(iter(tracks_by_presence(result)), None),
            "doubts": [{"track": d.track, "limbs": d.limbs, "frames": d.frames} for d in doubts],
            "notes": notes(about),
            "methods": methods(result),
        }

    def arrays(self) -> dict[str, np.ndarray]:
        """Series of int16 have a row's number as their last axis."""
        result, order = self.result, np.argsort(self.result.track, kind="stable")
        centres = np.empty((len(order), 3))
        joints = np.empty((JOINTS * 3, len(order)), np.int16)
        for piece in chunks(len(order)):
            points = upright_joints(result, order[piece])
            centres[piece] = np.nan_to_num(_mean(points[:, BODY], 1))
            from_centre = (points - centres[piece, None]).reshape(-1, JOINTS * 3)
            joints[:, piece] = _fixed(from_centre, 1e-3).T
        # The page's float32 would spoil coordinates on a map's grid.
        centres[:, :2] -= centres[:1, :2].round()
        return {
            "frames": result.processed_frames.astype(float),
            "places": result.processed_frames.searchsorted(result.frame[order]).astype(np.int32),
            "centres": centres.astype(np.float32),
            "jointsMm": joints,
            "measured": (measured(result)[order] @ 2 ** np.arange(JOINTS)).astype(np.int32),
            "decidegrees": np.array([_fixed(own[order], 0.1) for own in self._angles.values()]),
            "confidencePercent": _fixed(result.confidence[:, BODY].mean(1)[order], 0.01),
            "sigmaMm": _fixed(_mean(result.sigma_m[:, BODY], 1)[order], 1e-3),
        }

    def gait(self) -> dict[str, Any]:
        """For each person who has strides: those, their means by side, and the angles' cycles."""
        gait = analyse_gait(self.result)
        people = {}
        if tracks := np.unique(gait.strides["track"]).tolist():
            angles = signed_angles(self.result)  # as in NAME-cycles.csv
            names = [f"{side}_{name}_isb" for side in SIDES for name in _CYCLED]
            cycles = gait.cycles(np.stack([angles[name] for name in names], -1))
            people = {track: _gait_of(gait, track, cycles) for track in tracks}
        return {"people": people, "angleNames": _CYCLED, "notes": gait.notes}

    @cached_property
    def _angles(self) -> dict[str, Floats]:
        return angles_of_joints(self.result)

    def _tracks(self) -> list[dict[str, Any]]:
        tracks, counts = np.unique(self.result.track, return_counts=True)
        ends = counts.cumsum().tolist()
        return [
            {"id": track, "colour": track_colour(track), "start": end - count, "end": end}
            for track, count, end in zip(tracks.tolist(), counts.tolist(), ends, strict=True)
        ]


def _gait_of(gait: Gait, track: int, cycles: Floats) -> dict[str, Any]:
    own = gait.strides["track"] == track
    strides, cycles = (
        gait.strides[own],
        cycles[own].reshape(own.sum(), -1, len(SIDES), len(_CYCLED)),
    )
    columns = [name for name in strides.dtype.names or () if strides[name].dtype.kind == "f"]
    sides = {}
    for index, side in enumerate(SIDES):
        if (rows := strides["side"] == side).any():
            sides[side] = {
                "count": int(rows.sum()),
                "measures": {name: _spread(strides[name][rows]) for name in columns},
                "cycles": [_spread(angle) for angle in cycles[rows, :, index].transpose(2, 0, 1)],
            }
    return {
        "strides": {"side": strides["side"].tolist(), **{n: plain(strides[n], 3) for n in columns}},
        "sides": sides,
        "symmetry": {name: plain(index, 1) for name, index in gait.symmetry(track).items()},
    }


def _spread(values: Floats) -> dict[str, Any]:
    """The mean and the sample standard deviation over the first axis."""
    mean, count = _mean(values, 0), (~np.isnan(values)).sum(0)
    variance = _mean((values - mean) ** 2, 0) * count / np.where(count > 1, count - 1, np.nan)
    return {"mean": plain(mean, 3), "sd": plain(np.sqrt(variance), 3)}


@np.errstate(invalid="ignore")
def _mean(values: Floats, axis: int) -> Floats:
    """As `nanmean`, with no warning where nothing is known."""
    return np.nansum(values, axis) / (~np.isnan(values)).sum(axis)


def _fixed(values: Floats, unit: float) -> Ints:
    """Whole multiples of the unit, as int16."""
    steps = np.rint(values / unit).clip(_MISSING + 1, -_MISSING - 1)
    return np.where(np.isnan(steps), _MISSING, steps).astype(np.int16)
