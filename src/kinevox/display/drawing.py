"""Draws skeletons as a camera sees them, and saves such images."""

from pathlib import Path

import cv2
import numpy as np

from kinevox.core.arrays import Floats, Image, Ints
from kinevox.core.camera import Camera
from kinevox.core.colours import Colour, track_colour
from kinevox.core.hand import HAND_BONES
from kinevox.core.skeleton import BONES, EARS, JOINT_NAMES, NOSE, SHOULDERS
from kinevox.formats.video.images import encode_image
from kinevox.storage.signature import signing

WHITE: Colour = (235, 235, 235)
BACKGROUND: Colour = (24, 26, 32)
LINES = np.array([*BONES, *zip(EARS, SHOULDERS, strict=True)])
IS_LEFT_LINE = np.array([name.startswith("left") for name in JOINT_NAMES])[LINES].all(1)
_FRACTION_BITS = 4  # OpenCV takes positions between pixels as fixed-point numbers


def draw_lines(canvas: Image, ends: Floats, colour: Colour, thickness: int = 1) -> None:
    """Those of the lines (N, 2, 2), in pixels, that have both their ends."""
    lines = np.round(ends[np.isfinite(ends).all((1, 2))] * 2**_FRACTION_BITS).astype(np.int32)
    cv2.polylines(canvas, list(lines), False, colour, thickness, cv2.LINE_AA, _FRACTION_BITS)


def draw_people(
    canvas: Image, camera: Camera, joints: Floats, tracks: Ints, hands: Floats | None = None
) -> None:
    """People (P, 23, 3) in their tracks' colours, paler on their left, with numbers overhead.

    The canvas shows the camera's whole image, at any scale. `hands` are (P, 2, 21, 3).
    """
    pixels = project_scaled(canvas.shape[1::-1], camera, joints)
    for pose, track in zip(pixels, tracks.tolist(), strict=True):
        draw_lines(canvas, pose[LINES[~IS_LEFT_LINE]], track_colour(track), 2)
        draw_lines(canvas, pose[LINES[IS_LEFT_LINE]], track_colour(track, pale=True), 2)
        x, y = pose[NOSE]
        if np.isfinite(x):
            draw_text(canvas, str(track), (int(x) - 5, int(y) - 18), track_colour(track))
    if hands is not None:
        pairs = project_scaled(canvas.shape[1::-1], camera, hands)[:, :, HAND_BONES]
        for (left, right), track in zip(pairs, tracks.tolist(), strict=True):
            draw_lines(canvas, np.vstack([left, right]), BACKGROUND, 2)  # or skin would hide them
            draw_lines(canvas, right, track_colour(track))
            draw_lines(canvas, left, track_colour(track, pale=True))


def draw_text(canvas: Image, text: str, position: tuple[int, int], colour: Colour = WHITE) -> None:
    for shift, shade in ((1, (0, 0, 0)), (0, colour)):
        corner = (position[0] + shift, position[1] + shift)
        cv2.putText(canvas, text, corner, cv2.FONT_HERSHEY_SIMPLEX, 0.55, shade, 1, cv2.LINE_AA)


def project_scaled(size: tuple[int, ...], camera: Camera, points: Floats) -> Floats:
    """Pixels in the image scaled to `size`. NaN well outside, where distortion can fold back."""
    points = points.astype(float)
    near = camera.margin(points) > -0.2 * np.linalg.norm(points - camera.centre, axis=-1)
    scale = np.array(size) / camera.size
    return np.where(near[..., None], (camera.project(points) + 0.5) * scale - 0.5, np.nan)


def save_image(image: Image, path: Path) -> None:
    """In the image format that the extension names."""
    with signing(path) as temporary:
        temporary.write_bytes(encode_image(image, path.suffix.lower()))
