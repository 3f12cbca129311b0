"""The body under the coordinates of OpenSim's full-body model (Rajagopal et al. 2016).

In neutral standing every body's axes are X forward, Y up and Z right. That model has one rigid
torso and head, and an ankle with two axes. What it cannot do is in further coordinates, which leave
the meaning of its own unchanged: slides at the back, neck and shoulders, and the foot's twist.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from kinevox.body.landmarks import LANDMARKS
from kinevox.body.model import PATHS
from kinevox.body.segments import Segments, on_side
from kinevox.core.arrays import Floats
from kinevox.core.quaternions import composed
from kinevox.core.skeleton import SEGMENT_NAMES
from kinevox.formats.exports.rotations import continuous_euler

# The ground's axes in the upright world. Pose2Sim has the same, so files of one take coincide.
GROUND_AXES = [1, 2, 0]
_TO_GROUND = Rotation.from_matrix(np.eye(3)[GROUND_AXES])
# From a segment's forward, left and up.
TO_BODY = Rotation.from_matrix([[1, 0, 0], [0, 0, 1], [0, -1, 0]])


@dataclass(frozen=True)
class Joint:
    """With the body that it carries."""

    name: str
    body: str
    parent: str | None
    origin: str  # the segment whose joint centre is the body's origin
    axes: str  # the segment that the body turns with
    # Coordinates in the order of their rotations, each with its signed axis.
    rotations: dict[str, str]
    slides: tuple[str, ...] = ()  # coordinates along the parent's X, Y and Z
    inclination_deg: float = 0  # of the rotations' axes, about Z
    neutral_deg: float = 0  # the last rotation's value in neutral standing

    @property
    def coordinates(self) -> list[str]:
        return [*self.rotations, *self.slides]

    @property
    def order(self) -> str:
        """The rotations' axes, and then those that stay at zero."""
        return "".join(dict.fromkeys([*(axis[1] for axis in self.rotations.values()), *"ZXY"]))

    @property
    def signs(self) -> list[int]:
        return [int(f"{axis[0]}1") for axis in self.rotations.values()]

    @property
    def frame(self) -> Rotation:
        return Rotation.from_euler("Z", self.inclination_deg, degrees=True)


def _ball(prefix: str, *motions: str) -> dict[str, str]:
    return {f"{prefix}_{m}": axis for m, axis in zip(motions, ("+Z", "+X", "+Y"), strict=True)}


def _slides(prefix: str) -> tuple[str, ...]:
    return tuple(f"{prefix}_t{axis}" for axis in "xyz")


def _limb(joint: Joint, side: str) -> Joint:
    """From the right side's, under names without a side."""
    end = f"_{side[0]}"
    mirrored = {"+X": "-X", "+Y": "-Y"} if side == "left" else {}
    return replace(
        joint,
        name=joint.name + end,
        body=joint.body + end,
        parent=joint.parent if joint.parent in ("pelvis", "torso") else f"{joint.parent}{end}",
        origin=on_side(joint.origin, side),
        axes=on_side(joint.axes, side),
        rotations={name + end: mirrored.get(axis, axis) for name, axis in joint.rotations.items()},
        slides=tuple(name + end for name in joint.slides),
    )


_PELVIS = _ball("pelvis", "tilt", "list", "rotation")
_HIP = _ball("hip", "flexion", "adduction", "rotation")
_ANKLE = {"ankle_angle": "+Z", "subtalar_angle": "+X", "foot_twist": "+Y"}
_BACK, _NECK = (_ball(name, "extension", "bending", "rotation") for name in ("lumbar", "neck"))
_SHOULDER = _ball("arm", "flex", "add", "rot")
_ELBOW, _WRIST = {"elbow_flex": "+Z", "pro_sup": "+Y"}, {"wrist_flex": "+X", "wrist_dev": "-Z"}
_LEG = [
    Joint("hip", "femur", "pelvis", "thigh", "thigh", _HIP),
    Joint("knee", "tibia", "femur", "shank", "shank", {"knee_angle": "-Z"}),
    # The subtalar axis rises towards the toes.
    Joint("ankle", "calcn", "tibia", "foot", "foot", _ANKLE, inclination_deg=37),
    Joint("mtp", "toes", "calcn", "toes", "toes", {"mtp_angle": "-Z"}),
]
_ARM = [
    Joint("girdle", "scapula", "torso", "upper_arm", "thorax", {}, _slides("shoulder")),
    Joint("acromial", "humerus", "scapula", "upper_arm", "upper_arm", _SHOULDER),
    # Pronation counts from a palm that faces forward.
    Joint("elbow", "ulna", "humerus", "forearm", "forearm", _ELBOW, neutral_deg=90),
    Joint("wrist", "hand", "ulna", "hand", "hand", _WRIST),
]
# By the name of the body, parents first.
JOINTS = {
    joint.body: joint
    for joint in [
        Joint("ground_pelvis", "pelvis", None, "pelvis", "pelvis", _PELVIS, _slides("pelvis")),
        *(_limb(joint, side) for side in ("right", "left") for joint in _LEG),
        Joint("back", "torso", "pelvis", "thorax", "thorax", _BACK, _slides("lumbar")),
        *(_limb(joint, side) for side in ("right", "left") for joint in _ARM),
        Joint("neck", "head", "torso", "head", "head", _NECK, _slides("neck")),
    ]
}


def neutral_origin(joint: Joint, person: Segments) -> Floats:
    """A body's origin in neutral standing, from the mid-hip and on the segments' axes."""
    return (PATHS @ person.vectors)[SEGMENT_NAMES.index(joint.origin)] + _shift(joint, person)


def place_on_parent(joint: Joint, person: Segments) -> Floats:
    """Of a body's origin while its slides are zero."""
    if joint.parent is None:
        return np.zeros(3)
    own, parents = (neutral_origin(each, person) for each in (joint, JOINTS[joint.parent]))
    return TO_BODY.apply(own - parents)


def coordinates(person: Segments) -> dict[str, Floats]:
    """Degrees and metres (T,) by name, without jumps, of someone in the upright world."""
    turns, origins = {}, {}
    values: dict[str, Floats] = {}
    for body, joint in JOINTS.items():
        segment = person.orientations[joint.axes]
        turn = turns[body] = composed(_TO_GROUND, segment, TO_BODY.inv())
        origin = person.centres[joint.origin] + segment.apply(_shift(joint, person))
        slide = origins[body] = origin[:, GROUND_AXES]
        if joint.parent:
            to_parent = turns[joint.parent].inv()
            turn = composed(to_parent, turn)
            slide = to_parent.apply(slide - origins[joint.parent]) - place_on_parent(joint, person)
        if count := len(joint.rotations):
            angles = continuous_euler(composed(joint.frame.inv(), turn, joint.frame), joint.order)
            angles = angles[:, :count] * joint.signs
            angles[:, -1] += joint.neutral_deg
            values |= dict(zip(joint.rotations, angles.T, strict=True))
        values |= dict(zip(joint.slides, slide.T, strict=False))
    return values


def _shift(joint: Joint, person: Segments) -> Floats:
    """Of a body's origin from the joint centre. The pelvis's lies between the iliac spines."""
    return LANDMARKS["LASI"].offset(person) * [1, 0, 1] * (joint.parent is None)
