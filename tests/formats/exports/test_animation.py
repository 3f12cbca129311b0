"""BVH and glTF, played back from their bytes by the formats' own rules."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from fingers import with_hands
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from playback import Playback
from results import Body, away, dancer, result_of, result_with, without
from scipy.spatial.transform import Rotation
from studio import walk

from kinevox import KinevoxError, load, save
from kinevox.body import recovery
from kinevox.body.kinematics import Motion, angles_of
from kinevox.body.model import COORDINATE_NAMES, POINT_NAMES
from kinevox.core.hand import FINGER_POINTS
from kinevox.core.skeleton import FACE, FEET, HIPS, LEFT_WRIST, SEGMENTS
from kinevox.formats.exports.gltf import gltf_bytes
from kinevox.formats.exports.rotations import shortest_arc, smooth_euler, smooth_quaternions

SIDES = ("Left", "Right")
LIMBS = ("Shoulder", "Arm", "ForeArm", "Hand", "UpLeg", "Leg", "Foot", "ToeBase")
BONES = ["Hips", "Spine", "Spine1", "Neck", "Head", *(s + limb for s in SIDES for limb in LIMBS)]
STARTS = {"Arm": 5, "ForeArm": 7, "Hand": 9, "UpLeg": 11, "Leg": 13, "Foot": 15}
JOINT_OF = {s + bone: joint + SIDES.index(s) for s in SIDES for bone, joint in STARTS.items()}
Y_UP = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])
# Where a segment's own X, Y and Z point at rest: facing +Z, in a T with the palms down.
AT_REST = dict.fromkeys(BONES, np.transpose([[0, 0, 1], [1, 0, 0], [0, 1, 0]])) | {
    side + bone: np.transpose([[0, 0, 1], [0, outward, 0], [-outward, 0, 0]])
    for side, outward in zip(SIDES, (1, -1), strict=True)
    for bone in ("Arm", "ForeArm", "Hand")
}


@dataclass
class Played:
    """By bone, in the upright world with Z up."""

    heads: dict  # (T, 3) metres
    turns: dict  # (T,) from rest, on the file's axes
    rest: dict  # (3,) metres on the file's axes
    shown: np.ndarray  # (T,)

    @property
    def rotations(self):
        """The segments' (T, 21, 3, 3)."""
        return np.stack([Y_UP.T @ self.turns[b].as_matrix() @ AT_REST[b] for b in BONES], 1)


def play_bvh(path):
    hierarchy, motion = path.read_text().split("MOTION\n")
    count, _, *rows = motion.splitlines()
    assert count == f"Frames: {len(rows)}"
    columns = iter(np.array([row.split() for row in rows], float).T)
    stack = [(np.zeros(3), Rotation.identity(), np.zeros(3))]
    played = Played({}, {}, {}, np.ones(len(rows), bool))
    for word, *rest in map(str.split, hierarchy.splitlines()):
        head, turn, at_rest = stack[-1]
        if word in ("ROOT", "JOINT"):
            [name] = rest
        elif word == "OFFSET":
            offset = np.array(rest, float) / 100
            stack.append((head + turn.apply(offset), turn, at_rest + offset))
        elif word == "CHANNELS":
            if rest[1:4] == ["Xposition", "Yposition", "Zposition"]:
                head = head + np.column_stack([next(columns) for _ in range(3)]) / 100
            for channel in rest[-3:]:
                along = np.outer(next(columns), np.eye(3)["XYZ".index(channel[0])])
                turn = turn * Rotation.from_rotvec(along, degrees=True)
            if name == "Gap":
                played.shown = np.degrees((stack[-1][1].inv() * turn).magnitude()).round(3) != 1
            stack[-1] = head, turn, at_rest
            played.heads[name], played.turns[name], played.rest[name] = head @ Y_UP, turn, at_rest
        elif word == "}":
            stack.pop()
    return played


def play_glb(path, times):
    """Each skin."""
    file = Playback(path)
    rest, moving = file.world(), file.world(times, scaled=False)
    for index, skin in enumerate(file.document["skins"]):
        played = Played({}, {}, {}, file.world(times)[skin["joints"][0]][:, :3, :3].any((1, 2)))
        for node in skin["joints"]:
            name = file.document["nodes"][node]["name"]
            played.heads[name], played.rest[name] = moving[node][:, :3, 3] @ Y_UP, rest[node][:3, 3]
            played.turns[name] = Rotation.from_matrix(moving[node][:, :3, :3])
        assert_allclose(file.skinned(index, rest), file.attribute(index, "POSITION"), atol=1e-3)
        yield played


def played_back(result, path):
    """Everyone, in the order of their tracks. Track 0 must be there longest."""
    save(result, path)
    if path.suffix == ".glb":
        frames = result.processed_frames
        return list(play_glb(path, (frames - frames[0]) / result.metadata.fps))
    return [play_bvh(file) for file in sorted(path.parent.glob(f"{path.stem}*.bvh"))]


@pytest.fixture(params=["a.bvh", "a.glb"])
def export(request, tmp_path):
    return lambda result: played_back(result, tmp_path / request.param)


def errors_mm(played, person):
    """(T, 12) at the limbs' joints."""
    assert np.isfinite(list(played.heads.values())).all()
    found = np.stack([played.heads[bone] for bone in JOINT_OF], 1)
    return 1000 * np.linalg.norm(found - person[:, [*JOINT_OF.values()]], axis=-1)


def degrees_apart(first, second):
    turns = Rotation.from_matrix((first.mT @ second).reshape(-1, 3, 3))
    return np.degrees(turns.magnitude()).reshape(first.shape[:-2])


def steps_in_degrees(played):
    return degrees_apart(played.rotations[:-1], played.rotations[1:])


def standing(frames):
    """In neutral standing, facing +X."""
    level = np.tile(np.eye(3), (frames, SEGMENTS, 1, 1))
    return Body(dancer(1).vectors, Motion(np.zeros((frames, 3)), level[:, 0], angles_of(level)))


def test_every_segment_comes_back_with_its_gaps(export):
    bodies = dancer(20, 1, reach=1), dancer(20, 2, size=0.6, reach=1)
    people = away(bodies[0].joints, slice(8, 12)), away(bodies[1].joints, slice(0, 6))
    everyone = export(result_with(bodies, people, range(50, 70)))
    for played, body, person in zip(everyone, bodies, people, strict=True):
        there = np.isfinite(person[:, 0, 0])
        span = slice(there.argmax() if "Root" in played.heads else 0, None)  # a BVH's is its own
        assert played.shown.tolist() == there[span].tolist()
        assert played.heads.keys() - {"Gap", "Root"} == {*BONES}
        heads = np.stack([played.heads[bone] for bone in BONES], 1)
        assert_allclose(heads[played.shown], body.places[there, :SEGMENTS], atol=1e-4)
        assert (
            degrees_apart(played.rotations, body.motion.rotations()[span])[played.shown].max()
            < 0.01
        )


def test_a_bvh_spans_its_own_person_and_says_where_it_starts(tmp_path, caplog):
    people = [walk(20), away(walk(20), [*range(6), *range(15, 20)])]
    with caplog.at_level("INFO"):
        everyone = played_back(result_of(people, range(50, 70)), tmp_path / "a.bvh")
    assert [len(played.shown) for played in everyone] == [20, 9]
    assert errors_mm(everyone[1], people[1][6:15]).max() < 8
    assert [text for text in caplog.messages if "starts" in text] == [
        f"{tmp_path / 'a_track1.bvh'} starts with its person, at frame 56."
    ]


def finger_heads(played):
    """(T, side, 5, 3, 3): of each finger's three bones."""
    fingers = ("Thumb", "Index", "Middle", "Ring", "Pinky")
    heads = [[[played.heads[f"{s}Hand{f}{n}"] for n in "123"] for f in fingers] for s in SIDES]
    return np.moveaxis(heads, 3, 0)


def test_fingers_come_back_and_are_bridged_where_unseen(export):
    result = with_hands(result_with([dancer(20)]), size=1.1)
    truth = result.metadata.rig.upright_points(result.hands)[:, :, FINGER_POINTS[:, :3]]
    result.hands[[0, 1, 9, 10], 0] = np.nan
    [played] = export(result)
    errors = np.linalg.norm(finger_heads(played) - truth, axis=-1).max((2, 3))
    assert errors[np.isfinite(result.hands[..., 0, 0])].max() < 1e-4
    assert errors[9:11, 0].max() < 0.002
    bend = played.turns["LeftHandIndex1"].inv() * played.turns["LeftHandIndex2"]
    assert bend[0].approx_equal(bend[2], atol=1e-4)


@pytest.mark.parametrize("seen", [0, 1])
def test_a_hand_that_is_hardly_seen_keeps_one_shape(export, seen):
    result = with_hands(result_with([dancer(5)]))
    result.hands[seen:, 1] = np.nan
    [played] = export(result)
    curled = (played.turns["RightHand"].inv() * played.turns["RightHandRing3"]).magnitude()
    assert np.ptp(curled) < 1e-4
    assert (curled[0] > 0.01) == seen


@pytest.mark.parametrize("fingers", [False, True])
@pytest.mark.parametrize(("seed", "size"), [(0, 0.6), (1, 1.2)])
def test_the_mannequin_is_a_closed_skin_round_the_persons_own_joints(seed, size, fingers):
    result = result_with([dancer(2, seed, size)])
    file = Playback(gltf_bytes(with_hands(result, size) if fingers else result))
    vertices, faces = file.attribute(0, "POSITION"), file.faces(0)
    assert len(file.data) < 250_000
    assert abs(vertices[:, 1].min()) < 0.004 * size
    assert vertices[:, 1].max() == pytest.approx(1.72 * size, rel=0.06)
    assert_allclose(file.attribute(0, "WEIGHTS_0").sum(1), 1)
    assert (np.vecdot(file.attribute(0, "NORMAL"), vertices - vertices.mean(0)) > 0).mean() > 0.6
    for node in file.document["skins"][0]["joints"]:
        # The winding number, by the triangles' solid angles.
        corners = vertices[faces.T] - file.world()[node][:3, 3]
        a, b, c = corners / np.linalg.norm(corners, axis=-1, keepdims=True)
        sums = 1 + np.vecdot(a, b) + np.vecdot(b, c) + np.vecdot(c, a)
        turns = np.arctan2(np.vecdot(a, np.cross(b, c)), sums).sum() / (2 * np.pi)
        assert turns == pytest.approx(1, abs=1e-3), file.document["nodes"][node]["name"]


def test_the_mannequin_keeps_its_volume_as_its_joints_bend():
    file = Playback(gltf_bytes(with_hands(result_with([dancer(40, reach=0.7)]))))

    def volume(world):
        return np.linalg.det(file.skinned(0, world)[file.faces(0)]).sum() / 6

    at_rest = volume(file.world())
    assert 0.055 < at_rest < 0.085
    for time in (0, 0.4, 0.8, 1.2):
        assert volume(file.world(time)) == pytest.approx(at_rest, rel=0.12)


@given(st.integers(0, 10**6), st.sampled_from([None, 1, -1]))
def test_the_shortest_arc_joins_any_two_directions(seed, parallel):
    start, end = Rotation.random(2, np.random.default_rng(seed)).apply([0, 0, 1])
    end = parallel * start if parallel else end
    turn = shortest_arc(start, 3 * end)
    assert_allclose(turn.apply(start), end, atol=1e-6)
    assert np.cos(turn.magnitude()) == pytest.approx(start @ end, abs=1e-6)


def test_a_bvh_states_its_rate(tmp_path):
    save(result_with([dancer(3)], frames=[0, 2, 4]), tmp_path / "a.bvh")
    step = (tmp_path / "a.bvh").read_text().split("Frame Time: ")[1].split()[0]
    assert float(step) == pytest.approx(1 / 15, abs=1e-9)


def test_the_rest_pose_is_a_t_that_stands_on_the_floor(export):
    body = standing(5)
    [played] = export(result_with([body]))
    sole = body.places[0, SEGMENTS + POINT_NAMES.index("left_heel_contact"), 2]
    for bone, (forward, left, up) in zip(BONES, body.places[0], strict=False):
        if not bone.endswith(("ForeArm", "Hand")):
            assert_allclose(played.rest[bone], [left, up - sole, forward], atol=1e-3)
    for side, outward in zip(SIDES, (1, -1), strict=True):
        arm = played.rest[f"{side}Hand"] - played.rest[f"{side}Arm"]
        assert_allclose(arm / np.linalg.norm(arm), [outward, 0, 0], atol=0.05)


@pytest.mark.parametrize(
    ("coordinate", "parent", "bone", "axis"),
    [
        ("lumbar_flexion", "Hips", "Spine", [1, 0, 0]),
        ("left_toes_extension", "LeftFoot", "LeftToeBase", [-1, 0, 0]),
        ("right_forearm_flexion", "RightArm", "RightForeArm", [0, 1, 0]),
        ("left_hand_flexion", "LeftForeArm", "LeftHand", [0, 0, -1]),
    ],
)
def test_a_joint_turns_its_own_bone_about_the_axis_that_animators_expect(
    export, coordinate, parent, bone, axis
):
    body = standing(1)
    body.motion.angles[:, COORDINATE_NAMES.index(coordinate)] = np.radians(30)
    [played] = export(result_with([body]))
    turn = played.turns[parent].inv() * played.turns[bone]
    assert_allclose(turn.as_rotvec(degrees=True)[0], 30 * np.array(axis), atol=0.01)


def test_a_result_far_from_its_origin_keeps_its_rotations(tmp_path):
    body = dancer(10)
    [played] = played_back(result_with([body], [body.joints + 9000]), tmp_path / "a.bvh")
    assert degrees_apart(played.rotations, body.motion.rotations()).max() < 0.01


@pytest.mark.parametrize("lacking", [FEET, [18, 21], FACE, [0, 1, 2], [9, 10], [7, 13, 16]])
@pytest.mark.parametrize("frames", [1, 5])
def test_joints_that_the_input_lacks_leave_the_rest_right(export, lacking, frames):
    body = dancer(frames)
    person = without(body.joints, lacking)
    [played] = export(result_with([body], [person]))
    assert np.nanmax(errors_mm(played, person)) < 0.2
    assert degrees_apart(played.rotations, body.motion.rotations()).max() < 0.01
    person = without(walk(frames), lacking)
    assert np.nanmax(errors_mm(*export(result_of([person])), person)) < 8


@pytest.mark.parametrize("size", [0.5, 1, 1000])
@pytest.mark.parametrize("seed", range(3))
def test_the_model_is_fitted_to_joints_that_have_no_rotations(tmp_path, seed, size):
    body = dancer(40, seed, size)
    [played] = played_back(result_of([body.joints]), tmp_path / "a.glb")
    assert errors_mm(played, body.joints).mean() < 5 * size
    assert errors_mm(played, body.joints).max() < 40 * size
    limbs = [i for i, bone in enumerate(BONES) if bone.endswith(("tArm", "Leg", "Foot", "Head"))]
    assert degrees_apart(played.rotations, body.motion.rotations())[:, limbs].mean() < 8


def test_raw_joints_are_followed_and_not_the_rotations_beside_them(export):
    body = dancer(30)
    raw = replace(body, motion=replace(body.motion, angles=body.motion.angles + 0.1)).joints
    raw += np.random.default_rng(0).normal(0, 0.003, raw.shape)
    assert errors_mm(*export(result_with([body])), raw).mean() > 40
    assert errors_mm(*export(result_with([body], [raw])), raw).mean() < 6


def test_an_edit_changes_its_own_frames_alone(export):
    body = dancer(30)
    angles = body.motion.angles.copy()
    angles[10:13, COORDINATE_NAMES.index("left_forearm_flexion")] += 0.5
    edited = replace(body, motion=replace(body.motion, angles=angles))
    assert np.linalg.norm(edited.joints - body.joints, axis=-1)[11, LEFT_WRIST] > 0.1
    [played] = export(result_with([body], [edited.joints]))
    apart = degrees_apart(played.rotations, edited.motion.rotations())
    assert errors_mm(played, edited.joints).max() < 15
    assert apart.max() < 5
    assert np.delete(apart, slice(10, 13), 0).max() < 0.01


def test_joints_that_a_caller_turned_and_scaled_take_the_body_with_them(export):
    body, turn = dancer(20), Rotation.from_rotvec([0, 0, 3]).as_matrix()
    moved = 1.2 * body.joints @ turn.T
    [played] = export(result_with([body], [moved]))
    assert errors_mm(played, moved).max() < 10
    assert degrees_apart(played.rotations, turn @ body.motion.rotations()).mean() < 4


def test_a_caller_may_choose_rows_of_format_1s_arrays_alone(export):
    body = dancer(20)
    result = result_with([body])
    keys = ("frame", "time", "track", "joints", "confidence", "views", "error_px")
    part = replace(result, **{k: getattr(result, k)[5:] for k in (*keys, "processed_frames")})
    assert errors_mm(*export(part), body.joints[5:]).mean() < 4


def test_windows_leave_no_seam(tmp_path, monkeypatch):
    result = result_of([dancer(50).joints])
    [whole] = played_back(result, tmp_path / "a.glb")
    monkeypatch.setattr(recovery, "_WINDOW_FRAMES", 16)
    [pieced] = played_back(result, tmp_path / "a.glb")
    assert degrees_apart(whole.rotations, pieced.rotations).max() < 0.1


def test_the_released_result_comes_back(data, export):
    result = load(data / "released/result.npz")
    people = result.metadata.rig.upright_points(result.joints)
    for track, played in enumerate(export(result)):
        assert errors_mm(played, people[result.track == track]).mean() < 5


@pytest.mark.parametrize("person", [without(walk(2), HIPS), 0 * walk(2)])
def test_a_skeleton_without_a_trunk_is_refused(export, person):
    with pytest.raises(KinevoxError, match="lacks a hip or a shoulder"):
        export(result_of([person]))


def test_rows_that_repeat_a_frame_are_refused(export):
    with pytest.raises(KinevoxError, match="not sorted by frame"):
        export(replace(result_of([walk(4), walk(4)]), track=np.zeros(8, int)))


@given(st.integers(0, 10**6))
def test_tumbling_about_any_axis_never_flips(seed):
    start, axis = Rotation.random(2, np.random.default_rng(seed))
    turns = Rotation.from_rotvec(np.outer(np.arange(80) / 6, axis.apply([1, 0, 0]))) * start
    assert np.abs(np.diff(smooth_quaternions(turns), axis=0)).max() < 0.1
    order, angles = smooth_euler(turns)
    assert Rotation.from_euler(order, angles, True).approx_equal(turns, atol=1e-6).all()
    assert np.abs(np.diff(angles, axis=0)).max() < 100


def test_noise_on_straight_limbs_does_not_spin_them(tmp_path):
    person = standing(60).joints + np.random.default_rng(0).normal(0, 0.005, (60, 23, 3))
    assert steps_in_degrees(*played_back(result_of([person]), tmp_path / "a.glb")).max() < 15


def test_an_arm_that_rises_overhead_keeps_its_elbow_a_hinge(tmp_path):
    person = walk(60, speed=0)
    raised = Rotation.from_rotvec(np.outer(np.linspace(0, 0.95 * np.pi, 60), [1, 0, 0]))
    person[:, 8] = person[:, 6] + raised.apply([0, 0, -0.29])
    person[:, 10] = person[:, 8] + raised.apply([0, 0.25, 0])
    [played] = played_back(result_of([person]), tmp_path / "a.glb")
    elbow = played.turns["RightArm"].inv() * played.turns["RightForeArm"]
    assert_allclose(elbow.as_rotvec(degrees=True), np.tile([0, 90, 0], (60, 1)), atol=4)
    assert steps_in_degrees(played).max() < 5
