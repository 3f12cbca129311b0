"""What the two voxel networks look at. Training and running both build it here."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from kinevox.core.arrays import Floats, Ints
from kinevox.core.preset import Preset
from kinevox.core.rig import Rig
from kinevox.core.skeleton import BODY
from kinevox.geometry.placement import ADULT_SIZE_SIGMA, Placement
from kinevox.geometry.rays import Rays
from kinevox.voxel.decay import DecayedRays, decay_rays
from kinevox.voxel.projection import project
from kinevox.voxel.volume import Volume

# People are looked for this far from a tile's centre, as a share of its sides.
TILE_CORE = np.array([0.35, 0.35, 0.2])
# A box is the person's outline on the floor and this margin (section 3.5).
BOX_MARGIN_M = 0.2
# A cube of one person's own rays has no neighbour to keep out, so its box need cut off no limb.
_OWN_RAYS_MARGIN_M = 0.4
_SETTLED_SIGMA_M = 0.02
_ALL_JOINTS = slice(None)


@dataclass(frozen=True, eq=False)
class FeatureVolume:
    """All that eq. 2 needs. The volume itself is never built, only its projections."""

    rays: DecayedRays
    volume: Volume
    rig: Rig
    views: Ints  # those that count

    def bird_eye_map(self) -> Floats:
        """(K, X, Y): the Human Detection Network's input."""
        return project(self.rays, self.volume, self.rig, self.views).xy

    def planes(self) -> Floats:
        """(3, K, N, N): the Joint Localization Network's input."""
        planes = project(self.rays, self.volume, self.rig, self.views)
        return np.array([planes.xy, planes.xz, planes.yz])


def tile_at(centre: Floats, preset: Preset) -> Volume:
    """One tile of the search for people."""
    return Volume(centre, preset.tile_voxel_m, preset.tile_shape)


def tile_features(
    rays: Rays, tiles: list[Volume], rig: Rig, views: Ints, preset: Preset
) -> list[FeatureVolume]:
    """Everyone's rays in each tile. `views` are those with data."""
    decayed = decay_rays(
        rays, rig, preset.decay, BODY, _first_pass_sigma(rays), preset.tile_voxel_m
    )
    return [FeatureVolume(decayed, tile, rig, views) for tile in tiles]


def cube_at(placement: Placement, box: Floats, preset: Preset) -> Volume:
    """A person's cube. `box` (4,) is metres from the root to its low and then high x and y."""
    side = preset.cube_m * (placement.size if preset.settle else 1)
    reach = box + (_OWN_RAYS_MARGIN_M if preset.own_rays else 0)
    corners = np.concatenate([placement.root[:2] - reach[:2], placement.root[:2] + reach[2:]])
    return Volume(placement.root, side / preset.cube_voxels, (preset.cube_voxels,) * 3, corners)


def box_around(joints: Floats, centre: Floats) -> Floats:
    """The box (..., 4) of poses (..., 23, 3), as metres from centres (..., 3) to its sides."""
    offsets = joints[..., :2] - centre[..., None, :2]
    return np.concatenate([-offsets.min(-2), offsets.max(-2)], axis=-1) + BOX_MARGIN_M


def cube_rays(
    rays: Rays, people: Sequence[tuple[Ints, Placement]], everyone: Ints, preset: Preset
) -> list[Rays]:
    """What each person's cube holds, given their rows of `rays` and their placement.

    `everyone` has a row for each sighting. Settled rays have their lengths in metres, whatever the
    size of their person.
    """
    if preset.settle:
        root_range, size = rays.root_range.copy(), np.ones((len(rays), 1))
        for rows, placement in people:
            root_range[rows] = np.linalg.norm(placement.root - rays.origin[rows], axis=1)
            size[rows] = placement.size
        depth, sigma = size * rays.depth, size * rays.depth_sigma
        rays = replace(rays, root_range=root_range, depth=depth, depth_sigma=sigma)
    if preset.own_rays:
        return [rays[rows] for rows, _ in people]
    return [rays[everyone]] * len(people)


def cube_features(rays: Rays, cube: Volume, rig: Rig, views: Ints, preset: Preset) -> FeatureVolume:
    """For one person's `cube_rays`."""
    sigma = np.full(len(rays), _SETTLED_SIGMA_M) if preset.settle else _first_pass_sigma(rays)
    decayed = decay_rays(rays, rig, preset.decay, _ALL_JOINTS, sigma, cube.voxel_m)
    return FeatureVolume(decayed, cube, rig, rays.view if preset.own_rays else views)


def _first_pass_sigma(rays: Rays) -> Floats:
    """Of each root's range, by what its view says alone, taking everyone for an adult."""
    return rays.root_range * np.hypot(rays.range_sigma, ADULT_SIZE_SIGMA)
