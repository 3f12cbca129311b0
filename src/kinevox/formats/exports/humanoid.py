"""The humanoid of animation: its bones' names in each convention, and its T-pose.

Axes are glTF's: Y is up, and in the T-pose the person faces +Z with their left at +X, their arms
level and their palms down.
"""

from dataclasses import dataclass

from scipy.spatial.transform import Rotation

from kinevox.body.model import PARENTS
from kinevox.core.anatomy import SIDES
from kinevox.core.hand import FINGERS
from kinevox.core.quaternions import composed
from kinevox.core.skeleton import SEGMENT_NAMES

# From a world with Z up, such that Blender's importers undo it: (x, z, -y).
Y_UP = Rotation.from_euler("X", -90, degrees=True)
# From the model's forward, left and up.
_FACING_Z = Rotation.from_matrix([[0, 1, 0], [0, 0, 1], [1, 0, 0]])

# Unity's, Mixamo's and Unreal's names, less the side.
_TRUNK = {
    "pelvis": ("Hips", "Hips", "pelvis"),
    "lumbar": ("Spine", "Spine", "spine_01"),
    "thorax": ("Chest", "Spine1", "spine_02"),
    "neck": ("Neck", "Neck", "neck_01"),
    "head": ("Head", "Head", "head"),
}
_LIMBS = {
    "clavicle": ("Shoulder", "Shoulder", "clavicle"),
    "upper_arm": ("UpperArm", "Arm", "upperarm"),
    "forearm": ("LowerArm", "ForeArm", "lowerarm"),
    "hand": ("Hand", "Hand", "hand"),
    "thigh": ("UpperLeg", "UpLeg", "thigh"),
    "shank": ("LowerLeg", "Leg", "calf"),
    "foot": ("Foot", "Foot", "foot"),
    "toes": ("Toes", "ToeBase", "ball"),
}
_RAISED = ("upper_arm", "forearm", "hand")
_PHALANGES = ("Proximal", "Intermediate", "Distal")
_VRM_THUMB = {"ThumbProximal": "ThumbMetacarpal", "ThumbIntermediate": "ThumbProximal"}


@dataclass(frozen=True, eq=False)
class HumanBone:
    parent: str | None
    unity: str  # of HumanBodyBones and the VMC protocol. VRM 0.x begins it in lower case.
    vrm: str  # of VRM 1.0, whose thumb begins with its metacarpal
    mixamo: str
    unreal: str
    t_pose: Rotation  # its segment's orientation in the T-pose. A finger has its hand's.

    def from_t_pose(self, upright: Rotation) -> Rotation:
        """Its rotation with Y up, from its segment's orientation in a world with Z up."""
        return composed(Y_UP, upright, self.t_pose.inv())


def _bone(parent: str | None, side: str, names: tuple[str, str, str], raised: bool) -> HumanBone:
    unity, mixamo, unreal = names
    return HumanBone(
        parent,
        unity=side.title() + unity,
        vrm=side + _VRM_THUMB.get(unity, unity) if side else unity.lower(),
        mixamo=side.title() + mixamo,
        unreal=f"{unreal}_{side[0]}" if side else unreal,
        t_pose=_FACING_Z * Rotation.from_euler("X", 90 * SIDES[side] if raised else 0, True),
    )


def _bones() -> dict[str, HumanBone]:
    bones = {}
    for index, name in enumerate(SEGMENT_NAMES):
        side, part = ("", name) if name in _TRUNK else name.split("_", 1)
        parent = SEGMENT_NAMES[PARENTS[index]] if index else None
        bones[name] = _bone(parent, side, (_TRUNK | _LIMBS)[part], part in _RAISED)
    for side in SIDES:
        for finger in FINGERS:
            parent, other = f"{side}_hand", finger.replace("little", "pinky")
            for n, phalanx in enumerate(_PHALANGES, 1):
                names = (finger.title() + phalanx, f"Hand{other.title()}{n}", f"{other}_0{n}")
                bones[f"{side}_{finger}_{n}"] = _bone(parent, side, names, raised=True)
                parent = f"{side}_{finger}_{n}"
    return bones


# The body's 21 segments, and then three bones of each finger, from `left_thumb_1` at the wrist
# to `right_little_3`. Parents come first.
HUMANOID = _bones()


def finger_bones(side: str) -> list[str]:
    """In the order of the hand model's bones."""
    return [f"{side}_{finger}_{n}" for finger in FINGERS for n in (1, 2, 3)]
