"""Fits rigid bones to a person's joints, for animation formats.

Axes are glTF's: Y is up, and at rest the person stands in a T, facing +Z with their left at +X.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

from kinevox.core.anatomy import SIDES, across, angle_between, body_axes, joint, neck
from kinevox.core.arrays import Floats, unit
from kinevox.core.errors import KinevoxError
from kinevox.core.skeleton import HIPS, SHOULDERS, TORSO, root
from kinevox.formats.exports.people import Motion
from kinevox.formats.exports.rotations import as_rotations, swing, twist_to

_LEFT, _UP, _FORWARD = np.eye(3)
# From Z up, such that Blender's importers undo it.
_Y_UP = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0.0]])
# The spine's two joints, as shares of the trunk. Nothing on it is seen, so it stays straight.
_WAIST, _CHEST = 0.2, 0.6
_END = 0.2  # of the trunk: how far the head, a hand or a foot reaches past the last seen joint
# A limb's twist shows in the plane of its bend: not at all under the first angle, where noise
# would flip it, and fully above the second.
_BEND_SHOWS_TWIST = np.radians([8, 30])
_TWIST_SMOOTHING_S = 0.05  # so that a limb that bends suddenly does not snap round


@dataclass(frozen=True)
class _Limb:
    bones: tuple[str, str, str]
    joints: tuple[str, str, str]
    rest: Floats  # the left limb's direction
    bend: Floats  # where its lower half folds to
    middle: Floats  # of the directions that its upper half can reach
    twist: float  # radians: the middle of its range
    reach: tuple[float, float]  # radians from that: twist that is believed fully, and not at all


_ARM = _Limb(
    ("Arm", "ForeArm", "Hand"),
    ("shoulder", "elbow", "wrist"),
    *(_LEFT, _FORWARD, unit(2 * _LEFT + _FORWARD)),
    *(-np.pi / 4, (2.4, 3.05)),
)
_LEG = _Limb(
    ("UpLeg", "Leg", "Foot"),
    ("hip", "knee", "ankle"),
    *(-_UP, -_FORWARD, unit(_FORWARD - _UP)),
    *(0.0, (1.6, 2.4)),
)


@dataclass(eq=False)
class Bone:
    """At rest, every bone has the world's axes."""

    name: str
    parent: "Bone | None"
    offset: Floats  # (3,) metres from the parent at rest
    heads: Floats  # (T, 3) in the world
    turns: Rotation  # (T,) in the world
    end: Floats | None = None  # (3,) from its head at rest, for a bone with no children
    children: list["Bone"] = field(default_factory=list)

    @property
    def local_turns(self) -> Rotation:
        return self.parent.turns.inv() * self.turns if self.parent else self.turns

    def family(self) -> list["Bone"]:
        """This bone and all below it, depth first."""
        return [self, *(bone for child in self.children for bone in child.family())]

    def add(self, name: str, offset: Floats) -> "Bone":
        """A child, which turns with this bone until it is aimed."""
        child = Bone(name, self, offset, self.heads + self.turns.apply(offset), self.turns)
        self.children.append(child)
        return child

    def aim(self, rest: Floats, targets: Floats, middle: Floats | None = None) -> None:
        """Point from where the bone really starts, so that errors of length do not add up."""
        towards = self.turns.apply(targets - self.heads, inverse=True)
        self.turns = self.turns * swing(rest, towards, rest if middle is None else middle)


@np.errstate(invalid="ignore", divide="ignore")
def fit_armature(person: Motion, fps: float) -> Bone:
    """The hips, with every other bone below them. Each has the median length of its joints."""
    poses = person.joints @ _Y_UP.T
    if not np.isfinite(poses[:, TORSO]).all():
        raise KinevoxError(
            f"Track {person.track} lacks a hip or a shoulder, so no bones can be fitted. "
            "Use .c3d, .trc or .csv, which hold the joints themselves."
        )
    up = neck(poses) - root(poses)
    trunk, shoulders = _length(up), across(poses, SHOULDERS)
    hips = Bone("Hips", None, np.zeros(3), root(poses), _facing(across(poses, HIPS), up))
    spine = hips.add("Spine", _WAIST * trunk * _UP)
    spine.aim(_UP, neck(poses))
    twist = twist_to(_LEFT, spine.turns.apply(shoulders, inverse=True), _UP)
    half_twist = Rotation.from_rotvec(np.unwrap(twist)[:, None] / 2 * _UP)
    spine.turns = spine.turns * half_twist
    chest = spine.add("Spine1", (_CHEST - _WAIST) * trunk * _UP)
    chest.turns = chest.turns * half_twist
    to_neck = (1 - _CHEST) * trunk * _UP
    _add_head(chest.add("Neck", to_neck), poses, _END * trunk)
    for side, outward in SIDES.items():
        collar = chest.add(f"{side.title()}Shoulder", to_neck)
        collar.aim(outward * _LEFT, joint(poses, f"{side}_shoulder"))
        start = outward * _length(shoulders) / 2 * _LEFT
        hand = _add_limb(collar, start, _ARM, side, poses, fps)
        hand.end = outward * _END * trunk * _LEFT
    for side, outward in SIDES.items():
        start = outward * _length(across(poses, HIPS)) / 2 * _LEFT
        _add_toes(_add_limb(hips, start, _LEG, side, poses, fps), side, poses, _END * trunk)
    return hips


def _add_head(base: Bone, poses: Floats, reach: float) -> None:
    left, right = joint(poses, "left_ear"), joint(poses, "right_ear")
    ears = (left + right) / 2
    length = _length(ears - neck(poses))
    if not length:
        base.end = 2 * reach * _UP
        return
    base.aim(_UP, ears)
    head = base.add("Head", length * _UP)
    # The eyes lie above the ears' level, and the nose below it.
    face = (joint(poses, "left_eye") + joint(poses, "right_eye") + 2 * joint(poses, "nose")) / 4
    head.turns = _facing(left - right, np.cross(face - ears, left - right), head.turns)
    head.end = reach * _UP


def _add_limb(
    parent: Bone, start: Floats, limb: _Limb, side: str, poses: Floats, fps: float
) -> Bone:
    """The last of its bones. A limb that lacks joints stops short."""
    first, second, third = (joint(poses, f"{side}_{name}") for name in limb.joints)
    names = [side.title() + name for name in limb.bones]
    rest, middle = (np.array([SIDES[side], 1, 1]) * way for way in (limb.rest, limb.middle))
    upper = parent.add(names[0], start)
    if not (upper_length := _length(second - first)):
        return upper
    upper.aim(rest, second, middle)
    twist = _twist(upper.turns.apply(third - second, inverse=True), rest, limb, SIDES[side])
    twist = gaussian_filter1d(twist, min(_TWIST_SMOOTHING_S * fps, len(twist)), mode="nearest")
    upper.turns = upper.turns * Rotation.from_rotvec(twist[:, None] * rest)
    lower = upper.add(names[1], upper_length * rest)
    if not (lower_length := _length(third - second)):
        return lower
    lower.aim(rest, third, unit(rest + 2 * limb.bend))
    return lower.add(names[2], lower_length * rest)


def _twist(lower: Floats, rest: Floats, limb: _Limb, outward: int) -> Floats:
    """(T,) radians about the upper half that make the hinge square to the lower half (T, 3)."""
    middle = outward * limb.twist
    beyond = (twist_to(limb.bend, lower, rest) - middle + np.pi) % (2 * np.pi) - np.pi
    shown = np.interp(angle_between(rest, lower), _BEND_SHOWS_TWIST, [0, 1])
    # A limb that seems to bend backwards is overstretched or misplaced, and not turned round.
    believed = np.interp(np.abs(beyond), limb.reach, [1, 0])
    return np.nan_to_num(shown * believed * (middle + beyond))


def _add_toes(foot: Bone, side: str, poses: Floats, reach: float) -> None:
    ankle, heel, toe = (joint(poses, f"{side}_{name}") for name in ("ankle", "heel", "big_toe"))
    length = _length(toe - ankle)
    if not length or not foot.name.endswith("Foot"):
        foot.end = reach * _FORWARD
        return
    slope = _median(angle_between(toe - ankle, toe - heel))  # with the sole flat on the floor
    rest = np.cos(slope) * _FORWARD - np.sin(slope) * _UP
    foot.aim(rest, toe)
    foot.add(f"{side.title()}ToeBase", length * rest).end = reach / 4 * _FORWARD


def _facing(left: Floats, up: Floats, otherwise: Rotation | None = None) -> Rotation:
    return as_rotations(body_axes(left, up), otherwise or Rotation.identity(len(left)))


def _length(vectors: Floats) -> float:
    return _median(np.linalg.norm(vectors, axis=-1))


def _median(values: Floats) -> float:
    """Zero if there are none."""
    known = values[np.isfinite(values)]
    return float(np.median(known)) if len(known) else 0.0
