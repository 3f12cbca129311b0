"""Batches for each network, made from synthetic scenes by the code that runs at inference."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from kinevox.core.arrays import Floats
from kinevox.core.preset import Preset
from kinevox.core.skeleton import root
from kinevox.geometry.assignment import Assignment
from kinevox.geometry.lifting import DepthModel, VirtualViews, estimate_rays
from kinevox.geometry.placement import place
from kinevox.training.scenes import Scene, Scenes
from kinevox.voxel.features import (
    TILE_CORE,
    box_around,
    cube_at,
    cube_features,
    cube_rays,
    tile_at,
    tile_features,
)

SampleArrays = tuple[Floats, ...]

_CENTRE_SIGMA_M = 0.2  # eq. 7
# Samples of one scene are alike, so a batch takes only this many from each.
_PER_SCENE = 2
# How often one of a person's sightings is really of their nearest neighbour.
_MISASSOCIATED = 0.04


@dataclass(frozen=True, eq=False)
class Samples:
    """Each method gives a batch: the network's input, then what its loss needs."""

    scenes: Scenes
    preset: Preset
    depth_model: DepthModel | None = None  # the trained depth network, which the other two build on

    def depth(self, rng: np.random.Generator, count: int) -> SampleArrays:
        parts: list[SampleArrays] = []
        while sum(len(features) for features, _ in parts) < count:
            scene = self.scenes.line_up(rng, 48)
            if len(scene.sightings):
                virtual = VirtualViews.of(scene.sightings, scene.rig)
                truth = scene.people[scene.person], scene.ground[scene.person]
                parts.append((virtual.features(), virtual.targets(*truth)))
        return tuple(np.concatenate(column)[:count] for column in zip(*parts, strict=True))

    def detection(self, rng: np.random.Generator, count: int) -> SampleArrays:
        return self._batch(rng, count, self._tiles)

    def localisation(self, rng: np.random.Generator, count: int) -> SampleArrays:
        return self._batch(rng, count, self._cubes)

    def _batch(
        self,
        rng: np.random.Generator,
        count: int,
        make: Callable[[np.random.Generator, Scene], Iterator[SampleArrays]],
    ) -> SampleArrays:
        samples: list[SampleArrays] = []
        while len(samples) < count:
            scene = self.scenes.moment(rng)
            if (scene.person >= 0).any():
                samples.extend(islice(make(rng, scene), _PER_SCENE))
        return tuple(
            np.stack(column, dtype=np.float32) for column in zip(*samples[:count], strict=True)
        )

    def _tiles(self, rng: np.random.Generator, scene: Scene) -> Iterator[SampleArrays]:
        """A bird's-eye map, its centre map (eq. 7), its size map and that map's weights (eq. 9)."""
        assert self.depth_model is not None
        assignment = Assignment(
            estimate_rays(scene.sightings.with_mirrors(), scene.rig, self.depth_model)
        )
        rays = assignment.evidence(settle=self.preset.settle and not self.preset.unsettled_first)
        estimates = rays.origin + rays.root_direction * rays.root_range[:, None]
        seen, first, sightings = np.unique(scene.person, return_index=True, return_counts=True)
        people = scene.people[seen[seen >= 0]]
        boxes = box_around(people, root(people))
        # One view cannot know a range, so its person is to be found where that view puts them.
        roots = np.where(
            (sightings == 1)[seen >= 0, None], estimates[first[seen >= 0]], root(people)
        )
        extent = np.array(self.preset.tile_shape) * self.preset.tile_voxel_m
        views = np.arange(len(scene.rig))
        while True:
            anchor = rng.choice(roots if rng.random() < 0.8 else estimates)
            tile = tile_at(anchor + rng.uniform(-1, 1, 3) * extent * TILE_CORE, self.preset)
            x, y = (tile.coordinates(axis) - roots[:, axis, None] for axis in (0, 1))
            gaussians = np.exp(-(x[:, :, None] ** 2 + y[:, None] ** 2) / (2 * _CENTRE_SIGMA_M**2))
            gaussians *= (np.abs(roots[:, 2] - tile.centre[2]) < extent[2] / 2)[:, None, None]
            near_root = gaussians.max(0) > 0.6
            yield (
                tile_features(rays, [tile], scene.rig, views, self.preset)[0].bird_eye_map(),
                gaussians.max(0),
                boxes[gaussians.argmax(0)].transpose(2, 0, 1),
                near_root / max(near_root.sum(), 1),
            )

    def _cubes(self, rng: np.random.Generator, scene: Scene) -> Iterator[SampleArrays]:
        """A person's three planes, and their joints in the cube's own units."""
        assert self.depth_model is not None
        rays = estimate_rays(scene.sightings, scene.rig, self.depth_model)
        views = np.arange(len(scene.rig))
        seen = {p: np.flatnonzero(scene.person == p) for p in np.unique(scene.person) if p >= 0}
        in_every_cube = seen.values() if self.preset.settle and not self.preset.own_rays else ()
        others = [(rows, place(rays[rows])) for rows in in_every_cube]
        for person in rng.permutation(list(seen)):
            rows, truth = seen[person].copy(), scene.people[person]
            if len(rows) > 2 and rng.random() < _MISASSOCIATED:
                slot = rng.integers(len(rows))
                rivals = np.flatnonzero(
                    (rays.view == rays.view[rows[slot]]) & (scene.person != person)
                )
                nearness = rays.root_direction[rivals] @ rays.root_direction[rows[slot]]
                rows[slot] = rivals[nearness.argmax()] if rivals.size else rows[slot]
            own = rays[rows]
            placement = place(own)
            if len(own) == 1:
                # No network can see the scale of a world, so the truth takes the estimate's.
                ranges = np.linalg.norm([placement.root, root(truth)] - own.origin, axis=1)
                truth = own.origin + (truth - own.origin) * ranges[0] / ranges[1]
            if not self.preset.settle:
                placement = replace(placement, root=placement.root + rng.normal(0, 0.04, 3))
            box = box_around(truth, placement.root) + rng.normal(0, 0.07, 4)
            cube = cube_at(placement, box, self.preset)
            people = [*others, (rows, placement)]
            inside = cube_rays(rays, people, np.arange(len(rays)), self.preset)[-1]
            features = cube_features(inside, cube, scene.rig, views, self.preset)
            yield (
                features.planes(),
                ((truth - cube.centre) / (cube.voxel_m * cube.shape[0])).clip(-0.5, 0.5),
            )
