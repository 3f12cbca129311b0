"""The .mot and its .osim, played by a reader of the tests' own, and the signed angles."""

import csv
from xml.etree import ElementTree

import numpy as np
import pytest
from bodies import bend, standing, walking
from results import Body, away, dancer, result_of, result_with, without
from scipy.spatial.transform import Rotation

from kinevox import SEGMENT_NAMES, KinevoxError, save
from kinevox.body.isb import ISB_NAMES
from kinevox.body.kinematics import Motion, angles_of
from kinevox.body.model import NEUTRAL, PATHS
from kinevox.core.skeleton import FEET, HIPS, LEFT_ANKLE, SMALL_TOES
from kinevox.outputs import check_output


def read_mot(path):
    header, table = path.read_text().split("endheader\n")
    names, *rows = (line.split("\t") for line in table.splitlines())
    assert f"nRows={len(rows)}\nnColumns={len(names)}\ninDegrees=yes\n" in header
    return dict(zip(names, np.array(rows, float).T, strict=True))


def read_trc(path):
    lines = [line.split("\t") for line in path.read_text().splitlines()]
    table = np.array(lines[6:], float)
    positions = table[:, 2:].reshape(len(table), -1, 3).swapaxes(0, 1)
    return table[:, 1], dict(zip(lines[3][2:-1:3], positions, strict=True))


def numbers(element, path):
    return np.array(element.findtext(path).split(), float)


def play(path):
    """The model's markers in the ground frame, by OpenSim's rules for a CustomJoint."""
    values, model = read_mot(path), ElementTree.parse(path.with_suffix(".osim"))
    assert [each.get("name") for each in model.iter("Coordinate")] == list(values)[1:]
    frames = {"/ground": (Rotation.identity(), np.zeros((len(values["time"]), 3)))}
    for joint in model.iter("CustomJoint"):
        parent, origin = frames[joint.findtext(".//socket_parent")]
        turn, origin = parent, origin + parent.apply(numbers(joint, ".//translation"))
        for axis in joint.iterfind(".//TransformAxis[coordinates]"):
            value, line = values[axis.findtext("coordinates")], numbers(axis, ".//coefficients")
            if axis.get("name").startswith("rotation"):
                vectors = np.outer(np.polyval(line, np.radians(value)), numbers(axis, "axis"))
                turn = turn * Rotation.from_rotvec(vectors)
            else:
                origin += parent.apply(np.outer(np.polyval(line, value), numbers(axis, "axis")))
        frames[joint.findtext("socket_child_frame")] = turn, origin
    markers = {}
    for marker in model.iter("Marker"):
        turn, origin = frames[marker.findtext("socket_parent_frame")]
        markers[marker.get("name")] = origin + turn.apply(numbers(marker, "location"))
    return markers


@pytest.mark.parametrize(("seed", "size"), [(0, 1.0), (1, 0.6), (2, 1.15)])
def test_the_motion_puts_the_models_markers_on_the_trcs(tmp_path, seed, size):
    body = dancer(90, seed, size)
    person = away(without(body.joints, SMALL_TOES), slice(30, 33))
    for name in ("a.mot", "a.trc"):
        save(result_with([body], [person], range(100, 190)), tmp_path / name)
    (times, truth), played = read_trc(tmp_path / "a.trc"), play(tmp_path / "a.mot")
    there = np.isfinite(truth["Hip"][:, 0])
    np.testing.assert_allclose(read_mot(tmp_path / "a.mot")["time"], times[there], atol=2e-6)
    assert list(played) == list(truth)
    # The middle of the shoulders is on no one body, and the wrist has no twist.
    for name in set(truth) - {"Neck"}:
        limit = 0.004 if name.endswith("HM3") else 1e-4
        np.testing.assert_allclose(played[name], truth[name][there], atol=limit, err_msg=name)


def posed(segment, *turns):
    """Standing along OpenSim's X, with a left segment and its mirror image turned from neutral."""
    rotations = np.tile(np.eye(3), (1, len(SEGMENT_NAMES), 1, 1))
    turn = Rotation.from_euler(*turns, degrees=True).as_matrix()
    for side, mirror in (("left_", np.eye(3)), ("right_", np.diag([1, -1, 1])), ("", np.eye(3))):
        if side + segment in SEGMENT_NAMES:
            below = PATHS[: len(SEGMENT_NAMES), SEGMENT_NAMES.index(side + segment)] > 0
            rotations[:, below] = mirror @ turn @ mirror
    facing = Rotation.from_euler("Z", 90, degrees=True).as_matrix()
    motion = Motion(np.array([[0, 0, 1.0]]), facing @ rotations[:, 0], angles_of(rotations))
    return result_with([Body(NEUTRAL, motion)])


def signed_angles(result, path):
    save(result, path)
    rows = list(csv.DictReader(path.read_text().splitlines()))
    return {name: np.array([float(row[name] or "nan") for row in rows]) for name in ISB_NAMES}


@pytest.mark.parametrize(
    ("pose", "in_mot", "in_csv"),
    [
        (("pelvis", "Y", 12), {"pelvis_tilt": -12}, {"pelvis_tilt": 12}),
        (("pelvis", "X", 8), {"pelvis_list": 8}, {"pelvis_obliquity": 8}),
        (("pelvis", "Z", 30), {"pelvis_rotation": 30}, {"pelvis_rotation": 120}),
        (
            ("thorax", "YXZ", [20, 10, 15]),
            {"lumbar_extension": -20, "lumbar_bending": 10, "lumbar_rotation": 15},
            {"spine_flexion": 20, "spine_bending": 10, "spine_rotation": 15},
        ),
        (
            ("thigh", "YXZ", [-100, 20, -30]),
            {"hip_flexion": 100, "hip_adduction": -20, "hip_rotation": 30},
            {"hip_flexion": 100, "hip_adduction": -20, "hip_rotation": 30},
        ),
        (("shank", "Y", -6), {"knee_angle": -6}, {"knee_flexion": -6}),
        (("shank", "Y", 130), {"knee_angle": 130}, {"knee_flexion": 130}),
        (("foot", "Y", -15), {"ankle_angle": 15}, {"ankle_dorsiflexion": 15}),
        (("foot", "X", -2), {"subtalar_angle": 1.6, "foot_twist": -1.2}, {"ankle_inversion": 2}),
        (("foot", "Z", -2), {"subtalar_angle": 1.2, "foot_twist": 1.6}, {"ankle_rotation": 2}),
        (("toes", "Y", -30), {"mtp_angle": -30}, {}),
        (
            ("upper_arm", "Y", -60),
            {"arm_flex": 60},
            {"shoulder_plane": 90, "shoulder_elevation": 60},
        ),
        (
            ("upper_arm", "XZ", [70, -25]),
            {"arm_add": -70, "arm_rot": 25},
            {"shoulder_plane": 0, "shoulder_elevation": 70, "shoulder_rotation": 25},
        ),
        (
            ("forearm", "YZ", [-110, -40]),
            {"elbow_flex": 110, "pro_sup": 130},
            {"elbow_flexion": 110},
        ),
        (("hand", "XY", [-3, 2]), {"wrist_flex": 3, "wrist_dev": 2}, {}),
    ],
)
def test_each_movement_has_its_own_name_and_sign_on_both_sides(tmp_path, pose, in_mot, in_csv):
    save(posed(*pose), tmp_path / "a.mot")
    for name, [value] in read_mot(tmp_path / "a.mot").items():
        name = name.removesuffix("_r").removesuffix("_l")
        if not name.endswith(("_tx", "_ty", "_tz")):
            assert value == pytest.approx(({"pro_sup": 90} | in_mot).get(name, 0), abs=0.1), name
    expected = {"pelvis_rotation": 90} | in_csv
    for name, [value] in signed_angles(posed(*pose), tmp_path / "angles.csv").items():
        name = name.removeprefix("left_").removeprefix("right_").removesuffix("_isb")
        if name != "shoulder_plane" or name in expected:  # a hanging arm is in every plane
            assert value == pytest.approx(expected.get(name, 0), abs=0.1), name


def test_a_pirouette_with_an_arm_raised_sideways_never_jumps(tmp_path):
    motion, turned = standing(100), np.linspace(0, 700, 100)
    rotations = motion.rotations()
    raised = Rotation.from_rotvec(np.outer(turned / 4.5, [1, 0, 0]), degrees=True).as_matrix()
    rotations[:, [SEGMENT_NAMES.index(f"left_{name}") for name in ("upper_arm", "forearm")]] = (
        raised[:, None]
    )
    spin = Rotation.from_rotvec(np.outer(turned, [0, 0, 1]), degrees=True).as_matrix()
    result = result_with([Body(NEUTRAL, Motion(motion.position, spin, angles_of(rotations)))])
    save(result, tmp_path / "a.mot")
    values, angles = read_mot(tmp_path / "a.mot"), signed_angles(result, tmp_path / "angles.csv")
    np.testing.assert_allclose(values["pelvis_rotation"], turned - 90, atol=0.01)
    np.testing.assert_allclose(values["arm_add_l"], -turned / 4.5, atol=0.01)
    np.testing.assert_allclose(angles["pelvis_rotation"], turned, atol=0.01)


def test_joints_alone_give_the_knees_too(tmp_path):
    body = Body(NEUTRAL, walking(30))
    for name, result in (("true.mot", result_with([body])), ("a.mot", result_of([body.joints]))):
        save(result, tmp_path / name)
    truth, found = (read_mot(tmp_path / name)["knee_angle_l"] for name in ("true.mot", "a.mot"))
    assert (np.ptp(truth) > 50, np.abs(found - truth).mean() < 2) == (True, True)


def test_unseen_limbs_are_empty_in_the_table_and_estimates_in_the_motion(tmp_path):
    motion = standing(3)
    bend(motion, "left_shank_flexion", 40)
    result = result_with([Body(NEUTRAL, motion)])
    result.views[:, [LEFT_ANKLE, *FEET]] = 0
    angles = signed_angles(result, tmp_path / "angles.csv")
    for name in ("left_knee_flexion", "left_hip_rotation", "right_ankle_inversion"):
        assert np.isnan(angles[f"{name}_isb"]).all()
    assert np.isfinite([angles["left_hip_flexion_isb"], angles["right_knee_flexion_isb"]]).all()
    save(result, tmp_path / "a.mot")
    np.testing.assert_allclose(read_mot(tmp_path / "a.mot")["knee_angle_l"], 40, atol=0.01)


def test_a_frame_without_hips_has_no_signed_angles_and_no_motion(tmp_path):
    result = result_with([dancer(3)])
    result.joints[1, HIPS] = np.nan
    tilts = signed_angles(result, tmp_path / "angles.csv")["pelvis_tilt"]
    assert np.isfinite(tilts).tolist() == [True, False, True]
    with pytest.raises(KinevoxError, match="lacks a hip or a shoulder"):
        save(result, tmp_path / "a.mot")
    assert [path.name for path in tmp_path.iterdir()] == ["angles.csv"]


def test_the_model_has_the_persons_size_and_none_of_a_files_name(tmp_path):
    result = result_with([Body(0.8 * NEUTRAL, standing(2))])
    save(result, tmp_path / "x&y.z.mot")
    model = ElementTree.parse(tmp_path / "x&y.z.osim")
    assert sum(float(mass.text) for mass in model.iter("mass")) == pytest.approx(44.8, abs=0.01)
    assert model.find("Model").get("name") == "Track0"
    knee = numbers(model, ".//CustomJoint[@name='knee_r']//translation")
    np.testing.assert_allclose(knee, [0, -0.8 * 0.409, 0], atol=1e-4)


def test_a_users_own_model_is_kept_and_our_stale_ones_are_removed(tmp_path):
    path, result = tmp_path / "a.mot", result_with([dancer(2), dancer(2, 1)])
    path.with_suffix(".osim").write_text("mine")
    for attempt in (lambda: check_output(path, None), lambda: save(result, path)):
        with pytest.raises(KinevoxError, match=r"a\.osim exists.*--overwrite"):
            attempt()
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]
    save(result, path, overwrite=True)
    assert {file.name for file in tmp_path.glob("*.osim")} == {"a.osim", "a_track1.osim"}
    save(result_with([dancer(2)]), path)
    assert {file.name for file in tmp_path.iterdir()} == {"a.mot", "a.osim"}
