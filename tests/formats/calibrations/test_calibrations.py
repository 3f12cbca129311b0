import json
import pickle
from dataclasses import replace

import cv2
import numpy as np
import pytest
import tool_files as tools
from hypothesis import given
from hypothesis import strategies as st

from kinevox.core.camera import Camera
from kinevox.core.errors import KinevoxError
from kinevox.formats.calibrations import read_calibration, read_intrinsics

MATRIX = np.array([[900.0, 0, 650], [0, 910, 350], [0, 0, 1]])
LENS = np.array([-0.2, 0.1, 0.002, -0.003, 0.05])
ROTATION = cv2.Rodrigues(np.array([1.2, -0.4, 0.7]))[0]
CAMERA = Camera("cam_0", (1280, 720), MATRIX, ROTATION, np.array([0.3, 1.0, 4.0]), LENS)
LOCAL_POINTS = np.array([[0.0, 0, 2], [1, -0.5, 3], [-2, 1, 4]])
triples = st.tuples(*[st.integers(-170, 170)] * 3).map(lambda triple: np.array(triple) / 100)


def edited(path, old, new):
    assert old in path.read_text()
    return tools.put(path, path.read_text().replace(old, new))


def only_camera(path):
    (camera,) = read_calibration(path).rig.cameras
    return camera


def grid(size):
    return np.stack(np.meshgrid(*(np.linspace(0, side, 15) for side in size)), -1)


@pytest.mark.parametrize("write", tools.CALIBRATIONS)
@given(vector=triples, translation=triples)
def test_projects_as_opencv_does(new_studio, write, vector, translation):
    rotation, lens = cv2.Rodrigues(vector)[0], LENS * (write is not tools.vicon)
    true = replace(CAMERA, rotation=rotation, translation=translation)
    camera = only_camera(write(new_studio().folder, [true]))
    points = (LOCAL_POINTS - translation) @ rotation
    expected = cv2.projectPoints(points, vector, translation, MATRIX, lens)[0][:, 0]
    np.testing.assert_allclose(camera.project(points), expected, atol=0.02)
    assert camera.size == (
        (1300, 700) if write in (tools.voxelpose, tools.easymocap) else (1280, 720)
    )


@pytest.mark.parametrize("write", tools.TEXT_CALIBRATIONS)
@pytest.mark.parametrize(("encoding", "newline"), [("utf-8-sig", "\r\n"), ("utf-16", "\r")])
def test_any_encoding_and_line_ending(studio, write, encoding, newline):
    path = write(studio.folder, [CAMERA])
    for file in studio.folder.iterdir():
        file.write_bytes(file.read_text().replace("\n", newline).encode(encoding))
    np.testing.assert_allclose(only_camera(path).translation, CAMERA.translation)


@pytest.mark.parametrize("terms", [4, 8, 12, 14])
def test_every_distortion_term_counts(studio, terms):
    lens = np.array([*LENS, 0.02, -0.01, 0.004, 0.003, -0.002, 0.001, 0.002, 0.01, -0.02])[:terms]
    true = replace(CAMERA, rotation=np.eye(3), translation=np.zeros(3), distortion=lens)
    expected = cv2.projectPoints(LOCAL_POINTS, np.zeros(3), np.zeros(3), MATRIX, lens)[0][:, 0]
    camera = only_camera(tools.pose2sim(studio.folder, [true]))
    np.testing.assert_allclose(camera.project(LOCAL_POINTS), expected)


def test_anipose_fisheye_in_millimetres_keeps_its_numbers_and_leaves_its_world_open(studio):
    true = replace(CAMERA, rotation=np.eye(3), distortion=np.array([0.1, 0, 0, 0]), fisheye=True)
    rig = read_calibration(tools.pose2sim(studio.folder, [true], unit=1000)).rig
    assert rig.unknown == {"unit", "up"}
    # One radian off the axis lands 1 + k1 focal lengths from the centre.
    point = np.array([np.sin(1), 0, np.cos(1)]) - [300, 1000, 4000]
    assert rig.cameras[0].project(point) == pytest.approx([650 + 900 * 1.1, 350])


def test_vicons_model_runs_from_distorted_to_undistorted_pixels(studio):
    radial = (4e-7, 1e-13, 1e-19)
    camera = only_camera(tools.vicon(studio.folder, [CAMERA], radial))
    filmed = grid(CAMERA.size)
    bent = (filmed - [650, 350]) / [900, 910]
    squared = 900**2 * (bent**2).sum(-1, keepdims=True)
    slopes = bent * np.polynomial.polynomial.polyval(squared, [1, *radial])
    points = CAMERA.centre + slopes @ ROTATION[:2] + ROTATION[2]
    np.testing.assert_allclose(camera.project(points), filmed, atol=0.1)


@pytest.mark.parametrize(
    ("model", "terms", "bent"),
    [
        ("SIMPLE_PINHOLE 1280 720 900", "", 0.5),
        ("RADIAL 1280 720 900", "-0.2 0.1", 0.5 * (1 - 0.2 / 4 + 0.1 / 16)),
        ("SIMPLE_RADIAL_FISHEYE 1280 720 900", "0.1", np.arctan(0.5) + 0.1 * np.arctan(0.5) ** 3),
        ("FISHEYE 1280 720 900 900", "", np.arctan(0.5)),
        ("FOV 1280 720 900 900", "0.9", np.arctan(np.tan(0.45)) / 0.9),
        ("SIMPLE_DIVISION 1280 720 900", "-0.2", (np.sqrt(1.2) - 1) / 0.2),
        ("EUCM 1280 720 900 900", "0.6 1.2", 0.5 / (0.6 * np.sqrt(1.3) + 0.4)),
    ],
)
def test_colmaps_models_at_a_slope_of_one_half(studio, model, terms, bent):
    path = tools.put(studio.folder / "cameras.txt", f"7 {model} 640.5 360.5 {terms}\n")
    camera = read_intrinsics(path)[0].camera
    assert camera.project(np.array([1.0, 0, 2])) == pytest.approx([640 + 900 * bent, 360], abs=0.01)


def test_a_colmap_model_that_opencv_lacks_is_named(studio):
    path = edited(tools.colmap(studio.folder, [CAMERA]), "FULL_OPENCV", "THIN_PRISM_FISHEYE")
    with pytest.raises(KinevoxError, match="THIN_PRISM_FISHEYE, which has no equal"):
        read_calibration(path)


def test_caliscopes_older_settings_file(studio):
    path = tools.caliscope(studio.folder, [CAMERA], key="cam_")
    tools.put(path, f"fps = 24\n{path.read_text()}[stereo_0_1]\nrotation = [0, 0, 0]\n")
    np.testing.assert_allclose(only_camera(path).rotation, ROTATION)


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_opencap_in_every_pickle_protocol(studio, protocol):
    camera = only_camera(tools.opencap(studio.folder, [CAMERA], protocol))
    np.testing.assert_allclose(camera.matrix, MATRIX)
    np.testing.assert_allclose(camera.translation, CAMERA.translation)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("900.0", "-900.0", "camera cam_0 has a focal length that is not positive"),
        ("900.0", "0.9", "too short to be in pixels"),
        ("0.3, 1.0", "nan, 1.0", "translation of camera cam_0 .* not a finite number"),
        ("0.3, 1.0, 4.0", "0.3, 1.0", "translation of camera cam_0 should be 3 numbers"),
        ("[0.0, 0.0, 1.0]", "[650.0, 350.0, 1.0]", "not of the form"),
        ("1280.0", "0", "image size of camera cam_0"),
        ("false", "true", "has 5 terms, not 4"),
        ("false", '"false"', "true or false"),
        ('"cam_0"', r'"\u001b[2J"', "cannot be a camera's name"),
        ("size", "dimensions", "'size' is missing"),
        ("false", "false\ntime_offset = 1e6", "time offset of 1000000.0 s"),
    ],
)
def test_impossible_values_are_named(studio, old, new, message):
    with pytest.raises(KinevoxError, match=f"Calib.toml is not a valid Pose2Sim.*{message}"):
        read_calibration(edited(tools.pose2sim(studio.folder, [CAMERA]), old, new))


@pytest.mark.parametrize("matrix", [np.diag([1.0, 1, -1]), np.eye(3) * 1.1])
def test_a_mirror_or_a_stretch_is_no_rotation(studio, matrix):
    with pytest.raises(KinevoxError, match="not a rotation"):
        read_calibration(tools.panoptic(studio.folder, [replace(CAMERA, rotation=matrix)]))


def test_two_cameras_of_one_name(studio):
    with pytest.raises(KinevoxError, match="2 cameras are named left"):
        read_calibration(studio.calibration("left", "left"))


def test_missing_and_unknown_files(studio):
    with pytest.raises(KinevoxError, match=r"absent\.toml cannot be read"):
        read_calibration(studio.path("absent.toml"))
    with pytest.raises(KinevoxError, match=r"not a known calibration.*Pose2Sim"):
        read_calibration(tools.put(studio.path("a.toml"), "[project]\nframe_rate = 60"))
    extrinsics = tools.easymocap(studio.folder, [CAMERA])
    studio.path("intri.yml").unlink()
    with pytest.raises(KinevoxError, match=r"no intri\.yml lies beside it"):
        read_calibration(extrinsics)


def test_an_original_wins_over_its_conversion_but_not_over_other_cameras(studio):
    original = tools.qualisys(studio.folder, [CAMERA])
    tools.pose2sim(studio.folder, [CAMERA])
    assert read_calibration(studio.folder).path == original
    tools.pose2sim(studio.folder, [replace(CAMERA, rotation=np.eye(3))])
    with pytest.raises(KinevoxError, match=r"calibrations that differ.*--calibration"):
        read_calibration(studio.folder)


@pytest.mark.parametrize(
    ("name", "cameras", "lenses", "unknown"),
    [
        ("anipose-deeplabcut/calibration.toml", 3, 3, {"unit", "up"}),
        ("caliscope/camera_array.toml", 4, 4, {"up"}),
        ("colmap/images.txt", 40, 40, {"unit", "scale", "up"}),
        ("easymocap/intri.yml", 11, 32, set()),
        ("freemocap/freemocap_test_data_camera_calibration.toml", 3, 3, {"unit", "up"}),
        ("vicon/testCalibration.xcp", 5, 5, set()),
    ],
)
def test_real_cameras_look_at_one_place(data, name, cameras, lenses, unknown):
    path = data / "formats" / name
    rig = read_calibration(path).rig
    assert (len(rig), len(read_intrinsics(path)), rig.unknown) == (cameras, lenses, unknown)
    across = np.array([np.eye(3) - np.outer(c.rotation[2], c.rotation[2]) for c in rig.cameras])
    middle = np.linalg.solve(across.sum(0), np.einsum("vij,vj->i", across, rig.centres))
    assert all(camera.sees(middle) for camera in rig.cameras)
    if not unknown:
        assert 0.8 < middle[2] < 1.5  # metres up, where people are
        assert all(camera.rotation[1, 2] < -0.7 for camera in rig.cameras)


def test_real_opencap_files_hold_only_intrinsics(data):
    paths = list((data / "formats" / "opencap").rglob("*.pickle"))
    assert len(paths) == 2
    for path in paths:
        with pytest.raises(KinevoxError, match="has no extrinsics"):
            read_calibration(path)
        (lens,) = (entry.camera for entry in read_intrinsics(path))
        assert lens.size == (720, 1280)
        assert lens.matrix[:2, 2] == pytest.approx([360, 640], abs=2)


def test_real_qualisys_file_agrees_with_pose2sims_conversion(data):
    ours = read_calibration(data / "lab" / "Calib.qca.txt").rig
    theirs = read_calibration(data / "lab-openpose" / "calibration.toml").rig
    for one, other in zip(ours.cameras, theirs.cameras, strict=True):
        np.testing.assert_allclose(one.matrix, other.matrix, atol=1e-4)
        np.testing.assert_allclose(one.rotation, other.rotation, atol=1e-5)
        np.testing.assert_allclose(one.translation, other.translation, atol=1e-5)
        np.testing.assert_allclose(one.distortion[:4], other.distortion * 64, atol=1e-6)


def test_real_panoptic_people_stand_upright_in_metres(data):
    folder = data / "panoptic" / "160906_band1"
    rig = read_calibration(folder / "calibration_160906_band1.json").rig
    bodies = json.loads(min(folder.glob("hdPose3d*/*.json")).read_text())["bodies"]
    necks = np.array([body["joints19"][:3] for body in bodies]) / 100
    heights = necks @ rig.to_upright[2, :3]
    assert ((heights > 0.8) & (heights < 1.8)).all()
    assert np.linalg.det(rig.to_upright) == pytest.approx(1)
    assert np.mean([camera.sees(necks) for camera in rig.cameras]) > 0.7
