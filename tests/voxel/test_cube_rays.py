from dataclasses import replace

import numpy as np
import pytest
from studio import film, ring, walk

from kinevox.core.preset import PRESETS
from kinevox.core.skeleton import root
from kinevox.geometry.lifting import estimate_rays
from kinevox.geometry.placement import Placement
from kinevox.voxel.features import cube_rays


@pytest.mark.parametrize("exclude_others", [False, True])
@pytest.mark.parametrize("settle", [False, True])
def test_settling_a_depth_and_excluding_others_are_separate(networks, settle, exclude_others):
    rig, adult, child = ring(3), walk(1, (-0.8, 0.3)), walk(1, (0.9, -0.4), size=0.6)
    rays = estimate_rays(film(rig, [adult, child])[0].sightings, rig, networks.depth)
    people = [
        (np.arange(index, 6, 2), Placement(root(joints[0]), size, np.eye(3)))
        for index, (joints, size) in enumerate([(adult, 1.0), (child, 0.6)])
    ]
    preset = replace(PRESETS["default"], settle=settle, exclude_others=exclude_others)
    _, inside = cube_rays(rays, people, np.arange(6), preset)
    assert len(inside) == (3 if exclude_others else 6)
    ranges = inside.root_range if exclude_others else inside.root_range[1::2]
    true = np.linalg.norm(root(child) - rig.centres, axis=1)
    # One view takes a child for a distant adult.
    assert ranges / true == pytest.approx([1 if settle else 1 / 0.6] * 3, rel=0.15)
