"""Rendered footage of a calibration board, with exact truth."""

from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from kinevox.calibration.solving import Board
from kinevox.core.arrays import Floats, Image
from kinevox.core.camera import Camera, aimed_camera, level_axes
from kinevox.core.rig import Rig

_SQUARE_PX = 48
_NOISE = 2.0  # grey levels
_WALL = 110


def board_rig(rng: np.random.Generator, views: int, size: tuple[int, int]) -> Rig:
    """Cameras 70 degrees apart, 2.5 m from the middle, with strong distortion."""
    cameras = []
    for view in range(views):
        heading = np.radians(70) * view
        centre = np.array([2.5 * np.cos(heading), 2.5 * np.sin(heading), rng.uniform(1.7, 2.1)])
        camera = aimed_camera(
            f"cam{view}", centre, np.array([0, 0, 0.8]), rng.uniform(0.8, 0.95), size
        )
        camera.matrix[:2, 2] += rng.normal(0, 0.01, 2) * size
        distortion = rng.uniform([-0.15, 0.02, -0.001, -0.001, 0], [-0.03, 0.08, 0.001, 0.001, 0])
        cameras.append(replace(camera, distortion=distortion))
    return Rig(tuple(cameras))


def board_path(progress: Floats, views: int) -> tuple[Floats, Floats]:
    """Rotations (T, 3, 3) and positions (T, 3) as `progress` (T,) goes from 0 to 1.

    The board is waved before each of a `board_rig`'s cameras in turn, and ends on the floor.
    """
    phase = 2 * np.pi * progress[:, None] * (views + 1)
    heading = np.radians(70) * (progress * 1.1 * views - 0.5)
    outward = np.column_stack([np.cos(heading), np.sin(heading), 0.3 + 0 * heading])
    wobble = 0.45 * np.sin(phase * [1.7, 1.1, 0.6] + [0, 1, 2])
    held = level_axes(-outward).transpose(0, 2, 1) @ Rotation.from_rotvec(wobble).as_matrix()
    position = (
        0.4 * outward
        + [0, 0, 0.95]
        + [0.5, 0.5, 0.35] * np.sin(phase * [0.9, 1.3, 1.9] + [2, 0, 1])
    )
    down = np.clip((progress - 0.85) / 0.1, 0, 1)[:, None]
    down = down**2 * (3 - 2 * down)
    lying = np.diag([1.0, -1, -1])
    rest = Rotation.from_matrix(lying.T @ held)
    return lying @ Rotation.from_rotvec((1 - down) * rest.as_rotvec()).as_matrix(), (
        1 - down
    ) * position


def printed(
    board: Board, dictionary: int = cv2.aruco.DICT_4X4_50, marker_share: float = 0.75
) -> Floats:
    """The board's face in grey, with a white margin of one square."""
    if board.charuco:
        markers = cv2.aruco.getPredefinedDictionary(dictionary)
        pattern = cv2.aruco.CharucoBoard((board.columns, board.rows), 1, marker_share, markers)
        face = pattern.generateImage((board.columns * _SQUARE_PX, board.rows * _SQUARE_PX))
    else:
        squares = np.indices((board.rows, board.columns)).sum(0) % 2
        face = np.kron(squares, np.full((_SQUARE_PX, _SQUARE_PX), 255))
    face = np.pad(face, _SQUARE_PX, constant_values=255).astype(np.float32)
    return np.asarray(cv2.GaussianBlur(25 + 0.8 * face, (0, 0), 0.9), np.float32)


def film_board(
    rng: np.random.Generator,
    camera: Camera,
    board: Board,
    face: Floats,
    path: tuple[Floats, Floats],
) -> Iterator[Image]:
    """An image for each pose of the path. Every pixel's ray is traced, with distortion."""
    pixels = np.indices(camera.size, float).T.copy()
    rays = np.ascontiguousarray(camera.directions(pixels), np.float32)
    middle = (np.array(face.shape[::-1]) - 1) / 2
    noise = rng.normal(0, _NOISE, (2 * len(rays), rays.shape[1])).astype(np.float32)
    for rotation, position in zip(*path, strict=True):
        eye = (camera.centre - position) @ rotation * _SQUARE_PX / board.square_m
        grey: np.ndarray = np.full(rays.shape[:2], _WALL, np.float32)
        if eye[2] < 0:
            x, y, z = cv2.split(cv2.transform(rays, rotation.T))
            reach = np.float32(-eye[2]) / np.maximum(z, 1e-3)
            left, top = (eye[:2] + middle).tolist()
            grey = cv2.remap(
                face, reach * x + left, reach * y + top, cv2.INTER_LINEAR, borderValue=_WALL
            )
        grey = cv2.GaussianBlur(grey, (0, 0), 0.6) + noise[rng.integers(len(rays)) :][: len(rays)]
        yield np.asarray(cv2.cvtColor(cv2.convertScaleAbs(grey), cv2.COLOR_GRAY2RGB), np.uint8)
