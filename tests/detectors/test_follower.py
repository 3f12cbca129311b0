"""Tracking and searching, with networks that know where everybody is."""

import pickle
from dataclasses import replace

import cv2
import numpy as np
import pytest

from kinevox.core.prediction import Prediction
from kinevox.core.rig import Rig
from kinevox.core.skeleton import BODY, BONES, JOINTS, LEFT_ELBOW, LEFT_SHOULDER, LEFT_WRIST, TORSO
from kinevox.detectors.crop import Crop
from kinevox.detectors.follower import UNMATCHED_FRAMES, Follower
from kinevox.detectors.follower.schedule import MAX_TRACKED_FRAMES, RETRY_FRAMES
from kinevox.detectors.follower.search import IDLE_FRAMES, SWEEP_FRAMES
from kinevox.detectors.interface import CropPose

SIZE = (640, 480)


def person(x, y=0.0):
    """An upright figure whose joints are spread over its height and width."""
    across = [0, *[0.03, -0.03] * 2, 0.2, -0.2, 0.3, -0.3, 0.4, -0.4, *[0.1, -0.1] * 6]
    heights = [1.6] * 5 + [1.4, 1.4, 1.1, 1.1, 0.9, 0.9, 0.9, 0.9, 0.5, 0.5] + [0.1] * 8
    return np.column_stack([np.add(across, x), np.full(JOINTS, y), heights])


class Oracle:
    """Gives the first of `people` who is near a crop's centre and is not masked out."""

    joints = np.ones(JOINTS, bool)

    def __init__(self, rig):
        self.rig, self.people, self.searchable = rig, [], {0, 1}
        self.blind, self.confidence = set(), lambda points: 0.8
        self.crops, self.searched = [], 0

    def film(self):
        """Stick figures in front of a still, mottled wall."""
        wall = np.random.default_rng(0).integers(20, 100, (24, 32, 1), np.uint8).repeat(3, 2)
        images = [cv2.resize(wall, SIZE) for _ in self.rig.cameras]
        for image, camera in zip(images, self.rig.cameras, strict=True):
            for joints in self.people:
                points = (camera.project(joints) * 16).round().astype(int).tolist()
                for bone, (a, b) in enumerate(BONES):
                    cv2.line(image, points[a], points[b], [140 + 50 * (bone % 3)] * 3, 9, 16, 4)
        return images

    def tiles(self, view, camera):
        return [Crop(view, np.array([x, 240.0]), np.array([0, -80.0])) for x in range(40, 640, 80)]

    def crop_around(self, view, keypoints):
        return Crop(view, keypoints.mean(0), np.array([0, -0.7 * np.ptp(keypoints[:, 1])]))

    def _near(self, crop, reach_px):
        projected = (self.rig.cameras[crop.view].project(joints) for joints in self.people)
        return [
            points
            for points in projected
            if abs(points[:, 0].mean() - crop.centre[0]) < reach_px
            and crop.view not in self.blind
            and not crop.occludes(points[TORSO]).all()
        ]

    def detect(self, images, tiles):
        self.searched += len(tiles)
        tiles = [tile for tile in tiles if tile.view in self.searchable]
        return [
            self.crop_around(tile.view, points) for tile in tiles for points in self._near(tile, 80)
        ]

    def estimate(self, images, crops):
        self.crops += crops
        return [self._pose(crop.view, *self._near(crop, 50)) for crop in crops]

    def _pose(self, view, points=None, *behind):
        if points is None:
            return None
        values = np.full(JOINTS, self.confidence(points))
        return CropPose(self.crop_around(view, points), points, *[values] * 3)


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
    return sum(
        np.allclose(points, truth, atol=1) for points in sightings.keypoints[sightings.view == view]
    )


def test_the_first_frame_finds_everybody_once_and_so_does_the_first_after_a_cut(world, follower):
    for people in ([person(-1), person(1)], [person(-2), person(0)]):
        world.people = people
        sightings = follower.detect(world.film(), [])
        assert sightings.view.tolist() == [0, 0, 1, 1]
        assert all(shows(sightings, world, view, joints) for view in (0, 1) for joints in people)
        follower.reset()


@pytest.mark.parametrize("x", [-2, 0, 2])
def test_a_new_person_is_found_within_one_sweep(world, follower, x):
    assert len(follower.detect(world.film(), [])) == 0
    world.people = [person(x)]
    seen = {view for _ in range(SWEEP_FRAMES) for view in follower.detect(world.film(), []).view}
    assert seen == {0, 1}


def test_slow_footage_is_swept_within_a_second_too(world, follower):
    follower.detect(world.film(), [])
    world.people = [person(2)]
    assert {v for _ in range(5) for v in follower.detect(world.film(), [], None, 0.2).view} == {
        0,
        1,
    }


@pytest.mark.parametrize("believable", [True, False])
def test_someone_believable_who_turns_over_is_sought_in_rotated_crops(world, follower, believable):
    world.people, world.searchable, upright = [person(0)], set(), world.estimate
    world.estimate = lambda images, crops: [
        pose and replace(pose, next_crop=crop) if crop.up[0] > -crop.up[1] / 2 else None
        for crop, pose in zip(crops, upright(images, crops), strict=True)
    ]
    lost = replace(predict(person(0)), believable=believable)
    assert len(follower.detect(world.film(), [lost])) == believable


def test_only_a_sighting_with_a_track_is_followed_for_good(world, follower):
    world.people = [person(-1), person(1)]
    sightings = follower.detect(world.film(), [])
    world.searchable = set()
    counts = []
    for _ in range(UNMATCHED_FRAMES + 1):
        centres = [camera.project(person(1))[0, 0] for camera in world.rig.cameras]
        mine = np.isclose(sightings.keypoints[:, 0, 0], np.take(centres, sightings.view), atol=1)
        sightings = follower.detect(world.film(), [predict(person(1), np.flatnonzero(mine))])
        counts.append(len(sightings))
    assert counts == [4] * UNMATCHED_FRAMES + [2]
    assert shows(sightings, world, 0, person(1))


def test_a_crop_that_jumped_to_a_neighbour_is_brought_back(world, follower):
    world.people = [person(1)]
    follower.detect(world.film(), [])
    world.people, world.searchable = [person(1), person(0)], set()
    sightings = follower.detect(world.film(), [predict(person(0), (0, 1))])
    assert shows(sightings, world, 0, person(0)) == shows(sightings, world, 1, person(0)) == 1


def test_a_person_behind_another_is_estimated_too(world, follower):
    world.people, world.searchable = [person(0), person(0.35)], set()
    sightings = follower.detect(world.film(), [predict(joints) for joints in world.people[::-1]])
    assert [shows(sightings, world, 0, joints) for joints in world.people] == [1, 1]


def test_two_predictions_of_one_person_give_one_sighting_a_view(world, follower):
    world.people = [person(0)]
    sightings = follower.detect(world.film(), [predict(person(0)), predict(person(0.1))])
    assert sightings.view.tolist() == [0, 1]


def test_complete_adds_the_views_that_missed_a_person(world, follower):
    world.people, world.searchable = [person(0)], {1}
    assert follower.detect(world.film(), []).view.tolist() == [1]
    sightings = follower.complete(world.film(), [predict(person(0.1), (-1, 0))])
    assert sightings.view.tolist() == [0, 1]
    assert shows(sightings, world, 0, person(0))


def test_a_pose_too_faint_for_a_new_person_is_not_sought_in_other_views(world, follower):
    world.people, world.searchable = [person(0)], {1}
    follower.detect(world.film(), [])
    world.confidence = lambda points: 0.3
    assert follower.detect(world.film(), []).view.tolist() == [1]
    assert follower.complete(world.film(), [predict(person(0), (-1, 0))]).view.tolist() == [1]


@pytest.mark.parametrize(("refuted", "views"), [(False, {0, 1}), (True, {1})])
def test_a_refuted_track_is_followed_only_where_it_is_seen(world, follower, refuted, views):
    world.people, world.searchable, world.blind = [person(0)], {1}, {0}
    follower.detect(world.film(), [])
    world.crops, known = [], replace(predict(person(0), (-1, 0)), refuted=refuted)
    for _ in range(RETRY_FRAMES):
        assert follower.detect(world.film(), [known]).view.tolist() == [1]
    assert {crop.view for crop in world.crops} == views


def test_a_camera_without_an_image_or_facing_away_sees_nobody(world, follower):
    world.people = [person(0)]
    follower.detect(world.film(), [])
    behind = predict(person(0, 6))
    assert follower.detect([None, world.film()[1]], [behind]).view.tolist() == [1]


def test_joints_outside_the_image_have_no_confidence(world, follower):
    world.people = [person(2.5)]
    sightings = follower.detect([world.film()[0], None], [])
    outside = sightings.keypoints[0, :, 0] >= SIZE[0]
    assert outside.any()
    assert ((sightings.confidence[0] == 0) == outside).all()


@pytest.fixture
def ring(level_camera):
    def make(cameras):
        bearings = np.linspace(-40, 40, cameras) + 180 * (np.arange(cameras) % 2)
        world = Oracle(Rig(tuple(level_camera(SIZE, bearing) for bearing in bearings)))
        world.searchable = set(range(cameras))
        return world, Follower(world, world.rig)

    return make


def errors_px(world, sightings, joints):
    """(S,) each sighting's worst body joint, in pixels from a person's."""
    truth = np.array([camera.project(joints) for camera in world.rig.cameras])[sightings.view]
    return np.linalg.norm(sightings.keypoints - truth, axis=-1)[:, BODY].max(1)


def follow(world, follower, frames, sightings=None, wanted=None, fps=np.inf, early=False):
    """Each frame's sightings, with the predictions that a perfect tracker would make."""
    seen = []
    for people in frames:
        predictions = []
        for track, joints in enumerate(world.people if sightings else ()):
            rows, own = np.full(len(world.rig), -1), errors_px(world, sightings, joints) < 30
            rows[sightings.view[own]] = np.flatnonzero(own)
            predictions.append(Prediction(track, joints, rows))
        world.people = people
        images = world.film()
        if early:
            follower.anticipate(images)
        sightings = follower.detect(images, predictions, wanted, 1 / fps)
        seen.append(sightings)
        if not predictions:
            world.crops, world.searched = [], 0
    return seen


def waving(frame, speed=1.0, x=0.0):
    """At a speed of 1, the wrist moves by up to 2 cm a frame."""
    joints = person(x + 0.004 * speed * frame)
    angles = np.array([0.3, 0.4]) * np.sin(speed * frame / 10) - [1.0, 0.6]
    links = 0.28 * np.array([np.cos(angles), [0, 0], np.sin(angles)]).T
    joints[[LEFT_ELBOW, LEFT_WRIST]] = joints[LEFT_SHOULDER] + links.cumsum(0)
    return joints


@pytest.mark.parametrize(("speed", "max_inference_rate"), [(0, 0.2), (1, 0.4), (3, 0.8), (12, 1.1)])
def test_slower_motion_needs_fewer_keyframes_and_stays_accurate(ring, speed, max_inference_rate):
    world, follower = ring(4)
    frames = [[waving(frame, speed, -0.5)] for frame in range(MAX_TRACKED_FRAMES + 2)]
    seen = follow(world, follower, frames)
    for sightings, (joints,) in zip(seen, frames, strict=True):
        assert sightings.view.tolist() == [0, 1, 2, 3]
        assert errors_px(world, sightings, joints).max() < 13  # 11 cm, for the worst joint
    assert {crop.view for crop in world.crops} == {0, 1, 2, 3}
    assert len(world.crops) <= max_inference_rate * 4 * len(frames)


def test_a_limb_that_jumps_forces_a_keyframe_and_a_person_who_vanishes_is_not_tracked(ring):
    world, follower = ring(4)
    raised = person(0)
    raised[[LEFT_ELBOW, LEFT_WRIST], 2] = 1.6, 1.9
    *_, moved, gone = follow(world, follower, [[person(0)], [person(0)], [raised], []])
    assert errors_px(world, moved, raised).tolist() == [0] * 4
    assert len(gone) == 0


def test_a_single_view_gets_inference_in_every_frame(ring):
    world, follower = ring(1)
    follow(world, follower, [[person(0)]] * 6)
    assert len(world.crops) == 5


def test_a_view_that_lost_a_person_is_seldom_tried_but_gets_them_back(ring):
    world, follower = ring(4)
    world.blind = {2}
    *_, last = follow(world, follower, [[person(0)]] * 2 * RETRY_FRAMES)
    assert sum(crop.view == 2 for crop in world.crops) <= 3
    world.blind = set()
    *_, last = follow(world, follower, [[person(0)]] * RETRY_FRAMES, last)
    assert last.view.tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize(("fps", "rate"), [(25, 1), (60, 1 / 2), (240, 1 / 8)])
def test_a_lone_view_has_keyframes_and_searches_at_about_30_hz(level_camera, fps, rate):
    world = Oracle(Rig((level_camera(SIZE),)))
    frames = [[waving(frame * 30 / fps, 2, -0.5)] for frame in range(round(16 / rate))]
    seen = follow(world, Follower(world, world.rig), frames, fps=fps)
    assert 15 <= len(world.crops) <= 20 and world.searched <= 3
    for sightings, [joints] in zip(seen, frames, strict=True):
        assert errors_px(world, sightings, joints).max() < 2.5


@pytest.mark.parametrize(("cameras", "fps"), [(2, 30), (2, 60), (4, 30)])
def test_anticipation_changes_nothing_and_wastes_little(ring, cameras, fps):
    frames, runs = [[waving(frame, 3)] for frame in range(20)], []
    for early in (False, True):
        world, follower = ring(cameras)
        seen = follow(world, follower, frames, fps=fps, early=early)
        runs.append((np.concatenate([each.keypoints for each in seen]), len(world.crops)))
    (plain, needed), (anticipated, spent) = runs
    assert np.array_equal(plain, anticipated) and spent <= needed + 2


def test_a_camera_that_comes_back_is_used_at_once(ring):
    world, follower = ring(4)
    film, (last,) = world.film, follow(world, follower, [[person(0)]])
    world.film = lambda: [None, *film()[1:]]
    *_, last = follow(world, follower, [[person(0)]] * 5, last)
    world.film, world.searchable = film, set()
    assert follow(world, follower, [[person(0)]], last)[0].view.tolist() == [0, 1, 2, 3]


def test_a_large_rig_follows_a_person_in_the_best_few_views(ring):
    world, follower = ring(16)
    seen = follow(world, follower, [[waving(frame, 3)] for frame in range(8)])
    assert len(seen[0]) == 16
    assert all(6 <= len(sightings) <= 8 for sightings in seen[1:])


@pytest.mark.parametrize(("second_confidence", "spared"), [(0.6, True), (0.9, False)])
def test_people_beyond_the_wanted_get_less_inference_unless_they_score_higher(
    level_camera, second_confidence, spared
):
    world = Oracle(Rig(tuple(level_camera(SIZE, bearing) for bearing in (-9, -3, 3, 9))))
    world.confidence = lambda points: 0.8 if points[0, 0] < 320 else second_confidence
    world.searchable = set(range(4))
    frames = [[waving(frame, 2, x) for x in (-1.2, 1)] for frame in range(20)]
    seen = follow(world, Follower(world, world.rig), frames, wanted=1)
    second = sum(crop.centre[0] > 320 for crop in world.crops)
    assert (second < 0.6 * (len(world.crops) - second)) == spared
    assert {len(sightings) for sightings in seen} == {8}


@pytest.mark.parametrize(
    ("wanted", "size", "found"), [(1, 1, 2), (1, 0.5, 4), (2, 1, 4), (None, 1, 4)]
)
def test_small_tiles_are_left_out_while_the_wanted_people_are_large(world, wanted, size, found):
    small = world.tiles
    large = np.array([320.0, 240.0]), np.array([0, -240.0])
    world.tiles = lambda view, camera: [*small(view, camera), Crop(view, *large)]
    world.people = [person(0) * size, person(2)]
    assert len(Follower(world, world.rig).detect(world.film(), [], wanted)) == found


def test_a_room_in_which_only_known_people_move_is_hardly_searched(ring):
    world, follower = ring(4)
    follow(world, follower, [[waving(frame)] for frame in range(2 * SWEEP_FRAMES)])
    assert world.searched <= 2 * SWEEP_FRAMES / IDLE_FRAMES


def test_someone_who_was_missed_and_keeps_still_is_found_in_the_end(world, follower):
    world.people, world.searchable = [person(0)], set()
    images = world.film()
    assert len(follower.detect(images, [])) == 0
    world.searchable = {0}
    assert any(len(follower.detect(images, [])) for _ in range(16 * IDLE_FRAMES))


def test_someone_who_was_lost_without_moving_is_found_within_one_sweep(world, follower):
    *_, last = follow(world, follower, [[person(2)]] * 2)
    world.blind = {0, 1}
    while len(last):
        (last,) = follow(world, follower, [[person(2)]], last)
    world.blind = set()
    seen = {view for _ in range(SWEEP_FRAMES) for view in follower.detect(world.film(), []).view}
    assert seen == {0, 1}


def test_a_fresh_follower_goes_on_from_a_memory_exactly_as_the_first(ring):
    world, follower = ring(4)
    frames = [[waving(frame, 2), *[person(-1.5)] * (frame > 6)] for frame in range(24)]
    *_, last = follow(world, follower, frames[:5])
    memory, saved = follower.memory, pickle.dumps(follower.memory)
    expected = follow(world, follower, frames[5:], last)
    assert pickle.dumps(memory) == saved
    world, fresh = ring(4)
    world.people, fresh.memory = frames[4], pickle.loads(saved)
    for ours, theirs in zip(follow(world, fresh, frames[5:], last), expected, strict=True):
        assert np.array_equal(ours.keypoints, theirs.keypoints)
        assert np.array_equal(ours.confidence, theirs.confidence)
