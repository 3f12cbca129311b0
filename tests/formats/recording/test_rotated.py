"""Footage that has another orientation or size than its calibration."""

from dataclasses import replace

import numpy as np
import pytest
import tool_files as tools
from studio import walk

from kinevox.core.camera import aimed_camera
from kinevox.core.errors import KinevoxError
from kinevox.core.skeleton import COCO_JOINTS
from kinevox.formats.recording import open_recording

PERSON = walk(1)[0, :COCO_JOINTS]
# A camera held upright for a portrait image, with no symmetry to hide a wrong rotation.
UPRIGHT = replace(
    aimed_camera("cam_0", np.array([0.4, -4, 1.5]), np.array([0, 0, 1.0]), 0.6, (120, 160)),
    matrix=np.array([[200, 0, 57], [0, 204, 83], [0, 0, 1.0]]),
    distortion=np.array([-0.1, 0.02, 0.01, -0.02, 0]),
)


def detect(studio, camera):
    person = np.column_stack([camera.project(PERSON), np.ones(17)])
    tools.coco(studio.folder, "cam_0", {0: [person]})


def assert_camera_is(studio, true):
    """The recording's camera is this one, and any keypoints are in its pixels."""
    recording = open_recording(studio.folder)
    (camera,), frame = recording.rig.cameras, next(recording.frames())
    assert camera.size == true.size
    np.testing.assert_allclose(camera.project(PERSON), true.project(PERSON), atol=1e-4)
    if frame.sightings is not None:
        np.testing.assert_allclose(
            frame.sightings.keypoints[0, :COCO_JOINTS], true.project(PERSON), atol=1e-4
        )


@pytest.mark.parametrize("turns", [1, 3])
@pytest.mark.parametrize("stood_up", [False, True])
@pytest.mark.parametrize("footage", ["video", "keypoints"])
@pytest.mark.parametrize("tool", ["qualisys", "caliscope"])
def test_a_camera_on_its_side_with_footage_either_way(studio, tool, footage, stood_up, turns):
    sensor = UPRIGHT.rotated(turns)
    if tool == "qualisys":
        tools.qualisys(studio.folder, [sensor], viewrotation=90 * turns)
    else:
        tools.caliscope(studio.folder, [sensor], rotation_count=turns)  # clockwise
    true = UPRIGHT if stood_up else sensor
    studio.video("cam_0.mp4", 1, size=true.size) if footage == "video" else detect(studio, true)
    assert_camera_is(studio, true)


@pytest.mark.parametrize("stood_up", [False, True])
def test_the_people_tell_whether_an_upside_down_camera_was_rotated(studio, stood_up):
    tools.qualisys(studio.folder, [UPRIGHT.rotated(2)], viewrotation=180)
    true = UPRIGHT if stood_up else UPRIGHT.rotated(2)
    detect(studio, true)
    assert_camera_is(studio, true)


@pytest.mark.parametrize("detected", [None, "as stored", "as shown"])
@pytest.mark.parametrize("tag", [-90, 90])
def test_a_calibration_that_ignored_the_rotation_tag(studio, tag, detected):
    stored = UPRIGHT.rotated(-tag // 90)
    tools.pose2sim(studio.folder, [stored])
    studio.video("cam_0.mp4", 1, rotation=tag)
    if detected:
        detect(studio, stored if detected == "as stored" else UPRIGHT)
    assert_camera_is(studio, UPRIGHT)


def test_a_calibration_with_no_size_is_scaled_by_its_principal_point(studio):
    tools.voxelpose(studio.folder, [UPRIGHT])
    studio.video("cam_0.mp4", 1, size=(60, 80))
    with pytest.warns(UserWarning, match=r"0\.5 times that size"):
        (camera,) = open_recording(studio.folder).rig.cameras
    np.testing.assert_allclose(camera.project(PERSON), (UPRIGHT.project(PERSON) + 0.5) / 2 - 0.5)
    studio.video("cam_0.mp4", 1, size=(160, 120))
    with pytest.raises(KinevoxError, match=r"calibrated at about 114x166\. Rotate the footage"):
        open_recording(studio.folder)


def test_a_vicon_camera_films_the_middle_of_its_sensor(studio):
    tools.vicon(studio.folder, [UPRIGHT])
    studio.video("cam_0.avi", 1, size=(80, 100))
    with pytest.warns(UserWarning, match="middle of camera cam_0's 120x160 sensor"):
        (camera,) = open_recording(studio.folder).rig.cameras
    assert camera.matrix[:2].ravel() == pytest.approx([200, 0, 37, 0, 204, 53])
    studio.video("cam_0.avi", 1, size=(60, 80))
    assert open_recording(studio.folder).rig.cameras[0].matrix[0, 0] == pytest.approx(100)


@pytest.mark.parametrize("footage", ["video", "keypoints"])
def test_intrinsics_that_were_calibrated_sideways_serve_upright_footage(studio, footage):
    file = tools.qualisys(studio.folder / "lenses", [UPRIGHT.rotated(1)], viewrotation=90)
    studio.video("cam_0.mp4", 1, size=UPRIGHT.size) if footage == "video" else detect(
        studio, UPRIGHT
    )
    rig = open_recording(studio.folder, lenses=file).rig
    assert rig.cameras[0].size == UPRIGHT.size and "lenses" not in rig.unknown
    np.testing.assert_allclose(rig.cameras[0].matrix, UPRIGHT.matrix, atol=1e-6)
    np.testing.assert_allclose(rig.cameras[0].rotation[1], [0, 0, -1], atol=1e-9)  # it is level
