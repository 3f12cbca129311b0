import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinevox.core.arrays import unit
from kinevox.geometry.rays import ray_distance, triangulate_rays
from kinevox.geometry.robust import cauchy_loss, cauchy_weight
from kinevox.geometry.two_view import ViewPoses, associate, epipolar_distance, masked_mean

SEEDS = st.integers(0, 2**32 - 1)
CENTRES = np.array([[4.0, 0, 2], [0, -5, 1]])


def lifted(people, centre, size):
    """As a camera that takes everyone for an average adult would place them."""
    shape = people.shape[:2]
    sigmas = np.full(shape, 0.02), np.full(shape, 0.1)
    frame, seen = np.zeros(len(people), int), np.ones(shape, bool)
    return ViewPoses(centre, frame, (people - centre) / size, seen, *sigmas)


def matched(first, second):
    return associate(first, second, first.frame, lambda chi2, shared, *_: masked_mean(chi2, shared))


@given(SEEDS)
def test_two_rays_give_the_mahalanobis_distance_and_the_likeliest_depths(seed):
    rng = np.random.default_rng(seed)
    gap, rays = rng.normal(size=3), unit(rng.normal(size=(2, 3)))
    lateral, *along = rng.uniform(0.01, 1, 3)
    solved = np.linalg.solve(lateral * np.eye(3) + rays.T * along @ rays, gap)
    expected = [gap @ solved, *(rays @ solved * along * [-1, 1])]
    assert triangulate_rays(gap, *rays, lateral, *along) == pytest.approx(expected)


def test_a_ray_begins_at_its_camera():
    origin, direction = np.zeros(3), np.array([1.0, 0, 0])
    assert ray_distance(np.array([4.0, 3, 0]), origin, direction) == pytest.approx(3)
    assert ray_distance(np.array([-4.0, 3, 0]), origin, direction) == pytest.approx(5)


@given(SEEDS, st.sampled_from([0.6, 1, 1000]))
def test_people_are_matched_and_triangulated_in_any_unit(seed, size):
    rng = np.random.default_rng(seed)
    people = size * (rng.normal(0, 0.3, (3, 13, 3)) + rng.uniform(-1, 1, (3, 1, 3)))
    first, second = (lifted(people, size * centre, size) for centre in CENTRES)

    found = matched(first, second)

    assert found.rows.tolist() == [[0, 0], [1, 1], [2, 2]]
    assert found.size == pytest.approx(size)
    assert found.joints == pytest.approx(people, abs=1e-6 * size)


def test_a_pose_is_matched_once_even_among_equals():
    person = np.random.default_rng(0).normal(0, 0.3, (1, 13, 3))
    first, second = lifted(person, CENTRES[0], 1), lifted(person[[0, 0]], CENTRES[1], 1)
    assert matched(first, second).rows.tolist() == [[0, 0]]


def test_people_whom_only_one_view_sees_are_not_matched():
    person = np.random.default_rng(0).normal(0, 0.3, (1, 13, 3))
    assert not len(matched(lifted(person, CENTRES[0], 1), lifted(person + 1.5, CENTRES[1], 1)))


def test_the_epipolar_distance_is_zero_only_for_rays_that_meet():
    person, shared = np.random.default_rng(0).normal(0, 0.3, (1, 13, 3)), np.ones((1, 13), bool)
    baseline, first = CENTRES[1] - CENTRES[0], unit(person - CENTRES[0])
    raised = unit(person - CENTRES[1] + [0, 0, 0.2])
    assert epipolar_distance(first, unit(person - CENTRES[1]), shared, baseline) == pytest.approx(0)
    assert np.abs(epipolar_distance(first, raised, shared, baseline)).min() > 0.1


def test_the_cauchy_weight_is_the_slope_of_its_loss():
    squared = np.array([0.0, 4, 50])
    slope = (cauchy_loss(squared + 1e-6, 2) - cauchy_loss(squared, 2)) / 1e-6
    assert cauchy_weight(squared, 2) == pytest.approx(slope, abs=1e-5)
