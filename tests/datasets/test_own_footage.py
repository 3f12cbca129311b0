from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from studio import walk

from kinevox import JOINT_NAMES, KinevoxError, Result, Rig
from kinevox.core.camera import aimed_camera
from kinevox.core.camera_path import CAMERA_PATH, store_camera
from kinevox.core.result import Metadata
from kinevox.core.skeleton import LEFT_SHOULDER, LEFT_WRIST, NOSE
from kinevox.datasets import open_dataset, own_footage
from kinevox.datasets.projected import LabelledTake, ProjectedView
from kinevox.formats.results.npz import read_npz, write_npz

CAMERAS = tuple(
    replace(
        aimed_camera(f"cam0{n}", np.array([3, n - 1, 2]), np.array([0, 0, 1]), 1, (320, 240)),
        distortion=np.array([-0.15, 0, 0, 0, 0]),
    )
    for n in (1, 2, 3)
)
PERSON = walk(14, speed=2)
FRAMES = np.arange(2, 14)


@pytest.fixture
def write(tmp_path, marks):
    """A walker whose nose one camera saw, a bystander seen by one, and someone out of view."""

    def result(cameras=CAMERAS, views=2, offset_frames=0, video_fps=30):
        sources = {}
        for index, camera in enumerate(cameras):
            dots = camera.project(PERSON[offset_frames if index else 0 :, marks.joint])
            sources[camera.name] = f"{tmp_path}/take/videos/{camera.name}{'.mp4' * (index != 2)}"
            if index != 2:
                marks.video(tmp_path / sources[camera.name], camera.size, dots, fps=video_fps)
            for frame, dot in enumerate(dots if index == 2 else []):
                marks.photo(tmp_path / sources[camera.name] / f"{frame}.png", camera.size, dot)
        joints = PERSON[FRAMES, None] + np.array([[0, 0, 0], [-1, 0, 0], [9, 0, 0]])[:, None]
        support = np.tile(np.array([views, 1, 3])[:, None], (len(FRAMES), 23))
        support[:, NOSE] = 1
        frame = FRAMES.repeat(3)
        settings = {"time_offsets": {camera.name: offset_frames / 30 for camera in cameras[1:]}}
        settings["video_fps"] = dict.fromkeys(sources, 30)
        metadata = Metadata(30, False, Rig(cameras), sources, "blazepose", "default", settings, {})
        rows = frame, frame / 30, np.tile([0, 1, 2], len(FRAMES)), joints.reshape(-1, 23, 3)
        rest = support / 3, support, 0 * frame, FRAMES, metadata
        write_npz(Result(*rows, *rest), tmp_path / "take.npz")
        return tmp_path / "take.npz"

    return result


def test_every_frame_of_every_camera_is_labelled_with_what_two_cameras_saw(write, marks):
    dataset = open_dataset(write(), "train")
    assert len(dataset.images) == 36
    assert dataset.scored == tuple(range(1, 23))
    image = dataset.images[12]
    expected = np.full((2, 23, 3), np.nan)
    expected[0, 1:] = PERSON[2, 1:] @ CAMERAS[1].rotation.T + CAMERAS[1].translation
    np.testing.assert_allclose(image.joints, expected, atol=1e-5)
    np.testing.assert_array_equal(np.isnan(image.keypoints), np.isnan(expected[..., :2]))
    assert np.isfinite(image.boxes).all()
    marks.check(dataset)


def test_cameras_with_a_time_offset_are_labelled_on_the_results_clock(write, marks):
    dataset = open_dataset(write(offset_frames=4), "train")
    assert len(dataset.images) == 12 + 10 + 10
    marks.check(dataset)


def test_a_video_whose_rate_the_run_overrode_is_labelled_at_that_rate(write, marks):
    dataset = open_dataset(write(video_fps=15), "train")
    assert len(dataset.images) == 36
    marks.check(dataset)


def test_a_moved_recording_is_named_and_only_chosen_cameras_are_needed(write, marks, tmp_path):
    result = write()
    moved = (tmp_path / "take").rename(tmp_path / "moved")
    (moved / "videos/cam02.mp4").unlink()
    with pytest.raises(KinevoxError, match=r"names .*take/videos/cam01\.mp4.* Name the recording"):
        open_dataset(result, "train")
    with pytest.raises(KinevoxError, match="no video or images of camera cam02"):
        open_dataset(result, "train", recording=moved)
    dataset = open_dataset(result, "train", ["Cam_1", "cam03"], recording=moved)
    assert len(dataset.images) == 24
    marks.check(dataset)


def test_long_and_large_footage_is_subsampled_evenly_and_downscaled(write, marks, monkeypatch):
    monkeypatch.setattr(own_footage, "_LONGEST_SIDE_PX", 160)
    monkeypatch.setattr(own_footage, "_MAX_PIXELS", 12 * 160 * 120)
    dataset = open_dataset(write(), "train")
    assert len(dataset.images) == 12
    assert dataset.images[0].read().shape == (120, 160, 3)
    last = PERSON[11, LEFT_WRIST] @ CAMERAS[2].rotation.T + CAMERAS[2].translation
    np.testing.assert_allclose(dataset.images[-1].joints[0, LEFT_WRIST], last, atol=1e-5)
    marks.check(dataset)


def test_one_camera_is_enough_only_if_the_result_has_no_other(write, marks):
    marks.check(open_dataset(write(CAMERAS[:1], views=1), "train"))
    with pytest.raises(KinevoxError, match="labels nobody"):
        open_dataset(write(views=1), "train")


def test_a_lone_camera_that_pans_and_zooms_is_labelled_as_it_was_in_each_frame(write, marks):
    file, path = write(CAMERAS[:1], views=1), np.zeros(len(PERSON), CAMERA_PATH)
    path["frame"], dots = range(len(PERSON)), []
    for record, pose in zip(path, PERSON, strict=True):
        angle = 1 - record["frame"] / 50
        camera = aimed_camera("cam01", CAMERAS[0].centre, pose.mean(0), angle, (320, 240))
        store_camera(record, camera)
        dots.append(replace(camera, distortion=CAMERAS[0].distortion).project(pose[marks.joint]))
    marks.video(file.parent / "take/videos/cam01.mp4", (320, 240), dots, fps=30)
    write_npz(replace(read_npz(file), camera_path=path), file)
    dataset = open_dataset(file, "train")
    assert len(dataset.images) == len(FRAMES)
    marks.check(dataset)


def test_a_camera_is_labelled_only_until_it_is_knocked(write):
    result = read_npz(file := write())
    result.metadata.settings["corrections"] = [
        {"camera": "cam01", "from_frame": 0, "time_offset_s": 0.0},
        {"camera": "cam02", "from_frame": 9, "time_offset_s": 0.0},
    ]
    write_npz(result, file)
    assert len(open_dataset(file, "train").images) == 12 + 7 + 12


def test_footage_of_another_size_is_refused(write, marks, tmp_path):
    result = write()
    marks.video(tmp_path / "take/videos/cam01.mp4", (160, 120), [(5, 5)])
    with pytest.raises(KinevoxError, match=r"cam01\.mp4 is 160x120 pixels"):
        open_dataset(result, "train")


@given(st.integers(0, 10_000))
def test_a_label_lies_on_its_joints_ray_even_where_the_distortion_model_folds_back(seed):
    camera = CAMERAS[0]
    points = PERSON[:1].copy()
    points[0, LEFT_SHOULDER:] = np.random.default_rng(seed).normal(0, 4, (18, 3))
    [image] = ProjectedView(
        LabelledTake(np.zeros(1), points, JOINT_NAMES), camera, np.zeros(1), print
    )
    labelled = np.isfinite(image.keypoints).all(-1)
    rays = points[labelled] - camera.centre
    rays /= np.linalg.norm(rays, axis=-1, keepdims=True)
    np.testing.assert_allclose(
        camera.directions(image.keypoints[labelled].astype(float)), rays, atol=0.01
    )
    assert labelled[camera.sees(points)].all()
    assert (image.boxes >= 0).all()
    assert (image.boxes <= [320, 240, 320, 240]).all()
