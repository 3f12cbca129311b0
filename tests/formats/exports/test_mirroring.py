from dataclasses import replace

import numpy as np
import pytest
from bodies import bend, standing, walking
from fingers import with_hands
from results import TO_UPRIGHT, Body, away, dancer, result_of, result_with, without
from studio import walk

import kinevox
from kinevox.body.isb import ISB_NAMES, isb_angles
from kinevox.body.model import NEUTRAL
from kinevox.core.camera import aimed_camera
from kinevox.core.skeleton import HIPS, MIRROR, WRISTS
from kinevox.formats.exports.bodies import body_of, upright_body
from kinevox.formats.exports.people import upright_joints
from kinevox.hands.model import hand_pose


@pytest.mark.parametrize("seed", range(3))
def test_a_swapped_body_has_the_other_sides_angles_and_is_still_rigid(seed):
    result = with_hands(result_with([dancer(20, seed, reach=0.4), dancer(20, 9)]))
    swapped = kinevox.swap_sides(result, 0, 5, 15)
    own = np.flatnonzero(result.track == 0)
    rows = own[5:15]
    for name in result.columns:
        rest = [np.delete(getattr(each, name), rows, 0) for each in (result, swapped)]
        np.testing.assert_array_equal(*rest)
    np.testing.assert_array_equal(swapped.contact[rows], result.contact[rows][:, [2, 3, 0, 1]])
    np.testing.assert_array_equal(swapped.sigma_m[rows], result.sigma_m[rows][:, MIRROR])
    # No row had to be fitted again, so the rotations carry the joints.
    np.testing.assert_array_equal(body_of(swapped, own).quaternions, swapped.rotations[own])
    seen = np.ones((len(rows), 23), bool)
    before, after = (isb_angles(upright_body(each, rows), seen).T for each in (result, swapped))
    for name in (name for name in ISB_NAMES if name.startswith("left")):
        other = ISB_NAMES.index(name.replace("left", "right"))
        np.testing.assert_allclose(after[ISB_NAMES.index(name)], before[other], atol=0.05)
    np.testing.assert_allclose(swapped.hands[:, :, 0], swapped.joints[:, WRISTS], atol=1e-5)
    curls = [
        hand_pose(each.hands[rows, side], side).bones for side, each in enumerate((swapped, result))
    ]
    np.testing.assert_allclose(curls[0], curls[1] * [-1, 1, -1, 1], atol=1e-3)
    assert swapped.metadata.notes == ("Track 0's left and right were swapped in frames 5 to 14.",)


def filmed_from(place, body):
    camera = aimed_camera("cam", np.array(place), np.array([0, 0, 1]), 1, (1280, 720))
    return result_with(
        [body], rig=kinevox.Rig((camera.moved(np.linalg.inv(TO_UPRIGHT)),), TO_UPRIGHT)
    )


def test_someone_seen_from_the_front_is_turned_round_and_stays_on_the_footage():
    motion = standing(10)
    bend(motion, "left_upper_arm_abduction", 80)
    result = filmed_from([6, 1, 1.2], Body(NEUTRAL, motion))
    truth = upright_joints(result)[:, MIRROR] * [-1, 1, 1]
    np.testing.assert_allclose(upright_joints(kinevox.swap_sides(result, 0)), truth, atol=0.002)


def test_a_walker_keeps_their_way_and_each_foot_takes_the_others_prints():
    result = filmed_from([1, -6, 1.2], Body(NEUTRAL, walking(60)))
    truth = upright_joints(result)[:, MIRROR] * [1, -1, 1]
    np.testing.assert_allclose(upright_joints(kinevox.swap_sides(result, 0)), truth, atol=0.002)


def test_labels_that_were_exchanged_are_only_exchanged_back():
    result = result_of([walk(30, heading=1)])
    joints = result.joints.copy()
    joints[10:20] = joints[10:20, MIRROR]
    mended = kinevox.swap_sides(replace(result, joints=joints), 0, 10, 20)
    np.testing.assert_array_equal(mended.joints, result.joints)


def test_what_cannot_be_swapped_is_refused():
    result = result_of([away(walk(9), slice(5)), without(walk(9), HIPS)])
    for arguments, message in [
        ((0, 0, 5), "none of those"),
        ((1,), "lacks a hip"),
        ((2,), "no track 2"),
    ]:
        with pytest.raises(kinevox.KinevoxError, match=message):
            kinevox.swap_sides(result, *arguments)
