"""From a file's values to a camera, by the checks that every format passes."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from kinevox.core.arrays import Floats
from kinevox.core.camera import Camera
from kinevox.geometry.rotation import nearest_rotation

# A matrix rounded to three decimals is this close to a rotation; a mistyped one is not.
_ROTATION_TOLERANCE = 5e-3
_MAX_SIDE_PX = 65_535  # the most that JPEG and the video codecs can hold
_MIN_FOCAL_PX = 5
_DISTORTION_TERMS = (4, 5, 8, 12, 14)  # OpenCV's models
_FISHEYE_TERMS = (4,)
_MAX_MAGNITUDE = 1e12  # in any unit; the Earth is 1e10 mm across


def numbers(value: ArrayLike, shape: tuple[int, ...], what: str) -> Floats:
    """Finite numbers in the given shape, whether the file has them flat, in rows or in columns."""
    try:
        array = np.array(value, dtype=float).reshape(shape)
    except (TypeError, ValueError) as error:
        count = "a list of" if -1 in shape else " by ".join(map(str, shape))
        expected = f"{count} numbers" if shape else "a number"
        raise ValueError(f"the {what} should be {expected}") from error
    if not np.isfinite(array).all():
        raise ValueError(f"the {what} holds a value that is not a finite number")
    if np.abs(array).max(initial=0) > _MAX_MAGNITUDE:
        raise ValueError(f"the {what} holds a value past the limit of {_MAX_MAGNITUDE:g}")
    return array


def pinhole(fx: float, fy: float, cx: float, cy: float) -> Floats:
    """The intrinsic matrix (3, 3)."""
    return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]], float)


def as_matrix(rotation: ArrayLike, camera: str) -> Floats:
    """A rotation (3, 3) from one that is written as a matrix or as a Rodrigues vector."""
    what = f"rotation of camera {camera}"
    values = numbers(rotation, (-1,), what)
    if len(values) == 9:
        return values.reshape(3, 3)
    return Rotation.from_rotvec(numbers(values, (3,), what)).as_matrix()


def checked_camera(
    name: str,
    *,
    size: ArrayLike,
    matrix: ArrayLike,
    distortion: ArrayLike,
    rotation: ArrayLike = ((1, 0, 0), (0, 1, 0), (0, 0, 1)),
    translation: ArrayLike = (0, 0, 0),
    fisheye: bool = False,
) -> Camera:
    """A camera, or a ValueError that says which of its values cannot be right."""
    return Camera(
        name,
        _size(size, f"image size of camera {name}"),
        _matrix(matrix, f"intrinsic matrix of camera {name}"),
        _rotation(rotation, f"rotation of camera {name}"),
        numbers(translation, (3,), f"translation of camera {name}"),
        _distortion(distortion, fisheye, f"distortion of camera {name}"),
        fisheye,
    )


def _size(value: ArrayLike, what: str) -> tuple[int, int]:
    width, height = map(round, numbers(value, (2,), what).tolist())
    if min(width, height) < 1 or max(width, height) > _MAX_SIDE_PX:
        raise ValueError(f"the {what}, {width}x{height}, is not from 1 to {_MAX_SIDE_PX} px")
    return width, height


def _matrix(value: ArrayLike, what: str) -> Floats:
    matrix = numbers(value, (3, 3), what)
    if min(matrix[0, 0], matrix[1, 1]) <= 0:
        raise ValueError(f"the {what} has a focal length that is not positive")
    if min(matrix[0, 0], matrix[1, 1]) < _MIN_FOCAL_PX:
        raise ValueError(f"the {what} has a focal length that is too short to be in pixels")
    if matrix[1, 0] or not np.allclose(matrix[2], [0, 0, 1]):
        raise ValueError(f"the {what} is not of the form [[fx, s, cx], [0, fy, cy], [0, 0, 1]]")
    return matrix


def _rotation(value: ArrayLike, what: str) -> Floats:
    matrix = numbers(value, (3, 3), what)
    rotation = nearest_rotation(matrix)
    if np.linalg.norm(matrix - rotation, 2) > _ROTATION_TOLERANCE:
        raise ValueError(f"the {what} stretches or mirrors, so it is not a rotation")
    return rotation  # without the file's rounding, so that its transpose is its inverse


def _distortion(value: ArrayLike, fisheye: bool, what: str) -> Floats:
    terms = numbers(value, (-1,), what)
    allowed = _FISHEYE_TERMS if fisheye else _DISTORTION_TERMS
    if len(terms) not in allowed:
        raise ValueError(f"the {what} has {len(terms)} terms, not {' or '.join(map(str, allowed))}")
    return terms
