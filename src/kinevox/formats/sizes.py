"""Brings a camera's image size into line with what it filmed."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from kinevox.core.arrays import Floats
from kinevox.core.camera import Camera
from kinevox.core.errors import KinevoxError
from kinevox.formats.calibrations.calibration import Entry
from kinevox.formats.keypoints.view import KeypointView
from kinevox.formats.pictures.source import PictureSource

_PADDING_PX = 15  # codecs pad the right and the bottom to a multiple of 16
# Detectors place joints a little outside the picture, but not many of them far outside.
_MARGIN_SHARE = 0.1
_OUTSIDE_SHARE = 0.25


def fit_size(
    entry: Entry, pictures: PictureSource | None, keypoints: KeypointView | None
) -> Camera:
    """The camera as it filmed this footage."""
    camera, stated = entry.camera, entry.sized
    if pictures and stated:
        camera = _fit_to_pictures(camera, pictures.size, pictures.path)
    elif pictures:
        camera = replace(camera, size=pictures.size)
    elif keypoints and not stated:
        camera = replace(camera, size=size_around(keypoints.sample_px, camera.size))
    if keypoints:
        _require_keypoints_inside(camera, keypoints.sample_px, keypoints.source.path)
    return camera


def _fit_to_pictures(camera: Camera, size: tuple[int, int], path: Path) -> Camera:
    """The camera for pictures that are the calibrated ones, padded or uniformly scaled."""
    # Padding changes the longer side by the smaller share.
    for scale in (1, max(size) / max(camera.size)):
        if np.abs(np.multiply(camera.size, scale) - size).max() <= _PADDING_PX:
            # Pixels are counted from their centres, and scaling keeps the picture's corner fixed.
            shift = (scale - 1) / 2
            scaling = np.array([[scale, 0, shift], [0, scale, shift], [0, 0, 1]])
            return replace(camera, size=size, matrix=scaling @ camera.matrix)
    turned = (size[0] > size[1]) != (camera.size[0] > camera.size[1])
    remedy = "Turn the footage as it was when calibrated" if turned else "Use uncropped footage"
    raise KinevoxError(
        f"{path} is {_text(size)} pixels, but camera {camera.name} was calibrated at "
        f"{_text(camera.size)}. {remedy}, or calibrate at this size."
    )


def size_around(keypoints: Floats, least: tuple[int, int]) -> tuple[int, int]:
    """A guessed size, grown to hold the keypoints (N, 2)."""
    width, height = np.ceil(np.vstack([keypoints, least]).max(0))
    return int(width), int(height)


def _require_keypoints_inside(camera: Camera, keypoints: Floats, path: Path) -> None:
    """Refuses keypoints (N, 2) that were found in larger pictures than the camera's."""
    outside = (keypoints > np.multiply(camera.size, 1 + _MARGIN_SHARE)).any(1)
    if outside.sum() > _OUTSIDE_SHARE * len(keypoints):
        raise KinevoxError(
            f"{path} has {outside.mean():.0%} of its keypoints outside the {_text(camera.size)} "
            f"picture of camera {camera.name}. Detect them in pictures of that size and direction."
        )


def _text(size: tuple[int, int]) -> str:
    return f"{size[0]}x{size[1]}"
