"""BVH and glTF, played back from their bytes by the formats' own rules."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from results import away, result_of, without
from scipy.spatial.transform import Rotation
from studio import walk

from kinevox import KinevoxError, save
from kinevox.core.skeleton import FACE, FEET
from kinevox.formats.exports.armature import fit_armature
from kinevox.formats.exports.people import Motion
from kinevox.formats.exports.rotations import smooth_euler, smooth_quaternions

STARTS = {"Arm": 5, "ForeArm": 7, "Hand": 9, "UpLeg": 11, "Leg": 13, "Foot": 15}
JOINT_OF = {
    **{f"Left{bone}": joint for bone, joint in STARTS.items()},
    **{f"Right{bone}": joint + 1 for bone, joint in STARTS.items()},
    **{"LeftToeBase": 17, "RightToeBase": 20},
}
FIRST, SECOND = away(walk(20), slice(8, 12)), away(walk(20, (2, 0), 2.5, size=0.7), slice(0, 6))


def y_up(points):
    return points[..., [0, 2, 1]] * [1, 1, -1]


def play_bvh(path):
    """Each bone's head (T, 3) in metres, and its channels."""
    hierarchy, motion = path.read_text().split("MOTION\n")
    count, step, *rows = motion.splitlines()
    assert count == f"Frames: {len(rows)}"
    assert float(step.removeprefix("Frame Time: ")) == pytest.approx(1 / 30, abs=1e-9)
    columns = iter(np.array([row.split() for row in rows], float).T)
    stack, heads, channels = [(np.zeros(3), Rotation.identity())], {}, {}
    for word, *rest in map(str.split, hierarchy.splitlines()):
        if word in ("ROOT", "JOINT"):
            [name] = rest
        elif word == "OFFSET":
            stack.append((stack[-1][0] + stack[-1][1].apply(np.array(rest, float)), stack[-1][1]))
        elif word == "CHANNELS":
            head, turn = stack[-1]
            channels[name] = {channel: next(columns) for channel in rest[1:]}
            for channel, values in channels[name].items():
                along = np.outer(values, np.eye(3)["XYZ".index(channel[0])])
                if channel.endswith("position"):
                    head = head + along
                else:
                    turn = turn * Rotation.from_rotvec(along, degrees=True)
            stack[-1], heads[name] = (head, turn), head / 100
        elif word == "}":
            stack.pop()
    return heads, channels


def play_glb(path, times):
    """For each skin, each bone's head (T, 3) and the person's scale (T,)."""
    data = path.read_bytes()
    length = int.from_bytes(data[12:16], "little")
    file, blob = json.loads(data[20 : 20 + length]), data[28 + length :]
    for mesh in file["meshes"]:
        assert {*mesh["primitives"][0]["attributes"]} == {"POSITION", "JOINTS_0", "WEIGHTS_0"}

    def read(index):
        accessor = file["accessors"][index]
        view = file["bufferViews"][accessor["bufferView"]]
        values = np.frombuffer(blob, "<f4", view["byteLength"] // 4, view["byteOffset"])
        return values.reshape(accessor["count"], -1).astype(float)

    [take], keyed = file["animations"], {}
    for channel in take["channels"]:
        sampler = take["samplers"][channel["sampler"]]
        latest = np.searchsorted(read(sampler["input"])[:, 0], times + 1e-5) - 1
        keyed[tuple(channel["target"].values())] = read(sampler["output"])[latest.clip(0)]

    def heads(index, start, turn):
        node = file["nodes"][index]
        head = start + turn.apply(keyed.get((index, "translation"), node["translation"]))
        yield node["name"], head
        for child in node.get("children", []):
            yield from heads(child, head, turn * Rotation.from_quat(keyed[index, "rotation"]))

    roots = [skin["joints"][0] for skin in file["skins"]]
    return [(dict(heads(i, 0, Rotation.identity())), keyed[i, "scale"][:, 0]) for i in roots]


def worst_mm(heads, person):
    found = [heads[bone] - y_up(person[:, j]) for bone, j in JOINT_OF.items() if bone in heads]
    assert np.isfinite(list(heads.values())).all()
    return 1000 * np.nanmax(np.linalg.norm(found, axis=-1))


def test_bvh_gives_the_joints_back_on_one_clock_and_marks_gaps(tmp_path):
    save(result_of([FIRST, SECOND]), tmp_path / "a.bvh")
    for name, person in [("a.bvh", FIRST), ("a_track1.bvh", SECOND)]:
        heads, channels = play_bvh(tmp_path / name)
        assert (
            worst_mm(heads, person) < 4
        )  # the studio's toes do not keep to their ankles' rotation
        assert channels["Gap"]["Xrotation"].tolist() == np.isnan(person[:, 0, 0]).tolist()


def test_glb_gives_everyones_joints_back_and_hides_them_in_gaps(tmp_path):
    save(result_of([FIRST, SECOND], range(50, 70)), tmp_path / "a.glb")
    played = play_glb(tmp_path / "a.glb", np.arange(20) / 30)
    for (heads, scale), person in zip(played, [FIRST, SECOND], strict=True):
        assert worst_mm(heads, person) < 4
        assert scale.tolist() == np.isfinite(person[:, 0, 0]).tolist()


@pytest.mark.parametrize("lacking", [FEET, [18, 21], FACE, [0, 1, 2], [9, 10], [7, 13, 16]])
@pytest.mark.parametrize("frames", [1, 5])
def test_joints_that_the_input_lacks_leave_the_rest_right(tmp_path, lacking, frames):
    person = without(walk(frames), lacking)
    save(result_of([person]), tmp_path / "a.bvh")
    save(result_of([person]), tmp_path / "a.glb")
    assert worst_mm(play_bvh(tmp_path / "a.bvh")[0], person) < 4
    assert worst_mm(play_glb(tmp_path / "a.glb", np.arange(frames) / 30)[0][0], person) < 4


def test_a_skeleton_without_hips_is_refused(tmp_path):
    with pytest.raises(KinevoxError, match="lacks a hip or a shoulder"):
        save(result_of([without(walk(2), [11, 12])]), tmp_path / "a.glb")


def bones_of(person):
    return fit_armature(Motion(0, np.arange(len(person)), person), 30).family()


def steps_in_degrees(turns):
    return np.degrees((turns[:-1].inv() * turns[1:]).magnitude())


@given(st.integers(0, 10**6))
def test_tumbling_about_any_axis_never_flips(seed):
    start, axis = Rotation.random(2, np.random.default_rng(seed))
    turns = Rotation.from_rotvec(np.outer(np.arange(80) / 6, axis.apply([1, 0, 0]))) * start
    person = np.einsum("tij,tkj->tki", turns.as_matrix(), walk(80, speed=0.3))
    bones = bones_of(person)
    assert worst_mm({bone.name: bone.heads for bone in bones}, person) < 4
    assert max(steps_in_degrees(bone.local_turns).max() for bone in bones) < 11
    quaternions = smooth_quaternions(bones[0].turns)
    assert np.abs(np.diff(quaternions, axis=0)).max() < 0.1
    order, angles = smooth_euler(bones[0].turns)
    assert Rotation.from_euler(order, angles, True).approx_equal(bones[0].turns, atol=1e-6).all()
    assert np.abs(np.diff(angles, axis=0)).max() < 100


def test_noise_on_straight_limbs_does_not_spin_them():
    person = walk(60, speed=0)
    person[:, [7, 8, 13, 14]] = (person[:, [5, 6, 11, 12]] + person[:, [9, 10, 15, 16]]) / 2
    person += np.random.default_rng(0).normal(0, 0.005, person.shape)
    limbs = [bone for bone in bones_of(person) if bone.name.endswith(("Arm", "Leg"))]
    assert max(steps_in_degrees(bone.local_turns).max() for bone in limbs) < 15


def test_an_arm_that_circles_overhead_keeps_its_elbow_a_hinge():
    person = walk(60, speed=0)
    raised = Rotation.from_rotvec(np.outer(np.linspace(0, np.pi, 60), [1, 0, 0]))
    person[:, 8] = person[:, 6] + raised.apply([0, 0, -0.29])
    person[:, 10] = person[:, 8] + raised.apply([0, 0.25, 0])
    bones = {bone.name: bone for bone in bones_of(person)}
    elbow = bones["RightForeArm"].local_turns.as_rotvec(degrees=True)
    np.testing.assert_allclose(elbow, np.tile([0, 90, 0], (60, 1)), atol=4)
    assert steps_in_degrees(bones["RightArm"].local_turns).max() < 5
