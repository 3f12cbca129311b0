"""How far the finished skeletons lie from the keypoints that they came from."""

import numpy as np

from kinevox.core.arrays import Floats, Ints
from kinevox.core.camera_path import filmed_by
from kinevox.core.rig import Rig
from kinevox.core.skeleton import JOINTS

# A camera's errors are counted in bins, each half a percent wide, so that hours take no more room.
BINS = 3200
_LEAST_PX, _BINS_PER_DECADE = 1e-3, 400
# A keypoint less sure than this says more about the detector than about the result.
_SURE = 0.3


def reprojection_errors(
    joints: Floats,
    frames: np.ndarray,
    first: Ints,
    stop: Ints,
    sightings: np.ndarray,
    rig: Rig,
    tally: Ints,
) -> Floats:
    """Median pixels (N,) of joints (N, 23, 3), whose sightings run from `first` up to `stop`.

    `frames` (N,) are the records of their frames. Each camera's errors are also added to its
    `tally` (V, BINS). The rig is upright.
    """
    if not len(joints):
        return np.zeros(0)
    row = np.repeat(np.arange(len(joints)), stop - first)
    place = np.arange(len(row)) - np.searchsorted(row, row)
    own = sightings[first[row] + place]
    errors = np.full((len(joints), place.max() + 1, JOINTS), np.nan, np.float32)
    rig, by = filmed_by(rig, frames[row], own["view"])
    for index in np.unique(by).tolist():
        camera, at = rig.cameras[index], np.flatnonzero(by == index)
        view, keypoints = own["view"][at[0]], own["keypoints"][at]
        sighting, joint = np.nonzero(own["confidence"][at] >= _SURE)
        at = at[sighting]
        x, y = (camera.project(joints[row[at], joint]) - keypoints[sighting, joint]).T
        errors[row[at], place[at], joint] = pixels = np.sqrt(x * x + y * y)
        decades = np.log10(np.maximum(pixels[np.isfinite(pixels)] / _LEAST_PX, 1))
        bins = np.minimum(decades * _BINS_PER_DECADE, BINS - 1).astype(int)
        tally[view] += np.bincount(bins, minlength=BINS)
    ordered = np.sort(errors.reshape(len(joints), -1))  # with NaN last
    count = np.isfinite(ordered).sum(1)
    return np.take_along_axis(ordered, np.column_stack([count - 1, count]) // 2, 1).mean(1)


def median_px(tally: Ints) -> float | None:
    """Of one camera's tally (BINS,), or None if it is empty."""
    if not tally.any():
        return None
    below, half = np.cumsum(tally), tally.sum() / 2
    middle = np.searchsorted(below, half)
    place = middle + 1 - (below[middle] - half) / tally[middle]
    return float(_LEAST_PX * 10 ** (place / _BINS_PER_DECADE))
