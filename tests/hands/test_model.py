"""The hand's kinematics."""

import numpy as np
import pytest
from fingers import hand_points
from scipy.spatial.transform import Rotation

from kinevox.core.hand import HAND_POINT_NAMES
from kinevox.hands.model import BONE_TAILS, DIRECTIONS, REST_OFFSETS, hand_pose


@pytest.mark.parametrize("side", [0, 1])
def test_points_give_back_any_pose_and_the_persons_own_lengths(side):
    rng = np.random.default_rng(side)
    offsets = REST_OFFSETS[side] * [1.2, 1, 0.9]
    offsets[BONE_TAILS] = rng.uniform(0.02, 0.05, (15, 1)) * DIRECTIONS
    swings = np.cross(DIRECTIONS, rng.uniform(-1.2, 1.2, (50, 15, 3)))
    bones = Rotation.from_rotvec(swings.reshape(-1, 3)).as_quat().reshape(50, 15, 4)
    palm = Rotation.random(50, rng).as_quat()
    points = hand_points(offsets, palm, bones) + rng.normal(size=(50, 1, 3))
    points[7] = np.nan
    pose = hand_pose(points, side)
    assert np.flatnonzero(~pose.seen).tolist() == [7]
    assert np.allclose(pose.offsets, offsets)
    assert np.allclose(np.abs(np.vecdot(pose.palm, palm))[pose.seen], 1)
    assert np.allclose(pose.bones[pose.seen], bones[pose.seen])
    assert (pose.bones[7] == [0, 0, 0, 1]).all()


def test_a_hand_that_is_never_seen_is_at_rest_with_its_thumb_forward():
    pose = hand_pose(np.full((2, 21, 3), np.nan), 1)
    rest = hand_points(pose.offsets, pose.palm, pose.bones)[0]
    points = dict(zip(HAND_POINT_NAMES, rest, strict=True))
    assert np.allclose(points["middle_tip"], [0, 0, -0.183], atol=0.01)
    assert points["thumb_tip"][0] > 0.08
