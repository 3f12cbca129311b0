"""Draws skeletons as a camera sees them, and saves such pictures."""

from pathlib import Path

import cv2
import numpy as np

from kinevox.core.arrays import Floats, Image, Ints
from kinevox.core.camera import Camera
from kinevox.core.colours import Colour, track_colour
from kinevox.core.rig import Rig
from kinevox.core.skeleton import BONES, JOINT_NAMES
from kinevox.storage.signature import signing

WHITE: Colour = (235, 235, 235)
BACKGROUND: Colour = (24, 26, 32)
LINES = np.array([*BONES, (3, 5), (4, 6)])  # and from each ear to its shoulder
IS_LEFT_LINE = np.array([name.startswith("left") for name in JOINT_NAMES])[LINES].all(1)
_FRACTION_BITS = 4  # OpenCV takes positions between pixels as fixed-point numbers


def draw_lines(canvas: Image, ends: Floats, colour: Colour, thickness: int = 1) -> None:
    """Those of the lines (N, 2, 2), in pixels, that have both their ends."""
    lines = np.round(ends[np.isfinite(ends).all((1, 2))] * 2**_FRACTION_BITS).astype(np.int32)
    cv2.polylines(canvas, list(lines), False, colour, thickness, cv2.LINE_AA, _FRACTION_BITS)


def draw_people(canvas: Image, camera: Camera, joints: Floats, tracks: Ints) -> None:
    """People (P, 23, 3) in their tracks' colours, paler on their left, with numbers overhead.

    The canvas shows the camera's whole picture, at any scale.
    """
    pixels = pixels_in(canvas.shape[1::-1], camera, joints)
    for pose, track in zip(pixels, tracks.tolist(), strict=True):
        draw_lines(canvas, pose[LINES[~IS_LEFT_LINE]], track_colour(track), 2)
        draw_lines(canvas, pose[LINES[IS_LEFT_LINE]], track_colour(track, pale=True), 2)
        x, y = pose[0]
        if np.isfinite(x):
            write(canvas, str(track), (int(x) - 5, int(y) - 18), track_colour(track))


def write(canvas: Image, text: str, place: tuple[int, int], colour: Colour = WHITE) -> None:
    for shift, ink in ((1, (0, 0, 0)), (0, colour)):
        corner = (place[0] + shift, place[1] + shift)
        cv2.putText(canvas, text, corner, cv2.FONT_HERSHEY_SIMPLEX, 0.55, ink, 1, cv2.LINE_AA)


def pixels_in(size: tuple[int, ...], camera: Camera, points: Floats) -> Floats:
    """In the picture scaled to `size`. NaN well outside it, as a lens can fold such points back."""
    points = points.astype(float)
    near = camera.margin(points) > -0.2 * np.linalg.norm(points - camera.centre, axis=-1)
    scale = np.array(size) / camera.size
    return np.where(near[..., None], (camera.project(points) + 0.5) * scale - 0.5, np.nan)


def upright(rig: Rig, points: Floats) -> Floats:
    """From the calibration's axes (..., 3) to the world with Z up and the floor at zero."""
    return points @ rig.to_upright[:3, :3].T + rig.to_upright[:3, 3]


def encoded(picture: Image, suffix: str, jpeg_quality: int | None = None) -> bytes:
    """As a file with that extension holds it."""
    options = [cv2.IMWRITE_JPEG_QUALITY, jpeg_quality] if jpeg_quality else []
    return cv2.imencode(suffix, cv2.cvtColor(picture, cv2.COLOR_RGB2BGR), options)[1].tobytes()


def save_image(picture: Image, path: Path) -> None:
    """In the image format that the extension names."""
    with signing(path) as temporary:
        temporary.write_bytes(encoded(picture, path.suffix.lower()))
