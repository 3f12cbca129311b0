"""Default cameras for footage that has no calibration."""

import math
from dataclasses import replace

import numpy as np

from kinevox.core.camera import Camera, level_axes
from kinevox.core.rig import Rig, Unknown
from kinevox.formats.calibrations.checks import pinhole
from kinevox.formats.calibrations.listing import Entry
from kinevox.formats.keypoints.view import KeypointView
from kinevox.formats.recording.image_size import in_pixels, size_around
from kinevox.formats.video.images import equivalent_focal_mm
from kinevox.formats.video.source import ImageSource

# A lone camera defines its own world, in metres.
UNKNOWN_ALONE: frozenset[Unknown] = frozenset({"up", "lenses"})
UNKNOWN_TOGETHER: frozenset[Unknown] = UNKNOWN_ALONE | {"unit", "poses"}
# Against the image's longer side: the 67 degrees of a phone's main camera, 26 mm on 35 mm film.
_PHONE_FOCAL_RATIO = 0.75
_FILM_DIAGONAL_MM = math.hypot(36, 24)


def default_rig(*, alone: bool) -> Rig:
    """What is unknown without a calibration, as a rig with no cameras yet."""
    return Rig((), unknown=UNKNOWN_ALONE if alone else UNKNOWN_TOGETHER)


def assumed_entry(
    name: str,
    source: ImageSource | None,
    keypoints: KeypointView | None,
    image_size: tuple[int, int] | None,
) -> Entry:
    """A default camera with a photo's EXIF focal length, or else with a phone's."""
    size = source.size if source else image_size
    if size is None and keypoints:
        seen = in_pixels(keypoints, None) if keypoints.normalised else keypoints
        size = size_around(seen.sample_px, (1, 1))
    width, height = size or (1, 1)
    focal = _PHONE_FOCAL_RATIO * max(width, height)
    if source and (millimetres := equivalent_focal_mm(source.path)):
        focal = millimetres / _FILM_DIAGONAL_MM * math.hypot(width, height)
    matrix = pinhole(focal, focal, (width - 1) / 2, (height - 1) / 2)
    return Entry(at_origin(Camera(name, (width, height), matrix, np.eye(3), np.zeros(3))))


def at_origin(camera: Camera) -> Camera:
    """The camera with default extrinsics: level, at the origin, and looking along +Y."""
    return replace(camera, rotation=level_axes(np.array([0.0, 1, 0])), translation=np.zeros(3))
