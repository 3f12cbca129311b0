"""What a hand tells its arm: where the wrist is, the forearm's roll, and the hand's rotation."""

import numpy as np
from scipy.spatial.transform import Rotation

from kinevox.body.kinematics import exp, swing_and_twist
from kinevox.body.model import segment_indices
from kinevox.core.arrays import Floats, Ints
from kinevox.core.skeleton import ELBOWS, SHOULDERS, WRISTS
from kinevox.hands.inverse_kinematics import FittedHand

# Around the frames that show a hand, its arm returns to the body's own pose within this time.
FADE_S = 0.4
# Of the damped least squares by which the arm reaches. Undamped, a straight arm's elbow would
# jump by centimetres to bring its wrist a few millimetres nearer.
_DAMPING_M = 0.08
_SEGMENTS = np.reshape(segment_indices("upper_arm", "forearm", "hand"), (3, 2)).T


def attach(rows: np.ndarray, side: int, frames: Ints, hand: FittedHand) -> None:
    """Put a hand that is known in those `frames` into one person's rows, and pose its arm."""
    rotations = Rotation.from_quat(rows["rotations"][:, _SEGMENTS[side]].reshape(-1, 4))
    upper_arm, forearm, own = rotations.as_matrix().reshape(-1, 3, 3, 3).swapaxes(0, 1)
    swing = swing_and_twist(forearm.mT @ own) * [1, 1, 0]
    shift = _faded(rows["time"], frames, hand.shift)
    at_shoulder, at_elbow = _reach(rows["joints"], side, upper_arm[..., 1], shift)
    upper_arm, forearm = at_shoulder @ upper_arm, at_shoulder @ at_elbow @ forearm
    # The wrist cannot twist, so the forearm rolls first and then the hand swings.
    wanted = -swing_and_twist(hand.palm.mT @ forearm[frames])
    angles = swing + _faded(rows["time"], frames, wanted - swing[frames])
    forearm = forearm @ exp(angles * [0, 0, 1])
    posed = np.stack([upper_arm, forearm, forearm @ exp(angles * [1, 1, 0])], 1).reshape(-1, 3, 3)
    rows["rotations"][:, _SEGMENTS[side]] = Rotation.from_matrix(posed).as_quat().reshape(-1, 3, 4)
    rows["hands"][frames, side] = rows["joints"][frames, WRISTS[side], None] + hand.points


def _reach(joints: Floats, side: int, hinge: Floats, shift: Floats) -> tuple[Floats, Floats]:
    """Moves elbow and wrist in place. Gives the rotations (T, 3, 3) at the shoulder and elbow."""
    shoulder, elbow, wrist = (joints[:, pair[side]].copy() for pair in (SHOULDERS, ELBOWS, WRISTS))
    about_shoulder = np.cross(np.eye(3), (wrist - shoulder)[:, None])
    rates = np.hstack([about_shoulder, np.cross(hinge, wrist - elbow)[:, None]])
    damped = rates.mT @ rates + _DAMPING_M**2 * np.eye(3)
    step = (rates @ np.linalg.solve(damped, shift[..., None]))[..., 0]
    at_shoulder, at_elbow = exp(step[:, :3]), exp(step[:, 3:] * hinge)
    joints[:, ELBOWS[side]] = moved = shoulder + np.vecdot(at_shoulder, (elbow - shoulder)[:, None])
    joints[:, WRISTS[side]] = moved + np.vecdot(at_shoulder @ at_elbow, (wrist - elbow)[:, None])
    return at_shoulder, at_elbow


def _faded(time: Floats, frames: Ints, values: Floats) -> Floats:
    """Values (K, D) of those `frames` at every time: across a gap they fade out, and in again."""
    following = np.searchsorted(time[frames], time)
    nearest = np.array([following - 1, following])
    exists, nearest = (nearest >= 0) & (nearest < len(frames)), nearest.clip(0, len(frames) - 1)
    away = np.abs(time[frames][nearest] - time)
    # Over a short gap the fades are shortened, which makes them a linear interpolation.
    span = np.where(exists.all(0), away.sum(0).clip(max=FADE_S), FADE_S)
    return (((1 - away / span).clip(0) * exists)[..., None] * values[nearest]).sum(0)
