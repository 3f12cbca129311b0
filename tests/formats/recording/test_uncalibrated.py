import struct
from dataclasses import replace

import cv2
import numpy as np
import pytest
from studio import ring

from kinevox.core.errors import KinevoxError
from kinevox.formats.calibrations import NoCalibration, read_calibration, read_intrinsics
from kinevox.formats.calibrations.pose2sim import write_calibration
from kinevox.formats.recording import open_recording


def test_a_lone_video_has_a_level_camera_that_looks_along_y(studio):
    recording = open_recording(studio.video("clip.mp4", 3, 25))
    (camera,) = recording.rig.cameras
    assert (camera.name, recording.fps, recording.count()) == ("clip", 25, 3)
    assert recording.rig.unknown == {"up", "lenses"}
    assert camera.project(np.array([1.0, 4, 1])) == pytest.approx([79.5 + 30, 59.5 - 30])


def test_a_photo_is_a_recording_of_one_frame(studio):
    studio.path("IMG_0042.PNG").write_bytes(cv2.imencode(".png", studio.image(3))[1])
    (frame,) = open_recording(studio.path("IMG_0042.PNG")).frames()
    assert (frame.number, studio.number_in(frame.images[0])) == (0, 3)


def test_a_lone_video_takes_its_camera_from_a_calibration(studio):
    calibration = studio.calibration("cam1", "cam2")
    named = open_recording(studio.video("walk_cam2.mp4", 1), calibration=calibration)
    assert named.rig.names == ("cam2",)
    clip = studio.video("clip.mp4", 1)
    with pytest.raises(KinevoxError, match=r"could be cam1, cam2.*--cameras"):
        open_recording(clip, calibration=calibration)
    assert open_recording(clip, calibration=calibration, cameras=["cam1"]).rig.names == ("cam1",)


def test_cameras_are_named_after_their_footage(studio):
    for name in ("cam10", "cam2"):
        studio.openpose(f"pose/{name}_json", [0])
    with pytest.raises(NoCalibration):
        open_recording(studio.folder)
    rig = open_recording(studio.folder, uncalibrated=True, image_size=(640, 480)).rig
    assert (rig.names, rig.cameras[0].size) == (("cam2", "cam10"), (640, 480))
    assert rig.unknown == {"unit", "up", "lenses", "poses"}


def test_a_written_calibration_comes_back_with_its_offsets_and_world(studio):
    rig = ring(2)
    bent = replace(rig.cameras[1], distortion=np.array([0.1, 0.01, 0, 0]), fisheye=True)
    rig = replace(rig, cameras=(rig.cameras[0], bent))
    write_calibration(studio.path("rig.toml"), rig, (0, 0.25), {"error": 1.5})
    back = read_calibration(studio.path("rig.toml"))
    assert [entry.offset_s for entry in back.entries.values()] == [0, 0.25]
    assert (back.rig.names, back.rig.unknown) == (rig.names, set())
    point = np.array([0.5, -1, 1.5])
    for one, other in zip(rig.cameras, back.rig.cameras, strict=True):
        assert other.project(point) == pytest.approx(one.project(point))


def test_intrinsics_alone_are_no_calibration(studio):
    path = studio.calibration("a")
    lines = path.read_text().splitlines()
    path.write_text("\n".join(line for line in lines if not line.startswith(("rot", "trans"))))
    assert read_intrinsics(path)[0].camera.matrix[0, 0] == 200
    with pytest.raises(KinevoxError, match=r"no extrinsics.*--intrinsics"):
        read_calibration(path)


def test_a_photos_tags_give_its_orientation_and_its_focal_length(studio):
    # Two TIFF directories: Orientation 6 (rotate clockwise), and under it FocalLengthIn35mmFilm.
    tags = struct.pack("<2sHI", b"II", 42, 8)
    tags += struct.pack("<H HHII HHII I", 2, 0x112, 3, 1, 6, 0x8769, 4, 1, 38, 0)
    tags += struct.pack("<H HHII I", 1, 0xA405, 3, 1, 52, 0)
    segment = b"\xff\xe1" + struct.pack(">H", len(tags) + 8) + b"Exif\0\0" + tags
    data = cv2.imencode(".jpg", studio.image(0)[..., ::-1])[1].tobytes()
    studio.path("photo.jpg").write_bytes(data[:2] + segment + data[2:])
    recording = open_recording(studio.path("photo.jpg"))
    (camera,), (frame,) = recording.rig.cameras, recording.frames()
    assert (camera.size, frame.images[0][5, -5, 0] > 200) == ((120, 160), True)
    assert camera.matrix[0, 0] == pytest.approx(52 / 43.27 * 200, abs=0.1)


def test_a_video_beside_the_cameras_folder_is_no_camera(studio):
    for name in ("videos/left.mp4", "videos/right.mp4", "result.mp4"):
        studio.video(name, 1)
    assert open_recording(studio.folder, uncalibrated=True).rig.names == ("left", "right")
