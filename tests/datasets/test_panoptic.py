import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from studio import walk

from kinevox import KinevoxError
from kinevox.core.camera import aimed_camera
from kinevox.core.skeleton import FACE, LEFT_ANKLE, LEFT_HIP, LEFT_SHOULDER, NOSE, RIGHT_SHOULDER
from kinevox.datasets import open_dataset
from kinevox.datasets.panoptic import panoptic_poses

ORDER = (
    "- nose - L_shoulder L_elbow L_wrist L_hip L_knee L_ankle "
    "R_shoulder R_elbow R_wrist R_hip R_knee R_ankle L_eye L_ear R_eye R_ear"
)
CAMERAS = [
    aimed_camera(f"00_{node:02}", np.array([3, node / 9, 2]), np.array([0, 0, 1]), 1, (320, 240))
    for node in (3, 6, 12, 13, 23, 30)
]
TO_Y_DOWN = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])
PERSON = walk(20, speed=2)
FIRST = 4  # the poses start after the videos


@pytest.fixture
def write(tmp_path, marks, in_order):
    def sequence(name, videos=False):
        folder = tmp_path / name
        (folder / "hdPose3d_stage1_coco19").mkdir(parents=True)
        for frame in range(FIRST, len(PERSON)):
            points = np.column_stack([100 * in_order(PERSON[frame], ORDER) @ TO_Y_DOWN.T, [1] * 19])
            points[8] = 0, 0, 0, -1
            bodies = [] if frame == 10 else [{"id": 2, "joints19": points.ravel().tolist()}]
            file = folder / f"hdPose3d_stage1_coco19/body3DScene_{frame:08}.json"
            file.write_text(json.dumps({"bodies": bodies}))
        entries = []
        for camera in CAMERAS:
            lens = {"K": camera.matrix.tolist(), "distCoef": [0] * 5, "resolution": camera.size}
            pose = {"R": camera.rotation @ TO_Y_DOWN.T, "t": 100 * camera.translation[:, None]}
            entries.append({"name": camera.name} | lens | {k: v.tolist() for k, v in pose.items()})
            dots = camera.project(PERSON[:, marks.joint])
            if videos:
                marks.video(folder / f"hdVideos/hd_{camera.name}.mp4", camera.size, dots)
            for frame, dot in enumerate([] if videos else dots):
                file = folder / f"hdImgs/{camera.name}/{camera.name}_{frame:08}.jpg"
                marks.photo(file, camera.size, dot)
        (folder / f"calibration_{name}.json").write_text(json.dumps({"cameras": entries}))
        return folder

    return sequence


@pytest.mark.parametrize("videos", [False, True])
def test_a_sequence_gives_every_third_pose_from_five_cameras(write, marks, videos):
    dataset = open_dataset(write("160906_ian1", videos), "train")
    assert len(dataset.images) == 5 * len([4, 7, 13, 16, 19])
    assert dataset.scored == tuple(range(17))
    expected = PERSON[7] @ CAMERAS[0].rotation.T + CAMERAS[0].translation
    expected[[15, *range(17, 23)]] = np.nan
    np.testing.assert_allclose(dataset.images[1].joints, [expected], atol=1e-5)
    marks.check(dataset)


def test_it_is_read_without_the_libraries_that_a_training_machine_lacks(write):
    absent = ["av", "cdflib", "h5py", "openvino", "orjson", "pooch", "tomli_w", "torch"]
    code = f"""
import pathlib, sys
sys.modules |= dict.fromkeys({absent})
from kinevox.datasets import open_dataset
print(open_dataset(pathlib.Path(sys.argv[1]), "train").images[0].read().shape)"""
    line = [sys.executable, "-c", code, write("160906_ian1")]
    assert subprocess.check_output(line, text=True).strip() == "(240, 320, 3)"


def test_the_splits_keep_their_own_sequences(write, tmp_path):
    training, _ = write("160906_ian1"), write("160906_ian5")
    with pytest.warns(UserWarning, match="lacks 3 of the 4 Panoptic test sequences"):
        assert len(open_dataset(tmp_path, "test", ["00_30"]).images) == len([4, 16])
    with pytest.raises(KinevoxError, match="is in Panoptic's train split"):
        open_dataset(training, "test")
    with pytest.raises(KinevoxError, match=r"no camera named '01_01'\. Choose among 00_03"):
        open_dataset(training, "train", ["01_01"])


def test_resized_images_are_refused(write, marks):
    folder = write("mine")
    marks.photo(folder / "hdImgs/00_03/00_03_00000004.jpg", (160, 120), [5, 5])
    with pytest.raises(KinevoxError, match=r"is 160x120 pixels.* are for 320x240"):
        open_dataset(folder, "train").images[0].read()


def test_a_video_is_cached_once_unless_its_folder_is_read_only(write, marks, monkeypatch):
    folder = write("mine", videos=True)
    dataset = open_dataset(folder, "train", ["00_03"])
    with monkeypatch.context() as patch:
        patch.setattr("os.access", lambda *_: False)  # permissions do not bind a superuser
        marks.check(dataset)
    assert not list(folder.rglob("*.jpg"))
    dataset.images[2].read()
    (folder / "hdVideos/hd_00_03.mp4").unlink()
    marks.check(dataset)


def test_poses_come_upright_as_unbroken_clips_without_images(write):
    folder = write("mine")
    shutil.rmtree(folder / "hdImgs")
    before, after = panoptic_poses(folder, "train")
    assert (before.first_frame, len(before.joints), after.first_frame) == (FIRST, 6, 11)
    np.testing.assert_allclose(after.joints[:, :LEFT_ANKLE], PERSON[11:, :LEFT_ANKLE], atol=1e-5)


def test_real_poses_are_upright_with_their_faces_the_right_way_round(data):
    clips = panoptic_poses(data / "panoptic" / "160906_band1", "train")
    assert [(clip.first_frame, len(clip.joints)) for clip in clips] == [(168, 20)] * 3
    joints = np.concatenate([clip.joints for clip in clips])
    assert np.nanmin(joints[..., 2]) > 0
    assert np.nanmedian(joints[:, NOSE, 2] - joints[:, LEFT_HIP, 2]) == pytest.approx(0.5, abs=0.1)
    from_nose = np.nanmedian(
        np.linalg.norm(joints[:, FACE[1:]] - joints[:, [NOSE]], axis=-1), axis=0
    )
    assert from_nose[:2].max() < 0.07 < from_nose[2:].min()
    leftward = joints[:, [1, 3]] - joints[:, [2, 4]]
    assert (
        np.nanmin((leftward * (joints[:, [LEFT_SHOULDER]] - joints[:, [RIGHT_SHOULDER]])).sum(-1))
        > 0
    )


def test_the_real_samples_each_lack_half_of_a_data_set(data):
    with pytest.raises(KinevoxError, match="has 3D poses, but no images from camera 00_03"):
        open_dataset(data / "panoptic" / "160906_band1", "train")
    with pytest.raises(KinevoxError, match=r"holds no labels .*hdPose3d_stage1_coco19"):
        open_dataset(data / "panoptic" / "stills", "train")
