"""Sends one person by the Virtual Motion Capture protocol, as a VRM humanoid.

Bones have Unity's names and axes, which are glTF's with X negated. Each has its position and its
rotation from the T-pose, on its parent's axes. Receivers may apply both.
"""

from collections.abc import Iterator
from itertools import chain

import numpy as np
from pythonosc.osc_bundle import OscBundle
from pythonosc.osc_message import OscMessage
from pythonosc.osc_message_builder import build_msg
from scipy.spatial.transform import Rotation

from kinevox.body.model import shape_basis
from kinevox.body.proportions import proportions_by_rotations
from kinevox.core.arrays import Floats
from kinevox.core.pose import Pose
from kinevox.core.rig import Rig
from kinevox.core.skeleton import SEGMENT_NAMES, SEGMENTS, root
from kinevox.formats.exports.humanoid import HUMANOID, Y_UP
from kinevox.hands.model import BONE_HEADS, hand_pose
from kinevox.live.osc import UdpSender, bundles
from kinevox.live.update import Update
from kinevox.tracking.selection import Selection

_CALIBRATED, _NORMAL_MODE = 3, 0
_BONES = [*HUMANOID.values()]
_BODY, _FINGERS = _BONES[:SEGMENTS], np.split(np.array(_BONES[SEGMENTS:]), 2)
_PARENTS = [SEGMENT_NAMES.index(bone.parent or "pelvis") for bone in _BODY]
_T_POSE = Rotation.concatenate([bone.t_pose for bone in _BODY])
_BASIS = shape_basis()[:, :SEGMENTS]
_AT_REST = np.array([0.0, 0, 0, 1])


class VmcSender(UdpSender):
    """`address` is the receiver's: a port on this machine, or `HOST:PORT`."""

    def __init__(self, address: str | int) -> None:
        super().__init__(address, "--vmc")
        self._selection = Selection(1)
        self._origin: Floats | None = None

    def _packets(self, update: Update) -> Iterator[OscBundle]:
        best_first = sorted(update.poses, key=lambda pose: -np.nansum(pose.confidence * pose.views))
        chosen = self._selection.choose(update.frame.time, [pose.track for pose in best_first])
        status = build_msg("/VMC/Ext/OK", [len(chosen), _CALIBRATED, _NORMAL_MODE])
        clock = build_msg("/VMC/Ext/T", [float(update.frame.time)])
        person = (self._person(pose, update.rig) for pose in update.poses if pose.track in chosen)
        return bundles([status, *chain(*person), clock])

    def _person(self, pose: Pose, rig: Rig) -> Iterator[OscMessage]:
        """The root is on the floor below the hips, so a receiver that ignores it stays in place."""
        hips = Y_UP.apply(rig.upright_points(root(pose.joints.astype(float))))
        below = hips * [1, 0, 1]
        if self._origin is None:  # a lone camera's world has no origin that a user chose
            self._origin = below * (len(rig) == 1)
        yield _transform("Root", "root", below - self._origin, _AT_REST)
        rotations = Rotation.from_quat(pose.rotations)
        joints = (pose.joints - root(pose.joints))[None].astype(float)
        vectors = np.tensordot(
            proportions_by_rotations(joints, rotations.as_matrix()[None]), _BASIS, 1
        )
        world = Y_UP * Rotation.from_matrix(rig.to_upright[:3, :3]) * rotations * _T_POSE.inv()
        positions, local = (
            _T_POSE[_PARENTS].apply(vectors),
            (world[_PARENTS].inv() * world).as_quat(),
        )
        positions[0], local[0] = hips - below, world[0].as_quat()
        for bone, position, rotation in zip(_BODY, positions, local, strict=True):
            yield _transform("Bone", bone.unity, position, rotation)
        # An avatar that has this bone hangs its neck and shoulders from it.
        yield _transform("Bone", "UpperChest", np.zeros(3), _AT_REST)
        if pose.hands is not None:
            yield from _fingers(pose.hands)


def _fingers(hands: Floats) -> Iterator[OscMessage]:
    """Those of an unseen hand are left out, so the receiver keeps them as they were."""
    for side, bones in enumerate(_FINGERS):
        if (hand := hand_pose(hands[None, side], side)).seen[0]:
            t_pose = bones[0].t_pose
            positions = t_pose.apply(hand.offsets[BONE_HEADS])
            local = (t_pose * Rotation.from_quat(hand.bones[0]) * t_pose.inv()).as_quat()
            for bone, position, rotation in zip(bones, positions, local, strict=True):
                yield _transform("Bone", bone.unity, position, rotation)


def _transform(kind: str, name: str, position: Floats, quaternion: Floats) -> OscMessage:
    """From glTF's axes to Unity's."""
    values = np.concatenate([position * [-1, 1, 1], quaternion * [1, -1, -1, 1]])
    return build_msg(f"/VMC/Ext/{kind}/Pos", [name, *values.tolist()])
