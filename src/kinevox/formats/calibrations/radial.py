"""Lenses whose makers' formulas OpenCV lacks, on its fisheye model.

That model is a polynomial in a ray's angle, so it can follow any smooth lens, narrow or wide.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from kinevox.core.arrays import Floats
from kinevox.core.camera import Camera

_WORST_FIT_PX = 2.0  # about what a detector is off by
_SAMPLES = 200
_WIDEST_ANGLE = np.radians(85)


def with_radial_distortion(camera: Camera, straightened: Callable[[Floats], Floats]) -> Camera:
    """A pinhole camera, behind a lens. `straightened` gives the slopes of the rays that land at
    some distances from the principal point, which are in focal lengths."""
    focal, centre = np.diag(camera.matrix)[:2], camera.matrix[:2, 2]
    corner = np.hypot(*np.maximum(centre, camera.size - centre) / focal)
    bent = np.linspace(1e-6, corner, _SAMPLES)
    with np.errstate(all="ignore"):
        angles = np.arctan(straightened(bent))
    # The corners of a very wide picture may lie outside the lens's circle.
    inside = np.logical_and.accumulate((np.diff(angles, prepend=0) > 0) & (angles < _WIDEST_ANGLE))
    if inside.sum() < _SAMPLES / 2:
        raise ValueError(f"the lens of camera {camera.name} folds its picture over")
    bent, angles = bent[inside], angles[inside]
    gain = bent[0] / angles[0]
    powers = angles[:, None] ** np.array([3, 5, 7, 9])
    terms = np.linalg.lstsq(powers, bent / gain - angles)[0]
    if np.abs(gain * (angles + powers @ terms) - bent).max() * focal.max() > _WORST_FIT_PX:
        raise ValueError(f"the lens of camera {camera.name} is too uneven for OpenCV's models")
    matrix = camera.matrix * [gain, gain, 1]
    return replace(camera, matrix=matrix, distortion=terms, fisheye=True)
