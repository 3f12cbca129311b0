"""Errors of a pose seen from one camera: the limb depth paper's, and Mehta et al.'s 3DPCK."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kinevox.core.arrays import Floats, Ints, Mask
from kinevox.core.skeleton import root
from kinevox.geometry.rotation import nearest_rotation

# As in MPI-INF-3DHP's own scoring: a joint is correct below the threshold, so never at the first.
PCK_MM = 150
AUC_THRESHOLDS_MM = np.arange(0, PCK_MM + 1, 5)


@dataclass(frozen=True)
class PoseScores:
    """Errors are means over a pose's joints, then over poses. NaN if nothing could be compared."""

    poses: int  # that have a true mid-hip and a true joint to score
    mpjpe_mm: float
    p_mpjpe_mm: float  # after Procrustes alignment of each pose
    mpjpe_xy_mm: float
    mpjpe_z_mm: float
    pck: float  # percent of the true joints that were found within 150 mm
    auc: float  # the mean of that percentage at 0, 5, ... 150 mm
    missed: float  # percent of the true joints with no prediction: wrong in `pck`, not in errors


def score_poses(
    predicted: Floats, truth: Floats, joints: Sequence[int] | Ints | None = None
) -> PoseScores:
    """Poses (N, 23, 3) in metres on the camera's axes, each centred here on its own mid-hip.

    NaN marks a joint with no label or no prediction. `joints` picks those that are scored.
    """
    if predicted.shape != truth.shape:
        raise ValueError(f"{predicted.shape} predictions do not pair with {truth.shape} labels")
    chosen = slice(None) if joints is None else np.asarray(joints, int)
    found, true = (
        1000 * (poses.astype(float) - root(poses)[:, None])[:, chosen]
        for poses in (predicted, truth)
    )
    labelled = np.isfinite(true).all(-1)
    paired = labelled & np.isfinite(found).all(-1)
    found, true = (np.where(paired[..., None], poses, 0) for poses in (found, true))
    offset = found - true
    distance = np.linalg.norm(offset, axis=-1)
    judged = np.where(paired, distance, np.inf)[labelled]
    return PoseScores(
        poses=int(labelled.any(1).sum()),
        mpjpe_mm=_mean_error(distance, paired),
        p_mpjpe_mm=_mean_error(_aligned_distance(found, true, paired), paired),
        mpjpe_xy_mm=_mean_error(np.linalg.norm(offset[..., :2], axis=-1), paired),
        mpjpe_z_mm=_mean_error(np.abs(offset[..., 2]), paired),
        pck=100 * _mean(judged < PCK_MM),
        auc=100 * _mean(judged[:, None] < AUC_THRESHOLDS_MM),
        missed=100 * _mean(~paired[labelled]),
    )


def score_by_action(
    predicted: Floats,
    truth: Floats,
    actions: Sequence[str],
    joints: Sequence[int] | Ints | None = None,
) -> dict[str, PoseScores]:
    """`score_poses` for each action, in alphabetical order. `actions` has one for each pose."""
    of_pose = np.array(actions, str)
    return {
        action: score_poses(predicted[of_pose == action], truth[of_pose == action], joints)
        for action in np.unique(of_pose).tolist()
    }


def _aligned_distance(found: Floats, true: Floats, paired: Mask) -> Floats:
    """(N, J) after Umeyama's similarity, which never mirrors. Unpaired joints come in as zero."""
    count = np.maximum(paired.sum(1), 1)[:, None, None]
    found, true = (
        (poses - poses.sum(1, keepdims=True) / count) * paired[..., None] for poses in (found, true)
    )
    rotated = found @ nearest_rotation(found.mT @ true)
    scale = (rotated * true).sum((1, 2)) / np.maximum((found**2).sum((1, 2)), np.finfo(float).tiny)
    return np.linalg.norm(scale[:, None, None] * rotated - true, axis=-1)


def _mean_error(errors: Floats, paired: Mask) -> float:
    rows = paired.any(1)
    return _mean(errors[rows].mean(1, where=paired[rows]))


def _mean(values: Floats | Mask) -> float:
    return float(values.mean()) if values.size else np.nan
