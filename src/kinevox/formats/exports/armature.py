"""One person as the humanoid's bones, on glTF's axes. At rest, every bone has the world's axes."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation, Slerp

from kinevox.body.model import CONTACTS, PATHS, POINT_NAMES
from kinevox.core.anatomy import SIDES
from kinevox.core.arrays import Floats, Ints, Mask
from kinevox.core.quaternions import composed
from kinevox.core.result import Result
from kinevox.core.skeleton import SEGMENT_NAMES, SEGMENTS
from kinevox.formats.exports.bodies import upright_body
from kinevox.formats.exports.humanoid import HUMANOID, Y_UP, finger_bones
from kinevox.hands.model import BONE_HEADS, BONE_TAILS, REST_OFFSETS, hand_pose

_HEAD_M, _HAND_M = 0.16, 0.125  # an adult's bones, whose far ends the model lacks


@dataclass(frozen=True, eq=False)
class RestPose:
    """A T that stands on the floor, in metres. Bones have the names and order of `HUMANOID`."""

    size: float  # against the model's adult
    offsets: dict[str, Floats]  # of each bone's head from its parent's, or from the origin
    ends: dict[str, Floats]  # of each bone that has no children, from its own head
    sole: Floats  # (2, 3) where the heel and the ball touch the floor, from the ankle

    def children(self, bone: str | None) -> list[str]:
        return [name for name in self.offsets if HUMANOID[name].parent == bone]

    def heads(self) -> dict[str, Floats]:
        heads: dict[str, Floats] = {}
        for name, offset in self.offsets.items():
            parent = HUMANOID[name].parent
            heads[name] = heads[parent] + offset if parent else offset
        return heads


@dataclass(frozen=True, eq=False)
class Armature:
    """In the T frames where the person is."""

    rest: RestPose
    turns: dict[str, Rotation]  # (T,) each bone's in the world, from rest
    positions: Floats  # (T, 3) of the mid-hip
    contact: Floats  # (T, side, 2) of the heel and the ball, or NaN

    def local_turns(self, bone: str) -> Rotation:
        parent = HUMANOID[bone].parent
        return composed(self.turns[parent].inv(), self.turns[bone]) if parent else self.turns[bone]


def rest_pose(vectors: Floats, size: float, hands: Floats | None) -> RestPose:
    """From a body's `vectors` (48, 3) and, for fingers, the hand model's offsets (2, 21, 3)."""
    contacts = (PATHS @ vectors)[SEGMENTS:][CONTACTS]
    offsets = dict(zip(SEGMENT_NAMES, vectors, strict=False))
    offsets["pelvis"] = np.array([0, 0, -contacts[:, 2].min()])
    ends = {"head": np.array([0, 0, size * _HEAD_M])}
    for index, side in enumerate(SIDES):
        ends[f"{side}_toes"] = vectors[SEGMENTS + POINT_NAMES.index(f"{side}_big_toe")] * [1, 0, 0]
        if hands is None:
            ends[f"{side}_hand"] = np.array([0, 0, -size * _HAND_M])
        else:
            offsets |= zip(finger_bones(side), hands[index, BONE_HEADS], strict=True)
            ends |= zip(finger_bones(side)[2::3], hands[index, BONE_TAILS[2::3]], strict=True)
    return RestPose(
        size,
        {n: HUMANOID[HUMANOID[n].parent or n].t_pose.apply(own) for n, own in offsets.items()},
        {name: HUMANOID[name].t_pose.apply(end) for name, end in ends.items()},
        HUMANOID["left_foot"].t_pose.apply(vectors[SEGMENTS:][CONTACTS][:2]),
    )


def armature_of(result: Result, rows: Ints) -> Armature:
    """Of one person's rows. It has fingers if the result has hands."""
    body, hands = upright_body(result, rows), None
    turns = {name: HUMANOID[name].from_t_pose(own) for name, own in body.orientations.items()}
    if result.hands is not None:
        hands = body.size * REST_OFFSETS
        for index, side in enumerate(SIDES):
            pose = hand_pose(result.hands[rows, index], index)
            if pose.seen.any():
                hands[index] = pose.offsets
            for name, own in zip(finger_bones(side), pose.bones.swapaxes(0, 1), strict=True):
                bone, local = HUMANOID[name], _bridged(own, pose.seen, result.frame[rows])
                parent = turns[str(bone.parent)]
                turns[name] = composed(parent, bone.t_pose, local, bone.t_pose.inv())
    return Armature(
        rest_pose(body.vectors, body.size, hands),
        turns,
        Y_UP.apply(body.centres["pelvis"]),
        result.contact[rows].reshape(-1, 2, 2),
    )


def _bridged(quaternions: Floats, seen: Mask, frames: Ints) -> Rotation:
    """(T, 4), by slerp between the frames that were `seen`, and held before and after them."""
    turns, known = Rotation.from_quat(quaternions), frames[seen]
    if seen.all() or not seen.any():
        return turns
    if len(known) == 1:
        return turns[np.full(len(frames), seen.argmax())]
    return Slerp(known, turns[seen])(frames.clip(known[0], known[-1]))
