import csv
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from results import away, dancer, result_of, result_with, without
from scipy.spatial.transform import Rotation
from studio import walk

from kinevox import JOINT_NAMES, SEGMENT_NAMES, save
from kinevox.core.anatomy import joint_angles
from kinevox.core.skeleton import (
    ANKLES,
    ARMS,
    ELBOWS,
    FACE,
    FEET,
    HIPS,
    JOINTS,
    KNEES,
    LEFT_ANKLE,
    LEFT_FOOT,
    LEFT_KNEE,
    MIRROR,
    RIGHT_FOOT,
    SHOULDERS,
    WRISTS,
)
from kinevox.formats.exports.table import rows_as_text

PEOPLE = without(np.array([away(walk(4), [1]), away(walk(4, (1, 1)), [0, 1])]), FEET)


def table(result, path):
    save(result, path)
    return list(csv.DictReader(path.read_text().splitlines()))


def test_csv_has_the_results_own_numbers_with_empty_cells_for_lacking_joints(tmp_path):
    result = result_of(PEOPLE, range(30, 34))
    rows = table(result, tmp_path / "a.csv")
    assert [row["joint"] for row in rows] == [*JOINT_NAMES] * 5
    keys = [[float(row[key]) for key in ("frame", "time", "track")] for row in rows[::23]]
    np.testing.assert_allclose(np.transpose(keys), [result.frame, result.time, result.track], 1e-6)
    joints = [[float(row[axis] or "nan") for axis in "xyz"] for row in rows]
    np.testing.assert_allclose(joints, result.joints.reshape(-1, 3), atol=1e-6)
    assert [*rows[-1].values()][3:] == ["right_heel", "", "", "", "0.0000", "0"]


@pytest.mark.parametrize("name", ["a.csv", "a-angles.csv"])
def test_a_table_states_no_time_that_is_only_assumed(tmp_path, name):
    rows = table(result_of(PEOPLE, fps_assumed=True), tmp_path / name)
    assert {row["time"] for row in rows} == {""}


AWKWARD = st.sampled_from([0.125, 2.5, 2.675, 0.0000005, 999.99995, -0.0, -1e-9, 2.0**52 + 1])


@given(
    st.lists(st.tuples(st.integers(-(2**63), 2**63 - 1), st.floats() | AWKWARD, st.floats(-9, 9))),
    st.integers(0, 6),
)
def test_numbers_are_written_as_python_writes_them(rows, decimals):
    whole, floats = np.array([row[0] for row in rows]), np.array([row[1:] for row in rows])
    text = "".join(rows_as_text((whole, 0), (floats, decimals), separator=" ", gap="nan"))
    assert text == "".join(f"{n} {x:.{decimals}f} {y:.{decimals}f}\n" for n, x, y in rows)


def test_json_is_strict_and_tells_an_empty_room_from_a_missing_frame(tmp_path):
    result = result_of(PEOPLE, [0, 1, 2, 9])
    save(result, tmp_path / "a.json")
    read = json.loads((tmp_path / "a.json").read_bytes(), parse_constant=pytest.fail)
    assert [(f["frame"], len(f["people"])) for f in read["frames"]] == [
        (0, 1),
        (1, 0),
        (2, 2),
        (9, 2),
    ]
    assert (read["frames"][-1]["time"], read["metadata"]["fps"]) == (0.3, 30)
    joints = [person["joints"] for frame in read["frames"] for person in frame["people"]]
    np.testing.assert_array_equal(np.array(joints, np.float32), result.joints)


@pytest.mark.parametrize("result", [result_with([dancer(3), dancer(3, 1)]), result_of(PEOPLE)])
def test_json_has_the_bodies_or_nulls_for_them(tmp_path, result):
    save(result, tmp_path / "a.json")
    read = json.loads((tmp_path / "a.json").read_bytes(), parse_constant=pytest.fail)
    assert (read["format_version"], read["segment_names"]) == (2, list(SEGMENT_NAMES))
    for key in ("rotations", "contact", "sigma_m"):
        values = [person[key] for frame in read["frames"] for person in frame["people"]]
        np.testing.assert_array_equal(np.array(values, np.float32), getattr(result, key))


def standing():
    """Straight, with hanging arms and flat feet, facing +Y with the left at -X."""
    pose = walk(1, speed=0)[0]
    for top, middle, end in ((SHOULDERS, ELBOWS, WRISTS), (HIPS, KNEES, ANKLES)):
        pose[middle], pose[end] = pose[top] - (0, 0, 0.3), pose[top] - (0, 0, 0.6)
    pose[LEFT_FOOT] = pose[LEFT_ANKLE] + [(0, 0.17, -0.06), (-0.06, 0.14, -0.06), (0, -0.05, -0.06)]
    pose[RIGHT_FOOT] = pose[LEFT_FOOT] * [-1, 1, 1]
    return pose


LEFT_LEG, ABOVE_HIPS, ALL = [LEFT_KNEE, LEFT_ANKLE, *LEFT_FOOT], [*FACE, *ARMS], [*range(JOINTS)]


@pytest.mark.parametrize(
    ("joints", "pivot", "turn", "expected"),
    [
        (LEFT_LEG, [11], (120, 0, 0), {"left_hip_flexion": 120}),
        (LEFT_LEG, [11], (-20, 0, 0), {"left_hip_flexion": -20}),
        (LEFT_LEG, [11], (0, 30, 0), {"left_hip_abduction": 30}),
        (LEFT_LEG[1:], [13], (-70, 0, 0), {"left_knee_flexion": 70}),
        (LEFT_LEG[2:], [15], (15, 0, 0), {"left_ankle_dorsiflexion": 15}),
        ([9], [7], (100, 0, 0), {"left_elbow_flexion": 100}),
        ([7, 9], [5], (-40, 0, 0), {"left_shoulder_flexion": -40, "left_shoulder_elevation": 40}),
        (
            [7, 9],
            [5],
            (0, 130, 0),
            {"left_shoulder_abduction": 130, "left_shoulder_elevation": 130},
        ),
        (ALL, [11, 12], (-100, 0, 0), {"trunk_flexion": 100}),
        (ALL, [11, 12], (0, 25, 0), {"trunk_lean": 25}),
        (ABOVE_HIPS, [11, 12], (0, 0, 35), {"trunk_rotation": 35}),
    ],
)
def test_each_movement_shows_in_its_own_angle_alone(tmp_path, joints, pivot, turn, expected):
    pose = standing()
    centre = pose[pivot].mean(0)
    pose[joints] = Rotation.from_rotvec(turn, degrees=True).apply(pose[joints] - centre) + centre
    facing = Rotation.from_rotvec([0, 0, 2.0]).apply(pose)
    [row] = table(result_of([[facing]]), tmp_path / "Walk_Angles.CSV")
    angles = {name: float(value) for name, value in [*row.items()][3:22]}
    assert angles == pytest.approx(dict.fromkeys(angles, 0) | expected, abs=0.02)
    mirrored = joint_angles(pose[MIRROR] * [-1, 1, 1])
    for name in (name for name in angles if name.startswith("left")):
        assert mirrored[name.replace("left", "right")] == pytest.approx(angles[name], abs=0.02)


def test_an_angle_whose_joints_are_lacking_is_left_empty(tmp_path):
    row = table(result_of(PEOPLE), tmp_path / "angles.csv")[0]
    empty = [name for name, value in [*row.items()][:22] if not value]
    assert empty == ["left_ankle_dorsiflexion", "right_ankle_dorsiflexion"]
