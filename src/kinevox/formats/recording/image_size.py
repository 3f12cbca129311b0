"""Brings a camera into line with the size and the direction of what it filmed."""

import warnings
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kinevox.core.arrays import Floats, Mask
from kinevox.core.camera import Camera
from kinevox.core.errors import KinevoxError
from kinevox.formats.calibrations.listing import Entry
from kinevox.formats.keypoints.shapes import stand_upright
from kinevox.formats.keypoints.view import KeypointView
from kinevox.formats.recording.anamorphic import as_displayed, as_stored
from kinevox.formats.video.source import ImageSource

_PADDING_PX = 15  # codecs pad the right and the bottom to a multiple of 16
_OBLONG = 1.1  # sides closer than this do not tell which way a picture lies
# Between the sizes that cameras and converters offer.
_USUAL_SCALES = np.array([1 / 4, 1 / 3, 1 / 2, 2 / 3, 1, 3 / 2, 2, 3, 4])
# Detectors place joints a little outside the picture, but not many of them far outside.
_MARGIN_SHARE = 0.1
_OUTSIDE_SHARE = 0.25


def fit_to_footage(
    entry: Entry, pictures: ImageSource | None, keypoints: KeypointView | None
) -> tuple[Camera, KeypointView | None]:
    """The camera as it filmed this footage, and the keypoints in its pixels."""
    if pictures and pictures.stored_size != pictures.size:
        return as_displayed(*fit_to_footage(*as_stored(entry, pictures), keypoints), pictures.size)
    upright = bool(keypoints and stand_upright(keypoints.sample))
    turns = _turns(entry, pictures, upright)
    camera = entry.camera.turned(turns)
    if not entry.posed:  # a stand-in is level with its footage, however that was turned
        camera = replace(camera, rotation=entry.camera.rotation)
    if pictures:
        fit = _fit_to_pictures if entry.sized else _fit_guess_to_pictures
        camera = fit(_windowed(camera, pictures) if entry.windowed else camera, pictures)
    if keypoints is None:
        return camera, None
    if keypoints.in_shares:
        keypoints = in_pixels(keypoints, camera.size if pictures or entry.sized else None)
    elif turns and not upright:
        keypoints = _turned_if_upright(keypoints, camera, turns)
    if not pictures and not entry.sized:
        keypoints = replace(keypoints, guessed_size=camera.size)
    return around(camera, keypoints), keypoints


def around(camera: Camera, keypoints: KeypointView) -> Camera:
    """The camera, grown to hold the keypoints if its size is only a guess."""
    guess = keypoints.guessed_size
    return replace(camera, size=size_around(keypoints.sample_px, guess)) if guess else camera


def lie_inside(camera: Camera, keypoints: Floats) -> bool:
    """Whether keypoints (N, 2) can have been found in the camera's images."""
    return bool(_outside(camera, keypoints).sum() <= _OUTSIDE_SHARE * len(keypoints))


def first_size_mismatch(cameras: Sequence[Camera], views: Sequence[KeypointView]) -> str | None:
    """A message, if some keypoints were found in larger images than their camera's."""
    for camera, view in zip(cameras, views, strict=False):
        if not lie_inside(camera, view.sample_px):
            return (
                f"{view.source.path} has {_outside(camera, view.sample_px).mean():.0%} of its "
                f"keypoints outside the {_text(camera.size)} picture of camera {camera.name}. "
                "Detect them in pictures of that size and direction."
            )
    return None


def in_pixels(keypoints: KeypointView, size: tuple[int, int] | None) -> KeypointView:
    """Keypoints that are shares of a picture of that size."""
    if size is None or not (keypoints.layout and keypoints.layout.in_shares):
        raise KinevoxError(
            f"{keypoints.source.path} has keypoints in shares of the picture, not in pixels. "
            "Export them in pixels (in OpenPose, with --keypoint_scale 0)."
        )
    return keypoints.mapped(np.column_stack([np.diag(size), [0, 0]]))


def size_around(keypoints: Floats, least: tuple[int, int]) -> tuple[int, int]:
    """A guessed size, grown to hold the keypoints (N, 2)."""
    width, height = np.ceil(np.vstack([keypoints, least]).max(0))
    return int(width), int(height)


def _turns(entry: Entry, pictures: ImageSource | None, upright: bool) -> int:
    """The counter-clockwise quarter turns from the calibrated picture to the footage."""
    if pictures is None:
        return entry.turns if upright else 0
    if _lie(pictures.size) * _lie(entry.camera.size) < 0:
        # A tool that ignores a video's rotation tag calibrates its pictures as they are stored.
        return next((turns for turns in (pictures.quarter_turns, entry.turns) if turns % 2), 0)
    return 2 if entry.turns == 2 and (upright or pictures.quarter_turns % 4 == 2) else 0


def _turned_if_upright(keypoints: KeypointView, camera: Camera, turns: int) -> KeypointView:
    """The detector, like the calibration, may have seen the pictures as the sensor lay."""
    sensor = camera.turned(-turns)
    turning = camera.matrix @ camera.rotation @ sensor.rotation.T @ np.linalg.inv(sensor.matrix)
    turned = keypoints.mapped(turning[:2])
    return turned if stand_upright(turned.sample) else keypoints


def _lie(size: tuple[int, int]) -> int:
    """1 for landscape, -1 for portrait."""
    return (size[0] > _OBLONG * size[1]) - (size[1] > _OBLONG * size[0])


def _windowed(camera: Camera, pictures: ImageSource) -> Camera:
    """The camera that films only the middle of its sensor, unless the pictures were just shrunk."""
    cut = np.subtract(camera.size, pictures.size)
    shrunk = np.divide(camera.size, pictures.size)
    if cut.min() < 0 or not cut.any() or (shrunk == shrunk[0].round()).all():
        return camera
    warnings.warn(
        f"{pictures.path} is taken for the middle of camera {camera.name}'s {_text(camera.size)} "
        "sensor. If it was scaled instead, use the camera's own video.",
        stacklevel=2,
    )
    matrix = camera.matrix.copy()
    matrix[:2, 2] -= cut / 2
    return replace(camera, size=pictures.size, matrix=matrix)


def _fit_to_pictures(camera: Camera, pictures: ImageSource) -> Camera:
    """The camera for pictures that are the calibrated ones, padded or uniformly scaled."""
    # Padding changes the longer side by the smaller share.
    for scale in (1, max(pictures.size) / max(camera.size)):
        if np.abs(np.multiply(camera.size, scale) - pictures.size).max() <= _PADDING_PX:
            return camera.resized(pictures.size, scale, scale)
    raise _misfit(camera, pictures, "at")


def _fit_guess_to_pictures(camera: Camera, pictures: ImageSource) -> Camera:
    """The same for a camera whose size is only twice its principal point."""
    if _lie(pictures.size) * _lie(camera.size) < 0:
        raise _misfit(camera, pictures, "at about")
    ratios = np.divide(pictures.size, camera.size)
    across, down = _USUAL_SCALES[np.abs(np.log(ratios[:, None] / _USUAL_SCALES)).argmin(1)]
    if 1 in (across, down):
        return replace(camera, size=pictures.size)
    if across != down:
        raise _misfit(camera, pictures, "at about")
    warnings.warn(
        f"The calibration of camera {camera.name} states no image size. By its principal point, "
        f"{pictures.path} is {across:.3g} times that size, and is used so.",
        stacklevel=2,
    )
    return camera.resized(pictures.size, across, across)


def _misfit(camera: Camera, pictures: ImageSource, at: str) -> KinevoxError:
    turned = _lie(pictures.size) * _lie(camera.size) < 0
    remedy = "Turn the footage as it was when calibrated" if turned else "Use uncropped footage"
    return KinevoxError(
        f"{pictures.path} is {_text(pictures.size)} pixels, but camera {camera.name} was "
        f"calibrated {at} {_text(camera.size)}. {remedy}, or calibrate at this size."
    )


def _outside(camera: Camera, keypoints: Floats) -> Mask:
    return np.any(keypoints > np.multiply(camera.size, 1 + _MARGIN_SHARE), axis=1)


def _text(size: tuple[int, int]) -> str:
    return f"{size[0]}x{size[1]}"
