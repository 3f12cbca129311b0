"""Trimming, resampling, pinning and joining."""

from dataclasses import replace

import numpy as np
import pytest
from results import away, dancer, kinevox_says, result_of, result_with, without
from scipy.spatial.transform import Rotation
from studio import FPS, walk

import kinevox
from kinevox.core.camera_path import CAMERA_PATH
from kinevox.core.skeleton import FEET, root

WALK = walk(90)
# Tracks 0 and 2 are one person, who is away in between.
SPLIT = result_of([away(WALK, slice(40, None)), walk(90, (2, 0), 1), away(WALK, slice(50))])


@pytest.mark.parametrize(
    ("bounds", "frames"),
    [
        ((10, 20), range(10, 20)),
        (("0.1s", "2s"), range(3, 60)),
        (("2.51s",), range(76, 90)),
        ((None, "5"), range(5)),
        ((80, "1000s"), range(80, 90)),
    ],
)
def test_trimming_keeps_the_frames_numbers_and_times(bounds, frames):
    trimmed = kinevox.trim(SPLIT, *bounds)
    assert trimmed.processed_frames.tolist() == list(frames)
    assert np.array_equal(trimmed.joints, SPLIT.joints[np.isin(SPLIT.frame, frames)])
    assert trimmed.time[0] == frames[0] / FPS


def test_joined_tracks_are_one_person_with_a_gap():
    joined = kinevox.join_tracks(SPLIT, [2, 0])
    assert joined.frame[joined.track == 2].tolist() == [*range(40), *range(50, 90)]
    assert joined.track[:2].tolist() == [1, 2]
    assert np.array_equal(joined.joints[joined.track == 2], SPLIT.joints[SPLIT.track != 1])


def test_in_place_takes_away_only_the_level_travel():
    before, after = (
        each.metadata.rig.upright_points(each.joints) for each in (SPLIT, kinevox.in_place(SPLIT))
    )
    assert after[..., 2] == pytest.approx(before[..., 2], abs=1e-5)
    assert np.diff(after, axis=1) == pytest.approx(np.diff(before, axis=1), abs=1e-5)
    for own in SPLIT.track == np.arange(3)[:, None]:
        assert np.abs(root(after[own]) - root(before[own])[0])[:, :2].max() < 1e-5


@pytest.mark.parametrize("hz", [12.5, 24, 100])
def test_resampling_follows_steady_motion_whatever_the_quaternions_signs(hz):
    def truth(time):
        turns = Rotation.from_rotvec(np.outer(time, [1, 2, -2])) * Rotation.from_rotvec([0, 1, 0])
        return WALK[0] + time[:, None, None] * [1, 2, 0], turns

    result = result_of([WALK], frames=range(30, 120))
    joints, turns = truth(result.time)
    signs = np.random.default_rng(0).choice([-1, 1], (90, 21, 1))
    result = replace(
        result, joints=without(joints, FEET), rotations=signs * turns.as_quat()[:, None]
    )
    found = kinevox.resample(result, hz)
    joints, turns = truth(found.time)
    assert found.metadata.fps == hz
    assert found.frame.tolist() == list(range(int(np.ceil(hz)), int(119 / FPS * hz) + 1))
    assert found.time == pytest.approx(found.frame / hz)
    assert found.joints == pytest.approx(without(joints, FEET), abs=1e-3, nan_ok=True)
    errors = (Rotation.from_quat(found.rotations[:, 5]) * turns.inv()).magnitude()
    assert errors.max() < (1e-6 if hz > FPS else 2e-3)


def test_a_lower_rate_removes_what_would_alias_and_keeps_the_rest():
    def wave(time, hz):
        return 0.1 * np.sin(2 * np.pi * hz * time)[:, None, None]

    result = result_of([WALK])
    shaken = replace(result, joints=WALK[0] + wave(result.time, 1) + wave(result.time, 9))
    found = kinevox.resample(shaken, 10)
    assert found.joints[5:-5] == pytest.approx((WALK[0] + wave(found.time, 1))[5:-5], abs=2e-3)


def test_resampling_bridges_no_gap_and_no_cut():
    frames = [*range(6), *range(300, 303), 600]
    result = result_with([dancer(10)], [away(dancer(10).joints, 3)], frames)
    path = np.zeros(10, CAMERA_PATH)
    path["frame"] = frames
    found = kinevox.resample(replace(result, camera_path=path), 60)
    assert found.frame.tolist() == [*range(5), 8, 9, 10, *range(600, 605), 1200]
    assert found.processed_frames.tolist() == [*range(11), *range(600, 605), 1200]
    assert found.camera_path["frame"].tolist() == found.processed_frames.tolist()
    for key in ("joints", "contact", "views", "sigma_m"):
        assert np.array_equal(getattr(found, key)[found.frame % 2 == 0], getattr(result, key))


def test_resampling_does_not_blend_two_shots():
    path = np.zeros(4, CAMERA_PATH)
    path["frame"], path["shot"] = range(4), [0, 0, 1, 1]
    result = replace(result_of([WALK[:4]]), camera_path=path)
    assert kinevox.resample(result, 60).frame.tolist() == [0, 1, 2, 4, 5, 6]


@pytest.mark.parametrize("name", ["a.npz", "a.bvh", "a.c3d", "a.jpg"])
def test_export_applies_them_all(name, tmp_path, capsys):
    kinevox.save(SPLIT, source := tmp_path / "take.npz")
    options = ["--frames", "1s:2s", "--join", "0,2", "--track", "0", "--rate", "60", "--in-place"]
    code, said = kinevox_says(capsys, "export", source, tmp_path / name, *options)
    assert code == 0, said
    if name == "a.npz":
        found = kinevox.load(tmp_path / name)
        assert found.frame.tolist() == [*range(60, 79), *range(100, 119)]
        assert np.ptp(root(found.metadata.rig.upright_points(found.joints))[:, 1]) < 1e-5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--frames 2s", "not a range"),
        ("--frames 1.5:9", "1.5 is neither a frame's number nor a time"),
        ("--frames -3:", "-3 is neither"),
        ("--frames 2s:1s", "within frames 0 to 89, or 0.00s to 2.97s"),
        ("--frames 90:", "90: holds no frames"),
        ("--join 0,1,2", "at once in frames 0 to 39, 50 to 89"),
        ("--join 0,0", "two or more different tracks"),
        ("--join 0,7", "no track 7"),
        ("--join a,b", "not a list of tracks"),
        ("--rate 0", "Cannot resample to 0 Hz"),
        ("--rate nan", "Cannot resample"),
        ("--rate 1e9", "up to 2000 Hz"),
        ("--frames 1:5 --rate 1", "no frame falls within"),
        ("--rate 60 --recording .", "resampled, so it no longer matches its footage"),
    ],
)
def test_a_bad_value_is_refused(options, message, tmp_path, capsys):
    kinevox.save(SPLIT, source := tmp_path / "take.npz")
    code, said = kinevox_says(capsys, "export", source, tmp_path / "a.csv", *options.split())
    assert code == 1
    assert message in " ".join(said.split())
    assert not (tmp_path / "a.csv").exists()


def test_seconds_and_rates_need_a_clock():
    result = result_of([WALK], fps_assumed=True)
    assert len(kinevox.trim(result, 0, 10)) == 10
    with pytest.raises(kinevox.KinevoxError, match="2s needs the frame rate"):
        kinevox.trim(result, "2s")
    with pytest.raises(kinevox.KinevoxError, match="Resampling needs the frame rate"):
        kinevox.resample(result, 60)
