"""Sightings that one run saves and another reads."""

from dataclasses import replace

import numpy as np
import pytest
from mishaps import by_number, started_early, turned, with_camera
from studio import FPS, error_mm, film, ring, walk, write_recording

import kinevox
from kinevox import Frame, KinevoxError, Rig, open_recording
from kinevox.api import Opener, Take, run_take
from kinevox.core.skeleton import COCO_JOINTS
from kinevox.formats.calibrations.pose2sim import write_calibration

PERSON, RIG = walk(40, start=(0.3, -0.8)), ring(4)


def saved(folder, rig, frames):
    outputs = (folder / "a.sightings", folder / "a.npz")
    run_take(Take(Opener(write_recording(folder / "take", rig, frames)), outputs), say=print)
    return outputs[0]


def calibration(path, rig, offsets=(0, 0, 0, 0)):
    write_calibration(path, rig, offsets[: len(rig)], {})
    return path


@pytest.fixture(scope="module")
def stale(tmp_path_factory):
    """Made with a calibration in which one camera is wrong."""
    wrong = with_camera(RIG, 2, lambda camera: turned(camera, (4, 4, 0)))
    return saved(tmp_path_factory.mktemp("stale"), wrong, film(RIG, [PERSON]))


def test_a_new_calibration_brings_back_the_camera_that_was_left_out(stale, tmp_path):
    result = kinevox.run(open_recording(stale, calibration=calibration(tmp_path / "c.toml", RIG)))
    assert error_mm(result.joints[:, :COCO_JOINTS], PERSON[:, :COCO_JOINTS]) < 15
    assert result.views.max(1).tolist() == [4] * 40
    assert np.isnan(result.joints[:, COCO_JOINTS:]).all()


def test_with_its_own_calibration_it_gives_the_first_result(stale):
    with pytest.warns(UserWarning, match="cam2 was moved"):
        again = kinevox.run(stale)
    first = kinevox.load(stale.with_suffix(".npz"))
    assert again.joints == pytest.approx(first.joints, abs=1e-3, nan_ok=True)
    assert again.metadata.fps_assumed


def test_cameras_are_chosen_and_shifted_by_the_new_calibration(stale, tmp_path):
    file = calibration(tmp_path / "c.toml", RIG, (0, 0, 0, 2 / FPS))
    recording = open_recording(stale, calibration=file, cameras=["cam1", "cam3"])
    frames, filmed = list(recording.frames()), film(RIG, [PERSON])
    assert [frame.absent for frame in frames] == [{1}] * 2 + [set()] * 38 + [{0}] * 2
    expected = [
        filmed[9].sightings.keypoints[1, :COCO_JOINTS],
        filmed[7].sightings.keypoints[3, :COCO_JOINTS],
    ]
    assert frames[9].sightings.keypoints[:, :COCO_JOINTS] == pytest.approx(
        np.array(expected), abs=1e-3
    )


def test_an_offset_half_way_between_frames_shifts_them_as_it_does_their_footage(stale):
    offsets = {"cam3": 1.5 / FPS}
    footage = open_recording(stale.with_name("take"), offsets=offsets)
    assert open_recording(stale, offsets=offsets).numbers == footage.numbers == [*range(41)]


def test_frames_that_are_numbered_beyond_a_floats_precision_still_ascend(stale, tmp_path):
    numbers = 2**60 + np.arange(40)
    with np.load(stale) as arrays, (tmp_path / "b.sightings").open("wb") as file:
        np.savez(file, **{**arrays, "frame": numbers})
    assert [f.number for f in open_recording(tmp_path / "b.sightings").frames()] == [*numbers]


def test_a_camera_with_a_time_offset_is_synchronised_again(tmp_path):
    late = started_early(by_number(film(ring(3), [PERSON])), {1: 5})
    file = saved(tmp_path, ring(3), [Frame(n, 0, sightings=s) for n, s in late.items()])
    with pytest.warns(UserWarning, match="cam1 is out of sync"):
        assert error_mm(kinevox.run(file).joints[:, :COCO_JOINTS], PERSON[:, :COCO_JOINTS]) < 15


def test_it_can_be_opened_for_calibrating(stale):
    rig = open_recording(stale, uncalibrated=True).rig
    assert rig.names == RIG.names
    assert "poses" in rig.unknown


def test_a_calibration_of_other_cameras_is_refused(stale, tmp_path):
    others = Rig((replace(RIG.cameras[0], name="left"), replace(RIG.cameras[1], name="right")))
    with pytest.raises(KinevoxError, match=r"no sightings for camera left, right.*cam0, cam1"):
        open_recording(stale, calibration=calibration(tmp_path / "c.toml", others))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format_version": 2}, "format version 2.*Upgrade"),
        ({"frame": np.zeros(40, int)}, "do not ascend"),
        ({"counts": np.full((40, 4), 2)}, "a row for each count"),
        ({"depth": np.array([None])}, "depth is not"),
    ],
)
def test_a_wrong_file_is_refused_with_the_cause(stale, tmp_path, change, cause):
    with np.load(stale) as arrays, (tmp_path / "b.sightings").open("wb") as file:
        np.savez(file, **{**arrays, **change})
    with pytest.raises(KinevoxError, match=cause):
        open_recording(tmp_path / "b.sightings")


def test_a_cut_file_is_refused(stale, tmp_path):
    (tmp_path / "b.sightings").write_bytes(stale.read_bytes()[:5000])
    with pytest.raises(KinevoxError, match="not a file of sightings: it is damaged"):
        open_recording(tmp_path / "b.sightings")


def test_they_cannot_replace_themselves_or_come_from_a_result(stale):
    with pytest.raises(KinevoxError, match="part of the recording"):
        run_take(Take(Opener(stale), (stale,)))
    with pytest.raises(KinevoxError, match="A result holds no sightings"):
        kinevox.save(kinevox.load(stale.with_suffix(".npz")), stale)
