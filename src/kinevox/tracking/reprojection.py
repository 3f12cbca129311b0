"""How far the finished skeletons lie from the keypoints that they came from."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from kinevox.core.arrays import Floats
from kinevox.core.rig import Rig
from kinevox.tracking.history import Row

# A keypoint less sure than this says more about the detector than about the result.
_SURE = 0.3


def reprojection_errors(rows: Sequence[Row], rig: Rig) -> tuple[Floats, dict[str, float | None]]:
    """Median pixels for each row (NaN in a filled gap), and for each camera of the upright rig."""
    by_row, by_camera = np.full(len(rows), np.nan), dict.fromkeys(rig.names)
    seen = [
        (index, row.joints, row.person.sightings) for index, row in enumerate(rows) if row.person
    ]
    if not seen:
        return by_row, by_camera
    index = np.concatenate([[index] * len(own) for index, _, own in seen])
    joints = np.concatenate([[joints] * len(own) for _, joints, own in seen])
    view = np.concatenate([own.view for *_, own in seen])
    keypoints = np.concatenate([own.keypoints for *_, own in seen])
    counts = np.concatenate([own.confidence for *_, own in seen]) >= _SURE
    errors = np.zeros(counts.shape)
    for number, camera in enumerate(rig.cameras):
        own = view == number
        errors[own] = np.linalg.norm(camera.project(joints[own]) - keypoints[own], axis=-1)
        counts[own] &= np.isfinite(errors[own])
        if counts[own].any():
            by_camera[camera.name] = float(np.median(errors[own][counts[own]]))
    labels = np.broadcast_to(index[:, None], counts.shape)[counts]
    if labels.size:
        by_row[np.unique(labels)] = ndimage.median(errors[counts], labels, np.unique(labels))
    return by_row, by_camera
