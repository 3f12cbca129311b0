"""Radial distortion models that OpenCV lacks, fitted by its fisheye model (Kannala-Brandt).

That model is a polynomial in a ray's angle, so it can follow any smooth distortion, narrow or wide.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from kinevox.core.arrays import Floats
from kinevox.core.camera import Camera

_MAX_RESIDUAL_PX = 2.0  # about a detector's error
_SAMPLES = 200
_MAX_ANGLE = np.radians(85)


def with_radial_distortion(camera: Camera, undistort: Callable[[Floats], Floats]) -> Camera:
    """A pinhole camera with distortion. `undistort` maps radii, in normalised coordinates."""
    focal, centre = np.diag(camera.matrix)[:2], camera.matrix[:2, 2]
    corner = np.hypot(*np.maximum(centre, camera.size - centre) / focal)
    radii = np.linspace(1e-6, corner, _SAMPLES)
    with np.errstate(all="ignore"):
        angles = np.arctan(undistort(radii))
    # The corners of a very wide image may lie outside the image circle.
    inside = np.logical_and.accumulate((np.diff(angles, prepend=0) > 0) & (angles < _MAX_ANGLE))
    if inside.sum() < _SAMPLES / 2:
        raise ValueError(f"the distortion of camera {camera.name} is not monotonic")
    radii, angles = radii[inside], angles[inside]
    gain = radii[0] / angles[0]
    powers = angles[:, None] ** np.array([3, 5, 7, 9])
    terms = np.linalg.lstsq(powers, radii / gain - angles)[0]
    if np.abs(gain * (angles + powers @ terms) - radii).max() * focal.max() > _MAX_RESIDUAL_PX:
        raise ValueError(f"the distortion of camera {camera.name} fits none of OpenCV's models")
    matrix = camera.matrix * [gain, gain, 1]
    return replace(camera, matrix=matrix, distortion=terms, fisheye=True)
