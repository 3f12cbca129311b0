"""Made-up images for backgrounds, cloth and things in the way. No photograph is needed.

They are heaps of shapes of every size ("dead leaves"), which have the edges and the spectrum of
natural images, with the straight lines of rooms and the rounded bars that resemble limbs.
"""

from functools import cache
from string import ascii_letters, digits

import cv2
import numpy as np
import torch
from torch import Tensor

from kinevox.core.arrays import Floats, Image

TEXTURES = 160
SIDE_PX = 256
_LETTERED = 0.4  # fraction of the textures
_LETTERS = list(ascii_letters + digits)


def random_colours(rng: np.random.Generator, *shape: int) -> Floats:
    """(*shape, 3) from 0 to 1. As in life, most are dull, and many nearly black or white."""
    light = rng.beta(0.75, 0.95, (*shape, 1)) * 0.9 + 0.04
    vivid = rng.beta(0.5, 1.3, (*shape, 1))
    tint = rng.normal(0, 0.55, (*shape, 3))
    return np.clip(light * np.exp(vivid * (tint - tint.max(-1, keepdims=True)) * 1.6), 0, 1)


@cache
def textures(seed: int, device: torch.device) -> Tensor:
    """(TEXTURES, 3, SIDE_PX, SIDE_PX) from 0 to 1."""
    rng = np.random.default_rng([seed, 0x7E87])
    images = np.stack([_dead_leaves(rng) for _ in range(TEXTURES)])
    return torch.from_numpy(images).to(device).movedim(-1, 1).contiguous()


def _dead_leaves(rng: np.random.Generator) -> Floats:
    count = int(np.exp(rng.uniform(np.log(15), np.log(500))))
    palette = random_colours(rng, int(rng.integers(3, 24)))
    colours = palette[rng.integers(len(palette), size=count)] * rng.normal(1, 0.15, (count, 1))
    colours = (255 * colours.clip(0, 1)).tolist()
    image = np.full((SIDE_PX, SIDE_PX, 3), colours[0], np.uint8)
    radii = np.sort(SIDE_PX / 2 * rng.random(count) ** 3 + 3)[::-1] * rng.uniform(0.3, 1, count)
    kinds = rng.choice(4, count, p=rng.dirichlet([2, 1, 1, 0.5]))
    square = rng.random(count) < rng.random()
    angles = np.where(square, rng.integers(2, size=count) * np.pi / 2, rng.uniform(0, 7, count))
    centres, widths = rng.uniform(0, SIDE_PX, (count, 2)), radii * rng.uniform(0.1, 1, count)
    for kind, colour, centre, radius, width, angle in zip(
        kinds, colours, centres, radii, widths, angles, strict=True
    ):
        box = (tuple(centre), (2 * radius, 2 * width), np.degrees(angle))
        along = np.array([np.cos(angle), np.sin(angle)])
        if kind == 0:
            cv2.fillConvexPoly(image, cv2.boxPoints(box).astype(np.int32), colour, cv2.LINE_AA)
        elif kind == 1:
            cv2.ellipse(image, box, colour, -1, cv2.LINE_AA)
        else:  # a bar, or a row of them
            step = along[::-1] * [1, -1] * (3 + width / 3)
            middles = centre + np.arange(1 if kind == 2 else 8)[:, None, None] * step
            bars = (middles + 1.5 * radius * np.outer([-1, 1], along)).astype(np.int32)
            cv2.polylines(image, list(bars), False, colour, 1 + int(width / 7), cv2.LINE_AA)
    if rng.random() < _LETTERED:
        _letter(rng, image)
    grain = sum(
        cv2.resize(rng.standard_normal((side, side), np.float32), (SIDE_PX,) * 2, interpolation=2)
        * rng.exponential(0.07)
        for side in (3, 8, 24, 64, 160)
    )
    return np.clip(image * np.exp(grain)[..., None] / 255, 0, 1).astype(np.float32)


def _letter(rng: np.random.Generator, image: Image) -> None:
    """Signs and prints."""
    for colour in (255 * random_colours(rng, int(rng.integers(2, 16)))).tolist():
        word, size = "".join(rng.choice(_LETTERS, rng.integers(2, 9))), rng.uniform(0.6, 1.4) ** 3
        place, font = rng.integers(-20, SIDE_PX, 2).tolist(), int(rng.integers(5))
        cv2.putText(image, word, place, font, size, colour, 1 + int(2.5 * size), cv2.LINE_AA)
