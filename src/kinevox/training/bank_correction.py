"""Brings a motion bank's animation skeletons to anatomical zeros, and labels its foot contacts.

Such skeletons were fitted to markers with the joints' centres misplaced, so each subject's angles
are off by constants: knees by about 15 degrees. The references below are means of four
laboratories' marker recordings of level walking, three by Plug-in Gait and one by OpenSim.
"""

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

from kinevox.body.kinematics import exp, swing_and_twist
from kinevox.body.model import CONTACTS, NEUTRAL, segment_indices
from kinevox.core.arrays import Floats, Mask
from kinevox.core.skeleton import ANKLES, FEET, HIPS, KNEES, SEGMENTS

# Everybody straightens a knee or an elbow at times. This percentile of its flexion should be the
# reference. Someone who only runs or crouches is corrected by no more than the limit.
_STRAIGHT_PERCENTILE = 5
_STRAIGHT_KNEE, _STRAIGHT_ELBOW, _LARGEST_OFFSET = np.radians([2, 10, 20])
# Medians of upright frames: the forward pitch of the pelvis, the lumbar spine, the thorax, the
# neck and the head, and the outward twist of a thigh and of a foot against the pelvis.
_UPRIGHT_PITCHES = np.radians([2, 2, 3, 4, 4])
_THIGH_TWIST, _FOOT_TWIST = np.radians([5, 10])
# Upright frames have the thorax within 25 degrees of the vertical, and the straighter half of the
# knees. Fewer than these say too little.
_UPRIGHT_COSINE, _FEWEST_FRAMES = 0.9, 10
# The scapulohumeral rhythm: the girdle's share of the arm's elevation beyond its first 30 degrees,
# and of its forward reach. It stands in for clavicles that were not measured.
_GIRDLE_RISE, _GIRDLE_REACH, _FREE_ELEVATION = 0.17, 0.15, np.radians(30)
# A sole is half in contact at this speed if it is near the floor. Higher up, as on a stair, it must
# be slower, and flat. Either end of it must be about as low as the other.
_CONTACT_M_S, _RAISED_CONTACT_M_S, _NEAR_FLOOR_M, _RAISED_END_M = 0.3, 0.12, 0.09, 0.035

_THIGHS, _SHANKS, _FEET, _TOES = map(segment_indices, ("thigh", "shank", "foot", "toes"))
_CLAVICLES, _ARMS, _FOREARMS, _HANDS = map(
    segment_indices, ("clavicle", "upper_arm", "forearm", "hand")
)
_SPINE = segment_indices("pelvis", "lumbar", "thorax", "neck", "head")
_PELVIS, _, _THORAX, _, _ = _SPINE
_OUTWARD = (1, -1)
_X, _Y, _Z = np.eye(3)


def corrected_rotations(rotations: Floats, measured: Mask) -> Floats:
    """One subject's segments (T, 21, 3, 3). `measured` (T, 21) is false where one is a copy."""
    rotations = rotations.copy()
    upright = rotations[:, _THORAX, 2, 2] > _UPRIGHT_COSINE
    if upright.sum() < _FEWEST_FRAMES:
        return rotations
    knees = [_relative(rotations, *leg)[:, 1] for leg in zip(_THIGHS, _SHANKS, strict=True)]
    standing = upright & (sum(knees) <= np.median(np.sum(knees, 0)[upright]))
    for segment, pitch in zip(_SPINE, _UPRIGHT_PITCHES, strict=True):
        own = np.median(np.arcsin(-rotations[standing, segment, 2, 0]))
        rotations[:, segment] @= _about(_Y, pitch - own)
    for side, outward in enumerate(_OUTWARD):
        # A misplaced knee centre tilts the thigh and the shank alike.
        offset = _excess(knees[side][upright], _STRAIGHT_KNEE)
        rotations[:, _THIGHS[side]] @= _about(_Y, offset / 2)
        rotations[:, _SHANKS[side]] @= _about(_Y, -offset / 2)
        for segments, twist in ((_THIGHS, _THIGH_TWIST), (_FEET, _FOOT_TWIST)):
            own = np.median(_relative(rotations[standing], _PELVIS, segments[side])[:, 2])
            turn = _about(_Z, outward * twist - own)
            rotations[:, segments[side]] @= turn
            rotations[:, segments[side] + 1] @= turn  # the shank or the toes
        elbow = -_relative(rotations, _ARMS[side], _FOREARMS[side])[:, 1]
        arm = rotations[:, _ARMS[side]]
        opening = arm @ _about(_Y, _excess(elbow[upright], _STRAIGHT_ELBOW)) @ arm.mT
        for segment in (_FOREARMS[side], _HANDS[side]):
            rotations[:, segment] = opening @ rotations[:, segment]
        girdle = np.where(measured[:, _CLAVICLES[side], None], np.nan, _girdle(rotations, side))
        lacking = np.isfinite(girdle[:, 0])
        rotations[lacking, _CLAVICLES[side]] = rotations[lacking, _THORAX] @ exp(girdle[lacking])
    return rotations


def corrected_joints(joints: Floats, before: Floats, after: Floats) -> Floats:
    """Keypoints (T, 23, 3) whose legs follow the corrected rotations, on the same ground."""
    moved = joints.copy()
    for side, foot in enumerate(FEET.reshape(2, -1)):
        hip, knee, ankle = HIPS[side], KNEES[side], ANKLES[side]
        links = (hip, [knee], _THIGHS), (knee, [ankle], _SHANKS), (ankle, foot, _FEET)
        for start, ends, segments in links:
            turn = after[:, segments[side]] @ before[:, segments[side]].mT
            moved[:, ends] = moved[:, [start]] + (joints[:, ends] - joints[:, [start]]) @ turn.mT
    moved[..., 2] += (joints[..., 2].min(1) - moved[..., 2].min(1))[:, None]
    return moved


def foot_contacts(joints: Floats, rotations: Floats, fps: float) -> tuple[Floats, Floats]:
    """Of one clip as it was measured: the contacts (T, 4) from 0 to 1, and the soles' heights."""
    feet = np.repeat(_FEET, 2)
    soles = joints[:, ANKLES.repeat(2)] + np.matvec(
        rotations[:, feet], NEUTRAL[SEGMENTS:][CONTACTS]
    )
    speed = fps * np.linalg.norm(gaussian_filter1d(soles, 0.8, 0, 1, mode="nearest"), axis=-1)
    height = soles[..., 2]
    flat = rotations[:, feet, 2, 2] > _UPRIGHT_COSINE
    limit = np.where(height < _NEAR_FLOOR_M, _CONTACT_M_S, _RAISED_CONTACT_M_S * flat + 1e-3)
    raised = np.maximum(height - height[:, [1, 0, 3, 2]], 0)
    contact = 1 / (1 + (speed / limit) ** 6) / (1 + (raised / _RAISED_END_M) ** 6)
    return contact, np.where(height < _NEAR_FLOOR_M, 0, height)


def with_bent_toes(rotations: Floats, contact: Floats) -> Floats:
    """One clip's toes, which banks measure poorly: flat on the ground while the heel rises."""
    rotations = rotations.copy()
    pressed = gaussian_filter1d(contact[:, 1::2], 1.0, 0, mode="nearest")
    pitch = np.maximum(np.arcsin(-rotations[:, _FEET, 2, 0]), 0)
    for side in range(2):
        bend = exp(-(np.minimum(2 * pressed, 1) * pitch)[:, [side]] * _Y)
        rotations[:, _TOES[side]] = rotations[:, _FEET[side]] @ bend
    return rotations


def _relative(rotations: Floats, parent: int, child: int) -> Floats:
    return swing_and_twist(rotations[:, parent].mT @ rotations[:, child])


def _about(axis: Floats, angle: float) -> Floats:
    return Rotation.from_rotvec(axis * angle).as_matrix()


def _excess(flexion: Floats, straight: float) -> float:
    excess = np.percentile(flexion, _STRAIGHT_PERCENTILE) - straight
    return float(np.clip(excess, 0, _LARGEST_OFFSET))


def _girdle(rotations: Floats, side: int) -> Floats:
    """A clavicle's rotation vectors (T, 3) against the thorax."""
    forward, _, up = -np.matvec(rotations[:, _THORAX].mT, rotations[:, _ARMS[side], :, 2]).T
    rise = _GIRDLE_RISE * np.maximum(np.arccos(np.clip(-up, -1, 1)) - _FREE_ELEVATION, 0)
    return _OUTWARD[side] * (rise[:, None] * _X - _GIRDLE_REACH * forward[:, None] * _Z)
