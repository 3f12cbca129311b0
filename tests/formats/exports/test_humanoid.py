import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from kinevox.core.skeleton import SEGMENT_NAMES
from kinevox.formats.exports.humanoid import HUMANOID


@pytest.mark.parametrize(
    "names",
    [
        "pelvis Hips hips Hips pelvis",
        "right_forearm RightLowerArm rightLowerArm RightForeArm lowerarm_r",
        "left_toes LeftToes leftToes LeftToeBase ball_l",
        "left_thumb_1 LeftThumbProximal leftThumbMetacarpal LeftHandThumb1 thumb_01_l",
        "left_thumb_2 LeftThumbIntermediate leftThumbProximal LeftHandThumb2 thumb_02_l",
        "right_little_3 RightLittleDistal rightLittleDistal RightHandPinky3 pinky_03_r",
    ],
)
def test_a_bone_has_its_name_in_each_convention(names):
    ours, *theirs = names.split()
    bone = HUMANOID[ours]
    assert [bone.unity, bone.vrm, bone.mixamo, bone.unreal] == theirs


def test_the_segments_come_first_and_parents_before_their_children():
    names = list(HUMANOID)
    assert (tuple(names[:21]), len(names)) == (SEGMENT_NAMES, 51)
    assert all(HUMANOID[name].parent in names[:index] for index, name in enumerate(names) if index)
    assert HUMANOID["right_ring_1"].parent == "right_hand"


def test_neutral_standing_lowers_the_arms_of_the_t_pose():
    facing_minus_y = Rotation.from_euler("Z", -90, degrees=True)
    turns = {name: bone.from_t_pose(facing_minus_y) for name, bone in HUMANOID.items()}
    assert turns["pelvis"].magnitude() < 1e-9
    assert turns["left_foot"].magnitude() < 1e-9
    assert np.allclose(turns["left_hand"].apply([1, 0, 0]), [0, -1, 0])
    assert np.allclose(turns["right_hand"].apply([-1, 0, 0]), [0, -1, 0])
    assert np.allclose(turns["left_hand"].apply([0, -1, 0]), [-1, 0, 0])  # the palm, to the thigh
