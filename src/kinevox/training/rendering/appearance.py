"""Random bodies, clothes and hair.

Clothes are cut on the average body at rest, so one rule says which material lies at any vertex
or pixel of anybody. They also push the mesh outwards.
"""

from dataclasses import dataclass, fields

import numpy as np
import torch
from torch import Tensor

from kinevox.core.arrays import Floats, Ints
from kinevox.training.rendering.mesh import body_mesh
from kinevox.training.rendering.textures import SIDE_PX, TEXTURES, random_colours

MATERIALS = range(11)
_SKIN, _SOCKS, _TROUSERS, _TOP, _SHIRT, _SHOES, _HAIR, _EYES, _SLEEVES, _GLOVES, _BADGE = MATERIALS
_FAIR_SKIN, _DARK_SKIN = np.array([[0.93, 0.74, 0.64], [0.25, 0.15, 0.1]])
_FAIR_HAIR, _DARK_HAIR = np.array([[0.75, 0.62, 0.42], [0.04, 0.03, 0.03]])
# Places on the average body at rest, in metres.
_SHOULDER_X, _ARMPIT_Z, _EYE_X, _EYE_Z, _FACE_Y = 0.19, 0.3, 0.035, 0.757, -0.08
_CHEST_Z = 0.34


@dataclass(frozen=True, eq=False)
class Appearance:
    """A row is one person."""

    shape: Floats  # (P, bodies) a blend of the mesh's bodies
    cut: Floats  # (P, 14) where each material ends: see `materials`
    thickness: Floats  # (P, materials) metres
    flare: Floats  # (P,) metres of thickness gained for each metre below the hips
    colour: Floats  # (P, materials, 3)
    pattern: Floats  # (P, materials, 4) a texture, its share, its pixels to a metre, and folds

    def __getitem__(self, rows: Ints) -> "Appearance":
        return Appearance(*(getattr(self, field.name)[rows] for field in fields(self)))


def random_appearance(rng: np.random.Generator, count: int) -> Appearance:
    """From swimwear to coats."""

    def among(*options: tuple[float, float, float]) -> Floats:
        """One of several (share, low, high) ranges for each person."""
        shares, low, high = np.array(options).T
        chosen = rng.choice(len(options), count, p=shares)
        return rng.uniform(low[chosen], high[chosen])

    cut = [
        among((1, 0.05, 0.17)),  # waist
        among((0.6, -0.85, -0.78), (0.33, -0.55, -0.2), (0.07, -0.15, -0.07)),  # trouser legs
        among((0.75, -0.08, 0.12), (0.14, -0.4, -0.08), (0.05, 0.2, 0.33), (0.06, 1, 1)),  # hem
        among((0.45, 0.44, 0.5), (0.42, 0.24, 0.36), (0.13, 0.1, 0.17)),  # sleeves
        among((0.75, 0.5, 0.58), (0.15, 0.42, 0.5), (0.1, 0.58, 0.66)),  # neckline
        among((0.75, -1, -1), (0.25, 0.01, 0.09)),  # an open front
        among((0.75, -0.86, -0.8), (0.13, -0.75, -0.5), (0.12, -1, -1)),  # shoes
        among((0.6, -1, -1), (0.4, -0.78, -0.5)),  # socks
        among((0.93, 0.775, 0.83), (0.07, 1, 1)),  # hairline
        among((0.65, 0.66, 0.72), (0.35, 0.36, 0.62)),  # hair's length
        among((0.8, 0.011, 0.017), (0.2, 0.02, 0.032)),  # eyes, or glasses
        among((0.75, 1, 1), (0.25, 0.14, 0.33)),  # where sleeves of another cloth begin
        among((0.85, 1, 1), (0.15, 0.45, 0.5)),  # gloves
        among((0.65, -1, -1), (0.35, 0.05, 0.15)),  # a print on the chest and the back
    ]
    colour = random_colours(rng, count, len(MATERIALS))
    colour[:, _SKIN] = _DARK_SKIN + rng.beta(1.8, 1, (count, 1)) * (_FAIR_SKIN - _DARK_SKIN)
    colour[:, _SKIN] *= rng.normal(1, 0.04, (count, 3))
    hair = _DARK_HAIR + rng.random((count, 1)) ** 3 * (_FAIR_HAIR - _DARK_HAIR)
    colour[:, _HAIR] = np.where(rng.random((count, 1)) < 0.75, hair, colour[:, _HAIR])
    colour[:, _EYES] = colour[:, _SKIN] * rng.uniform(0.1, 0.7, (count, 1))
    colour[:, _TROUSERS] *= rng.uniform(0.4, 1, (count, 1))
    suit = rng.random((count, 1)) < 0.15
    colour[:, _TOP] = np.where(suit, colour[:, _TROUSERS], colour[:, _TOP])

    shape = (count, len(MATERIALS))
    printed = rng.random(shape) < [0, 0.2, 0.3, 0.45, 0.4, 0.6, 0.2, 0, 0.4, 0.4, 1]
    pattern = [
        rng.integers(TEXTURES, size=shape),
        printed * rng.uniform(0.1, 1, shape),
        np.exp(rng.uniform(np.log(0.15), np.log(1.2), shape)) * SIDE_PX,
        rng.random(shape) * [0.4, 0.5, 1, 1, 1, 1, 1, 0, 1, 1, 0],
    ]
    pattern[1][:, _BADGE] = rng.uniform(0.6, 1, count)
    loose = rng.random((count, 1)) * rng.uniform(0.4, 1, shape)
    thickness = loose * [0, 0, 0.04, 0.055, 0.025, 0.02, 0.045, 0, 0.04, 0.02, 0]
    thickness[:, _BADGE] = thickness[:, _TOP]
    thickness += rng.normal(0, 0.003, (count, 1))
    thickness[:, [_SHOES, _HAIR]] += 0.007
    flare = among((0.75, 0, 0.025), (0.25, 0.03, 0.14))
    blend = rng.dirichlet(np.full(len(body_mesh().joints), 0.03), count)
    return Appearance(blend, np.column_stack(cut), thickness, flare, colour, np.stack(pattern, -1))


def materials(at: Tensor, cut: Tensor) -> Tensor:
    """The material (...) at places (..., 3) of the average body at rest, under cuts (..., 14)."""
    x, y, z = at[..., 0].abs(), at[..., 1], at[..., 2]
    waist, legs, hem, sleeves, neck, front, shoes, socks, *above = cut.unbind(-1)
    hairline, hair, eyes, seam, gloves, badge = above
    arm = (z > -0.05) & ((x > 0.28) | (x > _SHOULDER_X) & (z > _ARMPIT_Z))
    collar = (z > neck + 6 * x * x - y.clamp(min=-0.03)) | (z > 0.66)
    top = ~collar & (z > torch.maximum(hem, legs)) & ~arm & ((x < sleeves) | (z < 0.42))
    top = top | arm & (x < sleeves) & (hem < 1)
    behind = (y > -0.015) & (x < 0.11) & (z > hair) | (z > hairline - 1.1 * (y - _FACE_Y).relu())
    layers = {
        _SOCKS: z < socks,
        _TROUSERS: ~arm & (z < waist) & (z > legs),
        _TOP: top,
        _SLEEVES: top & (x > seam) & (arm | (z > _ARMPIT_Z)),
        _GLOVES: arm & (x > gloves),
        _BADGE: top & (x < badge) & ((z - _CHEST_Z).abs() < badge),
        _SHIRT: top & (x < front) & (y < -0.02),
        _SHOES: z < shoes,
        _HAIR: behind & (z > hair) & (hairline < 1),
        _EYES: (y < _FACE_Y) & ((x - _EYE_X).square() / 2 + (z - _EYE_Z).square() < eyes * eyes),
    }
    material = torch.full_like(top, _SKIN, dtype=torch.int64)
    for index, covered in layers.items():
        material.masked_fill_(covered, index)
    return material
