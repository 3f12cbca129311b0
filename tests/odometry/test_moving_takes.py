"""Whole runs of a camera that moves, cuts or is held on its side."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from handheld import camera_at, degrees_apart, render, shaken, turned, with_people
from interruptions import arrays, in_stages
from studio import CLEAN, FPS, film, walk
from uncalibrated import write_video

import kinevox
from kinevox import Frame, KinevoxError, Pipeline, Rig
from kinevox.api import Take, run_take
from kinevox.core.result import Metadata
from kinevox.core.skeleton import BODY, NOSE, SHOULDERS, root
from kinevox.evaluation.synthetic_takes import STANDARD_FAULTS
from kinevox.formats.exports.origin import find_recording
from kinevox.formats.recording.default_cameras import UNKNOWN_ALONE, at_origin
from kinevox.formats.results.sighting_log import SightingLog
from kinevox.formats.results.sightings import Header, write_sightings
from kinevox.odometry.background import BackgroundTracker
from kinevox.odometry.odometer import Shot
from kinevox.storage.checkpoint import Work

START = camera_at((0, -4, 1.5))


def filmed(cameras, poses, faults=CLEAN, **room):
    """Frames with one person's keypoints, and the flow of a rendered room behind them."""
    tracker = BackgroundTracker()
    for number, (camera, pose) in enumerate(zip(cameras, poses, strict=True)):
        [frame] = film(Rig((camera,)), pose[None, None], faults, seed=number)
        image = with_people(render(camera, **room), frame.sightings)
        flow = tracker.track(image)
        tracker.exclude(frame.sightings, image)
        yield Frame(number, number / FPS, sightings=frame.sightings, flow=flow)


def run_uncalibrated(folder, frames):
    log = SightingLog(Work(), "take", 1)
    for frame in frames:
        log.add(frame, frame.sightings, frame.flow)
    log.flush()
    rig = Rig((at_origin(START),), unknown=UNKNOWN_ALONE)
    about = Metadata(FPS, False, rig, {"a": "a.mp4"}, "keypoints", "", {}, {})
    write_sightings(folder / "a.sightings", Header(about, np.ones(23, bool), [0], [0]), log)
    return kinevox.run(folder / "a.sightings")


def standing(count):
    return walk(count, heading=2.5, speed=0)


def wander_m(joints):
    return np.linalg.norm(root(joints) - np.median(root(joints), 0), axis=1).max()


def notes(result):
    return " ".join(result.metadata.notes)


def test_someone_stands_still_before_a_shaking_camera(tmp_path):
    true = shaken([START] * 45, degrees=2)
    result = run_uncalibrated(tmp_path, filmed(true, standing(45)))
    assert result.track.tolist() == [0] * 45
    assert wander_m(result.joints) < 0.05
    assert degrees_apart([result.rig_in(n).cameras[0] for n in range(45)], true).max() < 0.5
    assert np.median(result.error_px) < 2
    assert "The camera moves" in notes(result)


def test_a_walker_keeps_their_line_through_a_wide_pan_with_an_unknown_lens(tmp_path):
    poses = walk(120, start=(-4, -1), heading=-np.pi / 2, speed=2)
    true = shaken([camera_at((0, -4, 1.5), root(pose), 50) for pose in poses], 0.3, 0)
    result = run_uncalibrated(tmp_path, filmed(true, poses))
    assert result.track.tolist() == [0] * 120
    path = root(result.joints)
    assert np.linalg.norm(path[-1] - path[0]) == pytest.approx(8, rel=0.12)
    assert np.linalg.svd(path - path.mean(0))[1][1] / 120**0.5 < 0.1  # from a straight line
    assert result.joints[..., 2].min(1) == pytest.approx(0, abs=0.1)
    assert result.metadata.rig.cameras[0].matrix == pytest.approx(true[0].matrix, rel=0.07)
    assert "measured from the camera's motion" in notes(result)


@pytest.mark.parametrize(("end", "floor"), [((3, -2.6), 1), ((0, -6.5), 1), ((-3, -2.6), 0)])
def test_someone_stands_still_before_a_walking_camera(tmp_path, end, floor):
    places = np.linspace((0, -4, 1.5), (*end, 1.5), 75)
    true = shaken([*map(camera_at, places)], 0.5)
    result = run_uncalibrated(tmp_path, filmed(true, standing(75), floor=floor))
    first, last = (result.rig_in(number).centres[0] for number in (0, 74))
    assert wander_m(result.joints) < 0.2
    assert np.linalg.norm(last - first) == pytest.approx(
        np.linalg.norm(places[-1] - places[0]), rel=0.15
    )
    assert "travels about" in notes(result)


def test_a_distant_sprinter_keeps_one_track_on_the_floor():
    poses = walk(90, start=(-12, 0), heading=-np.pi / 2, speed=8)
    true = [camera_at((0, -45, 6), root(pose), 12) for pose in poses]
    pipeline = Pipeline(Rig((true[0],)), shots=[Shot(true[0], "turns")], floor=0.0)
    frames = filmed(true, poses, faults=STANDARD_FAULTS, scale=10)
    result = pipeline.result([*map(pipeline.observe, frames)], FPS)
    assert set(result.track) == {0}
    assert np.ptp(root(result.joints)[:, 0]) == pytest.approx(24, rel=0.1)
    assert np.abs(result.joints[..., 2].min(1)).mean() < 0.1


def test_a_live_pipeline_follows_its_camera():
    true = [turned(START, (0, 0.5 * number, 0)) for number in range(40)]
    pipeline = Pipeline(Rig((START,)))
    poses = [pose.joints for frame in filmed(true, standing(40)) for pose in pipeline.step(frame)]
    assert len(poses) > 35
    assert np.ptp(root(np.array(poses))[:, 0]) < 0.05
    assert pipeline.rig.cameras[0].rotation == pytest.approx(true[-1].rotation, abs=0.003)


def test_each_shot_has_its_own_tracks_and_level_world(tmp_path):
    cameras = [START] * 20 + [camera_at((3, 1, 3.2))] * 20
    result = run_uncalibrated(tmp_path, filmed(cameras, standing(40)))
    assert result.track.tolist() == result.camera_path["shot"].tolist() == [0] * 20 + [1] * 20
    trunks = result.joints[:, SHOULDERS].mean(1) - root(result.joints)
    assert (trunks[:, 2] > 0.98 * np.linalg.norm(trunks, axis=1)).all()
    assert result.joints[..., 2].min(1) == pytest.approx(0, abs=0.06)
    assert "cuts to another shot at frame 20" in notes(result)
    assert kinevox.run(tmp_path / "a.sightings", frames=(20, 25)).track.tolist() == [0] * 5


def test_a_run_says_where_the_motion_is_not_known(tmp_path):
    frames = list(filmed([START] * 12, standing(12), walls=0, floor=0))
    assert "In frames 1 to 11, too little of the" in notes(run_uncalibrated(tmp_path, frames))
    result = run_uncalibrated(tmp_path, [replace(frame, flow=None) for frame in frames])
    assert "taken to stand still" in notes(result)
    assert not len(result.camera_path)


@pytest.fixture(scope="module")
def photo(data):
    """Two people who stand in a gym: 960 by 540."""
    [frame] = kinevox.open_recording(data / "solo", cameras=["cam02"], prefer_images=True).frames(
        0, 1
    )
    return cv2.resize(np.asarray(frame.images[0]), (540, 960), interpolation=cv2.INTER_AREA)


def video(folder, images):
    write_video(folder / "video.mp4", [np.ascontiguousarray(image) for image in images])
    return folder / "video.mp4"


def test_a_still_camera_gives_what_it_would_unwatched(tmp_path, photo, monkeypatch):
    path = video(tmp_path, [photo] * 6)
    watched = kinevox.run(path)
    monkeypatch.setattr(Pipeline, "_follow_camera", lambda *_: None)
    assert watched.joints.tobytes() == kinevox.run(path).joints.tobytes()
    assert not len(watched.camera_path)


def test_a_panned_video_resumes_exactly_and_its_sightings_keep_the_pan(
    tmp_path, photo, monkeypatch
):
    path = video(tmp_path, [photo[60:760, 40 + 6 * i : 400 + 6 * i] for i in range(16)])
    whole, staged, saved = (tmp_path / name for name in ("a.npz", "b.npz", "a.sightings"))
    run_take(Take.of(path, whole, saved, tmp_path / "a.png", tmp_path / "a.rrd", people=1))
    assert in_stages(Take.of(path, staged, people=1), monkeypatch, 7)[1] > 3
    assert arrays(whole) == arrays(staged)
    result, again = kinevox.load(whole), kinevox.run(saved, people=1)
    assert wander_m(result.joints) < 0.1
    assert again.joints[:, BODY] == pytest.approx(result.joints[:, BODY], abs=0.01)


@pytest.mark.parametrize(("turns", "degrees"), [(1, 90), (2, 180), (3, 270)])
def test_people_stay_as_a_player_shows_them_unless_rotated(tmp_path, photo, turns, degrees):
    path = video(tmp_path, [np.rot90(photo[120:660, 100:400], turns)] * 4)
    with pytest.warns(UserWarning, match=f"--rotate {degrees}"):
        shown = kinevox.run(path, people=1)
    rotated = kinevox.run(path, people=1, rotate=degrees)
    rise = [(each.joints[:, NOSE] - root(each.joints))[:, 2].mean() for each in (shown, rotated)]
    assert rise == pytest.approx([-0.6 * (turns == 2), 0.6], abs=0.3)
    [frame] = find_recording(rotated).frames(0, 1)
    assert np.abs(np.asarray(frame.images[0]) - photo[120:660, 100:400].astype(int)).mean() < 4


def test_another_rotation_is_another_take(tmp_path, photo):
    path, output = video(tmp_path, [np.rot90(photo)] * 2), tmp_path / "a.npz"
    takes = (Take.of(path, output, rotate=each) for each in (90, -270, 270))
    assert [run_take(t, say=lambda *_: None).state for t in takes] == ["done", "skipped", "done"]


def test_only_images_turn_and_only_by_quarters(data):
    with pytest.raises(KinevoxError, match="Give 90, 180 or 270"):
        kinevox.open_recording(data / "solo", rotate=45)
    with pytest.raises(KinevoxError, match="read from keypoints"):
        kinevox.open_recording(data / "campus", rotate=90)
