"""Renders posed, dressed and lit people over backgrounds."""

from dataclasses import dataclass
from functools import cache, partial

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import grid_sample, normalize

from kinevox.core.arrays import Floats, Image, Ints, unit
from kinevox.training.rendering.appearance import MATERIALS, Appearance, materials
from kinevox.training.rendering.mesh import body_mesh
from kinevox.training.rendering.raster import rasterise
from kinevox.training.rendering.textures import SIDE_PX, TEXTURES, textures

_FOLDS_PX_PER_M = 150


@dataclass(frozen=True, eq=False)
class RenderBatch:
    """The scene description of a batch of images. It is small, and holds no tensor."""

    size: tuple[int, int]  # width, height
    projections: Floats  # (B, 3, 4) from the world to pixels, times depth in metres
    image_index: Ints  # (P,) which image each person is in
    transforms: Floats  # (P, segments, 3, 4)
    appearance: Appearance
    environment: "Environment"


@dataclass(frozen=True, eq=False)
class Environment:
    """The light and the background of each image."""

    lights: Floats  # (B, 2, 3) the direction to each light, times its intensity
    ambient: Floats  # (B,)
    rim: Floats  # (B,) the fraction of light gained or lost at grazing angles
    texture: Ints  # (B,)
    warp: Floats  # (B, 2, 3) from the image's pixels to the texture's sides at -1 and 1
    tint: Floats  # (B, 3)
    texture_seed: int
    photos: tuple[Image, ...] = ()  # of the images' size: the first images' backgrounds instead

    @classmethod
    def random(
        cls, rng: np.random.Generator, count: int, texture_seed: int, texel_px: float = 1
    ) -> "Environment":
        lights = unit(rng.normal([0, 0, 0.7], 1, (count, 2, 3))) * rng.random((count, 2, 1))
        lights *= [[0.9], [0.45]]
        ambient = rng.normal(1.0, 0.15, count) - 0.3 * np.linalg.norm(lights, axis=-1).sum(1)
        angle = rng.normal(0, 0.15, count) + rng.integers(4, size=count) * np.pi / 2
        rotation = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]).T
        zoom = np.exp(rng.uniform(-0.9, 0.5, (count, 1, 2))) * 2 / SIDE_PX / texel_px
        warp = np.concatenate([rotation * zoom, rng.uniform(-1, 1, (count, 2, 1))], -1)
        tint = np.exp(rng.normal(0.15, 0.25, (count, 1)) + rng.normal(0, 0.1, (count, 3)))
        texture = rng.integers(TEXTURES, size=count)
        rim = rng.uniform(-0.7, 0.4, count)
        return cls(lights, ambient.clip(0.15), rim, texture, warp, tint, texture_seed)


@torch.no_grad()
def render(batch: RenderBatch, device: torch.device) -> Tensor:
    """The images (B, 3, height, width), RGB from 0 to 1."""
    as_tensor = partial(torch.as_tensor, dtype=torch.float32, device=device)
    mesh, appearance, environment = _mesh_on(device), batch.appearance, batch.environment
    bank = textures(environment.texture_seed, device)
    image_index, cut = torch.as_tensor(batch.image_index, device=device), as_tensor(appearance.cut)
    vertices, normals = _dressed(batch, mesh, device)
    projections = as_tensor(batch.projections)[image_index]
    projected = vertices @ projections[..., :3].mT + projections[:, None, :, 3]
    projected[..., :2] /= projected[..., 2:]
    lights, ambient = (
        as_tensor(environment.lights)[image_index],
        as_tensor(environment.ambient)[image_index],
    )
    light = (normals @ lights.mT).relu().sum(-1) + ambient[:, None] * (
        0.85 + 0.15 * normals[..., 2]
    )
    facing = (normals @ normalize(projections[:, 2, :3])[..., None])[..., 0].abs()
    light *= 1 + as_tensor(environment.rim)[image_index, None] * (1 - facing) ** 2

    (width, height), faces = batch.size, len(mesh.faces)
    fragments = rasterise(
        projected.index_select(1, mesh.faces.flatten()).view(-1, 3, 3),
        image_index.repeat_interleave(faces),
        (len(batch.projections), height, width),
    )
    person = fragments.triangle // faces
    corners = mesh.faces.index_select(0, fragments.triangle % faces)
    attributes = torch.cat([mesh.average.expand(len(light), -1, -1), light[..., None]], -1)
    rows = (corners + person[:, None] * len(mesh.average)).flatten()
    at_corners = attributes.flatten(0, 1).index_select(0, rows).unflatten(0, (-1, 3))
    blended = (at_corners * fragments.weights[..., None]).sum(1)
    at, lit = blended[:, :3], blended[:, 3:]

    cloth = person * len(MATERIALS) + materials(at, cut.T.index_select(1, person).T)
    colour = as_tensor(appearance.colour).flatten(0, 1).index_select(0, cloth)
    pattern = as_tensor(appearance.pattern).flatten(0, 1).index_select(0, cloth)
    texture, share, scale, folds = pattern.split(1, 1)
    flat = torch.stack([at[:, 0] + 0.7 * at[:, 1], at[:, 2]], 1) + 2
    colour = colour.lerp(_texel(bank, texture, flat * scale), share)
    creases = _texel(bank, (texture + 1) % TEXTURES, flat * _FOLDS_PX_PER_M)[:, 1:2]
    colour = colour * lit * (1 + folds * (creases - 0.35))

    images = backgrounds(environment, batch.size, device).movedim(1, -1).contiguous()
    images.view(-1, 3)[fragments.pixel] = colour
    return images.clamp_(0, 1).movedim(-1, 1)


def backgrounds(environment: Environment, size: tuple[int, int], device: torch.device) -> Tensor:
    """(B, 3, height, width)."""
    warp = torch.as_tensor(environment.warp, dtype=torch.float32, device=device)
    x, y = (torch.arange(side, device=device)[:, None] for side in size)
    grid = (x * warp[:, None, :, 0])[:, None] + (y * warp[:, None, :, 1] + warp[:, None, :, 2])[
        :, :, None
    ]
    chosen = textures(environment.texture_seed, device)[torch.as_tensor(environment.texture)]
    images = grid_sample(chosen, grid, padding_mode="reflection", align_corners=False)
    for image, photo in zip(images, environment.photos, strict=False):
        image.copy_(torch.as_tensor(photo, device=device).movedim(-1, 0) / 255)
    return images * torch.as_tensor(environment.tint).to(images)[..., None, None]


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


def _dressed(batch: RenderBatch, mesh: _Mesh, device: torch.device) -> tuple[Tensor, Tensor]:
    """Each person's vertices and normals in the world: both (P, V, 3)."""
    as_tensor = partial(torch.as_tensor, dtype=torch.float32, device=device)
    appearance = batch.appearance
    worn = as_tensor(appearance.thickness).gather(
        1, materials(mesh.average, as_tensor(appearance.cut)[:, None])
    )
    below_hips = (-mesh.average[:, 2]).relu()
    worn += as_tensor(appearance.flare)[:, None] * below_hips * (worn > 0.012) * (below_hips < 0.75)
    rest = (
        torch.tensordot(as_tensor(appearance.shape), mesh.vertices, 1)
        + worn[..., None] * mesh.normals
    )
    blended = (mesh.skin @ as_tensor(batch.transforms).flatten(2)).unflatten(-1, (3, 4))
    x, y, z, shift = blended.unbind(-1)

    def rotated(vectors: Tensor) -> Tensor:
        return x * vectors[..., :1] + y * vectors[..., 1:2] + z * vectors[..., 2:]

    return rotated(rest) + shift, normalize(rotated(mesh.normals), dim=-1)


def _texel(bank: Tensor, texture: Tensor, at: Tensor) -> Tensor:
    x, y = (at.long() % SIDE_PX).unbind(1)
    return bank[texture[:, 0].long(), :, y, x]
