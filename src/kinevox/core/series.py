"""A result as evenly sampled time series, and their filtering."""

from collections.abc import Iterator

import numpy as np

from kinevox.core.arrays import Floats, Ints, Mask
from kinevox.core.result import Result

_CUT_S = 2.0  # no track lasts through so long a jump in the frame numbers
_PADDING_PERIODS = 3  # of the cut-off frequency, in which a filter's transient dies away


def is_cut(result: Result) -> Mask:
    """(F - 1,): which steps between the processed frames are cuts."""
    return np.diff(result.processed_frames) > max(_CUT_S * result.metadata.fps, 2)


def frame_step(result: Result) -> int:
    """More than one if only every nth frame was processed."""
    return 1 if is_cut(result).all() else int(np.gcd.reduce(np.diff(result.processed_frames)))


def unbroken_rows(result: Result) -> Iterator[Ints]:
    """Each person's rows in turn, split at every gap and cut."""
    order = np.argsort(result.track, kind="stable")
    breaks = (np.diff(result.track[order]) != 0) | (
        np.diff(result.frame[order]) != frame_step(result)
    )
    if len(path := result.camera_path):
        shots = path["shot"][np.searchsorted(path["frame"][:-1], result.frame[order])]
        breaks |= np.diff(shots) != 0
    return filter(len, np.split(order, 1 + np.flatnonzero(breaks)))


def runs(mask: Mask) -> Ints:
    """(R, 2): where each run of true values starts and stops."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def interpolated(values: Floats, positions: Floats) -> Floats:
    """Linearly, from (T, ...) at fractional indices (...). A whole index gives its own row."""
    before, after = np.floor(positions).astype(int), np.ceil(positions).astype(int)
    share = (positions - before).reshape(positions.shape + (1,) * (values.ndim - 1))
    return values[before] + share * (values[after] - values[before])


def low_pass(values: Floats, cutoff_hz: float, rate_hz: float, order: int = 2) -> Floats:
    """(T, ...) through a Butterworth filter both ways, so with no lag. A NaN stays where it is."""
    if cutoff_hz >= rate_hz / 2:
        return values
    from scipy.signal import butter, sosfiltfilt  # slow to load, and most exports filter nothing

    columns = values.reshape(len(values), -1).astype(float)
    missing = np.isnan(columns)
    for index in np.flatnonzero(missing.any(0) & ~missing.all(0)):
        holes, known = np.flatnonzero(missing[:, index]), np.flatnonzero(~missing[:, index])
        columns[holes, index] = np.interp(holes, known, columns[known, index])
    padding = min(len(values) - 1, round(_PADDING_PERIODS * rate_hz / cutoff_hz))
    sections = butter(order, cutoff_hz, fs=rate_hz, output="sos")
    filtered = sosfiltfilt(sections, columns, axis=0, padlen=padding)
    filtered[missing] = np.nan
    return filtered.reshape(values.shape)
