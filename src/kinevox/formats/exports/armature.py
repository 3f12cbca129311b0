"""The body's segments as the bones of animation formats.

Axes are glTF's: Y is up, and at rest the person stands in a T, facing +Z with their left at +X.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy.spatial.transform import Rotation

from kinevox.body.model import CONTACTS, PARENTS, PATHS, POINT_NAMES
from kinevox.core.anatomy import SIDES
from kinevox.core.arrays import Floats
from kinevox.core.result import Result
from kinevox.core.skeleton import SEGMENT_NAMES, SEGMENTS
from kinevox.formats.exports.bodies import body_of
from kinevox.formats.exports.people import Presence

# From a world with Z up, such that Blender's importers undo it.
_Y_UP = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0.0]])
# From the model's forward, left and up.
_AT_REST = Rotation.from_matrix([[0, 1, 0], [0, 0, 1], [1, 0, 0]])
# Mixamo's names.
_TRUNK = {"pelvis": "Hips", "lumbar": "Spine", "thorax": "Spine1", "neck": "Neck", "head": "Head"}
_ARM = {"upper_arm": "Arm", "forearm": "ForeArm", "hand": "Hand"}
_OTHERS = {
    "clavicle": "Shoulder",
    "thigh": "UpLeg",
    "shank": "Leg",
    "foot": "Foot",
    "toes": "ToeBase",
}
# Each segment's bone, and its orientation at rest, where the arms are raised with the palms down.
_BONES = {segment: (name, _AT_REST) for segment, name in _TRUNK.items()} | {
    f"{side}_{segment}": (
        side.title() + name,
        _AT_REST * Rotation.from_euler("X", 90 * outward * (segment in _ARM), degrees=True),
    )
    for side, outward in SIDES.items()
    for segment, name in (_ARM | _OTHERS).items()
}
_END = 0.5  # of the forearm: the length of the head's bone and a hand's, which the model lacks


@dataclass(eq=False)
class Bone:
    """At rest, every bone has the world's axes."""

    name: str
    parent: "Bone | None"
    offset: Floats  # (3,) metres at rest from the parent, or for the hips from the floor
    turns: Rotation  # (T,) against the parent
    end: Floats | None = None  # (3,) from its head at rest, for a bone with no children
    children: list["Bone"] = field(default_factory=list)

    def __post_init__(self) -> None:
        if self.parent:
            self.parent.children.append(self)

    def family(self) -> list["Bone"]:
        """This bone and all below it, depth first."""
        return [self, *(bone for child in self.children for bone in child.family())]


@dataclass(frozen=True, eq=False)
class Armature:
    """One person, in the T frames where they are."""

    hips: Bone
    positions: Floats  # (T, 3) of the hips


def armature_of(result: Result, person: Presence) -> Armature:
    body = body_of(result, person.rows)
    rig, ends = result.metadata.rig, _ends(body.vectors)
    soles = (PATHS @ body.vectors)[SEGMENTS:][CONTACTS]
    bones: list[Bone] = []
    in_world: list[Rotation] = []
    for index, segment in enumerate(SEGMENT_NAMES):
        name, rest = _BONES[segment]
        in_world.append(Rotation.from_quat(body.quaternions[:, index]) * rest.inv())
        if index:
            parent = PARENTS[index]
            offset = _BONES[SEGMENT_NAMES[parent]][1].apply(body.vectors[index])
            bone = Bone(name, bones[parent], offset, in_world[parent].inv() * in_world[index])
        else:
            turns = Rotation.from_matrix(_Y_UP @ rig.to_upright[:3, :3]) * in_world[0]
            bone = Bone(name, None, rest.apply([0, 0, -soles[:, 2].min()]), turns)
        bone.end = rest.apply(ends[segment]) if segment in ends else None
        bones.append(bone)
    return Armature(bones[0], rig.upright_points(body.position) @ _Y_UP.T)


def _ends(vectors: Floats) -> dict[str, Floats]:
    """Of the segments that have no children, on their own axes."""
    ends = {}
    for side in SIDES:
        big_toe = vectors[SEGMENTS + POINT_NAMES.index(f"{side}_big_toe")]
        ends[f"{side}_toes"] = big_toe * [1, 0, 0]
        ends[f"{side}_hand"] = _END * vectors[SEGMENT_NAMES.index(f"{side}_hand")]
    return ends | {"head": -ends["left_hand"]}
