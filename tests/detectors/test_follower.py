"""The following and searching, with networks that know where everybody is."""

import numpy as np
import pytest

from kinevox.core.prediction import Prediction
from kinevox.core.rig import Rig
from kinevox.core.skeleton import JOINTS, TORSO
from kinevox.detectors.crop import Crop
from kinevox.detectors.follower import UNCLAIMED_FRAMES, Follower
from kinevox.detectors.interface import Pose
from kinevox.detectors.search import SWEEP_FRAMES

SIZE = (640, 480)
IMAGES = [np.zeros((*SIZE[::-1], 3), np.uint8)] * 2


def person(x, y=0.0):
    """An upright figure whose joints are spread over its height and width."""
    across = [0, *[0.03, -0.03] * 2, 0.2, -0.2, 0.3, -0.3, 0.4, -0.4, *[0.1, -0.1] * 6]
    heights = [1.6] * 5 + [1.4, 1.4, 1.1, 1.1, 0.9, 0.9, 0.9, 0.9, 0.5, 0.5] + [0.1] * 8
    return np.column_stack([np.add(across, x), np.full(JOINTS, y), heights])


class Oracle:
    """Reads the first of `people` who is near a crop's centre and is not painted over."""

    joints = np.ones(JOINTS, bool)

    def __init__(self, rig):
        self.rig, self.people, self.searchable = rig, [], {0, 1}

    def tiles(self, view, camera):
        return [Crop(view, np.array([x, 240.0]), np.array([0, -80.0])) for x in range(40, 640, 80)]

    def frame(self, view, keypoints):
        return Crop(view, keypoints.mean(0), np.array([0, -0.7 * np.ptp(keypoints[:, 1])]))

    def _near(self, crop, reach_px):
        projected = (self.rig.cameras[crop.view].project(joints) for joints in self.people)
        return [
            points
            for points in projected
            if abs(points[:, 0].mean() - crop.centre[0]) < reach_px
            and not crop.hides(points[TORSO]).all()
        ]

    def find(self, images, tiles):
        tiles = [tile for tile in tiles if tile.view in self.searchable]
        return [self.frame(tile.view, points) for tile in tiles for points in self._near(tile, 80)]

    def read(self, images, crops):
        return [self._pose(crop.view, *self._near(crop, 50)) for crop in crops]

    def _pose(self, view, points=None, *behind):
        values = np.full(JOINTS, 0.8)
        return None if points is None else Pose(self.frame(view, points), points, *[values] * 3)


@pytest.fixture
def world(level_camera):
    return Oracle(Rig((level_camera(SIZE), level_camera(SIZE, bearing=180))))


@pytest.fixture
def follower(world):
    return Follower(world, world.rig)


def predict(joints, rows=(-1, -1)):
    return Prediction(0, joints, np.array(rows))


def shows(sightings, world, view, joints):
    truth = world.rig.cameras[view].project(joints)
    return sum(np.allclose(points, truth) for points in sightings.keypoints[sightings.view == view])


def test_the_first_frame_finds_everybody_once_and_so_does_the_first_after_a_cut(world, follower):
    for people in ([person(-1), person(1)], [person(-2), person(0)]):
        world.people = people
        sightings = follower.detect(IMAGES, [])
        assert sightings.view.tolist() == [0, 0, 1, 1]
        assert all(shows(sightings, world, view, joints) for view in (0, 1) for joints in people)
        follower.reset()


@pytest.mark.parametrize("x", [-2, 0, 2])
def test_a_newcomer_is_found_within_one_sweep(world, follower, x):
    assert len(follower.detect(IMAGES, [])) == 0
    world.people = [person(x)]
    seen = {view for _ in range(SWEEP_FRAMES) for view in follower.detect(IMAGES, []).view}
    assert seen == {0, 1}


def test_only_a_claimed_sighting_is_followed_for_good(world, follower):
    world.people = [person(-1), person(1)]
    sightings = follower.detect(IMAGES, [])
    world.searchable = set()
    counts = []
    for _ in range(UNCLAIMED_FRAMES + 1):
        centres = [camera.project(person(1))[0, 0] for camera in world.rig.cameras]
        mine = np.isclose(sightings.keypoints[:, 0, 0], np.take(centres, sightings.view))
        sightings = follower.detect(IMAGES, [predict(person(1), np.flatnonzero(mine))])
        counts.append(len(sightings))
    assert counts == [4] * UNCLAIMED_FRAMES + [2]
    assert shows(sightings, world, 0, person(1))


def test_a_crop_that_jumped_to_a_neighbour_is_brought_back(world, follower):
    world.people = [person(1)]
    follower.detect(IMAGES, [])
    world.people, world.searchable = [person(1), person(0)], set()
    sightings = follower.detect(IMAGES, [predict(person(0), (0, 1))])
    assert shows(sightings, world, 0, person(0)) == shows(sightings, world, 1, person(0)) == 1


def test_a_person_behind_another_is_read_too(world, follower):
    world.people, world.searchable = [person(0), person(0.35)], set()
    sightings = follower.detect(IMAGES, [predict(joints) for joints in world.people[::-1]])
    assert [shows(sightings, world, 0, joints) for joints in world.people] == [1, 1]


def test_two_predictions_of_one_person_give_one_sighting_a_view(world, follower):
    world.people = [person(0)]
    sightings = follower.detect(IMAGES, [predict(person(0)), predict(person(0.1))])
    assert sightings.view.tolist() == [0, 1]


def test_complete_adds_the_views_that_missed_a_person(world, follower):
    world.people, world.searchable = [person(0)], {1}
    assert follower.detect(IMAGES, []).view.tolist() == [1]
    sightings = follower.complete(IMAGES, [predict(person(0.1), (-1, 0))])
    assert sightings.view.tolist() == [0, 1]
    assert shows(sightings, world, 0, person(0))


def test_a_camera_without_a_picture_or_facing_away_sees_nobody(world, follower):
    world.people = [person(0)]
    follower.detect(IMAGES, [])
    behind = predict(person(0, 6))
    assert follower.detect([None, IMAGES[1]], [behind]).view.tolist() == [1]


def test_joints_outside_the_picture_have_no_confidence(world, follower):
    world.people = [person(2.5)]
    sightings = follower.detect([IMAGES[0], None], [])
    outside = sightings.keypoints[0, :, 0] >= SIZE[0]
    assert outside.any()
    assert ((sightings.confidence[0] == 0) == outside).all()
