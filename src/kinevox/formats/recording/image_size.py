"""Fits a camera's intrinsics to the size and orientation of its footage."""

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
_OBLONG = 1.1  # sides closer than this do not tell portrait from landscape
# Between the sizes that cameras and converters offer.
_USUAL_SCALES = np.array([1 / 4, 1 / 3, 1 / 2, 2 / 3, 1, 3 / 2, 2, 3, 4])
# Fractions of the size and of the keypoints: detectors place few joints far outside the image.
_MARGIN = 0.1
_MAX_OUTSIDE = 0.25


def fit_to_footage(
    entry: Entry, source: ImageSource | None, keypoints: KeypointView | None
) -> tuple[Camera, KeypointView | None]:
    """The camera as it filmed this footage, and the keypoints in its pixels."""
    if source and source.stored_size != source.size:
        return as_displayed(*fit_to_footage(*as_stored(entry, source), keypoints), source.size)
    upright = bool(keypoints and stand_upright(keypoints.sample))
    turns = _quarter_turns(entry, source, upright)
    camera = entry.camera.rotated(turns)
    if not entry.posed:  # a default camera is level with its footage, however that was rotated
        camera = replace(camera, rotation=entry.camera.rotation)
    if source:
        fit = _fit_to_images if entry.sized else _fit_guess_to_images
        camera = fit(_windowed(camera, source) if entry.windowed else camera, source)
    if keypoints is None:
        return camera, None
    if keypoints.normalised:
        keypoints = in_pixels(keypoints, camera.size if source or entry.sized else None)
    elif turns and not upright:
        keypoints = _rotated_if_upright(keypoints, camera, turns)
    if not source and not entry.sized:
        keypoints = replace(keypoints, guessed_size=camera.size)
    return around(camera, keypoints), keypoints


def around(camera: Camera, keypoints: KeypointView) -> Camera:
    """The camera, grown to hold the keypoints if its size is only a guess."""
    guess = keypoints.guessed_size
    return replace(camera, size=size_around(keypoints.sample_px, guess)) if guess else camera


def lie_inside(camera: Camera, keypoints: Floats) -> bool:
    """Whether keypoints (N, 2) can have been found in the camera's images."""
    return bool(_outside(camera, keypoints).sum() <= _MAX_OUTSIDE * len(keypoints))


def first_size_mismatch(cameras: Sequence[Camera], views: Sequence[KeypointView]) -> str | None:
    """A message, if some keypoints were found in larger images than their camera's."""
    for camera, view in zip(cameras, views, strict=False):
        if not lie_inside(camera, view.sample_px):
            return (
                f"{view.source.path} has {_outside(camera, view.sample_px).mean():.0%} of its "
                f"keypoints outside the {_text(camera.size)} image of camera {camera.name}. "
                "Detect them in images of that size and orientation."
            )
    return None


def in_pixels(keypoints: KeypointView, size: tuple[int, int] | None) -> KeypointView:
    """Normalised keypoints, scaled to an image of that size."""
    if size is None or not (keypoints.layout and keypoints.layout.normalised):
        raise KinevoxError(
            f"{keypoints.source.path} has keypoints in normalised coordinates, not in pixels. "
            "Export them in pixels (in OpenPose, with --keypoint_scale 0)."
        )
    return keypoints.mapped(np.column_stack([np.diag(size), [0, 0]]))


def size_around(keypoints: Floats, minimum: tuple[int, int]) -> tuple[int, int]:
    """A guessed size, grown to hold the keypoints (N, 2)."""
    width, height = np.ceil(np.vstack([keypoints, minimum]).max(0))
    return int(width), int(height)


def _quarter_turns(entry: Entry, source: ImageSource | None, upright: bool) -> int:
    """The counter-clockwise quarter turns from the calibrated image to the footage."""
    if source is None:
        return entry.quarter_turns if upright else 0
    if _orientation(source.size) * _orientation(entry.camera.size) < 0:
        # A tool that ignores a video's rotation tag calibrates its images as they are stored.
        return next((n for n in (source.quarter_turns, entry.quarter_turns) if n % 2), 0)
    return 2 if entry.quarter_turns == 2 and (upright or source.quarter_turns % 4 == 2) else 0


def _rotated_if_upright(keypoints: KeypointView, camera: Camera, turns: int) -> KeypointView:
    """The detector, like the calibration, may have seen the images in the sensor's orientation."""
    sensor = camera.rotated(-turns)
    homography = camera.matrix @ camera.rotation @ sensor.rotation.T @ np.linalg.inv(sensor.matrix)
    rotated = keypoints.mapped(homography[:2])
    return rotated if stand_upright(rotated.sample) else keypoints


def _orientation(size: tuple[int, int]) -> int:
    """1 for landscape, -1 for portrait."""
    return (size[0] > _OBLONG * size[1]) - (size[1] > _OBLONG * size[0])


def _windowed(camera: Camera, source: ImageSource) -> Camera:
    """The camera for a centre crop of its sensor, unless the images were only downscaled."""
    cut = np.subtract(camera.size, source.size)
    ratios = np.divide(camera.size, source.size)
    if cut.min() < 0 or not cut.any() or (ratios == ratios[0].round()).all():
        return camera
    warnings.warn(
        f"{source.path} is taken for the middle of camera {camera.name}'s {_text(camera.size)} "
        "sensor. If it was scaled instead, use the camera's own video.",
        stacklevel=2,
    )
    matrix = camera.matrix.copy()
    matrix[:2, 2] -= cut / 2
    return replace(camera, size=source.size, matrix=matrix)


def _fit_to_images(camera: Camera, source: ImageSource) -> Camera:
    """The camera for images that are the calibrated ones, padded or uniformly scaled."""
    # Padding changes the longer side by the smaller fraction.
    for scale in (1, max(source.size) / max(camera.size)):
        if np.abs(np.multiply(camera.size, scale) - source.size).max() <= _PADDING_PX:
            return camera.resized(source.size, scale, scale)
    raise _size_error(camera, source, "at")


def _fit_guess_to_images(camera: Camera, source: ImageSource) -> Camera:
    """The same for a camera whose size is only twice its principal point."""
    if _orientation(source.size) * _orientation(camera.size) < 0:
        raise _size_error(camera, source, "at about")
    ratios = np.divide(source.size, camera.size)
    across, down = _USUAL_SCALES[np.abs(np.log(ratios[:, None] / _USUAL_SCALES)).argmin(1)]
    if 1 in (across, down):
        return replace(camera, size=source.size)
    if across != down:
        raise _size_error(camera, source, "at about")
    warnings.warn(
        f"The calibration of camera {camera.name} states no image size. By its principal point, "
        f"{source.path} is {across:.3g} times that size, and is used so.",
        stacklevel=2,
    )
    return camera.resized(source.size, across, across)


def _size_error(camera: Camera, source: ImageSource, at: str) -> KinevoxError:
    rotated = _orientation(source.size) * _orientation(camera.size) < 0
    remedy = "Rotate the footage to match the calibration" if rotated else "Use uncropped footage"
    return KinevoxError(
        f"{source.path} is {_text(source.size)} pixels, but camera {camera.name} was "
        f"calibrated {at} {_text(camera.size)}. {remedy}, or calibrate at this size."
    )


def _outside(camera: Camera, keypoints: Floats) -> Mask:
    return np.any(keypoints > np.multiply(camera.size, 1 + _MARGIN), axis=1)


def _text(size: tuple[int, int]) -> str:
    return f"{size[0]}x{size[1]}"
