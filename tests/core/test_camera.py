from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from kinevox.core.camera import aimed_camera

seeds = st.integers(0, 2**32 - 1)
DISTORTIONS = [
    ([0, 0, 0, 0, 0], False),
    ([-0.25, 0.18, 1e-3, -1e-3, -0.02], False),
    ([0.08, -0.02, 0, 0], True),
]


def random_camera(rng, distortion=DISTORTIONS[0]):
    camera = aimed_camera("a", rng.normal(0, 5, 3), rng.normal(0, 1, 3), 0.75, (1920, 1080))
    return replace(camera, distortion=np.array(distortion[0], float), fisheye=distortion[1])


def test_a_point_to_the_right_and_above_lands_there_in_the_image():
    camera = aimed_camera("a", np.array([0, -4.0, 1]), np.array([0, 0, 1.0]), np.pi / 2, (800, 600))
    assert camera.project(np.array([1, 0, 3.0])) == pytest.approx([475, 150])


def test_radial_distortion_follows_opencvs_formula():
    camera = aimed_camera("a", np.array([0, -2.0, 0]), np.zeros(3), np.pi / 2, (800, 600))
    bent = replace(camera, distortion=np.array([-0.2, 0, 0, 0, 0]))
    assert bent.project(np.array([1.0, 0, 0])) == pytest.approx([400 + 300 * 0.5 * 0.95, 300])


@given(seeds, st.sampled_from(DISTORTIONS))
def test_a_pixels_ray_projects_back_to_that_pixel(seed, distortion):
    rng = np.random.default_rng(seed)
    camera = random_camera(rng, distortion)
    pixels = rng.uniform(0, camera.size, (20, 2))
    points = camera.centre + camera.directions(pixels) * rng.uniform(0.5, 30, (20, 1))
    assert camera.project(points) == pytest.approx(pixels, abs=0.01)


@given(seeds)
def test_a_camera_sees_exactly_what_falls_in_its_image(seed):
    rng = np.random.default_rng(seed)
    camera, points = random_camera(rng), rng.normal(0, 6, (200, 3))
    pixels = camera.project(points)
    assert (camera.sees(points) == ((pixels >= 0) & (pixels <= camera.size)).all(1)).all()


@given(seeds)
def test_moving_the_world_with_the_camera_changes_no_pixel(seed):
    rng = np.random.default_rng(seed)
    camera, points, transform = random_camera(rng), rng.normal(0, 1, (9, 3)), np.eye(4)
    transform[:3] = np.column_stack(
        [Rotation.from_rotvec(rng.normal(size=3)).as_matrix(), rng.normal(size=3)]
    )
    moved = camera.moved(transform).project(points @ transform[:3, :3].T + transform[:3, 3])
    np.testing.assert_allclose(moved, camera.project(points), rtol=1e-6, atol=1e-5)


@given(
    seeds, st.sampled_from([*DISTORTIONS, (np.linspace(0.01, 0.03, 12), False)]), st.integers(-3, 4)
)
def test_a_rotated_camera_sees_what_the_rotated_image_shows(seed, distortion, turns):
    rng = np.random.default_rng(seed)
    camera = random_camera(rng, distortion)
    (x, y), image = rng.integers(0, camera.size), np.zeros(camera.size[::-1], bool)
    image[y, x] = True
    point = camera.centre + 3 * camera.directions(np.array([x, y], float))
    shown, rotated = np.rot90(image, turns), camera.rotated(turns)
    assert rotated.size == shown.shape[::-1]
    assert rotated.project(point) == pytest.approx(np.argwhere(shown)[0, ::-1], abs=0.01)


def test_a_distortion_that_folds_back_keeps_every_pixel_and_hides_what_is_outside():
    camera = aimed_camera("a", np.array([0, -1.0, 0]), np.zeros(3), 0.75, (1280, 720))
    camera = replace(camera, distortion=np.array([-0.34, 0, 0, 0, 0]))
    corners = np.array([[0.0, 0], [1280, 720], [0, 360]])
    assert camera.project(camera.centre + camera.directions(corners)) == pytest.approx(
        corners, abs=0.05
    )
    aside = np.array([1.7, 0, 0])  # which the polynomial alone puts near the middle
    assert camera.project(aside)[0] > 1280
    assert not camera.sees(aside)
