from dataclasses import replace

import numpy as np
import pytest
from mishaps import (
    by_number,
    checked,
    resaved,
    started_early,
    transform,
    turned,
    uneven_ring,
    with_camera,
)
from scipy.interpolate import CubicSpline
from scipy.spatial.transform import Rotation
from studio import FPS, error_mm, film, ring, walk, write_recording
from uncalibrated import ROUGH, wander

import kinevox
from kinevox import Rig, Sightings
from kinevox.calibration.refinement.interpolation import interpolated
from kinevox.core.skeleton import MIRROR
from kinevox.formats.results.sighting_log import SightingLog

FRAMES = np.arange(100)
PEOPLE = CubicSpline(np.arange(-20, 130), [wander(150, 0), wander(150, 1, (1.5, 1))], axis=1)


def filmed(rig, view, times=FRAMES, later=None, since=0, people=PEOPLE):
    """One camera films at those `times`, and from frame `since` on it is the `later` camera."""
    sample = by_number(film(rig, people(FRAMES), ROUGH))
    first, second = (
        film(Rig((camera,)), people(times), ROUGH, seed=1)
        for camera in (rig.cameras[view], later or rig.cameras[view])
    )
    for frame in first[:since] + second[since:]:
        others, own = sample[frame.number], frame.sightings
        own = replace(own, view=own.view + view)
        sample[frame.number] = Sightings.join([others[others.view != view], own])
    return sample


def degrees_between(first, second):
    return np.degrees(Rotation.from_matrix(first.rotation @ second.rotation.T).magnitude())


@pytest.mark.parametrize("views", [2, 4])
def test_a_sound_rig_is_left_exactly_as_it_is(networks, views):
    rig = uneven_ring(views)
    check = checked(rig, filmed(rig, 0), networks)
    assert not (check.corrections or check.faults or check.remarks)
    assert np.array_equal(check.rig.centres, rig.centres)


@pytest.mark.parametrize(("views", "view", "lag"), [(2, 1, 2.4), (3, 0, -1.7), (4, 2, 13.5)])
def test_a_time_offset_is_found_to_a_fraction_of_a_frame(networks, views, view, lag):
    rig = uneven_ring(views)
    check = checked(rig, filmed(rig, view, FRAMES + lag), networks)
    [own] = check.corrections
    assert (own.view, own.camera) == (view, None) and own.lag == pytest.approx(lag, abs=0.25)
    # Phones that an app starts together are up to 0.1 s apart, and nothing is wrong with them.
    assert [fault.cause for fault in check.faults] == ["out of sync"] * (abs(lag) > 0.1 * FPS)
    assert check.faults or f"time offset of cam{view}" in check.remarks[0]


@pytest.mark.parametrize("still", [30, 50, 70])
def test_a_time_offset_holds_from_the_start_though_people_wait_at_first(networks, still):
    rig = uneven_ring(2)
    sample = filmed(rig, 1, FRAMES + 6, people=lambda times: PEOPLE(np.maximum(times, still)))
    [own] = checked(rig, sample, networks).corrections
    assert own.frames.start == 0 and own.lag == pytest.approx(6, abs=0.5)


@pytest.mark.parametrize(("views", "view", "at", "lost"), [(2, 0, 60, 12), (3, 2, 35, 4)])
def test_dropped_frames_are_found_with_their_camera_and_place(networks, views, view, at, lost):
    rig = uneven_ring(views)
    check = checked(rig, filmed(rig, view, FRAMES + lost * (at <= FRAMES)), networks)
    before, after = check.corrections
    assert (before.view, before.lag, after.view) == (view, 0, view)
    assert after.frames.start == pytest.approx(at, abs=2)
    assert after.lag == pytest.approx(lost, abs=0.3)
    assert "dropped" in check.faults[0].message
    assert (check.changed(at - 5), check.changed(at + 5)) == (set(), {view})


@pytest.mark.parametrize(
    ("views", "degrees", "lag"), [(2, (0, -4, 0), 0), (3, (2, 3, 1), 6), (14, (0, 3, 0), 0)]
)
def test_a_rotated_camera_is_corrected_and_the_others_stay(networks, views, degrees, lag):
    rig = ring(views)
    true = turned(rig.cameras[1], degrees)
    check = checked(rig, filmed(rig, 1, FRAMES + lag, true), networks)
    [own] = check.corrections
    assert own.view == 1 and own.lag == pytest.approx(lag, abs=0.3)
    assert degrees_between(check.rig.cameras[1], true) < 0.5
    assert np.array_equal(check.rig.cameras[0].rotation, rig.cameras[0].rotation)


def test_a_long_offset_is_found_while_a_third_of_the_take_overlaps(networks):
    rig = uneven_ring(3)
    [own] = checked(rig, started_early(filmed(rig, 0), {1: 58}), networks).corrections
    assert (own.view, own.camera) == (1, None) and own.lag == pytest.approx(-58, abs=0.3)


def test_a_knock_as_a_long_take_ends_is_found(networks):
    rig = uneven_ring(3)
    knocked = with_camera(rig, 2, lambda camera: turned(camera, (3, 0, 0)))
    before, after = (by_number(film(each, [wander(200, 3)], ROUGH)) for each in (rig, knocked))
    sample = {n: (before if n < 2900 else after)[n % 200] for n in range(3000)}
    _, own = checked(rig, sample, networks).corrections
    assert (own.view, own.frames.start) == (2, 2900)


def test_two_facing_cameras_are_not_turned_within_their_epipolar_plane(data, networks):
    recording = kinevox.open_recording(data / "campus", cameras=["0", "2"])
    assert not checked(recording.rig, by_number(recording.frames()), networks).corrections


def test_a_correction_is_in_the_units_of_the_calibration(networks):
    rig = uneven_ring(3)
    true = with_camera(rig, 2, lambda camera: turned(camera, (0, 3, 0)))
    stated = resaved(rig, transform((-90, 0, 0)), 1000, ("unit", "up"))
    found = checked(stated, filmed(rig, 2, later=true.cameras[2]), networks).rig
    expected = resaved(true, transform((-90, 0, 0)))
    assert degrees_between(found.cameras[2], expected.cameras[2]) < 0.4
    assert found.centres == pytest.approx(expected.centres, abs=0.04)


def test_someone_at_the_edge_of_an_image_does_not_make_its_camera_a_moved_one(networks):
    rig = ring(4)
    rig = with_camera(rig, 0, lambda camera: turned(camera, (-22, 0, 0)))
    lying = walk(40, speed=0.01)[..., [0, 2, 1]] * [-1, 1, 1] + [0, -0.9, 0.3]
    sample = by_number(film(rig, [lying]))
    assert 0 < rig.cameras[0].margin(lying.mean((0, 1))) < 0.3
    assert not checked(rig, sample, networks).faults


def test_half_a_frame_is_applied_by_interpolation_and_is_no_warning(tmp_path):
    rig = ring(2)
    runner = CubicSpline(np.arange(-20, 130), [wander(450, 2)[::3]], axis=1)
    sample = filmed(rig, 1, FRAMES + 0.5, people=runner)
    frames = [kinevox.Frame(n, n / FPS, sightings=seen) for n, seen in sample.items()]
    result = kinevox.run(write_recording(tmp_path, rig, frames), frames=(0, 99))
    about = result.metadata
    assert FPS * about.settings["time_offsets"]["cam1"] == pytest.approx(0.5, abs=0.15)
    assert "refined the time offset of cam1" in about.notes[-1]
    assert error_mm(result.joints[:, :17], runner(result.frame)[0, :, :17]) < 25


def test_an_offset_that_the_calibration_states_is_not_counted_twice(tmp_path):
    rig = ring(2)
    runner = CubicSpline(np.arange(-20, 130), [wander(450, 2)[::3]], axis=1)
    sample = filmed(rig, 1, FRAMES + 3.4, people=runner)
    frames = [kinevox.Frame(n, n / FPS, sightings=seen) for n, seen in sample.items()]
    write_recording(tmp_path, rig, frames)
    result = kinevox.run(kinevox.open_recording(tmp_path, offsets={"cam1": 3.4 / FPS}))
    assert FPS * result.metadata.settings["time_offsets"]["cam1"] == pytest.approx(3.4, abs=0.15)


def test_interpolation_follows_each_person_through_a_flip_and_leaves_the_unmatched():
    camera = ring(1).cameras[0]
    pixels = camera.project(np.array([walk(2), walk(2, (0, 2)), walk(2, (0, -2))]))
    nearest = Sightings.in_view(0, pixels[:, 0], np.ones((3, 23)))
    other = Sightings.in_view(0, [pixels[1, 1][MIRROR], pixels[0, 1]], np.ones((2, 23)))
    expected = pixels[:, 0] + 0.25 * np.diff(pixels, axis=1)[:, 0] * [[[1]], [[1]], [[0]]]
    assert interpolated(nearest, other, 0.25).keypoints == pytest.approx(expected)


def test_a_long_take_is_synchronised_from_a_bounded_sample(networks, monkeypatch):
    rig, read, real = ring(2), set(), SightingLog.__getitem__
    loop = by_number(film(rig, [wander(400, 3)], ROUGH))
    sample = started_early({number: loop[number % 400] for number in range(8000)}, {1: 40})
    monkeypatch.setattr(SightingLog, "__getitem__", lambda log, n: read.add(n) or real(log, n))
    [own] = checked(rig, sample, networks).corrections
    assert own.lag == pytest.approx(-40, abs=0.3) and len(read) < 4000
