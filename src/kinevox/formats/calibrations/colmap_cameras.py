"""COLMAP's camera models, as OpenCV's."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from kinevox.core.arrays import Floats
from kinevox.core.camera import Camera
from kinevox.formats.calibrations.checks import checked_camera, numbers, pinhole
from kinevox.formats.calibrations.radial import with_radial_distortion


@dataclass(frozen=True)
class CameraModel:
    """Its parameters are one or two focal lengths, the principal point, and then the terms."""

    number: int  # in binary files
    focals: int
    terms: int
    fisheye: bool = False
    # For a model that OpenCV lacks: from distorted radii and the terms, to undistorted radii.
    undistort: Callable[..., Floats] | None = None

    @property
    def parameters(self) -> int:
        return self.focals + 2 + self.terms


def _field_of_view(radius: Floats, omega: float) -> Floats:
    return np.tan(radius * omega) / (2 * np.tan(omega / 2)) if omega else radius


def _division(radius: Floats, k: float) -> Floats:
    return radius / (1 + k * radius**2)


def _unified(radius: Floats, alpha: float, beta: float) -> Floats:
    root = np.sqrt(1 - (2 * alpha - 1) * beta * radius**2)
    return radius * (alpha * root + 1 - alpha) / (1 - beta * (alpha * radius) ** 2)


MODELS = {
    "SIMPLE_PINHOLE": CameraModel(0, 1, 0),
    "PINHOLE": CameraModel(1, 2, 0),
    "SIMPLE_RADIAL": CameraModel(2, 1, 1),
    "RADIAL": CameraModel(3, 1, 2),
    "OPENCV": CameraModel(4, 2, 4),
    "OPENCV_FISHEYE": CameraModel(5, 2, 4, fisheye=True),
    "FULL_OPENCV": CameraModel(6, 2, 8),
    "FOV": CameraModel(7, 2, 1, undistort=_field_of_view),
    "SIMPLE_RADIAL_FISHEYE": CameraModel(8, 1, 1, fisheye=True),
    "RADIAL_FISHEYE": CameraModel(9, 1, 2, fisheye=True),
    "SIMPLE_DIVISION": CameraModel(12, 1, 1, undistort=_division),
    "DIVISION": CameraModel(13, 2, 1, undistort=_division),
    "SIMPLE_FISHEYE": CameraModel(14, 1, 0, fisheye=True),
    "FISHEYE": CameraModel(15, 2, 0, fisheye=True),
    "EUCM": CameraModel(16, 2, 2, undistort=_unified),
}


def model_of(camera: str, model: str | int) -> CameraModel:
    """The model with that name or number."""
    for name, known in MODELS.items():
        if model in (name, known.number):
            return known
    raise ValueError(
        f"camera {camera} has the model {model}, which has no equal in OpenCV "
        "(reconstruct with OPENCV_FISHEYE or FULL_OPENCV)"
    )


def camera_of(
    name: str, model: CameraModel, size: Sequence[str | int], given: Sequence[str | float]
) -> Camera:
    """A camera at the origin."""
    values = numbers(np.array(given), (model.parameters,), f"parameters of camera {name}")
    focals, centre, terms = np.split(values, [model.focals, model.focals + 2])
    plain = np.zeros(0) if model.undistort else terms
    camera = checked_camera(
        name,
        size=np.array(size),
        # COLMAP counts pixels from their corners, and OpenCV from their centres.
        matrix=pinhole(focals[0], focals[-1], *(centre - 0.5)),
        distortion=np.pad(plain, (0, max(4 - len(plain), 0))),
        fisheye=model.fisheye,
    )
    if undistort := model.undistort:
        return with_radial_distortion(camera, lambda radius: undistort(radius, *terms))
    return camera
