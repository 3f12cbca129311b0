import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinevox.core.errors import KinevoxError
from kinevox.core.skeleton import root
from kinevox.formats.recording import open_recording


def source_names(recording):
    return {camera: Path(path).name for camera, path in recording.sources.items()}


@pytest.mark.parametrize(
    "folders",
    [
        {"cam_01": "cam01_json", "cam_02": "CAM2"},
        {"cam2": "cam2", "cam10": "cam10", "cam100": "cam_100"},
        {"0": "take1_cam0", "1": "take1_cam1"},
        {"00_03": "hd_00_03", "03_00": "03_00"},
        {"int_cam01_img": "camera1", "int_cam02_img": "camera2"},
        {"26075": "Walk 1_Miqus_2_26075", "26076": "Walk 1_Miqus_1_26076"},
        {"left": "walk_left", "left_high": "left_high"},
        {"caméra": "came\u0301ra"},
    ],
)
def test_cameras_pair_by_name_and_come_in_natural_order(studio, folders):
    studio.calibration(*reversed(folders))
    for folder in folders.values():
        studio.openpose(f"pose/{folder}", [0])
    assert list(source_names(open_recording(studio.folder)).items()) == list(folders.items())


@given(
    st.lists(st.sets(st.integers(0, 12), max_size=4), min_size=1, max_size=3),
    st.none() | st.integers(0, 13),
    st.none() | st.integers(0, 13),
)
def test_each_camera_is_used_for_the_frames_that_it_has(new_studio, extra, start, stop):
    studio, runs = new_studio(), [{5, *numbers} for numbers in extra]
    studio.calibration("cam0", "cam1", "cam2")
    for view, numbers in enumerate(runs):
        studio.openpose(f"cam{view}", numbers)
    recording = open_recording(studio.folder, fps=50)
    frames = list(recording.frames(start, stop))
    assert [f.number for f in frames] == sorted(set().union(*runs) & {*range(13)[start:stop]})
    assert recording.count(start, stop) == len(frames)
    for frame in frames:
        assert frame.time == frame.number / 50
        assert frame.absent == {view for view, run in enumerate(runs) if frame.number not in run}
        assert {*frame.sightings.view} == {*range(len(runs))} - frame.absent
        assert (frame.sightings.keypoints[:, 0, 0] == studio.body[0, 0] + frame.number).all()


@pytest.mark.filterwarnings("error")
def test_stray_files_change_nothing(studio):
    studio.calibration("1", "2", "3", name="Calibration/rig.toml")
    studio.images("videos/cam1", [9, 10])
    studio.images("videos/cam2", [9, 10])
    for name in [
        *[".DS_Store", "._rig.toml", "videos/._cam1.mp4", "videos/cam1/._9.png", "notes.txt"],
        *["videos/cam1/Thumbs.db", "videos/cam1/cover.jpg", "Config.toml", "result.npz"],
        *["preview.mp4", "cam3_preview.mp4", "take3.mp4", "pose/cam1_pose.mp4"],
    ]:
        studio.path(name).write_bytes(b"\0\5\x16\7")
    studio.path("cam1.json").write_text('{"exposure": 4}')
    recording = open_recording(studio.folder)
    assert source_names(recording) == {"1": "cam1", "2": "cam2"}
    assert (recording.numbers, recording.fps, recording.fps_assumed) == ([9, 10], 30, True)


def test_keypoints_win_but_take_the_videos_clock_and_images(studio):
    studio.calibration("cam_01")
    studio.video("videos/cam01.mp4", 12, 60)
    studio.openpose("pose/cam01_json", [9, 11, 12])
    recording = open_recording(studio.folder)
    assert source_names(recording) == {"cam_01": "cam01_json"}
    assert (recording.fps, recording.fps_assumed, recording.has_images) == (60, False, True)
    assert [frame.images for frame in recording.frames()] == [()] * 3
    shown = [
        (studio.number_in(f.images[0]), len(f.sightings)) for f in recording.frames(images=True)
    ]
    assert shown == [(9, 1), (11, 1), (None, 1)]

    filmed = open_recording(studio.folder, prefer_images=True)
    assert (source_names(filmed), filmed.joints) == ({"cam_01": "cam01.mp4"}, None)
    assert [frame.sightings for frame in filmed.frames()] == [None] * 12


def test_cameras_with_different_kinds_of_footage(studio):
    studio.calibration("a", "b")
    studio.openpose("keypoints/a", [0])
    studio.images("b", [0])
    with pytest.raises(KinevoxError, match="only images for camera b and only keypoints for"):
        open_recording(studio.folder)
    with pytest.warns(UserWarning, match="no images for camera a"):
        assert open_recording(studio.folder, cameras=["a"], prefer_images=True).joints.all()
    studio.images("a", [0])
    with pytest.warns(UserWarning, match="no keypoints for camera b"):
        assert open_recording(studio.folder).joints is None


def test_choosing_cameras_and_a_calibration(studio):
    other = studio.calibration("cam_01", "cam_02", "cam_03", "cam_04", name="../other.toml")
    for number in (1, 2, 3):
        studio.openpose(f"cam{number}", [0])
    recording = open_recording(studio.folder, calibration=other, cameras=["cam3", "cam_01"])
    assert recording.rig.names == ("cam_01", "cam_03")
    with pytest.raises(KinevoxError, match=r"no camera named 'top'\. Choose among cam_01, cam_02"):
        open_recording(studio.folder, calibration=other, cameras=["top"])
    with pytest.raises(KinevoxError, match="no footage for camera cam_04"):
        open_recording(studio.folder, calibration=other, cameras=["cam_04"])


@pytest.mark.parametrize(
    ("folders", "message"),
    [
        ({"cam1": [0], "cam2": [0]}, "cam2 matches no camera"),
        ({"walk_cam0": [0], "run_cam0": [0]}, "both look like camera cam0"),
        ({"cam0_cam1": [0]}, "could belong to camera cam1 or to another"),
        ({"left": [0], "right": [0]}, "no footage for camera cam0, cam1.*It holds left, right"),
        ({"cam0": [0, 1], "cam1": [70, 71]}, "share a frame number: they start at 0, 70"),
        ({"cam0": [1, "01"]}, "both hold frame 1"),
        ({"cam0": [10**20]}, "frame numbers past"),
    ],
)
def test_ambiguous_pairings_are_refused(studio, folders, message):
    studio.calibration("cam0", "cam1")
    for name, frames in folders.items():
        studio.openpose(name, frames, [])
    with pytest.raises(KinevoxError, match=message):
        open_recording(studio.folder)


def test_footage_that_is_left_out_is_mentioned(studio):
    studio.calibration("cam1")
    studio.images("cam1", [0, 1])
    studio.images("cam2", [0])
    studio.path("cam1/1 copy.png").touch()
    with pytest.warns(UserWarning) as caught:
        assert open_recording(studio.folder).count() == 2
    assert "cam2 matches no camera" in str(caught[0].message)
    assert "1 copy.png" in str(caught[1].message)


def test_a_cameras_file_in_no_known_format_is_mentioned(studio):
    studio.calibration("cam1", "cam2")
    studio.path("cam2DLC_resnet50_gait.h5").touch()
    with pytest.raises(KinevoxError, match=r"gait\.h5 is named like camera cam2, but is empty or"):
        open_recording(studio.folder)
    studio.openpose("cam1", [0])
    with pytest.warns(UserWarning, match=r"named like camera cam2.*left out"):
        assert open_recording(studio.folder).rig.names == ("cam1",)


def test_what_is_not_a_recording(studio):
    with pytest.raises(KinevoxError, match="does not exist"):
        open_recording(studio.folder)
    with pytest.raises(KinevoxError, match="neither a video nor a photo"):
        open_recording(__file__)
    studio.video("a.mp4", 1)
    with pytest.raises(KinevoxError, match=r"holds no calibration.*--calibration"):
        open_recording(studio.folder)
    studio.calibration("a")
    with pytest.raises(KinevoxError, match="--fps a positive number"):
        open_recording(studio.folder, fps=0)


def test_keypoints_load_no_image_library(studio):
    studio.calibration("a")
    studio.openpose("a", [0])
    script = (
        "import sys, pathlib; from kinevox.formats.recording import open_recording;"
        "list(open_recording(pathlib.Path(sys.argv[1])).frames());"
        "assert not {'av', 'cv2'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, studio.folder], check=True)


@pytest.mark.parametrize(
    ("name", "cameras", "numbers", "joints"),
    [
        ("shelf", 5, [*range(300, 601)], 23),
        ("campus", 3, [*range(350, 471), *range(650, 751)], 17),
        ("lab-openpose", 4, [*range(100)], 23),
    ],
)
def test_real_keypoints_triangulate(data, name, cameras, numbers, joints):
    recording = open_recording(data / name)
    frames = list(recording.frames())
    assert [frame.number for frame in frames] == numbers
    assert (len(recording.rig), recording.joints.sum()) == (cameras, joints)
    first, second = recording.rig.cameras[:2]
    gaps = []
    for frame in frames[::10]:
        hips, view = root(frame.sightings.keypoints), frame.sightings.view
        normals = np.cross(
            first.directions(hips[view == 0])[:, None], second.directions(hips[view == 1])
        )
        normals /= np.linalg.norm(normals, axis=-1, keepdims=True)
        gaps.append(np.abs(normals @ (first.centre - second.centre)).min(initial=np.inf))
    assert np.median(gaps) < 0.06  # metres between two cameras' rays to the same mid-hip


def test_real_videos(data):
    recording = open_recording(data / "lab")
    assert (recording.fps, recording.count(), len(recording.rig)) == (60, 100, 4)
    frames = list(recording.frames(stop=2))
    assert [frame.time for frame in frames] == [0, 1 / 60]
    assert [i.shape[1::-1] for i in frames[0].images] == [c.size for c in recording.rig.cameras]


def test_real_images_with_spare_cameras(data):
    recording = open_recording(data / "panoptic" / "stills")
    assert recording.rig.names == ("00_03", "00_06", "00_12", "00_13", "00_23")
    assert [(f.number, f.absent) for f in recording.frames()] == [(4500, set()), (9348, set())]
