"""A person's steps on legs of other proportions, without foot skate.

Copied rotations would let the feet slide. So each ankle is moved until its planted sole moves as
the person's does, which is not at all unless there is a belt, and two-bone IK bends the leg to it.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import solve_banded
from scipy.ndimage import maximum_filter1d, uniform_filter1d
from scipy.spatial.transform import Rotation

from kinevox.core.anatomy import SIDES
from kinevox.core.arrays import Floats
from kinevox.core.quaternions import composed
from kinevox.formats.exports.armature import Armature, RestPose
from kinevox.formats.exports.people import Clock
from kinevox.formats.exports.rotations import shortest_arc

_DOWN = np.array([0, -1.0, 0])
# The time constants with which an ankle's correction fades, in the air and on the ground.
_SWING_S, _STANCE_S = 0.15, 100.0
_CONTACT_POWER = 8  # so that a foot is held fully from a contact of 0.5, and hardly below 0.1
_TOUCHING_M = 0.03  # without contacts, a sole that is this low is planted
# Of a leg's length. The hips sink before a knee is pulled straighter, where it would snap.
_STRAIGHTEST = 0.995
_SINKING_S = 0.2  # over which they do so
_SHALLOWEST = 0.5  # the cosine of a lean, beyond which sinking or bending the toes helps little


@dataclass(frozen=True, eq=False)
class Leg:
    """Straight down, in the T-pose."""

    hip: Floats  # (3,) from the mid-hip
    thigh: float
    shank: float
    sole: Floats  # (2, 3) the heel and the ball, from the ankle
    toes: float  # their length beyond the ball

    @classmethod
    def of(cls, rest: RestPose, side: str) -> "Leg":
        hip, knee, ankle = (rest.offsets[f"{side}_{part}"] for part in ("thigh", "shank", "foot"))
        return cls(hip, -knee[1], -ankle[1], rest.sole, rest.ends[f"{side}_toes"][2])

    @property
    def length(self) -> float:
        return self.thigh + self.shank

    def points(self, armature: Armature, side: str) -> tuple[Floats, Floats, Floats]:
        """The hip (T, 3), the ankle (T, 3) and the sole (T, 2, 3), by the armature's rotations."""
        thigh, shank, foot = (armature.turns[f"{side}_{n}"] for n in ("thigh", "shank", "foot"))
        hip = armature.positions + armature.turns["pelvis"].apply(self.hip)
        ankle = hip + thigh.apply(self.thigh * _DOWN) + shank.apply(self.shank * _DOWN)
        return hip, ankle, ankle[:, None] + self.sole @ foot.as_matrix().mT


def planted(armature: Armature, legs: list[Leg], clock: Clock) -> Armature:
    """With the travel scaled to the left and right `legs`, and their bones turned to suit."""
    own = [Leg.of(armature.rest, side) for side in SIDES]
    scale = (legs[0].length + legs[1].length) / (2 * own[0].length)
    heels = scale * own[0].sole[0, 1] - (legs[0].sole[0, 1] + legs[1].sole[0, 1]) / 2
    scaled = replace(armature, positions=scale * armature.positions - heels * _DOWN)
    reaches, turns, sinking = [], armature.turns.copy(), np.zeros(len(armature.positions))
    for index, (side, leg) in enumerate(zip(SIDES, legs, strict=True)):
        wanted, contact = own[index].points(armature, side)[2], armature.contact[:, index]
        contact = np.where(np.isnan(contact), wanted[..., 1] < _TOUCHING_M, contact)
        held = (2 * contact.astype(float)).clip(0, 1) ** _CONTACT_POWER
        hip, ankle, sole = leg.points(scaled, side)
        correction = _correction(scale * wanted, sole, held, clock)
        if leg.toes:
            ball = sole[:, 1, 1] + correction[:, 1]
            turns[f"{side}_toes"] = _above_floor(turns[f"{side}_toes"], ball / leg.toes)
        reach = ankle + correction - hip
        distance = np.linalg.norm(reach, axis=1)
        longest = np.maximum(np.linalg.norm(ankle - hip, axis=1), _STRAIGHTEST * leg.length)
        lean = (reach @ _DOWN / distance).clip(0)
        needed = (distance - longest) * lean / np.maximum(lean, _SHALLOWEST) ** 2
        sinking = np.maximum(sinking, needed * held.max(1))
        reaches.append(reach)
    window = round(_SINKING_S * clock.rate) | 1
    sunk = np.outer(uniform_filter1d(maximum_filter1d(sinking, window), window), _DOWN)
    for side, leg, reach in zip(SIDES, legs, reaches, strict=True):
        thigh, shank = f"{side}_thigh", f"{side}_shank"
        turns[thigh], turns[shank] = _two_bone_ik(leg, turns[thigh], reach - sunk)
    return replace(armature, turns=turns, positions=scaled.positions + sunk)


def _correction(wanted: Floats, sole: Floats, held: Floats, clock: Clock) -> Floats:
    """(T, 3) for a `sole` (T, 2, 3), whose points move as `wanted` as far as they are `held`.

    Its lower point always gets the wanted height. Along the floor, it is the least correction
    that follows the wanted steps, by a tridiagonal least-squares problem.
    """
    unbroken = clock.rate**2 * (np.diff(clock.ticks) == 1)
    weights = _STANCE_S**2 * unbroken[:, None] * np.minimum(held[1:], held[:-1])
    pulls = np.einsum("tp,tpi->ti", weights, np.diff(wanted - sole, axis=0))
    links = np.pad(weights.sum(1) + _SWING_S**2 * unbroken, 1)
    bands = np.array([-links[:-1], 1 + links[:-1] + links[1:], -links[1:]])
    correction = solve_banded((1, 1), bands, -np.diff(np.pad(pulls, [(1, 1), (0, 0)]), axis=0))
    correction[:, 1] = wanted[..., 1].min(1) - sole[..., 1].min(1)
    return correction


def _above_floor(toes: Rotation, height: Floats) -> Rotation:
    """Bent up where they would dig in, from a ball at `height` (T,) in their own lengths."""
    ahead = toes.apply([0, 0, 1])
    lift = (np.arcsin(-height.clip(0, 1)) - np.arcsin(ahead[:, 1].clip(-1, 1))).clip(0)
    lift *= (toes.apply([0, 1, 0])[:, 1] / _SHALLOWEST).clip(0, 1)  # a kneeler's are upside down
    return composed(toes, Rotation.from_euler("X", -lift[:, None]))


def _two_bone_ik(leg: Leg, thigh: Rotation, reach: Floats) -> tuple[Rotation, Rotation]:
    """The thigh's and shank's rotations that put the ankle at `reach` (T, 3) from the hip.

    The knee stays a hinge, and the `thigh` swings as little as it can.
    """
    cosine = (np.vecdot(reach, reach) - leg.thigh**2 - leg.shank**2) / (2 * leg.thigh * leg.shank)
    knee = Rotation.from_euler("X", np.arccos(cosine.clip(-1, 1))[:, None])
    ankle = thigh.apply(leg.thigh * _DOWN + knee.apply(leg.shank * _DOWN))
    thigh = composed(shortest_arc(ankle, reach), thigh)
    return thigh, composed(thigh, knee)
