"""The shipped weights and default settings on real recordings."""

import json
import subprocess
import sys
import warnings
from dataclasses import replace
from functools import partial
from itertools import count, islice

import av
import numpy as np
import pytest
from mishaps import resaved, transform

import kinevox
from kinevox.core.skeleton import BODY
from kinevox.detectors.blazepose import BlazePose
from kinevox.evaluation.protocols import evaluate_actors
from kinevox.evaluation.synthetic import compare
from kinevox.evaluation.synthetic_takes import make_take
from kinevox.evaluation.tracks import score_tracks
from kinevox.runner.context import RunContext
from kinevox.runner.options import Take
from kinevox.runner.passes import capture
from kinevox.training.motions import MotionBank


def scored(data, name, cameras=None, **options):
    result = kinevox.run(kinevox.open_recording(data / name, cameras=cameras), **options)
    truth = data / "truth" / f"{name}_actorsGT.mat"
    return result, evaluate_actors(result, truth, name, fit_scale=len(result.metadata.rig) == 1)


@pytest.mark.parametrize("name", ["shelf", "campus"])
def test_accuracy_with_all_cameras(data, name):
    _, scores = scored(data, name)
    assert scores["pcp"] >= 96
    assert scores["doubles"] == scores["identity_switches"] == 0
    assert scored(data, name, raw=True)[1]["pcp"] >= 95


@pytest.mark.parametrize(("name", "cameras", "least"), [("shelf", "02", 92), ("campus", "0", 65)])
def test_few_cameras_and_agreement_with_the_independent_scorer(
    data, tmp_path, name, cameras, least
):
    result, scores = scored(data, name, list(cameras))
    kinevox.save(result, tmp_path / "result.npz")
    command = [sys.executable, data.parent / "score.py", name, tmp_path / "result.npz"]
    printed = subprocess.run(
        command + [cameras] * (len(cameras) == 1), capture_output=True, check=True
    )
    assert scores["pcp"] == pytest.approx(json.loads(printed.stdout)["pcp"], abs=0.02)
    assert scores["pcp"] >= least


@pytest.mark.parametrize("scene", ["couple", "hall", "platform"])
def test_the_hard_scenes_with_three_cameras(data, scene):
    take = make_take(MotionBank.load(data / "motions", "test"), scene, 3, seed=0)
    run = compare([take], kinevox.Settings())
    scores = score_tracks(run.truth, run.found)
    assert min(scores.recall, scores.precision) >= 98
    assert scores.error_mm <= 20
    assert scores.identity_switches == 0


def test_the_three_people_in_the_dome_are_found_at_both_moments(data):
    result = kinevox.run(data / "panoptic" / "stills")
    assert result.frame.tolist() == [4500] * 3 + [9348] * 3
    assert (np.abs(result.joints[:, 11, [0, 2]]) < 2).all()
    assert result.joints[:, 11, 1] == pytest.approx(-0.87, abs=0.15)


def test_the_subject_and_the_bystander_are_the_only_people_in_solo(data):
    result = kinevox.run(data / "solo")
    assert np.bincount(result.track).tolist() == [100, 100]


def resized(video, folder, scale):
    """Encoded again, as a messaging app would."""
    with av.open(str(video)) as source, av.open(str(folder / "video.mp4"), "w") as target:
        old = source.streams.video[0]
        new = target.add_stream("libx264", old.average_rate, {"crf": "20", "preset": "veryfast"})
        size = old.codec_context.width, old.codec_context.height
        new.codec_context.width, new.codec_context.height = (2 * round(scale * s / 2) for s in size)
        for frame in source.decode(old):
            target.mux(new.encode(av.VideoFrame.from_ndarray(frame.to_ndarray(format="rgb24"))))
        target.mux(new.encode())
    return folder / "video.mp4"


@pytest.mark.parametrize("scale", [1, 0.9])
def test_four_walkers_are_found_from_behind(data, tmp_path, scale):
    video = data / "clips" / "street.mp4"
    result = kinevox.run(video if scale == 1 else resized(video, tmp_path, scale))
    assert (np.bincount(result.track) >= 4).sum() == 4


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_hand_on_a_bottle_is_nobody(data):
    assert not len(kinevox.run(data / "clips" / "bottles.mp4", frames=(660, 740)))


def test_the_somersault_is_followed_all_the_way_round(data):
    result = kinevox.run(data / "clips" / "somersault.mp4", frames=(140, 215))
    acrobat = result.track == result.track[-1]
    assert set(result.track) == {0, 1}
    assert result.frame[acrobat].tolist() == list(range(140, 215))


def test_the_one_subject_is_the_acrobat_with_no_break(data):
    result = kinevox.run(data / "clips" / "somersault.mp4", people=1)
    assert result.frame[:225].tolist() == list(range(225))
    assert not result.track.any()


def test_a_walker_is_followed_back_to_the_tree_even_by_a_resumed_run(data, tmp_path, monkeypatch):
    monkeypatch.setattr("kinevox.storage.checkpoint._CHECKPOINT_EVERY_S", 0)
    monkeypatch.setattr("kinevox.runner.backtracking._MOST_FRAMES", 4)
    run = partial(kinevox.run, data / "clips" / "somersault.mp4", frames=(30, 66))
    whole, revisit, calls = run(), kinevox.Pipeline.revisit, count()
    assert whole.frame[whole.track == 1][0] <= 44  # her face shows from about 50

    def interrupted(*arguments):
        if next(calls) == 5:
            raise KeyboardInterrupt
        return revisit(*arguments)

    monkeypatch.setattr(kinevox.Pipeline, "revisit", interrupted)
    with pytest.raises(KeyboardInterrupt):
        run(output=tmp_path / "a.npz")
    assert np.array_equal(run(output=tmp_path / "a.npz").joints, whole.joints, equal_nan=True)


@pytest.mark.parametrize(("step", "most_crops"), [(1, 5), (2, 7)])
def test_everyone_in_the_lab_is_followed_with_few_crops_and_agrees_with_openpose(
    data, monkeypatch, step, most_crops
):
    crops, estimate = [], BlazePose.estimate
    monkeypatch.setattr(
        BlazePose, "estimate", lambda *args: crops.extend(args[2]) or estimate(*args)
    )
    if step == 1:
        with warnings.catch_warnings(action="error", category=UserWarning):  # no fault
            result = kinevox.run(data / "lab")
    else:
        recording = kinevox.open_recording(data / "lab")
        pipeline = kinevox.Pipeline(recording.rig)
        moments = [pipeline.observe(frame) for frame in islice(recording.frames(), 0, None, step)]
        result = pipeline.result(moments, recording.fps / step)
    tracks = [result.joints[result.track == track] for track in np.unique(result.track)]
    subjects = [track for track in tracks if np.abs(track[0, 11, :2]).max() < 2.5]
    assert [len(track) for track in tracks] == [100 // step] * 3
    assert len(crops) < 50 + most_crops * 100 / step  # of ten sightings a frame
    balancing = min(subjects, key=lambda track: track[0, 11, 0])
    errors = []
    for frame in islice(kinevox.open_recording(data / "lab-openpose").frames(), 0, None, step):
        for view, camera in enumerate(result.metadata.rig.cameras):
            seen = frame.sightings[frame.sightings.view == view]
            ours = camera.project(balancing[frame.number // step, BODY].astype(float))
            distance = np.linalg.norm(seen.keypoints[:, BODY] - ours, axis=-1)
            nearest = distance.mean(1).argmin()
            errors.extend(distance[nearest, seen.confidence[nearest, BODY] > 0])
    assert np.median(errors) < 22  # joint centres lie beside any detector's keypoints


def test_dancers_seen_by_two_cameras_are_not_turned_left_for_right(data):
    bank = MotionBank.load(data / "motions", "val")
    takes = [make_take(bank, "couple", 2, seed, frames=90) for seed in range(6)]
    run = compare(takes, kinevox.Settings())
    assert score_tracks(run.truth, run.found).recall > 99


@pytest.mark.parametrize("name", ["shelf", "campus", "lab-openpose", "panoptic/stills"])
def test_real_rigs_are_found_sound_and_their_worlds_as_stated(data, name):
    recording = kinevox.open_recording(data / name)
    take = Take.of(frames=(None, 400 if name == "shelf" else None))
    check = capture(recording, RunContext(take)).check
    assert not check.faults
    assert check.world.rig.centres == pytest.approx(recording.rig.centres)
    assert check.world.rig.to_upright[:3, :3] == pytest.approx(recording.rig.to_upright[:3, :3])


def test_shelf_scores_the_same_in_millimetres_on_tilted_axes_far_from_the_origin(data):
    recording, to_file = (
        kinevox.open_recording(data / "shelf"),
        transform((-70, 20, 5), (9e4, 0, 0)),
    )
    result = kinevox.run(replace(recording, rig=resaved(recording.rig, to_file, 1000)))
    joints = (result.joints - to_file[:3, 3]) @ to_file[:3, :3]
    back = replace(result, joints=joints, metadata=replace(result.metadata, rig=recording.rig))
    scores = evaluate_actors(back, data / "truth" / "shelf_actorsGT.mat", "shelf", fit_scale=False)
    assert scores["pcp"] == pytest.approx(scored(data, "shelf")[1]["pcp"], abs=0.5)


def test_two_cameras_that_face_each_other_keep_their_calibration(data):
    result = kinevox.run(data / "campus", cameras=["0", "2"])
    assert not any(own["rotation_deg"] for own in result.metadata.settings.get("corrections", []))
    assert evaluate_actors(result, data / "truth" / "campus_actorsGT.mat", "campus")["pcp"] > 80
