from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from studio import ring, walk

from kinevox.core.arrays import unit
from kinevox.core.skeleton import LIMB_BONES, body_size, bone_lengths, root
from kinevox.training.postures import loosen, vary
from kinevox.training.rendering.appearance import random_appearance
from kinevox.training.rendering.filming import Studio
from kinevox.training.rendering.mesh import body_mesh
from kinevox.training.rendering.posing import pose_bodies
from kinevox.training.rendering.raster import rasterise

SEEDS = st.integers(0, 2**32 - 1)


def some_poses(rng, count):
    poses = walk(60)[rng.integers(60, size=(2, count))]
    return loosen(rng, vary(rng, *poses)) * rng.uniform(0.6, 1.2, (count, 1, 1))


@given(SEEDS)
def test_each_pixel_shows_the_nearest_triangle_that_faces_it(seed):
    rng = np.random.default_rng(seed)
    corners, image_index = (
        rng.uniform([-5, -5, 1], [25, 17, 5], (12, 3, 3)),
        rng.integers(2, size=12),
    )
    pixels = np.stack([*np.meshgrid(np.arange(20), np.arange(12)), np.ones((12, 20))], -1)
    weights = np.einsum(
        "hwi,tij->thwj", pixels, np.linalg.inv(np.insert(corners[..., :2], 2, 1, -1))
    )
    ab, ac = (corners[:, index] - corners[:, 0] for index in (1, 2))
    covers = (weights >= 0).all(-1) & (np.cross(ab, ac)[:, 2] < 0)[:, None, None]
    depth = np.where(covers, np.einsum("thwj,tj->thw", weights, corners[..., 2]), 99)
    nearest = np.stack(
        [depth[image_index == index].min(0, initial=99) for index in range(2)]
    ).ravel()

    drawn = rasterise(torch.tensor(corners), torch.tensor(image_index), (2, 12, 20))

    found = np.full(len(nearest), 99.0)
    found[drawn.pixel] = (drawn.weights.numpy() * corners[drawn.triangle.numpy(), :, 2]).sum(1)
    np.testing.assert_allclose(found, nearest, atol=2e-4)


@given(SEEDS)
def test_a_body_takes_the_skeletons_angles_and_place_and_keeps_its_own_bones(seed):
    rng = np.random.default_rng(seed)
    skeletons, shapes = some_poses(rng, 4), random_appearance(rng, 4).shape
    joints = pose_bodies(shapes, skeletons).joints
    ours, theirs = (
        unit(p[:, LIMB_BONES[:, 1]] - p[:, LIMB_BONES[:, 0]]) for p in (joints, skeletons)
    )
    np.testing.assert_allclose(ours, theirs, atol=1e-4)
    np.testing.assert_allclose(root(joints)[:, :2], root(skeletons)[:, :2], atol=1e-5)
    np.testing.assert_allclose(joints[..., 2].min(1), skeletons[..., 2].min(1), atol=1e-5)
    at_rest = bone_lengths(np.tensordot(shapes, body_mesh().joints, 1))
    np.testing.assert_allclose(
        bone_lengths(joints)[:, 9:], (at_rest * body_size(skeletons)[:, None])[:, 9:], atol=1e-4
    )


@pytest.mark.parametrize("seed", range(3))
def test_the_true_joints_lie_on_the_rendered_person_who_covers_little_else(seed):
    rng = np.random.default_rng(seed)
    rig, skeleton = ring(2), some_poses(rng, 1)
    studio = Studio.random(rng, rig, 1, 0)
    studio = replace(
        studio, environments=[replace(s, tint=0 * s.tint) for s in studio.environments]
    )
    [joints] = studio.joints(skeleton)
    for camera, image in zip(rig.cameras, studio.film(skeleton), strict=True):
        pixels, painted = camera.project(joints), image.any(-1)
        x, y = pixels[5:17].round().astype(int).T
        assert painted[y, x].all()
        rows, columns = np.nonzero(painted)
        margin_px = 0.25 * camera.matrix[0, 0] / 4.5  # a hand
        assert [columns.min(), rows.min()] == pytest.approx(pixels.min(0), abs=margin_px)
        assert [columns.max(), rows.max()] == pytest.approx(pixels.max(0), abs=margin_px)
