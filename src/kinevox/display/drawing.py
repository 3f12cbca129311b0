"""Draws skeletons as a camera sees them."""

import colorsys

import cv2
import numpy as np

from kinevox.core.arrays import Floats, Image, Ints
from kinevox.core.camera import Camera
from kinevox.core.skeleton import BONES, JOINT_NAMES

Colour = tuple[int, int, int]

WHITE: Colour = (235, 235, 235)
_LINES = np.array([*BONES, (3, 5), (4, 6)])  # and from each ear to its shoulder
_IS_LEFT = np.array([name.startswith("left") for name in JOINT_NAMES])
_GOLDEN_TURN = 0.618  # of the colour wheel, which keeps any run of tracks far apart
_FRACTION_BITS = 4  # OpenCV takes positions between pixels as fixed-point numbers


def track_colour(track: int, *, pale: bool = False) -> Colour:
    red, green, blue = colorsys.hsv_to_rgb(
        (0.08 + track * _GOLDEN_TURN) % 1, 0.35 if pale else 0.9, 255
    )
    return round(red), round(green), round(blue)


def draw_lines(
    canvas: Image, camera: Camera, ends: Floats, colour: Colour, thickness: int = 1
) -> None:
    """Lines (N, 2, 3) in the world. The canvas shows the camera's whole picture, at any scale."""
    pixels = _pixels(canvas, camera, ends)
    lines = np.round(pixels[np.isfinite(pixels).all((1, 2))] * 2**_FRACTION_BITS).astype(np.int32)
    cv2.polylines(canvas, list(lines), False, colour, thickness, cv2.LINE_AA, _FRACTION_BITS)


def draw_people(canvas: Image, camera: Camera, joints: Floats, tracks: Ints) -> None:
    """People (P, 23, 3) in their tracks' colours, paler on their left, with numbers overhead."""
    left = _IS_LEFT[_LINES].all(1)
    for pose, track in zip(joints, tracks.tolist(), strict=True):
        draw_lines(canvas, camera, pose[_LINES[~left]], track_colour(track), 2)
        draw_lines(canvas, camera, pose[_LINES[left]], track_colour(track, pale=True), 2)
        x, y = _pixels(canvas, camera, pose[0])
        if np.isfinite(x):
            write(canvas, str(track), (int(x) - 5, int(y) - 18), track_colour(track))


def write(canvas: Image, text: str, place: tuple[int, int], colour: Colour = WHITE) -> None:
    for shift, ink in ((1, (0, 0, 0)), (0, colour)):
        corner = (place[0] + shift, place[1] + shift)
        cv2.putText(canvas, text, corner, cv2.FONT_HERSHEY_SIMPLEX, 0.55, ink, 1, cv2.LINE_AA)


def _pixels(canvas: Image, camera: Camera, points: Floats) -> Floats:
    """NaN for points well outside the picture, which a lens's polynomial can fold back into it."""
    points = points.astype(float)
    near = camera.margin(points) > -0.2 * np.linalg.norm(points - camera.centre, axis=-1)
    scale = np.array(canvas.shape[1::-1]) / camera.size
    return np.where(near[..., None], (camera.project(points) + 0.5) * scale - 0.5, np.nan)
