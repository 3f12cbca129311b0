from copy import copy
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from studio import CLEAN, error_mm, ring, walk

from kinevox import Rig, Sightings
from kinevox.core.camera import aimed_camera
from kinevox.core.preset import PRESETS
from kinevox.core.skeleton import LEGS, MIRROR
from kinevox.evaluation.synthetic_takes import STANDARD_FAULTS
from kinevox.geometry.assignment import Assignment
from kinevox.geometry.lifting import estimate_rays
from kinevox.training.faults import observe
from kinevox.voxel.detection import lay_tiles, peaks, search
from kinevox.voxel.features import TILE_CORE, tile_at
from kinevox.voxel.stage import VoxelStage


def sight(rig, *people, false=None):
    return observe(np.random.default_rng(1), rig, np.array(people), CLEAN, false)[0]


def standing(**options):
    return walk(9, **options)[-1]


def errors(found, people):
    """Each true person's error, having checked that exactly they were found."""
    believed = [person for person in found if not person.vetoed]
    assert len(believed) == len(people)
    return np.array([min(error_mm(person.joints, true) for person in believed) for true in people])


@pytest.mark.parametrize(("refined", "limit_mm"), [(True, 12), (False, 30)])
def test_adults_a_child_and_someone_on_a_platform_are_all_found(networks, refined, limit_mm):
    people = [
        standing(start=(-1, 0)),
        standing(start=(1, 1), size=0.55),
        standing(start=(0, -1.5), ground=1.2),
    ]
    rig = ring(4, 6)
    found = VoxelStage(rig, networks, refined=refined).find(sight(rig, *people))
    assert errors(found, people).max() < limit_mm


def test_people_are_found_far_from_the_origin_with_no_volume_given(networks):
    rig, person = ring(3, middle=(300, -700)), standing(start=(300, -700))
    assert errors(VoxelStage(rig, networks).find(sight(rig, person)), [person]) < 12


def test_two_people_in_contact_each_get_their_own_sightings(networks):
    people = [walk(1, start=(0, 0))[0], walk(1, start=(0.05, 0.35), heading=np.pi)[0]]
    rig = ring(4)
    found = VoxelStage(rig, networks).find(sight(rig, *people))
    assert errors(found, people).max() < 12
    assert sorted(np.concatenate([person.rows for person in found])) == list(range(8))


@pytest.mark.parametrize("joints", [np.arange(23), LEGS[2:]], ids=["whole body", "legs"])
def test_a_view_with_left_and_right_exchanged_is_repaired(networks, joints):
    rig, person = ring(3), standing()
    sightings = sight(rig, person)
    sightings.keypoints[1, joints] = sightings.keypoints[1, MIRROR[joints]]
    [found] = VoxelStage(rig, networks).find(sightings)
    assert error_mm(found.joints, person) < 12
    assert (found.views[13:17] == 3).all()


def test_a_wild_keypoint_is_outvoted_and_not_counted_as_support(networks):
    rig, person = ring(4), standing()
    sightings = sight(rig, person)
    sightings.keypoints[2, 9] += 50
    [found] = VoxelStage(rig, networks).find(sightings)
    assert error_mm(found.joints[9], person[9]) < 15
    assert found.views[[9, 10]].tolist() == [3, 4]


def test_a_joint_that_no_camera_sees_is_a_marked_estimate(networks):
    rig, person = ring(4), standing()
    sightings = sight(rig, person)
    sightings.confidence[:, 13] = 0
    [found] = VoxelStage(rig, networks).find(sightings)
    assert error_mm(found.joints[13], person[13]) < 70
    assert found.views[13] == 0
    assert found.confidence[13] < 0.2 < 0.9 < found.confidence[14]


def test_a_false_person_is_vetoed_unless_the_other_cameras_have_no_data(networks):
    rig, real, false = ring(3), standing(start=(-1, 0)), np.full((3, 23, 3), np.nan)
    false[0] = standing(start=(0.5, -1.5))
    sightings, stage = sight(rig, real, false=false), VoxelStage(rig, networks)
    assert errors(stage.find(sightings), [real]) < 12
    alone = stage.find(sightings[sightings.view == 0], absent=frozenset({1, 2}))
    assert [person.vetoed for person in alone] == [False, False]


def test_someone_whom_only_one_camera_can_see_is_reported(networks):
    away = aimed_camera("away", np.array([0, 6, 2.0]), np.array([0, 12, 1.0]), 1.0, (1280, 960))
    rig, person = Rig((*ring(1).cameras, away)), standing()
    assert errors(VoxelStage(rig, networks).find(sight(rig, person)), [person]) < 200


def test_a_second_detection_of_one_person_makes_no_second_person(networks):
    rig, person = ring(1), standing()
    once = sight(rig, person)
    twice = Sightings.join([once, replace(once, keypoints=once.keypoints + 4)])
    assert len(VoxelStage(rig, networks).find(twice)) == 1


def test_no_sightings_give_nobody(networks):
    assert VoxelStage(ring(2), networks).find(Sightings.join([])) == []


@given(st.integers(0, 2**32 - 1), st.floats(0.1, 100))
def test_tiles_cover_every_point_and_no_empty_floor(seed, spread):
    points, preset = (
        np.random.default_rng(seed).normal(0, [spread, spread, 0.5], (12, 3)),
        PRESETS["default"],
    )
    tiles = lay_tiles(points, preset)
    core = TILE_CORE * np.array(preset.tile_shape) * preset.tile_voxel_m + 1e-9
    covered = np.array([(np.abs(points - tile.centre) <= core).all(1) for tile in tiles])
    assert covered.any(0).all()
    assert covered.any(1).all()


def test_only_local_maxima_of_the_centre_map_are_proposed():
    tile, centre_map = tile_at(np.array([10.0, 20, 1]), PRESETS["default"]), np.zeros((32, 32))
    centre_map[16, 15:18], centre_map[3, 3] = (0.7, 0.9, 0.7), 0.05
    [proposal] = peaks(tile, centre_map, np.full((4, 32, 32), 0.4))
    assert proposal.centre == pytest.approx([10.0625, 20.0625, 1])
    assert proposal.score == 0.9


@pytest.mark.parametrize(
    ("apart_m", "views", "share", "people"), [(0.4, 2, 0.6, 1), (0.4, 4, 0.6, 2), (1.0, 2, 0.6, 2)]
)
def test_a_faint_second_pose_in_someones_place_is_a_ghost(networks, apart_m, views, share, people):
    rig = ring(4)
    faint = sight(rig, standing(start=(apart_m, 0)))[np.arange(views)]
    both = Sightings.join(
        [sight(rig, standing()), replace(faint, confidence=share * faint.confidence)]
    )
    found = VoxelStage(rig, networks).find(both)
    assert (len(found), sum(not person.vetoed for person in found)) == (2, people)


def test_people_in_one_pose_are_told_apart_by_where_each_view_puts_them(networks):
    """Cameras at hip height have everyone in one epipolar plane, so any two rays cross."""
    centres, target = np.array([[6.0, 0, 1.1], [0, 6, 1.2]]), np.array([0, 0, 1.0])
    rig = Rig(
        tuple(aimed_camera(str(v), at, target, 1.2, (1920, 1080)) for v, at in enumerate(centres))
    )
    blind = copy(networks)
    blind.preset = replace(networks.preset, unsettled_first=False)
    rng, wrong, people = np.random.default_rng(0), np.zeros(2), 0
    for _ in range(100):
        places, heading = rng.normal(1.2 * (np.mgrid[:3, :2].T - 1), 0.2), rng.uniform(-3, 3)
        poses = np.array([standing(start=at, heading=heading) for at in places.reshape(-1, 2)])
        sightings, whose = observe(rng, rig, poses, STANDARD_FAULTS)
        pairs = {(person, person) for person in np.flatnonzero(np.bincount(whose) == 2)}
        rays = estimate_rays(sightings.with_mirrors(), rig, networks.depth)
        for index, own in enumerate((networks, blind)):
            found = search(Assignment(rays), rig, np.arange(2), own)
            wrong[index] += len(pairs - {tuple(whose[rows // 2]) for _, rows in found})
        people += len(pairs)
    assert wrong[0] < min(0.6 * wrong[1], 0.06 * people)
