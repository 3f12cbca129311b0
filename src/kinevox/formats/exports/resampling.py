"""A result at another frame rate."""

import math
from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation, Slerp

from kinevox.core.arrays import Floats, Ints
from kinevox.core.errors import KinevoxError
from kinevox.core.result import Result
from kinevox.core.series import frame_step, interpolated, low_pass, unbroken_rows
from kinevox.core.skeleton import WRISTS
from kinevox.formats.exports.rotations import smooth_quaternions
from kinevox.formats.exports.selection import detached, require_rate, with_rows

_HIGHEST_HZ = 2000  # of laboratories' force plates. More is a slip, which would fill the memory.
# The anti-aliasing filter's cut-off, as a share of the new rate, and its order in each direction.
_CUTOFF, _ORDER = 0.4, 4
_ROUNDING_FRAMES = 1e-6
_LINEAR = ("confidence", "contact", "sigma_m")  # other columns take the nearest row's value


def resample(result: Result, hz: float) -> Result:
    """On the same clock, with frame n at n / `hz` seconds. Gaps and cuts stay as they are."""
    if not 0 < hz <= _HIGHEST_HZ:
        raise KinevoxError(f"Cannot resample to {hz:g} Hz. Give a rate up to {_HIGHEST_HZ} Hz.")
    require_rate(result, "Resampling")
    fps, step = result.metadata.fps, frame_step(result)
    if hz == fps and step == 1:
        return result

    def ticks(frames: Ints) -> Ints:
        first, last = frames[[0, -1]] * (hz / fps) + [-_ROUNDING_FRAMES, _ROUNDING_FRAMES]
        return np.arange(math.ceil(first), math.floor(last) + 1)

    def filtered(values: Floats) -> Floats:
        return low_pass(values, _CUTOFF * hz, fps / step, _ORDER) if hz < fps / step else values

    shots = 1 + np.flatnonzero(np.diff(result.processed_frames) != step)
    processed = np.concatenate([ticks(shot) for shot in np.split(result.processed_frames, shots)])
    if not len(processed):
        raise KinevoxError(f"At {hz:g} Hz, no frame falls within the result. Give a higher rate.")
    pieces = {key: [getattr(result, key)[:0]] for key in result.columns}
    for rows in unbroken_rows(result):
        frames = ticks(result.frame[rows])
        at = ((frames * (fps / hz) - result.frame[rows[0]]) / step).clip(0, len(rows) - 1)
        own: dict[str, np.ndarray] = {
            key: interpolated(getattr(result, key)[rows], at) for key in _LINEAR
        }
        own |= {
            "frame": frames,
            "time": frames / hz,
            "joints": interpolated(filtered(result.joints[rows]), at),
        }
        if result.hands is not None:  # from the wrists, which have no gaps to upset the filter
            fingers = result.hands[rows] - result.joints[rows][:, WRISTS, None]
            own["hands"] = own["joints"][:, WRISTS, None] + interpolated(filtered(fingers), at)
        if len(rows) > 1 and len(at) and np.isfinite(rotations := result.rotations[rows]).all():
            turns = [smooth_quaternions(Rotation.from_quat(q)) for q in rotations.swapaxes(0, 1)]
            own["rotations"] = _slerp(filtered(np.stack(turns, 1)), at)
        nearest = rows[at.round().astype(int)]
        for key, column in pieces.items():
            values = own[key] if key in own else getattr(result, key)[nearest]
            column.append(values.astype(column[0].dtype))
    path = result.camera_path
    if len(path):
        path = path[np.searchsorted(path["frame"][:-1], processed * (fps / hz) - step / 2)]
        path["frame"] = processed
    joined = replace(
        result,
        **{key: np.concatenate(column) for key, column in pieces.items()},
        processed_frames=processed,
        camera_path=path,
        metadata=replace(detached(result.metadata, "resampled"), fps=float(hz)),
    )
    return with_rows(joined, np.lexsort((joined.track, joined.frame)))


def _slerp(quaternions: Floats, positions: Floats) -> Floats:
    """(T, segments, 4) at fractional indices."""
    indices = np.arange(len(quaternions))
    segments = (Rotation.from_quat(own) for own in quaternions.swapaxes(0, 1))
    return np.stack([Slerp(indices, own)(positions).as_quat() for own in segments], 1)
