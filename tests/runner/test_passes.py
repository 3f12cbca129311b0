"""What a run does about the faults that it finds."""

from collections import Counter
from dataclasses import replace

import cv2
import numpy as np
import pytest
from mishaps import by_number, inverted, started_early, strollers, turned, uneven_ring, with_camera
from studio import FPS, error_mm, film, ring, walk, write_recording

import kinevox
from kinevox import Frame, KinevoxError, Pipeline, Rig, Sightings
from kinevox.api import Opener, Take, run_take
from kinevox.core.skeleton import FEET, JOINTS, root
from kinevox.runner import passes

PERSON = walk(40, start=(0.3, -0.8))
TRUE = PERSON[:, :17]


def test_a_camera_that_was_moved_far_is_left_out_and_the_result_says_so(tmp_path):
    rig = ring(4)
    stale = with_camera(rig, 2, lambda camera: turned(camera, (4, 25, 0)))
    with pytest.warns(UserWarning, match="Camera cam2 was moved.*leaves that footage out"):
        result = kinevox.run(write_recording(tmp_path, stale, film(rig, [PERSON])))
    assert error_mm(result.joints[:, :17], TRUE) < 20
    assert result.metadata.camera_error_px["cam2"] is None
    assert "cam2 was moved" in result.metadata.notes[-1]


def test_a_knocked_camera_is_corrected_from_the_knock_on(tmp_path):
    rig = ring(3)
    knocked = with_camera(rig, 1, lambda camera: turned(camera, (3, 2, 0)))
    frames = film(rig, [PERSON])[:25] + film(knocked, [PERSON])[25:]
    with pytest.warns(UserWarning, match="Camera cam1 was moved: after frame 24.*corrected"):
        result = kinevox.run(write_recording(tmp_path, rig, frames))
    assert error_mm(result.joints[:, :17], TRUE) < 20
    assert result.views.max(1).tolist() == [3] * 40
    [change] = result.metadata.settings["corrections"]
    assert (change["camera"], change["from_frame"]) == ("cam1", 25)
    assert change["rotation_deg"] == pytest.approx(3.6, abs=0.3)


def test_a_camera_with_a_time_offset_is_synchronised(tmp_path):
    rig = ring(3)
    sample = started_early(by_number(film(rig, [PERSON])), {1: 5})
    write_recording(tmp_path, rig, [Frame(n, n / FPS, sightings=s) for n, s in sample.items()])
    with pytest.warns(
        UserWarning, match="cam1 .* it started (4.9|5.0|5.1) frames.*synchronised it"
    ):
        result = kinevox.run(tmp_path)
    assert error_mm(result.joints[:, :17], TRUE) < 20
    assert result.views.max(1).tolist() == [3] * 35 + [2] * 5


def test_two_cameras_that_are_far_off_do_not_veto_each_others_people(tmp_path):
    rig = ring(2)
    stale = with_camera(rig, 1, lambda camera: turned(camera, (3.5, 0, 0)))
    with pytest.warns(UserWarning, match="With two cameras, some or all.*corrected"):
        result = kinevox.run(write_recording(tmp_path, stale, film(rig, [PERSON])))
    joints = result.joints[:, :17]
    assert result.views.max(1).tolist() == [2] * 40
    assert error_mm(joints - root(joints)[:, None], TRUE - root(TRUE)[:, None]) < 30


@pytest.mark.parametrize(("views", "said"), [(1, "on stairs"), (2, "which of them moved"), (3, "")])
def test_a_run_says_what_few_cameras_cannot_show(tmp_path, views, said):
    rig = ring(views)
    _, *notes = kinevox.run(write_recording(tmp_path, rig, film(rig, [PERSON[:8]]))).metadata.notes
    assert said in notes[0] if said else not notes


def test_a_calibration_that_is_all_inverted_is_refused_with_that_cause(tmp_path):
    rig = ring(3)
    write_recording(tmp_path, Rig(tuple(map(inverted, rig.cameras))), film(rig, [PERSON]))
    with pytest.raises(KinevoxError, match="cam0, cam1, cam2 have inverted extrinsics"):
        kinevox.run(tmp_path)


@pytest.mark.parametrize(
    ("kept", "reason"),
    [
        (lambda seen: seen[seen.view < 0], "the keypoint files list nobody"),
        (lambda seen: seen[seen.view == 0], "only camera cam0 saw anyone.*--cameras cam0"),
        (
            lambda seen: replace(seen, confidence=0.05 * seen.confidence),
            "no detection has 4 joints",
        ),
    ],
)
def test_finding_nobody_comes_with_the_reason(tmp_path, monkeypatch, kept, reason):
    rig = ring(2)
    recording = kinevox.open_recording(write_recording(tmp_path, rig, film(rig, [PERSON[:8]])))
    whole = type(recording).frames

    def frames(*arguments):
        return (replace(f, sightings=kept(f.sightings)) for f in whole(*arguments))

    monkeypatch.setattr(type(recording), "frames", frames)
    with pytest.warns(UserWarning, match=f"Nobody was found: {reason}"):
        assert not len(kinevox.run(replace(recording, rig=rig)))


def test_footage_with_no_calibration_gets_one_that_is_saved_beside_the_result(tmp_path):
    rig = uneven_ring(3)
    take = write_recording(tmp_path / "take", rig, film(rig, strollers(90)))
    (take / "calibration.json").unlink()
    for camera in rig.cameras:
        (take / camera.name).mkdir()
        cv2.imwrite(take / camera.name / "0.png", np.zeros(camera.size[::-1], np.uint8))
    (tmp_path / "a.toml").write_text("mine")
    run_take(Take(Opener(take), (tmp_path / "a.npz",)))
    result = kinevox.load(tmp_path / "a.npz")
    again = kinevox.open_recording(take, calibration=tmp_path / "a-2.toml")
    assert (tmp_path / "a.toml").read_text() == "mine"
    assert again.rig.centres == pytest.approx(result.metadata.rig.centres, abs=1e-4)
    assert again.rig.centres[:, 2] == pytest.approx(rig.centres[:, 2], abs=0.3)
    assert (result.views.max(1) == 3).sum() >= 170


def test_keypoints_with_no_calibration_are_refused_with_the_remedy(tmp_path):
    rig = ring(2)
    (write_recording(tmp_path, rig, film(rig, [PERSON[:3]])) / "calibration.json").unlink()
    with pytest.raises(KinevoxError, match="kinevox calibrate --image-size"):
        kinevox.run(tmp_path)


def test_the_options_of_an_open_recording_are_refused(tmp_path):
    rig = ring(2)
    recording = kinevox.open_recording(write_recording(tmp_path, rig, film(rig, [PERSON[:3]])))
    with pytest.raises(KinevoxError, match="Give fps to open_recording"):
        kinevox.run(recording, fps=50)


class Oracle:
    """A detector that reads each image's number from its first pixel, and counts the images."""

    joints, memory = ~np.isin(np.arange(JOINTS), FEET), None

    def __init__(self, sample):
        self.sample, self.looks = sample, Counter()

    def detect(self, images, *_):
        shown = [(v, int(np.asarray(i)[0, 0, 0])) for v, i in enumerate(images) if i is not None]
        self.looks.update(shown)
        parts = [self.sample[number][self.sample[number].view == view] for view, number in shown]
        self.latest = Sightings.join(parts)
        return self.latest

    def complete(self, *_):
        return self.latest

    def anticipate(self, _):
        pass

    def reset(self):
        pass


@pytest.fixture
def filmed(tmp_path, monkeypatch):
    """Writes numbered images to `tmp_path`, and gives the detector that a run then uses."""

    def write(rig, sample):
        write_recording(tmp_path, rig, [])
        for camera in rig.cameras:
            (tmp_path / f"{camera.name}.json").unlink()
            (tmp_path / camera.name).mkdir()
            for number in sample:
                image = np.full(camera.size[::-1], number, np.uint8)
                cv2.imwrite(tmp_path / camera.name / f"{number}.png", image)
        oracle = Oracle(sample)
        monkeypatch.setattr("kinevox.voxel.finder.open_detector", lambda *_: oracle)
        return oracle

    return write


@pytest.fixture
def steps(monkeypatch):
    """How many passes a run has made, and how many it has settled."""
    counts = Counter()

    def count(owner, name):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *given: counts.update([name]) or real(*given))

    count(passes, "frame_loop")
    count(Pipeline, "settle")
    return counts


def test_a_moved_camera_costs_no_second_detection(tmp_path, filmed, steps):
    stale = with_camera(ring(4), 2, lambda camera: turned(camera, (4, 4, 0)))
    oracle = filmed(stale, by_number(film(ring(4), [PERSON])))
    with pytest.warns(UserWarning, match="cam2 was moved"):
        result = kinevox.run(tmp_path)
    assert (len(oracle.looks), max(oracle.looks.values())) == (4 * 40, 1)
    assert steps == {"frame_loop": 2, "settle": 1}
    assert error_mm(result.joints[:, :17], TRUE) < 20
    assert result.metadata.detector == "blazepose"


@pytest.mark.parametrize(("stop", "looks", "views"), [(None, 40, [3] * 35 + [2] * 5), (32, 37, 3)])
def test_a_time_offset_costs_detection_only_at_the_edge_of_a_range(
    tmp_path, filmed, steps, stop, looks, views
):
    oracle = filmed(ring(3), started_early(by_number(film(ring(3), [PERSON])), {1: 5}))
    with pytest.warns(UserWarning, match="cam1 .* (4.9|5.0|5.1) frames.*synchronised it"):
        result = kinevox.run(tmp_path, frames=(None, stop))
    assert oracle.looks.total() == len(oracle.looks) == 3 * looks
    assert steps == {"frame_loop": 2, "settle": 1}
    assert error_mm(result.joints[:, :17], TRUE[:stop]) < 20
    assert (result.views.max(1) == views).all()
