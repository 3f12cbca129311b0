"""A person's motion on a character of other proportions, whose bones have any axes.

Each of its bones is turned into the T-pose, and from there as the person's is in the world.
"""

from typing import TypeAlias

import numpy as np
from scipy.spatial.transform import Rotation

from kinevox.core.anatomy import SIDES, body_axes
from kinevox.core.arrays import Floats
from kinevox.core.quaternions import composed
from kinevox.formats.exports.armature import Armature, RestPose
from kinevox.formats.exports.character import Character, orientation
from kinevox.formats.exports.humanoid import HUMANOID
from kinevox.formats.exports.people import Clock
from kinevox.formats.exports.planting import Leg, planted
from kinevox.formats.exports.rotations import shortest_arc, smooth_quaternions

# Values (T, 3 or 4), by a node and its "rotation", "translation" or "scale".
Channels: TypeAlias = dict[tuple[int, str], Floats]

_UP, _FORWARD = np.array([0, 1.0, 0]), np.array([0, 0, 1.0])
# Bones whose direction differs between a T-pose and an A-pose, and the bone at which each points.
_TAILS = {
    name: tail
    for tail, bone in HUMANOID.items()
    if (name := bone.parent) and tail.endswith(("forearm", "hand", "shank", "foot", "_2", "_3"))
}
_HIGHEST_ANKLE = 0.6  # of the leg. Above it or below zero, the file's origin is not on the floor.


def retarget(armature: Armature, character: Character, clock: Clock) -> Channels:
    facing = _facing(character)
    posed = _t_pose(character, armature.rest, facing)
    legs = [_leg(character, armature.rest, posed, side) for side in SIDES]
    armature = planted(armature, legs, clock)
    # Each node's rotation in the world, from the pose of the file.
    turns = {
        node: composed(armature.turns[name], posed[name])
        for name, node in character.bones.items()
        if name in armature.turns
    }
    lumbar, bend = armature.turns["lumbar"], armature.local_turns("thorax").as_rotvec()
    shares = np.linspace(1, 0, len(character.spine))
    for node, share in zip(reversed(character.spine), shares, strict=True):
        turns[node] = composed(lumbar, Rotation.from_rotvec(share * bend), facing)
    channels, nodes = {}, character.glb.document["nodes"]
    for node, turn in turns.items():
        driver = next((above for above in character.ancestors(node) if above in turns), None)
        relative = turn if driver is None else composed(turns[driver].inv(), turn)
        axes = orientation(character.world[character.parents[node]])
        own = axes * Rotation.from_quat(nodes[node].get("rotation", [0, 0, 0, 1]))
        channels[node, "rotation"] = smooth_quaternions(composed(axes.inv(), relative, own))
    hips = character.bones["pelvis"]
    from_middle = character.head("pelvis") - _middle(character)
    positions = armature.positions + turns[hips].apply(from_middle)
    to_parent = np.linalg.inv(character.world[character.parents[hips]])
    return channels | {(hips, "translation"): positions @ to_parent[:3, :3].T + to_parent[:3, 3]}


def _middle(character: Character, part: str = "thigh") -> Floats:
    return (character.head(f"left_{part}") + character.head(f"right_{part}")) / 2


def _facing(character: Character) -> Rotation:
    """What makes it face +Z. It stands along one of the file's axes, which is usually Y."""
    height = character.head("head") - _middle(character, "foot")
    up = np.sign(height) * (np.arange(3) == np.abs(height).argmax())
    left = character.head("left_thigh") - character.head("right_thigh")
    return Rotation.from_matrix(body_axes(left - (left @ up) * up, up)).inv()


def _t_pose(character: Character, rest: RestPose, facing: Rotation) -> dict[str, Rotation]:
    """Each bone's rotation in the world into the T-pose. The trunk keeps the curve that it has."""
    posed: dict[str, Rotation] = {}

    def between(first: str, second: str) -> Floats | None:
        if {first, second} <= character.bones.keys():
            vector = character.head(second) - character.head(first)
            return vector if vector.any() else None
        return None

    for name, bone in HUMANOID.items():
        side, _, part = name.partition("_")
        turn = posed[bone.parent] if bone.parent else facing
        if _TAILS.get(name) in rest.offsets and (along := between(name, _TAILS[name])) is not None:
            turn = shortest_arc(turn.apply(along), rest.offsets[_TAILS[name]]) * turn
        elif part == "foot":  # stays flat on the floor
            turn = facing
            if (along := between(name, f"{side}_toes")) is not None:
                aside, _, ahead = facing.apply(along)
                turn = Rotation.from_rotvec(-np.arctan2(aside, abs(ahead)) * _UP) * facing
        elif part == "hand" and (along := between(name, f"{side}_middle_1")) is not None:
            outward = rest.offsets[name]
            turn = shortest_arc(turn.apply(along), outward) * turn
            if (knuckles := between(f"{side}_little_1", f"{side}_index_1")) is not None:
                _, above, ahead = turn.apply(knuckles)
                turn = Rotation.from_euler("X", np.arctan2(above, ahead)) * turn
        posed[name] = turn
    return posed


def _leg(character: Character, rest: RestPose, posed: dict[str, Rotation], side: str) -> Leg:
    """Its sole is the person's, scaled to its toes and to the floor as far as it shows them."""
    hip, knee, ankle = (character.head(f"{side}_{part}") for part in ("thigh", "shank", "foot"))
    thigh, shank = np.linalg.norm([knee - hip, ankle - knee], axis=1)
    upright, own = posed[f"{side}_foot"], Leg.of(rest, side)
    sole = own.sole * (thigh + shank) / own.length
    if 0 <= (height := upright.apply(ankle)[1]) < _HIGHEST_ANKLE * (thigh + shank):
        sole[:, 1] = -height
    # A foot with no bone for its toes rolls on their tips.
    to_tip = 1 + own.toes / own.sole[1, 2]
    ball = tip = sole[1, 2] * to_tip
    if (toes := character.bones.get(f"{side}_toes")) is not None:
        nodes = [toes, *character.glb.document["nodes"][toes].get("children", [])]
        ball, *ends = (upright.apply(character.world[n][:3, 3] - ankle)[2] for n in nodes)
        tip = max([ball, *ends]) if ends else ball * to_tip
    sole[:, 2] *= ball / sole[1, 2]
    return Leg(posed["pelvis"].apply(hip - _middle(character)), thigh, shank, sole, tip - ball)
