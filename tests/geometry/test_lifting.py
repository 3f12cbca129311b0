from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from studio import CLEAN, ring, walk

from kinevox.core.skeleton import BODY, body_size, root
from kinevox.geometry.lifting import VirtualViews, estimate_rays, usable
from kinevox.geometry.placement import place, size_on_floor
from kinevox.training.faults import observe
from kinevox.training.rigs import random_rig


def sight(rig, person, faults=CLEAN):
    return observe(np.random.default_rng(0), rig, person[None], faults)[0]


@given(st.integers(0, 2**32 - 1))
def test_a_perfect_answer_gives_back_the_true_joints_seen_or_not(seed):
    rng = np.random.default_rng(seed)
    rig, size = random_rig(rng, 3, 2), rng.uniform(0.6, 1.2)
    person = walk(9, heading=rng.uniform(0, 6), size=size, ground=0.3)[-1]
    sightings = sight(rig, person, replace(CLEAN, noise_m=0, dropped=0.2))
    if not len(sightings):
        return
    close_ups = VirtualViews.of(sightings, rig)
    targets = close_ups.targets(np.array([person] * len(sightings)), np.full(len(sightings), 0.3))

    rays = close_ups.rays(targets, np.full_like(targets, 0.01))

    ranges = body_size(person) * (rays.root_range[:, None] + rays.depth)
    assert np.abs(rays.origin[:, None] + rays.direction * ranges[..., None] - person).max() < 1e-3
    assert rays.drop * rays.root_range * body_size(person) == pytest.approx(
        root(person)[2] - 0.3, abs=1e-3
    )


@pytest.mark.parametrize("distance", [3, 12])
def test_the_network_knows_range_and_depth_near_and_far(networks, distance):
    rig, person = ring(4, distance), walk(9)[-1]
    rays = estimate_rays(sight(rig, person), rig, networks.depth)
    ranges = np.linalg.norm(person - rig.centres[:, None], axis=-1)
    root_range = np.linalg.norm(root(person) - rig.centres, axis=-1)
    assert rays.root_range * body_size(person) == pytest.approx(root_range, rel=0.05)
    assert np.abs(rays.depth - (ranges - root_range[:, None]))[:, BODY].mean() < 0.05


def test_a_detectors_own_sure_depths_win(networks):
    rig = ring(1)
    sightings = sight(rig, walk(1)[0])
    own = replace(sightings, depth=np.full((1, 23), 0.3), depth_sigma=np.full((1, 23), 1e-4))
    assert estimate_rays(own, rig, networks.depth).depth == pytest.approx(0.3, abs=0.01)


def test_sightings_with_too_few_joints_or_no_extent_are_not_usable():
    sightings = sight(ring(3), walk(1)[0])
    sightings.confidence[0, 7:] = 0
    sightings.keypoints[1] = 50
    assert usable(sightings).tolist() == [2]


def test_two_views_find_a_childs_size_and_one_view_needs_the_floor_for_it(networks):
    rig, child = ring(2), walk(1, size=0.6)[0]
    rays = estimate_rays(sight(rig, child), rig, networks.depth)
    assert place(rays).root == pytest.approx(root(child), abs=0.03)
    assert place(rays).size == pytest.approx(0.6, abs=0.04)
    assert place(rays[np.array([0])]).size == pytest.approx(1)
    assert size_on_floor(rays[np.array([0])], 0.0)[0] == pytest.approx(0.6, abs=0.04)
