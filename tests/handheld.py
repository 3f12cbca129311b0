"""Footage from a camera that moves through a textured room, with its true path."""

from dataclasses import replace
from functools import cache
from itertools import pairwise

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter, gaussian_filter1d
from scipy.spatial.transform import Rotation

from kinevox.core.camera import aimed_camera

SIZE = 480, 270
_LOW, _HIGH = np.array([-7.0, -9, 0]), np.array([7.0, 6, 3.5])
_TEXELS_PER_M = 40


def camera_at(centre, target=(0, 0, 1.0), degrees_across=67.4):
    """By default it has the lens that is assumed without a calibration."""
    camera = aimed_camera("a", np.array(centre, float), np.array(target, float), 1, SIZE)
    focal = SIZE[0] / 2 / np.tan(np.radians(degrees_across) / 2)
    matrix = np.array([[focal, 0, (SIZE[0] - 1) / 2], [0, focal, (SIZE[1] - 1) / 2], [0, 0, 1]])
    return replace(camera, matrix=matrix)


def turned(camera, degrees, shift=(0, 0, 0)):
    rotation = Rotation.from_rotvec(degrees, degrees=True).as_matrix() @ camera.rotation
    return replace(camera, rotation=rotation, translation=-rotation @ (camera.centre + shift))


def shaken(cameras, degrees=1.0, metres=0.01, seed=0):
    """By those standard deviations, as a hand does, from the first camera as it is."""
    noise = gaussian_filter1d(np.random.default_rng(seed).normal(size=(len(cameras), 6)), 3, 0)
    noise = (noise - noise[0]) / noise.std(0)
    return [turned(c, degrees * n[:3], metres * n[3:]) for c, n in zip(cameras, noise, strict=True)]


@cache
def _texture(seed):
    noise = np.random.default_rng(seed).normal(size=(1024, 1024))
    layers = [gaussian_filter(noise, sigma, mode="wrap") for sigma in (2, 6)]
    return (128 + 22 * sum(layer / layer.std() for layer in layers)).astype(np.float32)


def render(camera, seed=0, walls=1.0, floor=1.0, scale=1):
    """The room in RGB. `walls` and `floor` are the contrast of their textures."""
    camera = replace(camera, translation=camera.translation / scale)  # the room is so much larger
    pixels = np.dstack(np.meshgrid(*map(np.arange, camera.size))).astype(float)
    rays = camera.directions(pixels).astype(np.float32) + 1e-9
    reach = (np.where(rays > 0, _HIGH, _LOW) - camera.centre) / rays
    side = reach.argmin(-1)
    x, y, z = np.moveaxis(camera.centre + rays * reach.min(-1, keepdims=True), -1, 0)
    across, along = np.where(side == 0, y + 12, x), np.where(side == 2, y, z + 10)
    texels = (_TEXELS_PER_M * np.dstack([across, along]) % 1023).astype(np.float32)
    grey = cv2.remap(_texture(seed), texels, None, cv2.INTER_LINEAR)
    grey = 128 + (grey - 128) * np.where(z < 1e-3, floor, walls)
    return np.dstack([grey.clip(0, 255).astype(np.uint8)] * 3)


def with_people(image, sightings):
    """Each as thick, striped limbs, which have corners of their own."""
    for points, confidence in zip(sightings.keypoints, sightings.confidence, strict=True):
        points = points[confidence > 0].round().astype(int)
        for index, (start, end) in enumerate(pairwise(points.tolist())):
            cv2.line(image, start, end, (255 * (index % 2),) * 3, 5)
    return image


def degrees_apart(found, true):
    """(F,): the error of each camera's rotation since the first."""
    turns = [np.array([c.rotation @ own[0].rotation.T for c in own]) for own in (found, true)]
    return np.degrees(Rotation.from_matrix(turns[0] @ turns[1].mT).magnitude())
