"""Depth-wise Projection Decay (FasterVoxelPose+, section 3.2), dense and as the paper writes it.

This is the reference implementation, which builds the whole feature volume. The fast kernels are
`kinevox.voxel.projection` for keypoints, and `kinevox.voxel.dense` and `kinevox.gpu.projection` for
heatmaps.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import grid_sample

from kinevox.core.arrays import Ints
from kinevox.core.camera import Camera
from kinevox.core.preset import Decay
from kinevox.core.rig import Rig
from kinevox.voxel.decay import TAIL_WIDTH, DecayedRays
from kinevox.voxel.features import FeatureVolume
from kinevox.voxel.volume import Volume


@dataclass(frozen=True, eq=False)
class HeatmapView:
    """What the paper's backbone gives for one view."""

    camera: Camera
    heatmaps: Tensor  # (K, H, W), stretched over the whole image
    boxes: Tensor  # (N, 4) left, top, right and bottom, in the image's pixels
    depths: Tensor  # (N, 1) each person's root depth in metres, or (N, K) each joint's
    sigmas: Tensor | None = None  # like `depths`; the "joint" mode needs them


def depth_decay(depth: Tensor, estimate: Tensor, sigma: Tensor | float, tail: float) -> Tensor:
    """The factor in eq. 1, mixed with a wider Gaussian of weight `tail`."""
    exponent = -((depth - estimate) ** 2) / (2 * sigma**2)
    return (1 - tail) * exponent.exp() + tail * (exponent / TAIL_WIDTH**2).exp()


def volume_from_heatmaps(views: Sequence[HeatmapView], volume: Volume, decay: Decay) -> Tensor:
    """The feature volume (K, X, Y, Z) of dense heatmaps.

    Where boxes overlap the largest decay counts, and a pixel in no box gives nothing.
    """
    grid = _grid(volume, views[0].heatmaps)
    per_view = [_decayed_heat(view, grid, decay) for view in views]
    return _average(per_view, [view.camera for view in views], grid, volume)


def volume_from_features(features: FeatureVolume, like: Tensor) -> Tensor:
    """The same for the voxel stage's kernel input, with the dtype and device of `like`."""
    rays, grid, per_view = features.rays, _grid(features.volume, like), []
    assert rays.heatmaps is not None
    decay = Decay("joint", along_ray=rays.along_ray, tail=rays.tail)
    channels = np.array([row.channels[rays.joints] for row in rays.heatmaps])
    for view in np.unique(rays.view):
        per_order = []
        # Mirrored sightings read the view's heatmaps in another order.
        for order in np.unique(channels[rays.view == view], axis=0):
            own = (rays.view == view) & (channels == order).all(1)
            camera, values = rays.heatmaps[own][0].camera, rays.heatmaps[own][0].values
            boxes = np.array([row.box for row in rays.heatmaps[own]])
            boxes = np.hstack(
                [boxes[:, :2].clip(0), boxes[:, 2:].clip(None, np.add(camera.size, -1))]
            )
            heatmaps = torch.as_tensor(values).to(like).permute(2, 0, 1)[order]
            people = map(like.new_tensor, (boxes, rays.depth[own], rays.sigma[own]))
            per_order.append(_decayed_heat(HeatmapView(camera, heatmaps, *people), grid, decay))
        per_view.append(torch.stack(per_order).amax(0))
    cameras = [features.rig.cameras[view] for view in features.views]
    return _average(per_view, cameras, grid, features.volume)


def volume_from_rays(rays: DecayedRays, volume: Volume, rig: Rig, views: Ints) -> Tensor:
    """The feature volume (K, X, Y, Z) of keypoints, whose heatmaps are Gaussians in angle."""
    grid, per_view = _grid(volume, torch.empty(0, dtype=torch.float64)), []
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
            _largest(
                heat * depth_decay(axis @ offsets, depth[..., None], sigma[..., None], rays.tail)
            )
        )
    return _average(per_view, [rig.cameras[view] for view in views], grid, volume).float()


def planes(features: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """A volume's (K, X, Y, Z) projections on the xy, xz and yz planes, by max-pooling."""
    return features.amax(3), features.amax(2), features.amax(1)


def _grid(volume: Volume, like: Tensor) -> Tensor:
    return torch.cartesian_prod(*(like.new_tensor(volume.coordinates(axis)) for axis in range(3)))


def _decayed_heat(view: HeatmapView, grid: Tensor, decay: Decay) -> Tensor:
    """Eq. 1 at the points (N, 3): (K, N)."""
    camera, as_tensor = view.camera, grid.new_tensor
    local = grid @ as_tensor(camera.rotation).T + as_tensor(camera.translation)
    if camera.fisheye or camera.distortion.any():
        pixels = as_tensor(camera.project(grid.numpy(force=True)))
    else:
        pixels = local @ as_tensor(camera.matrix[:2]).T / local[:, 2:]
    seen = _sees(camera, grid)
    unit = torch.where(seen[:, None], (2 * pixels + 1) / as_tensor(camera.size) - 1, 0)
    heat = grid_sample(view.heatmaps[None], unit[None, None], align_corners=False)[0, :, 0]
    depth = local.norm(dim=1) if decay.along_ray else local[:, 2]
    fixed = np.inf if decay.mode == "none" else decay.sigma_m
    sigma = fixed if decay.mode != "joint" or view.sigmas is None else view.sigmas[..., None]
    decayed = depth_decay(depth, view.depths[..., None], sigma, decay.tail)
    inside = ((pixels >= view.boxes[:, None, :2]) & (pixels <= view.boxes[:, None, 2:])).all(-1)
    return heat * _largest(decayed * inside[:, None]) * seen


def _sees(camera: Camera, grid: Tensor) -> Tensor:
    frustum = grid.new_tensor(camera.frustum)
    return (grid @ frustum[:, :3].T + frustum[:, 3] >= 0).all(1)


def _largest(per_person: Tensor) -> Tensor:
    return per_person.amax(0) if len(per_person) else per_person.sum(0)


def _average(
    per_view: Sequence[Tensor], cameras: Sequence[Camera], grid: Tensor, volume: Volume
) -> Tensor:
    """Eq. 2, counting only the cameras that see each voxel, and masked by the volume's box."""
    count = torch.stack([_sees(camera, grid) for camera in cameras]).sum(0)
    mean = torch.stack(list(per_view)).sum(0) / count.clamp(min=1)
    if volume.box is not None:
        low, high = grid.new_tensor(volume.box).chunk(2)
        mean = mean * ((grid[:, :2] >= low) & (grid[:, :2] <= high)).all(1)
    return mean.unflatten(1, volume.shape)
