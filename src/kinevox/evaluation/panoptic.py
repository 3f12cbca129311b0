"""A CMU Panoptic sequence's truth, and our skeletons, as the papers compare them."""

from pathlib import Path

import numpy as np

from kinevox.core.arrays import Floats
from kinevox.core.errors import KinevoxError
from kinevox.core.skeleton import ANKLES, ELBOWS, HIPS, KNEES, NOSE, SHOULDERS, WRISTS, root
from kinevox.datasets.panoptic import POINTS, read_truth
from kinevox.evaluation.skeletons import Skeletons

_JOINTS = 15  # of Panoptic's 19: all but the eyes and ears
_LEFT_LIMBS, _RIGHT_LIMBS = np.column_stack([SHOULDERS, ELBOWS, WRISTS, HIPS, KNEES, ANKLES])


def read_bodies(folder: Path) -> Skeletons:
    """A sequence's people whose mid-hip is known, in metres on the calibration's axes."""
    truth = read_truth(folder)
    rows = np.isfinite(truth.points[:, POINTS.index("mid_hip")]).all(1)
    if not rows.any():
        raise KinevoxError(f"Nobody in {folder} has a known mid-hip. Name another sequence.")
    return Skeletons(truth.frame[rows], truth.identity[rows], truth.points[rows, :_JOINTS])


def as_body(joints: Floats) -> Floats:
    """Our joints (N, 23, 3) as Panoptic's: neck, nose, mid-hip, the left limbs, the right limbs."""
    middle = np.stack([joints[:, SHOULDERS].mean(1), joints[:, NOSE], root(joints)], axis=1)
    return np.concatenate([middle, joints[:, _LEFT_LIMBS], joints[:, _RIGHT_LIMBS]], axis=1)
