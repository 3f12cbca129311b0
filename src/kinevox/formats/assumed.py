"""Stand-in cameras for footage that has no calibration."""

from collections.abc import Mapping, Sequence

import numpy as np

from kinevox.core.camera import Camera, level_axes
from kinevox.core.rig import Rig, Unknown
from kinevox.formats.keypoints.view import KeypointView
from kinevox.formats.pictures.source import PictureSource
from kinevox.formats.sizes import size_around

# Against the picture's longer side: the 67 degrees of a phone's main camera, 26 mm on 35 mm film.
_PHONE_FOCAL_SHARE = 0.75
_ALONE: frozenset[Unknown] = frozenset({"up", "lenses"})


def assumed_rig(
    names: Sequence[str],
    pictures: Mapping[str, PictureSource],
    keypoints: Mapping[str, KeypointView],
    image_size: tuple[int, int] | None,
    *,
    alone: bool,
) -> Rig:
    """Level cameras at the origin that look along +Y. One that is `alone` defines its world."""
    sizes = [
        pictures[name].size
        if name in pictures
        else image_size or size_around(keypoints[name].sample_px, (1, 1))
        for name in names
    ]
    cameras = tuple(map(_camera, names, sizes))
    return Rig(cameras, unknown=_ALONE if alone else _ALONE | {"unit", "poses"})


def _camera(name: str, size: tuple[int, int]) -> Camera:
    focal = _PHONE_FOCAL_SHARE * max(size)
    matrix = np.array([[focal, 0, (size[0] - 1) / 2], [0, focal, (size[1] - 1) / 2], [0, 0, 1]])
    return Camera(name, size, matrix, level_axes(np.array([0.0, 1, 0])), np.zeros(3))
