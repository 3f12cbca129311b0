"""What a calibration file gives, and the checks that every format's cameras pass."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from kinevox.core.arrays import Floats
from kinevox.core.camera import Camera
from kinevox.core.rig import Unknown
from kinevox.formats.reading import read_head, read_text

# A matrix rounded to three decimals is this close to a rotation; a mistyped one is not.
_ROTATION_TOLERANCE = 5e-3
_LARGEST_SIDE_PX = 65_535  # the most that JPEG and the video codecs can hold
_SHORTEST_FOCAL_PX = 5
_LENS_TERMS = (4, 5, 8, 12, 14)  # OpenCV's models
_FISHEYE_TERMS = (4,)
_MOST_CAMERAS = 2000
_FURTHEST = 1e12  # in any unit; the Earth is 1e10 mm across
_LIMIT_MB = 10  # Panoptic's 521 cameras take 0.3

Item = TypeVar("Item")


@dataclass(frozen=True, eq=False)
class Entry:
    """One camera as a file lists it."""

    camera: Camera
    posed: bool = True  # if not, the file gives only its lens
    sized: bool = True  # if not, its size is a guess from its principal point
    offset_s: float = 0.0  # when its frame 0 was filmed, on the first camera's clock
    assumed_fps: float | None = None  # the rate of that clock, if the footage had none
    # The counter-clockwise quarter turns that stand its pictures upright. Footage comes both ways.
    turns: int = 0
    windowed: bool = False  # smaller pictures are cut from the middle of its sensor


@dataclass(frozen=True, eq=False)
class Listing:
    """A file's cameras, in metres if their unit is known."""

    entries: Sequence[Entry]
    unknown: frozenset[Unknown] = frozenset()
    to_upright: Floats = field(default_factory=lambda: np.eye(4))


@dataclass(frozen=True, eq=False)
class CalibrationFormat:
    """One kind of calibration file."""

    name: str
    suffixes: tuple[str, ...]  # of the files in a recording that are worth a look
    recognises: Callable[[Path], bool]
    read: Callable[[Path], Listing]  # from any one of its files, if it has several


def marked(marker: str) -> Callable[[Path], bool]:
    """Recognises a file by a pattern that is found near its start, and in no other format."""
    return lambda path: bool(re.search(marker, read_head(path), re.MULTILINE))


def few(cameras: Iterable[Item]) -> list[Item]:
    """The cameras, unless there are more than any rig has."""
    first = list(islice(cameras, _MOST_CAMERAS + 1))
    if len(first) > _MOST_CAMERAS:
        raise ValueError(f"it lists more than the limit of {_MOST_CAMERAS:,} cameras")
    return first


def text_of(path: Path) -> str:
    """All of a calibration file."""
    return read_text(path, _LIMIT_MB)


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
    if np.abs(array).max(initial=0) > _FURTHEST:
        raise ValueError(f"the {what} holds a value past the limit of {_FURTHEST:g}")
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
    if min(width, height) < 1 or max(width, height) > _LARGEST_SIDE_PX:
        raise ValueError(f"the {what}, {width}x{height}, is not from 1 to {_LARGEST_SIDE_PX} px")
    return width, height


def _matrix(value: ArrayLike, what: str) -> Floats:
    matrix = numbers(value, (3, 3), what)
    if min(matrix[0, 0], matrix[1, 1]) <= 0:
        raise ValueError(f"the {what} has a focal length that is not positive")
    if min(matrix[0, 0], matrix[1, 1]) < _SHORTEST_FOCAL_PX:
        raise ValueError(f"the {what} has a focal length that is too short to be in pixels")
    if matrix[1, 0] or not np.allclose(matrix[2], [0, 0, 1]):
        raise ValueError(f"the {what} is not of the form [[fx, s, cx], [0, fy, cy], [0, 0, 1]]")
    return matrix


def _rotation(value: ArrayLike, what: str) -> Floats:
    matrix = numbers(value, (3, 3), what)
    left, stretch, right = np.linalg.svd(matrix)
    if np.abs(stretch - 1).max() > _ROTATION_TOLERANCE or np.linalg.det(matrix) < 0:
        raise ValueError(f"the {what} stretches or mirrors, so it is not a rotation")
    return left @ right  # without the file's rounding, so that its transpose is its inverse


def _distortion(value: ArrayLike, fisheye: bool, what: str) -> Floats:
    terms = numbers(value, (-1,), what)
    allowed = _FISHEYE_TERMS if fisheye else _LENS_TERMS
    if len(terms) not in allowed:
        raise ValueError(f"the {what} has {len(terms)} terms, not {' or '.join(map(str, allowed))}")
    return terms
