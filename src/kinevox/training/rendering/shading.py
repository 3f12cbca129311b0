"""Paints posed, dressed and lit people over backgrounds."""

from dataclasses import dataclass
from functools import cache, partial

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import grid_sample, normalize

from kinevox.core.arrays import Floats, Ints, unit
from kinevox.training.rendering.appearance import MATERIALS, Appearance, materials
from kinevox.training.rendering.mesh import body_mesh
from kinevox.training.rendering.raster import rasterise
from kinevox.training.rendering.textures import SIDE_PX, TEXTURES, textures

_FOLDS_PX_PER_M = 150


@dataclass(frozen=True, eq=False)
class Shots:
    """All that decides a batch of pictures. It is small, and holds no tensor."""

    size: tuple[int, int]  # width, height
    projections: Floats  # (B, 3, 4) from the world to pixels, times depth in metres
    picture: Ints  # (P,) which picture each person is in
    transforms: Floats  # (P, segments, 3, 4)
    looks: Appearance
    setting: "Setting"


@dataclass(frozen=True, eq=False)
class Setting:
    """The light and the background of each picture."""

    lamps: Floats  # (B, 2, 3) towards each lamp, as long as it is strong
    ambient: Floats  # (B,)
    rim: Floats  # (B,) the share of light gained or lost where a surface turns from the camera
    texture: Ints  # (B,)
    warp: Floats  # (B, 2, 3) from the picture's pixels to the texture's sides at -1 and 1
    tint: Floats  # (B, 3)
    texture_seed: int

    @classmethod
    def random(
        cls, rng: np.random.Generator, count: int, texture_seed: int, texel_px: float = 1
    ) -> "Setting":
        lamps = unit(rng.normal([0, 0, 0.7], 1, (count, 2, 3))) * rng.random((count, 2, 1))
        lamps *= [[0.9], [0.45]]
        ambient = rng.normal(1.0, 0.15, count) - 0.3 * np.linalg.norm(lamps, axis=-1).sum(1)
        angle = rng.normal(0, 0.15, count) + rng.integers(4, size=count) * np.pi / 2
        turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]).T
        zoom = np.exp(rng.uniform(-0.9, 0.5, (count, 1, 2))) * 2 / SIDE_PX / texel_px
        warp = np.concatenate([turn * zoom, rng.uniform(-1, 1, (count, 2, 1))], -1)
        tint = np.exp(rng.normal(0.15, 0.25, (count, 1)) + rng.normal(0, 0.1, (count, 3)))
        texture = rng.integers(TEXTURES, size=count)
        rim = rng.uniform(-0.7, 0.4, count)
        return cls(lamps, ambient.clip(0.15), rim, texture, warp, tint, texture_seed)


@torch.no_grad()
def paint(shots: Shots, device: torch.device) -> Tensor:
    """The pictures (B, 3, height, width), RGB from 0 to 1."""
    put = partial(torch.as_tensor, dtype=torch.float32, device=device)
    mesh, looks, setting = _mesh_on(device), shots.looks, shots.setting
    bank = textures(setting.texture_seed, device)
    picture, cut = torch.as_tensor(shots.picture, device=device), put(looks.cut)
    vertices, normals = _dressed(shots, mesh, device)
    projections = put(shots.projections)[picture]
    seen = vertices @ projections[..., :3].mT + projections[:, None, :, 3]
    seen[..., :2] /= seen[..., 2:]
    lamps, ambient = put(setting.lamps)[picture], put(setting.ambient)[picture]
    light = (normals @ lamps.mT).relu().sum(-1) + ambient[:, None] * (0.85 + 0.15 * normals[..., 2])
    facing = (normals @ normalize(projections[:, 2, :3])[..., None])[..., 0].abs()
    light *= 1 + put(setting.rim)[picture, None] * (1 - facing) ** 2

    (width, height), faces = shots.size, len(mesh.faces)
    fragments = rasterise(
        seen.index_select(1, mesh.faces.flatten()).view(-1, 3, 3),
        picture.repeat_interleave(faces),
        (len(shots.projections), height, width),
    )
    person = fragments.triangle // faces
    corners = mesh.faces.index_select(0, fragments.triangle % faces)
    carried = torch.cat([mesh.average.expand(len(light), -1, -1), light[..., None]], -1)
    rows = (corners + person[:, None] * len(mesh.average)).flatten()
    at_corners = carried.flatten(0, 1).index_select(0, rows).unflatten(0, (-1, 3))
    blended = (at_corners * fragments.weights[..., None]).sum(1)
    at, lit = blended[:, :3], blended[:, 3:]

    cloth = person * len(MATERIALS) + materials(at, cut.T.index_select(1, person).T)
    colour = put(looks.colour).flatten(0, 1).index_select(0, cloth)
    pattern = put(looks.pattern).flatten(0, 1).index_select(0, cloth)
    texture, share, scale, folds = pattern.split(1, 1)
    flat = torch.stack([at[:, 0] + 0.7 * at[:, 1], at[:, 2]], 1) + 2
    colour = colour.lerp(_texel(bank, texture, flat * scale), share)
    creases = _texel(bank, (texture + 1) % TEXTURES, flat * _FOLDS_PX_PER_M)[:, 1:2]
    colour = colour * lit * (1 + folds * (creases - 0.35))

    pictures = backgrounds(setting, shots.size, device).movedim(1, -1).contiguous()
    pictures.view(-1, 3)[fragments.pixel] = colour
    return pictures.clamp_(0, 1).movedim(-1, 1)


def backgrounds(setting: Setting, size: tuple[int, int], device: torch.device) -> Tensor:
    """(B, 3, height, width)."""
    warp = torch.as_tensor(setting.warp, dtype=torch.float32, device=device)
    x, y = (torch.arange(side, device=device)[:, None] for side in size)
    grid = (x * warp[:, None, :, 0])[:, None] + (y * warp[:, None, :, 1] + warp[:, None, :, 2])[
        :, :, None
    ]
    chosen = textures(setting.texture_seed, device)[torch.as_tensor(setting.texture)]
    pictures = grid_sample(chosen, grid, padding_mode="reflection", align_corners=False)
    return pictures * torch.as_tensor(setting.tint).to(pictures)[..., None, None]


@dataclass(frozen=True, eq=False)
class _Mesh:
    vertices: Tensor  # (bodies, V, 3)
    average: Tensor  # (V, 3)
    normals: Tensor  # (V, 3) of the average body
    faces: Tensor
    skin: Tensor


@cache
def _mesh_on(device: torch.device) -> _Mesh:
    mesh = body_mesh()
    vertices, faces, skin = (
        torch.as_tensor(part, device=device) for part in (mesh.vertices, mesh.faces, mesh.skin)
    )
    average = vertices.mean(0)
    a, b, c = average[faces].unbind(1)
    facing = torch.linalg.cross(b - a, c - a).repeat_interleave(3, 0)
    normals = torch.zeros_like(average).index_add_(0, faces.flatten(), facing)
    return _Mesh(vertices, average, normalize(normals), faces, skin)


def _dressed(shots: Shots, mesh: _Mesh, device: torch.device) -> tuple[Tensor, Tensor]:
    """Each person's vertices and normals in the world: both (P, V, 3)."""
    put = partial(torch.as_tensor, dtype=torch.float32, device=device)
    looks = shots.looks
    worn = put(looks.thickness).gather(1, materials(mesh.average, put(looks.cut)[:, None]))
    below_hips = (-mesh.average[:, 2]).relu()
    worn += put(looks.flare)[:, None] * below_hips * (worn > 0.012) * (below_hips < 0.75)
    rest = torch.tensordot(put(looks.shape), mesh.vertices, 1) + worn[..., None] * mesh.normals
    blended = (mesh.skin @ put(shots.transforms).flatten(2)).unflatten(-1, (3, 4))
    x, y, z, shift = blended.unbind(-1)

    def turned(vectors: Tensor) -> Tensor:
        return x * vectors[..., :1] + y * vectors[..., 1:2] + z * vectors[..., 2:]

    return turned(rest) + shift, normalize(turned(mesh.normals), dim=-1)


def _texel(bank: Tensor, texture: Tensor, at: Tensor) -> Tensor:
    x, y = (at.long() % SIDE_PX).unbind(1)
    return bank[texture[:, 0].long(), :, y, x]
