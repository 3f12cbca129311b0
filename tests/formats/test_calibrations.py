import json
from contextlib import suppress

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinevox.core.errors import KinevoxError
from kinevox.formats.calibrations import find_calibration, read_calibration

MATRIX = np.array([[900.0, 0, 650], [0, 910, 350], [0, 0, 1]])
LENS = np.array([-0.2, 0.1, 0.002, -0.003, 0.05])
VECTOR, TRANSLATION = np.array([1.2, -0.4, 0.7]), np.array([0.3, 1.0, 4.0])


def voxelpose(rotation, translation):
    camera = {
        **{"R": rotation.tolist(), "T": (-1000 * rotation.T @ translation)[:, None].tolist()},
        **{"fx": 900, "fy": 910, "cx": 650, "cy": 350},
        **{"k": LENS[[0, 1, 4], None].tolist(), "p": LENS[2:4, None].tolist()},
    }
    return json.dumps({"a": camera}, indent=1)


def panoptic(rotation, translation):
    camera = {
        **{"name": "a", "resolution": [1280, 720], "K": MATRIX.tolist()},
        **{"distCoef": LENS.tolist(), "R": rotation.tolist()},
        "t": (100 * translation)[:, None].tolist(),
    }
    return json.dumps({"calibDataSource": "dome", "cameras": [camera]}, indent=1)


def pose2sim(rotation, translation):
    return (
        f"[a]\nsize = [1280.0, 720.0]\nmatrix = {MATRIX.tolist()}\ndistortions = {LENS.tolist()}\n"
        f"rotation = {cv2.Rodrigues(rotation)[0].ravel().tolist()}\n"
        f"translation = {translation.tolist()}\nfisheye = false\n\n[metadata]\nerror = 0.0\n"
    )


def qualisys(rotation, translation):
    x, y, z = -1000 * rotation.T @ translation
    flipped = rotation * [[1], [-1], [-1]]
    axes = " ".join(f'r{i + 1}{j + 1}="{value}"' for (i, j), value in np.ndenumerate(flipped))
    return f"""<?xml version='1.0' encoding='ASCII'?>
<calibration><cameras>
<camera active="0" serial="off"><fov_video left="0" top="0" right="0" bottom="0"/></camera>
<camera active="1" serial="a">
<fov_video left="32" top="8" right="1311" bottom="727"/>
<transform x="{x}" y="{y}" z="{z}" {axes}/>
<intrinsic focalLengthU="{900 * 64}" focalLengthV="{910 * 64}" centerPointU="{682 * 64}"
 centerPointV="{358 * 64}" radialDistortion1="-0.2" radialDistortion2="0.1"
 radialDistortion3="0.05" tangentalDistortion1="0.002" tangentalDistortion2="-0.003"/>
</camera></cameras></calibration>"""


each_format = pytest.mark.parametrize("write", [voxelpose, panoptic, pose2sim, qualisys])
triples = st.tuples(*[st.integers(-170, 170)] * 3).map(lambda triple: np.array(triple) / 100)


def sample(write):
    return write(cv2.Rodrigues(VECTOR)[0], TRANSLATION)


def read(studio, text, encoding="utf-8"):
    studio.path("cameras").write_bytes(text.encode(encoding))
    return read_calibration(studio.path("cameras"))


@each_format
@given(vector=triples, translation=triples)
def test_projects_as_opencv_does(new_studio, write, vector, translation):
    rotation = cv2.Rodrigues(vector)[0]
    (camera,) = read(new_studio(), write(rotation, translation)).rig.cameras
    points = (np.array([[0.0, 0, 2], [1, -0.5, 3], [-2, 1, 4]]) - translation) @ rotation
    expected = cv2.projectPoints(points, vector, translation, MATRIX, LENS)[0][:, 0]
    np.testing.assert_allclose(camera.project(points), expected, atol=0.02)
    assert camera.size == ((1300, 700) if write is voxelpose else (1280, 720))


@each_format
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_as_windows_saves_it(studio, write, encoding):
    (camera,) = read(studio, sample(write).replace("\n", "\r\n"), encoding).rig.cameras
    np.testing.assert_allclose(camera.translation, TRANSLATION)


@each_format
@given(at=st.integers(0, 900), cut=st.integers(0, 30), junk=st.text('[]{}",-0e. a', max_size=3))
def test_damage_never_gives_a_traceback(new_studio, write, at, cut, junk):
    text = sample(write)
    at %= len(text)
    with suppress(KinevoxError):
        read(new_studio(), text[:at] + junk + text[at + cut :])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("900.0", "-900.0", "camera a has a focal length that is not positive"),
        ("0.3, 1.0", "nan, 1.0", "translation of camera a .* not a finite number"),
        ("0.3, 1.0, 4.0", "0.3, 1.0", "translation of camera a should be 3 numbers"),
        ("[0.0, 0.0, 1.0]", "[650.0, 350.0, 1.0]", "not of the form"),
        ("1280.0", "0", "image size of camera a"),
        ("false", "true", "has 5 terms, not 4"),
        ("false", '"false"', "true or false"),
        ("size", "dimensions", "'size' is missing"),
    ],
)
def test_impossible_values_are_named(studio, old, new, message):
    with pytest.raises(KinevoxError, match=f"cameras is not a valid Pose2Sim.*{message}"):
        read(studio, sample(pose2sim).replace(old, new))


@pytest.mark.parametrize("matrix", [np.diag([1.0, 1, -1]), np.eye(3) * 1.1])
def test_a_mirror_or_a_stretch_is_no_rotation(studio, matrix):
    with pytest.raises(KinevoxError, match="not a rotation"):
        read(studio, panoptic(matrix, TRANSLATION))


def test_two_cameras_of_one_name(studio):
    with pytest.raises(KinevoxError, match="2 cameras are named left"):
        read_calibration(studio.calibration("left", "left"))


def test_xml_entities_are_refused(studio):
    text = sample(qualisys).replace("<calibration>", '<!DOCTYPE c [<!ENTITY e "e">]><calibration>')
    with pytest.raises(KinevoxError, match="DOCTYPE"):
        read(studio, text)


def test_an_oversized_file_is_refused(studio):
    with pytest.raises(KinevoxError, match="limit of 10 MB"):
        read(studio, sample(pose2sim) + "\n" * 10_000_000)


def test_missing_and_unknown_files(studio):
    with pytest.raises(KinevoxError, match=r"absent\.toml cannot be read"):
        read_calibration(studio.path("absent.toml"))
    with pytest.raises(KinevoxError, match=r"not a known calibration.*Pose2Sim TOML"):
        read(studio, "[project]\nframe_rate = 60")


def test_an_original_wins_over_its_conversion_but_not_over_other_cameras(studio):
    original, converted = studio.path("Calib.qca.txt"), studio.path("Calib.toml")
    original.write_text(sample(qualisys))
    converted.write_text(sample(pose2sim))
    assert find_calibration(studio.folder, [converted, original]).path == original
    converted.write_text(pose2sim(np.eye(3), TRANSLATION))
    with pytest.raises(KinevoxError, match=r"calibrations that differ.*--calibration"):
        find_calibration(studio.folder, [converted, original])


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
