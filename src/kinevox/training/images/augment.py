"""Synthetic occlusion and photometric distortion, on the device that trains."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d, interpolate

from kinevox.rendering.textures import SIDE_PX, textures

_OCCLUDED = 0.33  # share of the pictures
_CUT_OFF = 0.12  # by the edge of the view
_LARGEST_OCCLUDER_PX = 64  # in a picture 160 high


def augment(rng: np.random.Generator, pictures: Tensor) -> Tensor:
    """Pictures (B, 3, H, W) as a poorer camera would show them in a more cluttered place."""
    for picture in pictures:
        if rng.random() < _OCCLUDED:
            for _ in range(rng.integers(1, 4)):
                _occlude(rng, picture)
    pictures = _distort(rng, pictures)
    for picture in pictures:
        if rng.random() < _CUT_OFF:
            _cut_off(rng, picture)
    return pictures


def _occlude(rng: np.random.Generator, picture: Tensor) -> None:
    """A thing in the way (Sárándi et al. 2018), or the grey of a neighbour who is painted out."""
    sides = np.array(picture.shape[1:])
    largest = np.minimum(sides, min(_LARGEST_OCCLUDER_PX * sides[0] // 160, SIDE_PX))
    height, width = 2 + ((largest - 2) * rng.random(2) ** 1.5).astype(int)
    top, left = rng.integers(sides - [height, width] + 1)
    y, x = np.linspace(-1, 1, height)[:, None], np.linspace(-1, 1, width)
    slant, power = rng.normal(0, 0.5), rng.choice([1.5, 2, 8])
    inside = np.abs(x * (1 + abs(slant)) + slant * y) ** power + np.abs(y) ** power < 1
    bank = textures(0, picture.device)
    thing = bank[rng.integers(len(bank)), :, :height, :width]
    place = picture[:, top : top + height, left : left + width]
    mask = torch.as_tensor(inside, device=picture.device)
    place.copy_(torch.where(mask, thing if rng.random() < 0.85 else 0.5, place))


def _cut_off(rng: np.random.Generator, picture: Tensor) -> None:
    """The black beyond a view's edge, most often below."""
    _, height, width = picture.shape
    angle = rng.normal(rng.choice(4, p=[0.15, 0.6, 0.15, 0.1]) * np.pi / 2, 0.15)
    y, x = np.linspace(-1, 1, height)[:, None], np.linspace(-1, 1, width)
    beyond = x * np.cos(angle) + y * np.sin(angle) > rng.uniform(0.05, 0.95)
    picture.masked_fill_(torch.as_tensor(beyond, device=picture.device), 0)


def _distort(rng: np.random.Generator, pictures: Tensor) -> Tensor:
    count, _, height, width = pictures.shape

    def each(values: np.ndarray) -> Tensor:
        return torch.as_tensor(values).to(pictures).view(count, -1, 1, 1)

    pictures = pictures.contiguous()
    soft = avg_pool2d(pictures, 3, 1, 1, count_include_pad=False)
    pictures = pictures.lerp(soft, each(rng.uniform(0.1, 1, count)))
    small = slice(count // 8)  # as if from far away
    pictures[small] = interpolate(avg_pool2d(pictures[small], 2), (height, width), mode="bilinear")

    saturation = rng.uniform(0.4, 1.4, (count, 1, 1)) * (rng.random((count, 1, 1)) > 0.04)
    gain = np.exp(rng.normal(-0.05, 0.22, (count, 1, 1)) + rng.normal(0, 0.06, (count, 3, 1)))
    mixing = torch.as_tensor(gain * (saturation * np.eye(3) + (1 - saturation) / 3)).to(pictures)
    pictures = (mixing @ pictures.flatten(2)).view_as(pictures) + each(
        rng.normal(0.01, 0.05, count)
    )

    generator = torch.Generator(pictures.device).manual_seed(int(rng.integers(2**31)))
    grain = torch.randn(3, height, width, generator=generator, device=pictures.device)
    return pictures.addcmul_(grain, each(0.04 * rng.random(count) ** 2)).clamp_(0, 1)
