"""Other tools' project folders, as those tools lay them out."""

import tomllib
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
import tool_files as tools

from kinevox.core.camera import aimed_camera
from kinevox.core.errors import KinevoxError
from kinevox.core.rig import Rig
from kinevox.formats.calibrations import NoCalibration, read_calibration
from kinevox.formats.calibrations.pose2sim import write_calibration
from kinevox.formats.recording import open_recording

pytestmark = pytest.mark.filterwarnings("error")


def cameras(*names):
    first = aimed_camera("", np.array([0, -4.0, 1]), np.array([0, 0, 1.0]), 1, (160, 120))
    return [
        replace(first, name=name, translation=np.array([x, 1.0, 4])) for x, name in enumerate(names)
    ]


def sources(studio, take_folder="", **options):
    """Each camera's footage in the project, once its first frame has been read."""
    recording = open_recording(studio.folder / take_folder, **options)
    assert not next(recording.frames()).absent
    return [Path(path).relative_to(studio.folder).as_posix() for path in recording.sources.values()]


def videos(studio, *names):
    for name in names:
        studio.video(name, 2)
    return list(names)


def test_a_pose2sim_trial_takes_the_batchs_calibration_and_its_synchronised_keypoints(studio):
    tools.qualisys(studio.folder / "calibration", cameras("cam01", "cam02"))
    videos(studio, "Trial_1/videos/cam01.mp4", "Trial_1/videos/cam02.mp4")
    for folder in ("pose", "pose-sync", "pose-associated"):
        for name in ("cam01", "cam02"):
            studio.openpose(f"Trial_1/{folder}/{name}_json", [0])
    studio.path("Config.toml").touch()
    assert sources(studio, "Trial_1") == [f"Trial_1/pose-sync/cam0{n}_json" for n in (1, 2)]


@pytest.mark.parametrize("names", [("26075", "26076"), ("cam_00", "cam_01")])
def test_pose2sim_pairs_in_order_where_names_differ(studio, names):
    studio.path("Config.toml").touch()
    tools.pose2sim(studio.folder / "calibration", cameras(*names))
    expected = videos(studio, "videos/cam01.mp4", "videos/cam02.mp4")
    with pytest.warns(UserWarning, match="paired in order"):
        assert sources(studio) == expected


def test_pose2sim_pairs_the_files_order_with_the_footages_last_numbers(studio):
    studio.path("Config.toml").touch()
    tools.pose2sim(studio.folder / "calibration", cameras("side", "front", "rear"))
    side, front, rear = videos(studio, "videos/z_1.mp4", "videos/b9_2.mp4", "videos/a_10.mp4")
    with pytest.warns(UserWarning, match="paired in order"):
        assert sources(studio) == [front, rear, side]
        assert [p.path.name for p in open_recording(studio.folder).image_sources][2] == "z_1.mp4"


def test_a_written_calibration_is_in_the_order_of_pose2sims_footage(tmp_path):
    rig = Rig(tuple(cameras("a_10", "b9_2", "front", "Rear", "z_1")))
    write_calibration(tmp_path / "a.toml", rig, [0.1, 0.2, 0.3, 0.4, 0.5])
    *tables, _ = tomllib.loads((tmp_path / "a.toml").read_text()).values()
    assert [table["name"] for table in tables] == ["z_1", "b9_2", "a_10", "Rear", "front"]
    assert [table["time_offset"] for table in tables] == [0.5, 0.2, 0.1, 0.4, 0.3]
    assert read_calibration(tmp_path / "a.toml").rig.centres == pytest.approx(rig.centres)


def test_qualisys_marker_cameras_are_not_video_cameras(studio):
    models = ["Arqus A5", "Miqus Video", "Oqus 300+", "Miqus Hybrid", "Miqus M3", "Oqus 210c"]
    path = tools.qualisys(studio.folder, cameras(*"012345"))
    text = path.read_text()
    for serial, model in enumerate(models):
        text = text.replace(f'serial="{serial}"', f'serial="{serial}" model="{model}"')
    path.write_text(text)
    assert read_calibration(path).rig.names == ("1", "3", "5")


def test_an_anipose_session_with_two_takes(studio):
    studio.path("config.toml").touch()
    tools.pose2sim(studio.folder / "day1/calibration", cameras("A", "B"), unit=1000)
    videos(studio, "day1/calibration/calib-camA.MOV", "day1/calibration/calib-camB.MOV")
    takes = [videos(studio, *(f"day1/videos-raw/vid0{n}-cam{c}.MOV" for c in "AB")) for n in (1, 2)]
    with pytest.raises(KinevoxError, match=r"both look like camera A.*--take"):
        sources(studio, "day1")
    assert sources(studio, "day1", take="vid02") == takes[1]
    with pytest.raises(KinevoxError, match="no footage named 'vid03'"):
        sources(studio, "day1", take="vid03")


def test_a_freemocap_recording(studio):
    names = [f"sesh_2022-09-19_16_16_50_synced_Cam{n}" for n in (1, 2)]
    tools.pose2sim(studio.folder, cameras(*names), unit=1000)
    videos(studio, *(f"annotated_videos/{name}_mediapipe.mp4" for name in names))
    expected = videos(studio, *(f"synchronized_videos/{name}.mp4" for name in names))
    assert sources(studio) == expected


@pytest.mark.parametrize("ids", [("0", "1"), ("4f2a", "d441")])
def test_a_freemocap_2_recording(studio, ids):
    tools.pose2sim(studio.folder, cameras(*ids), unit=1000)
    names = [f"2026-08-11_1.id-{camera}.idx-{1 - at}.mp4" for at, camera in enumerate(ids)]
    videos(studio, *(f"videos/annotated/{name}" for name in names))
    expected = videos(studio, *(f"videos/synchronized/{name}" for name in names))
    assert sources(studio) == expected


@pytest.mark.parametrize("take_folder", ["", "recordings/walk"])
def test_a_caliscope_workspace_keeps_the_times_that_it_logged(studio, take_folder):
    tools.caliscope(studio.folder, cameras("", ""))
    filmed = {
        0: range(8),
        1: [1, 2, 3, 5, 6, 7],
    }  # the second has a time offset and dropped a frame
    rows = [f"{n},{camera},{900 + n / 20}\n" for camera, numbers in filmed.items() for n in numbers]
    studio.path("recordings/walk/timestamps.csv").write_text(
        "sync_index,cam_id,frame_time\n" + "".join(rows)
    )
    for camera, numbers in filmed.items():
        studio.video(f"recordings/walk/cam_{camera}.mp4", len(numbers), 24)
    recording = open_recording(studio.folder / take_folder)
    assert recording.fps == 20
    second = [studio.number_in(frame.images[1]) for frame in recording.frames()]
    assert second == [None, 0, 1, 2, None, 3, 4, 5]
    assert [studio.number_in(image) for image in next(recording.frames(6)).images] == [6, 4]


@pytest.mark.parametrize("comment", ["", "# Monday's rig\n\n"])
def test_an_easymocap_sequence(studio, comment):
    tools.easymocap(studio.folder, cameras("1", "2"))
    for path in studio.folder.glob("*.yml"):
        path.write_text(comment + path.read_text())
    expected = videos(studio, "videos/1.mp4", "videos/2.mp4")
    studio.images("images/1", [0])
    assert sources(studio) == expected
    for name in "12":
        tools.easymocap_annots(studio.folder, name, {0: np.reshape(studio.person(), (1, 25, 3))})
    assert sources(studio) == ["annots/1", "annots/2"]


def test_a_panoptic_sequence(studio):
    tools.panoptic(studio.folder, cameras("00_01", "00_02", "01_01"))
    expected = videos(studio, "hdVideos/hd_00_01.mp4", "hdVideos/hd_00_02.mp4")
    assert sources(studio) == expected


def test_voxelposes_shelf_folder(studio):
    tools.voxelpose(studio.folder, cameras("0", "1"))
    for name in ("Camera0", "Camera1"):
        studio.images(name, [0])
    assert sources(studio) == ["Camera0", "Camera1"]


def test_a_vicon_session_has_a_calibration_for_each_trial(studio):
    rig = cameras("2111270", "2111275")
    tools.vicon(studio.folder, [replace(c, translation=2 * c.translation) for c in rig]).rename(
        studio.path("Walk 2.xcp")
    )
    tools.vicon(studio.folder, rig)
    videos(studio, *(f"Walk 2.{c.name}.20220711113000.avi" for c in rig))
    expected = videos(studio, *(f"Walk.{c.name}.20220711112818.avi" for c in rig))
    assert sources(studio, take="walk") == expected
    assert open_recording(studio.folder, take="Walk 2").rig.cameras[0].translation[
        2
    ] == pytest.approx(8)


@pytest.mark.parametrize("original", ["jump", "5d1c02e7-8b3f-4a9e-b1c0-77e4f0a2c9d3"])
def test_an_opencap_session_uses_the_videos_that_are_synchronised(studio, original):
    name = "Videos/{}/cameraIntrinsicsExtrinsics.pickle"
    tools.opencap(studio.folder, cameras("Cam0", "Cam1"), name=name)
    for file in ("neutral/neutral.mov", f"jump/{original}.mov", "jump/jump_sync.mp4"):
        expected = videos(studio, *(f"Videos/Cam{n}/InputMedia/{file}" for n in (0, 1)))
    assert sources(studio, take="jump") == expected


@pytest.mark.parametrize("name", ["cameraIntrinsicsExtrinsics", "calib", "phone_{0}"])
def test_opencaps_pickles_in_a_calibration_folder_for_each_camera(studio, name):
    tools.opencap(studio.folder, cameras("Cam0", "Cam1"), name=f"calibration/{{0}}/{name}.pickle")
    assert videos(studio, "Cam0.mp4", "Cam1.mp4") == sources(studio)
    assert open_recording(studio.folder).rig.cameras[1].translation == pytest.approx([1, 1, 4])


@pytest.mark.parametrize(
    "tool",
    ["qualisys", "vicon", "opencap", "easymocap", "colmap", "caliscope", "pose2sim", "panoptic"],
)
def test_a_calibration_in_a_subfolder_is_named_with_the_remedy(studio, tool):
    getattr(tools, tool)(studio.folder / "setup/monday", cameras("cam_0", "cam_1"))
    videos(studio, "cam_0.mp4", "cam_1.mp4")
    with pytest.raises(KinevoxError, match=r"monday.* is a calibration.*--calibration") as refusal:
        open_recording(studio.folder)
    assert not isinstance(refusal.value, NoCalibration)


def test_an_earlier_runs_calibration_does_not_stop_the_next(studio):
    write_calibration(studio.path("out/walk.toml"), Rig(tuple(cameras("left", "right"))))
    videos(studio, "left.mp4", "right.mp4")
    with pytest.warns(UserWarning, match=r"walk\.toml is a calib"), pytest.raises(NoCalibration):
        open_recording(studio.folder)


def test_a_colmap_project_of_photos_is_one_frame(studio):
    tools.colmap(studio.folder / "sparse/0", cameras("left", "right"))
    for name in ("left", "right"):
        studio.path(f"images/{name}.png").write_bytes(cv2.imencode(".png", studio.image(0))[1])
    assert sources(studio) == ["images/left.png", "images/right.png"]


def test_a_colmap_project_with_a_folder_for_each_camera(studio):
    tools.colmap_binary(studio.folder / "sparse/0", cameras("left", "right"))
    for name in ("left", "right"):
        studio.images(f"images/{name}", [0, 1])
    assert sources(studio) == ["images/left", "images/right"]


@pytest.mark.parametrize("place", ["", "Calibration"])
def test_takes_share_the_calibration_beside_them(studio, place, monkeypatch):
    tools.pose2sim(studio.folder / place, cameras("left", "right"))
    videos(studio, "walk/left.mp4", "walk/right.mp4")
    tools.put(studio.folder / "calibration-notes.toml", "matrix = broken")
    monkeypatch.chdir(studio.folder / "walk")
    assert open_recording(".").rig.cameras[1].translation == pytest.approx([1, 1, 4])


@pytest.mark.parametrize(
    ("name", "names"), [("run.toml", ("left", "right")), ("calibration.toml", ("a", "b"))]
)
def test_another_takes_or_another_rigs_calibration_is_not_inherited(studio, name, names):
    studio.calibration(*names, name=name)
    videos(studio, "walk/left.mp4", "walk/right.mp4")
    with pytest.raises(NoCalibration, match="walk holds no calibration"):
        open_recording(studio.folder / "walk")


def test_two_calibrations_beside_a_take_must_agree(studio):
    studio.calibration("left", name="calibration-monday.toml")
    studio.calibration("left", name="calibration-friday.toml", focal=300)
    videos(studio, "walk/left.mp4")
    with pytest.raises(KinevoxError, match="calibrations that differ"):
        open_recording(studio.folder / "walk")


def test_a_calibration_that_cannot_be_read_is_not_passed_over_in_silence(studio):
    videos(studio, "left.mp4", "right.mp4")
    studio.path("calibration.toml").touch()
    with pytest.raises(KinevoxError, match=r"calibration\.toml is empty") as refusal:
        open_recording(studio.folder)
    assert not isinstance(refusal.value, NoCalibration)  # which a run answers by calibrating
    studio.path("calibration.toml").write_text("[left]\nfocal = 900")
    with pytest.warns(UserWarning, match="not a known calibration"), pytest.raises(NoCalibration):
        open_recording(studio.folder)
