"""One person's rigid body, from their rows in a result.

A run's rotations carry its joints exactly, and are used as they are. Where they do not, the model
is fitted to the joints: in format 1, in raw output, and where a caller made or edited the joints.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from kinevox.body.inverse_kinematics import fit_to_joints
from kinevox.body.model import PATHS, shape_basis
from kinevox.body.normal_equations import one_blas_thread
from kinevox.body.proportions import keypoints, proportions_by_lengths, proportions_by_rotations
from kinevox.core.anatomy import neck
from kinevox.core.arrays import Floats, Mask
from kinevox.core.settings import DEFAULT_SMOOTH_HZ
from kinevox.core.skeleton import SEGMENTS, root

# Proportions are measured on at most this many frames, by turns with their poses if need be.
_SAMPLES, _ROUNDS = 60, 2
# Frames are fitted this many at a time, with a margin on either side that leaves no seam.
_WINDOW_FRAMES, _MARGIN_FRAMES = 600, 15
_CARRIED_M = 0.002  # float32 rounds a joint that is 16 km away by about this much


@dataclass(frozen=True, eq=False)
class RigidBody:
    """In T frames, on the axes of the joints that it came from."""

    vectors: Floats  # (48, 3), as from `shape_basis`
    position: Floats  # (T, 3) of the pelvis
    quaternions: Floats  # (T, 21, 4) each segment's orientation


def trunk_size(joints: Floats) -> float:
    """Against an average adult's, from joints (T, 23, 3) that have the hips and shoulders."""
    neutral = neck((PATHS @ shape_basis().sum(0))[SEGMENTS:])
    trunks = np.linalg.norm(neck(joints) - root(joints), axis=-1)
    return float(np.median(trunks) / np.linalg.norm(neutral))


@one_blas_thread()
def recover_proportions(joints: Floats, quaternions: Floats) -> Floats:
    """Of joints (T, 23, 3) with a `trunk_size`, and their rotations (T, 21, 4)."""
    size = trunk_size(joints)
    sample = np.linspace(0, len(joints) - 1, min(len(joints), _SAMPLES)).astype(int)
    return size * _measure(*_local(joints[sample], quaternions[sample], size), size)


@one_blas_thread()
def recover_body(joints: Floats, quaternions: Floats, time: Floats) -> RigidBody:
    """From joints (T, 23, 3) with a `trunk_size`, and rotations (T, 21, 4) on the same axes.

    Any other joint and any rotation may be NaN. The `time` (T,) ascends.
    """
    size, count = trunk_size(joints), len(joints)
    proportions = recover_proportions(joints, quaternions) / size
    vectors, found = np.tensordot(proportions, shape_basis(), 1), quaternions.astype(float)
    for start in range(0, count, _WINDOW_FRAMES):
        first, stop = max(start - _MARGIN_FRAMES, 0), start + _WINDOW_FRAMES
        window = slice(first, stop + _MARGIN_FRAMES)
        local, rotations = _local(joints[window], quaternions[window], size)
        stale = first + np.flatnonzero(~_carried(local, rotations, vectors, size))
        if len(stale := stale[(start <= stale) & (stale < stop)]):
            fitted = fit_to_joints(local, time[window], proportions, rotations, DEFAULT_SMOOTH_HZ)
            turns = Rotation.from_matrix(fitted[stale - first].reshape(-1, 3, 3))
            found[stale] = turns.as_quat().reshape(-1, SEGMENTS, 4)
    return RigidBody(size * vectors, root(joints), found)


def _local(joints: Floats, quaternions: Floats, size: float) -> tuple[Floats, Floats]:
    """The joints from the mid-hip at an adult's size, and the rotations as matrices."""
    return (joints - root(joints)[:, None]) / size, _matrices(quaternions)


def _measure(joints: Floats, rotations: Floats, size: float) -> Floats:
    """The proportions of the run's own body, if it still carries most of these joints."""
    if (known := np.isfinite(rotations).all((1, 2, 3))).any():
        proportions = proportions_by_rotations(joints[known], rotations[known])
        vectors = np.tensordot(proportions, shape_basis(), 1)
        if _carried(joints, rotations, vectors, size).mean() > 0.5:
            return proportions
    proportions = proportions_by_lengths(joints)
    for _ in range(_ROUNDS):
        fitted = fit_to_joints(
            joints, np.arange(len(joints), dtype=float), proportions, rotations, 0
        )
        proportions = proportions_by_rotations(joints, fitted)
    return proportions


def _carried(joints: Floats, rotations: Floats, vectors: Floats, size: float) -> Mask:
    """(T,): whether the rotations put every known joint where it is."""
    errors = size * np.linalg.norm(keypoints(rotations, vectors) - joints, axis=-1)
    return ((errors < _CARRIED_M) | ~np.isfinite(joints).all(-1)).all(-1)


def _matrices(quaternions: Floats) -> Floats:
    """(T, 21, 3, 3), which are NaN in a frame that lacks any rotation."""
    lengths = np.linalg.norm(quaternions, axis=-1)
    known = (np.isfinite(lengths) & (lengths > 0)).all(-1)
    matrices = np.full((*lengths.shape, 3, 3), np.nan)
    turns = Rotation.from_quat(quaternions[known].reshape(-1, 4))
    matrices[known] = turns.as_matrix().reshape(-1, SEGMENTS, 3, 3)
    return matrices
