"""Endless images of rendered people in a motion bank's poses."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from kinevox.core.arrays import Floats, Image, Mask
from kinevox.core.camera import level_axes
from kinevox.core.skeleton import BODY, JOINTS, body_size, root
from kinevox.detectors.crop import Crop
from kinevox.detectors.limb_crops import crop_axes, cut_smoothly, framing
from kinevox.training.bodies import random_sizes
from kinevox.training.images.seating import seat
from kinevox.training.images.source import CropBatch, jittered, padded
from kinevox.training.motions import MotionBank
from kinevox.training.postures import loosen, vary
from kinevox.training.rendering.appearance import Appearance, random_appearance
from kinevox.training.rendering.posing import Posed, pose_bodies
from kinevox.training.rendering.shading import Environment, RenderBatch, render

# The seeds of backgrounds and cloth that training never sees.
VALIDATION_TEXTURES, TEST_TEXTURES = 1, 2
# Fractions of the crops.
_WITH_NEIGHBOUR = 0.33
_EMPTY = 0.02
_NOWHERE_PX = -1e4
# A window's first person is this high, as a fraction of the whole view: the quantiles at steps of
# a sixth. The last step is of people so near that a window shows only a part.
_LOG_HEIGHT_SHARES = np.log([0.14, 0.22, 0.29, 0.36, 0.44, 0.58, 1.6])
_NEAREST_M = 2.0
_VIEW_ANGLES = (np.radians(40), np.radians(85))
# How far a camera usually looks down: one in the hand, and one of a rig.
_HELD_RADIANS, _MOUNTED_RADIANS = 0.15, 0.28
_CHILDREN = 0.05
_BEFORE_PHOTO = 0.5  # fraction of the images, where there are photos for backgrounds
_FLESH_M = 0.12  # from the outermost joints to a person's box


@dataclass(frozen=True, eq=False)
class RenderSource:
    """A `SampleSource`. Another `texture_seed` gives backgrounds and cloth that are all new."""

    bank: MotionBank
    texture_seed: int = 0
    backgrounds: tuple[Callable[[], Image], ...] = ()  # each reads a photo with nobody in it

    has_depth = True
    epoch = 312_000  # as many as Human3.6M has to train on

    @property
    def name(self) -> str:
        return f"renders before {len(self.backgrounds)} photos" if self.backgrounds else "renders"

    @property
    def joints(self) -> Mask:
        return np.ones(JOINTS, bool)

    def crops(self, rng: np.random.Generator, count: int, size: tuple[int, int]) -> CropBatch:
        shared = np.flatnonzero(rng.random(count) < _WITH_NEIGHBOUR)
        positions = np.concatenate([np.zeros((count, 2)), _around(rng, len(shared), 1.3)])
        # One crop cannot show how large its person is, so they are all of an adult's size.
        appearance, posed = self._people(rng, positions, np.ones(len(positions)))
        joints = posed.joints[:count]
        distance = np.exp(rng.uniform(0.6, 2.4, count))
        extrinsics = _cameras(rng, root(joints), distance, _HELD_RADIANS)
        local = _to_camera(extrinsics, joints)
        crops = [jittered(rng, framing(0, slopes, size)) for slopes in _dehomogenised(local)]
        matrices = np.array([crop.from_image(size) for crop in crops])
        axes = np.array([crop_axes(crop, np.eye(3)) for crop in crops])
        keypoints, boxes = _dehomogenised(local @ matrices.mT), person_boxes(local, matrices)
        local = local @ axes.mT
        empty = rng.random(count) < _EMPTY
        keypoints[empty], local[empty] = _NOWHERE_PX, np.nan
        image_index = np.concatenate([np.arange(count), shared])
        shown = np.flatnonzero(~empty[image_index])
        environment = self._environment(rng, count, size)
        batch = RenderBatch(
            size,
            matrices @ extrinsics,
            image_index[shown],
            posed.transforms[shown],
            appearance[shown],
            environment,
        )
        return CropBatch(
            partial(render, batch),
            keypoints[:, None],
            boxes[:, None],
            local[:, None],
            matrices @ axes.mT,
        )

    def windows(
        self, rng: np.random.Generator, count: int, size: tuple[int, int], whole: tuple[int, int]
    ) -> CropBatch:
        image_index = np.repeat(np.arange(count), rng.integers(1, 5, count))
        first = np.flatnonzero(np.diff(image_index, prepend=-1))
        positions = _around(rng, len(image_index), 2.2)
        positions[first] = 0
        appearance, posed = self._people(
            rng, positions, random_sizes(rng, len(positions), _CHILDREN)
        )
        focal = whole[1] / 2 / np.tan(rng.uniform(*_VIEW_ANGLES, count) / 2)
        quantiles = np.linspace(0, 1, len(_LOG_HEIGHT_SHARES))
        px_per_m = (
            whole[1] * np.exp(np.interp(rng.random(count), quantiles, _LOG_HEIGHT_SHARES)) / 1.7
        )
        focal = np.maximum(focal, _NEAREST_M * px_per_m)
        roots = root(posed.joints[first])
        aim_jitter = 0.35 * np.divide(whole, focal[:, None])
        extrinsics = _cameras(rng, roots, focal / px_per_m, _MOUNTED_RADIANS, aim_jitter)
        # The window is a part of the view around the first person, so the axis may lie outside it.
        joint = posed.joints[first, rng.choice(BODY, count)]
        shown_part = roots + rng.random((count, 1)) ** 2 * (joint - roots)
        slopes = _dehomogenised(_to_camera(extrinsics, shown_part[:, None]))[:, 0]
        seen_at = focal[:, None] * slopes + np.divide(whole, 2)
        corner = (seen_at - rng.uniform(0.2, 0.8, (count, 2)) * size).clip(
            0, np.subtract(whole, size)
        )
        matrices = focal[:, None, None] * np.diag([1.0, 1, 0])
        matrices[..., 2] = np.column_stack([np.divide(whole, 2) - corner, np.ones(count)])
        local = _to_camera(extrinsics[image_index], posed.joints)
        shown = np.flatnonzero(local[..., 2].min(1) > 1)
        image_index, local = image_index[shown], local[shown]
        environment = self._environment(rng, count, size)
        batch = RenderBatch(
            size,
            matrices @ extrinsics,
            image_index,
            posed.transforms[shown],
            appearance[shown],
            environment,
        )
        keypoints, boxes, joints = (
            padded([rows[image_index == index] for index in range(count)])
            for rows in (
                _dehomogenised(local @ matrices[image_index].mT),
                person_boxes(local, matrices[image_index]),
                local,
            )
        )
        return CropBatch(partial(render, batch), keypoints, boxes, joints, matrices)

    def _environment(
        self, rng: np.random.Generator, count: int, size: tuple[int, int]
    ) -> Environment:
        environment = Environment.random(rng, count, self.texture_seed)
        if not self.backgrounds:
            return environment
        chosen = rng.integers(len(self.backgrounds), size=rng.binomial(count, _BEFORE_PHOTO))
        photos = tuple(_part_of(rng, self.backgrounds[index], size) for index in chosen)
        return replace(environment, photos=photos)

    def _people(
        self, rng: np.random.Generator, positions: Floats, sizes: Floats
    ) -> tuple[Appearance, Posed]:
        """People of those sizes at those positions (P, 2) of the floor."""
        rows = self.bank.sample_rows(rng, 2 * len(positions))
        poses = vary(rng, *self.bank.joints[rows].astype(float).reshape(2, len(positions), -1, 3))
        poses = loosen(rng, seat(rng, poses))
        poses *= (sizes / body_size(poses))[:, None, None]
        poses[..., :2] += positions[:, None]
        appearance = random_appearance(rng, len(positions))
        return appearance, pose_bodies(appearance.shape, poses)


def _part_of(rng: np.random.Generator, photo: Callable[[], Image], size: tuple[int, int]) -> Image:
    """At least half of the most that fits in the photo, and mirrored half of the time."""
    image = photo()
    shape = np.array(image.shape[1::-1])
    span = np.multiply(size, (shape / size).min() * rng.uniform(0.5, 1))
    crop = Crop(0, span / 2 + rng.random(2) * (shape - span), np.array([0, -span[1] / 2]))
    return np.ascontiguousarray(cut_smoothly(crop, [image], size)[:, :: rng.choice([1, -1])])


def _around(rng: np.random.Generator, count: int, reach_m: float) -> Floats:
    """Floor positions (count, 2) beside someone at the origin."""
    heading = rng.uniform(0, 2 * np.pi, count)
    return (rng.uniform(0.45, reach_m, count) * [np.cos(heading), np.sin(heading)]).T


def _cameras(
    rng: np.random.Generator,
    targets: Floats,
    distance: Floats,
    usual: float,
    aim_jitter: Floats | None = None,
) -> Floats:
    """Level cameras (B, 3, 4) that look at targets (B, 3), mostly from the `usual` angle above.

    Each may aim past its target by up to `aim_jitter` (B, 2), as slopes to the side and upwards.
    """
    count = len(targets)
    above = rng.normal(usual, 0.2, count) + (rng.random(count) < 0.12) * rng.uniform(0, 0.7, count)
    above = above.clip(np.arcsin(((0.15 - targets[:, 2]) / distance).clip(-0.5, 0.5)), 1.2)
    heading = rng.uniform(0, 2 * np.pi, count)
    level = np.cos(above)
    away = np.column_stack([np.cos(heading) * level, np.sin(heading) * level, np.sin(above)])
    rotation = level_axes(-away)
    if aim_jitter is not None:
        rotation = level_axes(
            np.vecmat(rng.uniform(-aim_jitter, aim_jitter), rotation[:, :2]) - away
        )
    centre = targets + distance[:, None] * away
    return np.concatenate([rotation, -rotation @ centre[..., None]], -1)


def _to_camera(extrinsics: Floats, joints: Floats) -> Floats:
    return joints @ extrinsics[..., :3].mT + extrinsics[:, None, :, 3]


def _dehomogenised(points: Floats) -> Floats:
    return points[..., :2] / points[..., 2:]


def person_boxes(local: Floats, matrices: Floats) -> Floats:
    """(P, 4) pixels around joints (P, 23, 3) on a camera's axes."""
    low, high = (
        _dehomogenised((local + np.array([side, side, 0])) @ matrices.mT)
        for side in (-_FLESH_M, _FLESH_M)
    )
    return np.concatenate([low.min(1), high.max(1)], 1)
