"""Depth-wise Projection Decay (FasterVoxelPose+, section 3.2), dense and as the paper writes it.

It builds the whole feature volume. The fast twins are `kinevox.voxel.projection`, for keypoints,
and `kinevox.voxel.dense`, for heatmaps.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import grid_sample

from kinevox.core.arrays import Floats, Ints
from kinevox.core.camera import Camera
from kinevox.core.preset import Decay
from kinevox.core.rig import Rig
from kinevox.voxel.decay import TAIL_WIDTH, DecayedRays
from kinevox.voxel.volume import Volume


@dataclass(frozen=True, eq=False)
class HeatmapView:
    """What the paper's backbone gives for one view."""

    camera: Camera
    heatmaps: Tensor  # (K, H, W), stretched over the whole picture
    boxes: Tensor  # (N, 4) left, top, right and bottom, in the picture's pixels
    depths: Tensor  # (N, 1) each person's root depth in metres, or (N, K) each joint's
    sigmas: Tensor | None = None  # like `depths`; the "joint" mode needs them


def fade(depth: Tensor, estimate: Tensor, sigma: Tensor | float, tail: float) -> Tensor:
    """The factor in eq. 1, with a share `tail` of it fading more slowly."""
    exponent = -((depth - estimate) ** 2) / (2 * sigma**2)
    return (1 - tail) * exponent.exp() + tail * (exponent / TAIL_WIDTH**2).exp()


def volume_from_heatmaps(views: Sequence[HeatmapView], volume: Volume, decay: Decay) -> Tensor:
    """The feature volume (K, X, Y, Z) of dense heatmaps.

    Where boxes overlap the largest decay counts, and a pixel in no box gives nothing.
    """
    grid, per_view = _grid(volume), []
    for view in views:
        camera, like = view.camera, view.heatmaps
        pixels = like.new_tensor(np.nan_to_num(camera.project(grid), nan=-1e6))
        unit = (2 * pixels + 1) / like.new_tensor(camera.size) - 1
        heat = grid_sample(like[None], unit[None, None], align_corners=False)[0, :, 0]
        offsets = grid - camera.centre
        depth = np.linalg.norm(offsets, axis=1) if decay.along_ray else offsets @ camera.rotation[2]
        fixed = np.inf if decay.mode == "none" else decay.sigma_m
        sigma = fixed if decay.mode != "joint" or view.sigmas is None else view.sigmas[..., None]
        faded = fade(like.new_tensor(depth), view.depths[..., None], sigma, decay.tail)
        inside = ((pixels >= view.boxes[:, None, :2]) & (pixels <= view.boxes[:, None, 2:])).all(-1)
        heat = heat * _largest(faded * inside[:, None])
        per_view.append(heat * like.new_tensor(camera.sees(grid)))
    return _average(per_view, [view.camera for view in views], volume)


def volume_from_rays(rays: DecayedRays, volume: Volume, rig: Rig, views: Ints) -> Tensor:
    """The feature volume (K, X, Y, Z) of keypoints, whose heatmaps are Gaussians in angle."""
    grid, per_view = torch.tensor(_grid(volume)), []
    for view in views:
        own = rays.view == view
        origin, direction, width, weight, axis, depth, sigma = (
            torch.tensor(part[own], dtype=grid.dtype)
            for part in (
                rays.origin,
                rays.direction,
                rays.width,
                rays.weight,
                rays.axis,
                rays.depth,
                rays.sigma,
            )
        )
        offsets = (grid - origin[:, None]).mT  # (S, 3, voxels)
        ahead = direction @ offsets  # (S, K, voxels)
        tangent_squared = offsets.square().sum(1, keepdim=True) / ahead**2 - 1
        heat = (
            weight[..., None]
            * (-tangent_squared / (2 * width[:, None, None] ** 2)).exp()
            * (ahead > 0)
        )
        per_view.append(
            _largest(heat * fade(axis @ offsets, depth[..., None], sigma[..., None], rays.tail))
        )
    return _average(per_view, [rig.cameras[view] for view in views], volume).float()


def planes(features: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """A volume's (K, X, Y, Z) projections on the xy, xz and yz planes, by max-pooling."""
    return features.amax(3), features.amax(2), features.amax(1)


def _grid(volume: Volume) -> Floats:
    axes = np.meshgrid(*(volume.coordinates(axis) for axis in range(3)), indexing="ij")
    return np.stack(axes, axis=-1).reshape(-1, 3)


def _largest(per_person: Tensor) -> Tensor:
    return per_person.amax(0) if len(per_person) else per_person.sum(0)


def _average(per_view: Sequence[Tensor], cameras: Sequence[Camera], volume: Volume) -> Tensor:
    """Eq. 2, counting only the cameras that see each voxel, and masked by the volume's box."""
    grid, total = _grid(volume), torch.stack(list(per_view)).sum(0)
    share = 1 / np.maximum(sum(camera.sees(grid).astype(int) for camera in cameras), 1)
    if volume.box is not None:
        share *= ((grid[:, :2] >= volume.box[:2]) & (grid[:, :2] <= volume.box[2:])).all(1)
    return (total * total.new_tensor(share)).unflatten(1, volume.shape)
