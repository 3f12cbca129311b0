from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from networks.projection import HeatmapView, planes, volume_from_heatmaps, volume_from_rays

from kinevox.core.arrays import unit
from kinevox.core.camera import aimed_camera
from kinevox.core.heatmaps import Heatmaps
from kinevox.core.preset import Decay
from kinevox.core.rig import Rig
from kinevox.geometry.rays import Rays
from kinevox.training.rigs import random_rig
from kinevox.voxel.decay import decay_rays
from kinevox.voxel.projection import FAINTEST, project
from kinevox.voxel.volume import Volume

DECAYS = [
    Decay("none", tail=0),
    Decay("root", along_ray=False, tail=0),
    Decay("root"),
    Decay("joint"),
]


def rays_through(points, view, rig, confidence):
    """Exact rays through points (S, K, 3), whose first joint stands in for the root."""
    origin = rig.centres[view]
    offsets = points - origin[:, None]
    ranges, each, none = (
        np.linalg.norm(offsets, axis=-1),
        np.ones(points.shape[:2]),
        np.zeros(len(view)),
    )
    return Rays(
        view, origin, unit(offsets), confidence, 0.02 * each, ranges - ranges[:, :1], 0.06 * each,
        unit(offsets[:, 0]), none, ranges[:, 0], none, none, none,
    )  # fmt: skip


def decayed(rays, rig, decay, voxel_m):
    return decay_rays(rays, rig, decay, slice(None), np.zeros(len(rays)), voxel_m)


@given(st.integers(0, 2**32 - 1), st.sampled_from(DECAYS), st.booleans())
def test_the_sparse_kernel_equals_the_dense_version(seed, decay, boxed):
    rng = np.random.default_rng(seed)
    rig = random_rig(rng, rng.integers(1, 6), rng.uniform(0.3, 3))
    view = np.sort(rng.integers(len(rig), size=rng.integers(1, 9)))
    points = rng.normal([0, 0, 1], 0.4, (len(view), 3, 3))
    confidence = rng.random((len(view), 3)) * (rng.random((len(view), 3)) > 0.2)
    box = rng.uniform([-1, -1, 0, 0], [0, 0, 1, 1]) if boxed else None
    volume = Volume(
        rng.normal([0, 0, 1], 0.3), rng.uniform(0.05, 0.4), tuple(rng.integers(6, 22, 3)), box
    )
    rays = decayed(rays_through(points, view, rig, confidence), rig, decay, volume.voxel_m)

    sparse = project(rays, volume, rig, np.arange(len(rig)))
    dense = volume_from_rays(rays, volume, rig, np.arange(len(rig)))

    # Each view drops what is fainter than the cutoff, and a voxel may be seen by none of them.
    for fast, plain in zip((sparse.xy, sparse.xz, sparse.yz), planes(dense), strict=True):
        np.testing.assert_allclose(fast, plain, atol=FAINTEST * len(rig) + 0.002)
        assert np.abs(fast - plain.numpy()).mean() < 0.004


def one_camera():
    return Rig((aimed_camera("a", np.array([0, -4.0, 0]), np.zeros(3), 0.8, (400, 400)),))


def test_root_decay_is_the_papers_gaussian_along_the_ray():
    rig, volume = one_camera(), Volume(np.zeros(3), 0.1, (1, 9, 1))
    rays = rays_through(np.zeros((1, 1, 3)), np.array([0]), rig, np.array([[0.8]]))
    along = project(decayed(rays, rig, DECAYS[1], 0.1), volume, rig, np.arange(len(rig))).xy[0, 0]
    assert along == pytest.approx(
        0.8 * np.exp(-(np.linspace(-0.4, 0.4, 9) ** 2) / (2 * 0.2**2)), abs=0.003
    )


def test_only_cameras_that_see_a_voxel_share_in_its_mean():
    away = aimed_camera("away", np.array([4.0, 0, 0]), np.array([8.0, 0, 0]), 0.8, (400, 400))
    towards = aimed_camera("towards", np.array([4.0, 0, 0]), np.zeros(3), 0.8, (400, 400))
    for other, expected in ((away, 1.0), (towards, 0.5)):
        rig = Rig((*one_camera().cameras, other))
        rays = rays_through(np.zeros((1, 1, 3)), np.array([0]), rig, np.ones((1, 1)))
        found = project(
            decayed(rays, rig, DECAYS[0], 0.1),
            Volume(np.zeros(3), 0.1, (1, 1, 1)),
            rig,
            np.arange(len(rig)),
        )
        assert found.xy.item() == pytest.approx(expected, abs=0.003)


@pytest.mark.parametrize("decay", DECAYS)
def test_dense_heatmaps_give_the_same_volume_as_their_keypoints(decay):
    lens = np.array([-0.1, 0.02, 0, 0, 0])
    cameras = [
        aimed_camera(str(x), np.array([x, -4.0, 2]), np.zeros(3), 0.7, (240, 200)) for x in (-3, 2)
    ]
    rig = Rig(tuple(replace(camera, distortion=lens) for camera in cameras))
    points = np.array([[[0, 0, 0], [0.3, 0.2, 0.4]]] * 2, float)
    volume = Volume(np.zeros(3), 0.1, (16, 16, 16))
    rays = decayed(rays_through(points, np.arange(2), rig, np.ones((2, 2))), rig, decay, 0.1)
    pixels = np.stack(np.meshgrid(np.arange(240.0), np.arange(200.0)), -1)
    views = []
    for view, camera in enumerate(rig.cameras):
        cosine = (camera.directions(pixels) @ rays.direction[view].T).transpose(2, 0, 1)
        heat = rays.weight[view, :, None, None] * np.exp(
            (1 - cosine**-2) / (2 * rays.width[view] ** 2)
        )
        depths = rays.depth[view, None] if decay.mode == "joint" else rays.depth[view, None, :1]
        parts = (heat, [[0, 0, 240, 200]], depths, rays.sigma[view, None])
        views.append(HeatmapView(camera, *(torch.tensor(np.array(part)).float() for part in parts)))

    from_heatmaps = volume_from_heatmaps(views, volume, decay)

    assert from_heatmaps.max() > 0.45  # the joints lie between voxels
    # Keypoints take the root's depth along their own ray, which differs a little from its range.
    np.testing.assert_allclose(
        from_heatmaps, volume_from_rays(rays, volume, rig, np.arange(len(rig))), atol=0.04
    )


@given(st.integers(0, 2**32 - 1), st.sampled_from(DECAYS))
def test_the_heatmap_kernel_equals_the_dense_version(seed, decay):
    rng = np.random.default_rng(seed)
    places = rng.normal([0, 0, 1], 3, (rng.integers(1, 4), 3))
    rig = Rig(tuple(aimed_camera("", at, rng.normal(0, 0.3, 3), 0.9, (40, 30)) for at in places))
    view = np.repeat(np.arange(len(rig)), 2)
    values = rng.random((len(rig), 30, 40, 23), np.float32)
    boxes = rng.uniform([1, 1, 20, 15], [20, 15, 38, 28], (len(view), 4))
    heatmaps = np.array(
        [Heatmaps(rig.cameras[v], values[v], box, 0, 0) for v, box in zip(view, boxes, strict=True)]
    )
    points = np.repeat(rng.normal(0, 0.3, (len(view), 1, 3)), 23, 1)
    rays = replace(rays_through(points, view, rig, np.ones((len(view), 23))), heatmaps=heatmaps)
    rays, volume = decayed(rays, rig, decay, 0.2), Volume(rng.normal(0, 0.2, 3), 0.2, (7, 9, 8))

    fast = project(rays, volume, rig, np.arange(len(rig)))

    views = []
    for index, camera in enumerate(rig.cameras):
        own = view == index
        parts = (values[index].transpose(2, 0, 1), boxes[own], rays.depth[own], rays.sigma[own])
        views.append(HeatmapView(camera, *(torch.tensor(part).double() for part in parts)))
    dense = planes(volume_from_heatmaps(views, volume, decay))
    for ours, plain in zip((fast.xy, fast.xz, fast.yz), dense, strict=True):
        np.testing.assert_allclose(ours, plain, atol=0.003)


def test_overlapping_boxes_take_the_largest_decay_and_no_box_gives_nothing():
    camera, volume = one_camera().cameras[0], Volume(np.zeros(3), 1.0, (3, 3, 1))
    boxes = torch.tensor([[150.0, 0, 250, 400]] * 2)
    view = HeatmapView(camera, torch.ones(1, 100, 100), boxes, torch.tensor([[3.0], [5.0]]))
    features = volume_from_heatmaps([view], volume, DECAYS[1])[0, ..., 0]
    np.testing.assert_allclose(features, [[0, 0, 0], [1, 0, 1], [0, 0, 0]], atol=1e-4)
