"""The VMC protocol, against a receiver that knows only Unity's humanoid."""

import socket
from dataclasses import replace

import numpy as np
import pytest
from fingers import with_hands
from pythonosc.osc_packet import OscPacket
from results import Body, dancer, result_with
from scipy.spatial.transform import Rotation

from kinevox import JOINT_NAMES, Frame, KinevoxError, Pose
from kinevox.body import model
from kinevox.body.kinematics import Motion, angles_of
from kinevox.live.update import Update
from kinevox.live.vmc import VmcSender

SIDES, FINGERS = ("Left", "Right"), ("Thumb", "Index", "Middle", "Ring", "Little")
PHALANGES = ("Proximal", "Intermediate", "Distal")
CHAINS = [["root", "Hips", "Spine", "Chest", "UpperChest", "Neck", "Head"]]
for s in SIDES:
    CHAINS += [
        ["Hips", *(s + part for part in ("UpperLeg", "LowerLeg", "Foot", "Toes"))],
        ["UpperChest", *(s + part for part in ("Shoulder", "UpperArm", "LowerArm", "Hand"))],
        *([f"{s}Hand", *(s + finger + part for part in PHALANGES)] for finger in FINGERS),
    ]
PARENTS = {child: chain[index] for chain in CHAINS for index, child in enumerate(chain[1:])}
JOINT_BONES = {"shoulder": "UpperArm", "elbow": "LowerArm", "wrist": "Hand"}
JOINT_BONES |= {"hip": "UpperLeg", "knee": "LowerLeg", "ankle": "Foot"}


class Receiver:
    def __init__(self, own):
        self._socket, self.port = own, own.getsockname()[1]

    def frame(self):
        """The status, the time, and each bone's local position and rotation."""
        bones = {}
        while True:
            packet = self._socket.recv(65_536)
            assert len(packet) <= 1472
            for timed in OscPacket(packet).messages:
                address, values = timed.message.address, timed.message.params
                if address == "/VMC/Ext/OK":
                    status = values
                elif address == "/VMC/Ext/T":
                    return status, *values, bones
                else:
                    assert address == f"/VMC/Ext/{'Bone' if values[0] in PARENTS else 'Root'}/Pos"
                    assert [type(value) for value in values] == [str] + 7 * [float]
                    bones[values[0]] = np.array(values[1:4]), Rotation.from_quat(values[4:])


def placed(bones):
    """Forward kinematics, to positions in the upright world."""
    world = {"root": bones["root"]}
    for name, parent in PARENTS.items():
        if name in bones:
            (origin, axes), (position, rotation) = world[parent], bones[name]
            world[name] = origin + axes.apply(position), axes * rotation
    return {name: np.array([-x, -z, y]) for name, ((x, y, z), _) in world.items()}


@pytest.fixture
def receiver():
    with socket.socket(type=socket.SOCK_DGRAM) as own:
        own.bind(("127.0.0.1", 0))
        own.settimeout(60)
        yield Receiver(own)


def update(result, number, rows):
    keys = [key for key in Pose.__annotations__ if getattr(result, key) is not None]
    poses = [Pose(*(getattr(result, key)[row] for key in keys)) for row in rows]
    return Update(Frame(number, number / 30), poses, 0.0, result.metadata.rig, 30.0)


def test_the_receivers_skeleton_has_the_results_joints_and_fingers(receiver):
    result = with_hands(result_with([dancer(40, 3, size=0.9)]))
    upright = result.metadata.rig.upright_points
    with VmcSender(receiver.port) as sender:
        for row in range(0, 40, 13):
            sender.send(update(result, row, [row]))
            status, time, bones = receiver.frame()
            assert (status, time) == ([1, 3, 0], pytest.approx(row / 30))
            assert bones.keys() == {"root", *PARENTS}
            places, joints = (
                placed(bones),
                dict(zip(JOINT_NAMES, upright(result.joints[row]), strict=True)),
            )
            for side, hand in zip(SIDES, upright(result.hands[row]), strict=True):
                for joint, bone in JOINT_BONES.items():
                    assert np.allclose(
                        places[side + bone], joints[f"{side.lower()}_{joint}"], atol=2e-3
                    )
                fingers = [
                    [places[side + finger + part] for part in PHALANGES] for finger in FINGERS
                ]
                assert np.allclose(fingers, hand[1:].reshape(5, 4, 3)[:, :3], atol=2e-3)


def test_a_t_pose_has_no_rotations_and_its_left_at_minus_x(receiver):
    facing = Rotation.from_euler("Z", -90, degrees=True)
    rotations = np.tile(facing.as_matrix(), (1, 21, 1, 1))
    for side, angle in enumerate((90, -90)):
        raised = model.segment_indices("upper_arm", "forearm", "hand")[side::2]
        rotations[0, raised] = (facing * Rotation.from_euler("X", angle, degrees=True)).as_matrix()
    motion = Motion(np.array([[1, -2, 0.9]]), rotations[:, 0], angles_of(rotations))
    with VmcSender(receiver.port) as sender:
        sender.send(update(result_with([Body(model.NEUTRAL, motion)]), 0, [0]))
    *_, bones = receiver.frame()
    assert max(rotation.magnitude() for _, rotation in bones.values()) < 1e-4
    assert np.allclose([bones["root"][0], bones["Hips"][0]], [(-1, 0, 2), (0, 0.9, 0)], atol=1e-4)
    assert np.allclose(bones["LeftHand"][0], (-0.25, 0, 0), atol=2e-3)
    assert bones["LeftToes"][0][2] > 0.1


def test_one_person_is_sent_until_they_have_long_been_away(receiver):
    result = result_with([dancer(1), dancer(1, 2)])
    result.confidence[1] = 1
    sent = []
    with VmcSender(receiver.port) as sender:
        for number, rows in [(0, [0]), (1, [0, 1]), (2, [1]), (30, [0, 1]), (200, [1])]:
            sender.send(update(result, number, rows))
            status, _, bones = receiver.frame()
            sent.append(round(-bones["root"][0][0]) if status[0] else bones)
    assert sent == [0, 0, {}, 0, 2]


def test_one_camera_starts_the_avatar_at_the_origin_and_an_unseen_hand_is_left_out(receiver):
    result = with_hands(result_with([dancer(31, 2)]))
    result.hands[:, 0], rig = np.nan, result.metadata.rig
    with VmcSender(receiver.port) as sender:
        for row, root in [(0, (0, 0, 0)), (30, (-0.3, 0, -1))]:
            sender.send(
                replace(update(result, row, [row]), rig=replace(rig, cameras=rig.cameras[:1]))
            )
            *_, bones = receiver.frame()
            assert np.allclose(bones["root"][0], root, atol=1e-4)
            assert [name for name in bones if "IndexDistal" in name] == ["RightIndexDistal"]


def test_a_bad_address_names_the_option():
    with pytest.raises(KinevoxError, match="--vmc 99999 is not an address"):
        VmcSender(99_999)
