"""Who is reported, and under which number."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from studio import CLEAN, FPS, capture, error_mm, film, ring, walk

from kinevox import Settings
from kinevox.core.skeleton import FACE, FEET
from kinevox.tracking.journal import Journal
from kinevox.tracking.moment import Moment
from kinevox.tracking.roster import Roster
from kinevox.tracking.tracker import Tracker
from kinevox.training.faults import Faults
from kinevox.voxel.stage import VoxelStage

RED = [(45, 60, 40), (20, 0, 0), (20, 0, 0)]
BLUE = [(35, 20, -55), (70, 0, 15), (60, 15, 20)]


def during(frames, person, total):
    """Someone who is there in those frames alone."""
    whole = np.full((total, 23, 3), np.nan)
    whole[frames] = person
    return whole


def passes(sizes, together=False):
    """A walk of 15 frames by someone of each size, 5 s apart. The last two may come together."""
    starts = 150 * np.minimum(np.arange(len(sizes)), len(sizes) - 1 - together)
    return [
        during(range(start, start + 15), walk(15, (i - 1, -1), size=size), starts[-1] + 15)
        for i, (start, size) in enumerate(zip(starts, sizes, strict=True))
    ]


@pytest.mark.parametrize(
    ("sizes", "people"), [((1, 1, 1), 1), ((1, 0.88), 2), ((0.9, 1.05, 0.9), 2)]
)
def test_someone_who_comes_back_is_known_by_their_body(sizes, people):
    result = capture(ring(3), film(ring(3), passes(sizes)))
    tracks = result.track[::15].tolist()
    assert len(set(tracks)) == len(set(zip(tracks, sizes, strict=True))) == people
    said = any("Recognised by body size after an absence" in n for n in result.metadata.notes)
    assert said == (people < len(sizes))


def test_look_alikes_stay_apart_and_are_named():
    result = capture(ring(3), film(ring(3), passes((1, 1, 1), together=True)))
    assert np.bincount(result.track).tolist() == [15] * 3
    assert "may be one person" in result.metadata.notes[0]


@pytest.mark.parametrize("views", [1, 3])
@pytest.mark.parametrize(("second", "people"), [(RED, 1), (BLUE, 2)])
def test_clothes_tell_people_of_one_size_apart(views, second, people):
    frames = film(ring(views), passes((1, 1)))
    for index, frame in enumerate(frames):
        colours = np.tile(np.add(second, 3.0) if index > 15 else RED, (len(frame.sightings), 1, 1))
        frames[index] = replace(frame, sightings=replace(frame.sightings, colours=colours))
    assert len(set(capture(ring(views), frames).track)) == people


@pytest.mark.parametrize("views", [1, 3])
@pytest.mark.parametrize("frames", [1, 6])
def test_twins_side_by_side_stay_two_however_short_the_footage(views, frames):
    rig, twins = ring(views), [walk(frames, (0, y), heading=-1.17, speed=0) for y in (0, 0.65)]
    assert np.bincount(capture(rig, film(rig, twins)).track).tolist() == [frames] * 2


def test_nobody_crosses_a_hall_in_an_instant():
    rig = ring(3, distance=14)
    people = [during(range(a, a + 15), walk(15, (x, 0)), 33) for a, x in ((0, -4), (18, 4))]
    assert len(set(capture(rig, film(rig, people)).track)) == 2


def test_one_person_is_kept_for_the_whole_take_and_nobody_stands_in():
    rig = ring(3)
    subject, other = during(range(10, 45), walk(35), 55), walk(55, (-1.5, 1), speed=0)
    result = capture(rig, film(rig, [other, subject]), people=1)
    assert result.frame.tolist() == list(range(10, 45))
    assert error_mm(result.joints, subject[10:45]) < 40
    assert not result.track.any()


def test_the_near_person_is_track_0_though_the_far_one_is_seen_better():
    rig, people = ring(1), [walk(20, (-3, 0.5), speed=0.5), walk(20, (1.5, 0), speed=0.5)]
    frames = film(rig, people)
    for frame in frames:
        heights = np.ptp(frame.sightings.keypoints[..., 1], axis=1)
        frame.sightings.confidence[heights.argmax()] *= 0.7
    result = capture(rig, frames)
    assert error_mm(result.joints[result.track == 0], people[1]) < 300


@pytest.mark.parametrize("raw", [False, True])
def test_each_shot_keeps_its_own_subject(raw):
    rig = ring(3)
    frames = film(rig, [walk(2), walk(2, (-1.5, 1))])
    frames[1] = replace(frames[1], number=300, time=10)
    assert capture(rig, frames, people=1, raw=raw).track.tolist() == [0, 1]


@pytest.mark.parametrize("seed", [14, 15, 16])
def test_someone_who_gets_down_on_the_floor_stays_one_person(seed):
    """In noisy keypoints with no face or feet, whose stray sightings start tracks beside them."""
    lean = 88 * np.clip((np.arange(60)[:, None] - 10) / 20, 0, 1)
    person = walk(60, speed=0.05) @ Rotation.from_euler("x", -lean, degrees=True).as_matrix().mT
    person[..., 2] -= person[..., 2].min(1, keepdims=True)
    faults = Faults(noise_m=0.1, outliers=0.05, mirrored=0.3, lacks=(*FACE, *FEET))
    assert set(capture(ring(4), film(ring(4), [person], faults, seed)).track) == {0}


def test_views_that_split_into_two_groups_are_one_person(networks):
    rig, tracker, journal = ring(4), Tracker(), Journal()
    seen = film(rig, [walk(1)])[0].sightings
    [first], [second] = (VoxelStage(rig, networks).find(seen[seen.view // 2 == i]) for i in (0, 1))
    for frame in range(40):
        people = [
            replace(person, joints=person.joints + 0.25 * i, track=i if frame else None)
            for i, person in enumerate((first, second))
        ]
        tracked = dict(zip(tracker.update(frame / FPS, people), people, strict=True))
        journal.add(Moment(frame, frame / FPS, tracker.frames, tracked))
    journal.close()
    assert len(Roster(journal, rig, FPS, Settings()).tracks) == 1


def test_a_double_that_outlives_its_person_is_that_person(networks):
    rig, tracker, journal = ring(3), Tracker(), Journal()
    [person] = VoxelStage(rig, networks).find(film(rig, [walk(1)], CLEAN)[0].sightings)
    faint = replace(person, joints=person.joints + 0.08, confidence=person.confidence / 2)
    for frame in range(40):
        first = replace(faint if frame >= 10 else person, track=0 if frame else None)
        second = replace(person, track=1 if frame > 10 else None)
        people = [first] * (frame < 30) + [second] * (frame >= 10)
        tracked = dict(zip(tracker.update(frame / FPS, people), people, strict=True))
        journal.add(Moment(frame, frame / FPS, tracker.frames, tracked))
    journal.close()
    _, people, _ = Roster(journal, rig, FPS, Settings()).read(0, 40)
    assert people["track"].tolist() == [0] * 40
    assert (people["joints"] == person.joints).all()
