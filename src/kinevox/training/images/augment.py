"""Synthetic occlusion and photometric distortion, on the device that trains."""

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d, interpolate, pad

from kinevox.core.arrays import Floats, Mask
from kinevox.training.rendering.textures import SIDE_PX, random_colours, textures

_OCCLUDED = 0.33  # fraction of the images
_TRUNCATED = 0.12  # by the edge of the view
_BEHIND_FURNITURE = 0.08
_CROSSED = 0.15  # by a pole or a rope
_CLUTTER = 0.8  # small things in an image, on average
_SHADOWED = 0.35
_GREY = 0.1
_LARGEST_OCCLUDER_PX = 64  # in an image 160 high


def augment(rng: np.random.Generator, images: Tensor) -> Tensor:
    """Images (B, 3, H, W) as a poorer camera would show them in a more cluttered place."""
    for image in images:
        if rng.random() < _OCCLUDED:
            for _ in range(rng.integers(1, 4)):
                _occlude(rng, image)
        for _ in range(rng.poisson(_CLUTTER)):
            _clutter(rng, image)
        if rng.random() < _BEHIND_FURNITURE:
            _cover(image, _half_plane(rng, image, np.pi / 2, 0.2), _texture_patch(rng, image))
        if rng.random() < _CROSSED:
            _cross(rng, image)
        if rng.random() < _SHADOWED:
            shade = _texture_patch(rng, image)[1]
            image *= 1 + rng.uniform(0.3, 1.3) * (shade - shade.mean())
    images = _distort(rng, images)
    for image in images:
        if rng.random() < _TRUNCATED:
            side = rng.choice(4, p=[0.15, 0.6, 0.15, 0.1]) * np.pi / 2  # most often below
            _cover(image, _half_plane(rng, image, side, 0.05), 0)
    return images


def _occlude(rng: np.random.Generator, image: Tensor) -> None:
    """A synthetic occluder (Sárándi et al. 2018), or the grey of a neighbour who is masked out."""
    sides = np.array(image.shape[1:])
    largest = np.minimum(sides, min(_LARGEST_OCCLUDER_PX * sides[0] // 160, SIDE_PX))
    height, width = 2 + ((largest - 2) * rng.random(2) ** 1.5).astype(int)
    top, left = rng.integers(sides - [height, width] + 1)
    y, x = np.linspace(-1, 1, height)[:, None], np.linspace(-1, 1, width)
    slant, power = rng.normal(0, 0.5), rng.choice([1.5, 2, 8])
    inside = np.abs(x * (1 + abs(slant)) + slant * y) ** power + np.abs(y) ** power < 1
    bank = textures(0, image.device)
    occluder = bank[rng.integers(len(bank)), :, :height, :width]
    place = image[:, top : top + height, left : left + width]
    _cover(place, inside, occluder if rng.random() < 0.85 else 0.5)


def _clutter(rng: np.random.Generator, image: Tensor) -> None:
    """A small, ragged and intricate thing. Otherwise all such things would be distant people."""
    sides = np.array(image.shape[1:])
    height, width = (sides.min() * rng.uniform(0.08, 0.4, 2)).astype(int) + 2
    top, left = rng.integers(sides - [height, width] + 1)
    y, x = np.linspace(-1, 1, height)[:, None], np.linspace(-1, 1, width)
    coarse = rng.standard_normal(rng.integers(4, 12, 2))
    inside = x**2 + y**2 + 0.4 * cv2.resize(coarse, (int(width), int(height))) < 0.5
    place = image[:, top : top + height, left : left + width]
    _cover(place, inside, _texture_patch(rng, place) ** rng.uniform(1, 3))


def _cross(rng: np.random.Generator, image: Tensor) -> None:
    off = _ramp(image, rng.uniform(0, np.pi)) - rng.uniform(-0.7, 0.7)
    colour = torch.as_tensor(random_colours(rng, 1).T[..., None]).to(image)
    _cover(image, np.abs(off) < rng.uniform(0.008, 0.035), colour)


def _half_plane(rng: np.random.Generator, image: Tensor, side: float, nearest: float) -> Mask:
    """What lies past a straight edge on that side, at least `nearest` of the way out."""
    return _ramp(image, rng.normal(side, 0.15)) > rng.uniform(nearest, 0.95)


def _ramp(image: Tensor, angle: float) -> Floats:
    y, x = (np.linspace(-1, 1, side) for side in image.shape[1:])
    return x * np.cos(angle) + y[:, None] * np.sin(angle)


def _texture_patch(rng: np.random.Generator, image: Tensor) -> Tensor:
    """A part of a texture, stretched to the image's size."""
    bank, side = textures(0, image.device), rng.integers(SIDE_PX // 6, SIDE_PX * 2 // 3)
    top, left = rng.integers(SIDE_PX - side, size=2)
    part = bank[None, rng.integers(len(bank)), :, top : top + side, left : left + side]
    return interpolate(part, image.shape[1:], mode="bilinear")[0]


def _cover(image: Tensor, where: Mask, cover: Tensor | float) -> None:
    image.copy_(torch.where(torch.as_tensor(where, device=image.device), cover, image))


def _distort(rng: np.random.Generator, images: Tensor) -> Tensor:
    count, _, height, width = images.shape

    def each(values: np.ndarray) -> Tensor:
        return torch.as_tensor(values).to(images).view(count, -1, 1, 1)

    images = images.contiguous()
    soft = pad(images, (1, 1, 1, 1), "replicate")
    for axis in (2, 3):  # a box filter, at a fraction of the cost of pooling
        first, second, third = (soft.narrow(axis, at, images.shape[axis]) for at in range(3))
        soft = first + second + third
    images = images.lerp(soft / 9, each(rng.uniform(0, 0.9, count)))
    small = slice(count // 8)  # as if from far away
    images[small] = interpolate(avg_pool2d(images[small], 2), (height, width), mode="bilinear")

    saturation = rng.uniform(0.4, 1.4, (count, 1, 1)) * (rng.random((count, 1, 1)) > _GREY)
    gain = np.exp(rng.normal(-0.05, 0.22, (count, 1, 1)) + rng.normal(0, 0.06, (count, 3, 1)))
    mixing = torch.as_tensor(gain * (saturation * np.eye(3) + (1 - saturation) / 3)).to(images)
    images = (mixing @ images.flatten(2)).view_as(images) + each(rng.normal(0.01, 0.05, count))

    generator = torch.Generator(images.device).manual_seed(int(rng.integers(2**31)))
    noise = torch.randn(3, height, width, generator=generator, device=images.device)
    return images.addcmul_(noise, each(0.04 * rng.random(count) ** 2)).clamp_(0, 1)
