"""Bottom-up grouping of one view's heatmap peaks into people. Positions are in heatmap cells."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from kinevox.core import skeleton
from kinevox.core.arrays import Floats, Ints
from kinevox.core.skeleton import JOINTS

_ROOT = JOINTS
# The kinematic tree, parents first: joints, their parents, and the maximum link length in metres.
_LINKS: list[tuple[Ints, Ints, float]] = [
    (skeleton.HIPS, np.full(2, _ROOT), 0.12),
    (skeleton.SHOULDERS, np.full(2, _ROOT), 0.58),
    (skeleton.EARS, skeleton.SHOULDERS, 0.28),
    (np.array([skeleton.NOSE]), np.array([skeleton.LEFT_EAR]), 0.17),
    (skeleton.EYES, np.full(2, skeleton.NOSE), 0.08),
    (skeleton.ELBOWS, skeleton.SHOULDERS, 0.3),
    (skeleton.WRISTS, skeleton.ELBOWS, 0.27),
    (skeleton.KNEES, skeleton.HIPS, 0.45),
    (skeleton.ANKLES, skeleton.KNEES, 0.43),
    (skeleton.BIG_TOES, skeleton.ANKLES, 0.2),
    (skeleton.SMALL_TOES, skeleton.BIG_TOES, 0.1),
    (skeleton.HEELS, skeleton.ANKLES, 0.1),
]
# A link may look this much longer, as its length and the scale are both estimates.
_TOLERANCE_M, _TOLERANCE_FRACTION = 0.04, 0.25
# Two roots nearer than this are one person's.
_NMS_RADIUS_M = 0.3
# A peak's affinity is scaled down outside the box, and where it overlaps the contralateral joint.
_OUTSIDE_BOX_FACTOR, _OVERLAP_FACTOR, _OVERLAP_M = 0.2, 0.3, 0.07
# A peak with a lower affinity is not assigned to the person.
_MIN_AFFINITY = 0.03
# The standard deviation of a joint about its projection from the other views.
_PREDICTION_SIGMA_M = 0.15


@dataclass(frozen=True, eq=False)
class Peaks:
    """The peaks of each joint's heatmap. Those with a score of zero are padding."""

    positions: Floats  # (23, N, 2)
    scores: Floats  # (23, N)

    def group(self, roots: Ints, boxes: Floats, cell_m: Floats) -> tuple[Floats, Floats]:
        """The joints (P, 23, 2) and confidences of at most N people. No peak is used twice.

        `cell_m` (P,) are the metres that a cell spans at each of the `roots` (P, 2).
        """
        count, cell_m = len(roots), cell_m[:, None]
        points = np.repeat(roots[:, None], JOINTS + 1, 1).astype(float)
        # An unseen joint stays at its parent, and its children may then lie that much further.
        confidence, missing_m = np.zeros((2, count, JOINTS + 1))
        low, high = boxes[:, None, :2], boxes[:, None, 2:]
        inside = np.all((self.positions[:, None] > low) & (self.positions[:, None] < high), -1)
        for joints, parents, length_m in _LINKS:
            limit_m = length_m + missing_m[:, parents].T[..., None]
            affinities = self.scores[joints, None] * np.where(
                inside[joints, :], 1, _OUTSIDE_BOX_FACTOR
            )
            distance_m = cell_m * _distances(
                self.positions[joints, None], points[:, parents].swapaxes(0, 1)
            )
            affinities *= _gaussian(
                (distance_m - limit_m).clip(0) / (_TOLERANCE_M + _TOLERANCE_FRACTION * limit_m)
            )
            peaks = self._assign(joints, affinities, cell_m)
            for joint, parent, own, affinity in zip(
                joints, parents, peaks, affinities, strict=True
            ):
                seen = affinity[np.arange(count), own] > _MIN_AFFINITY
                points[:, joint] = np.where(
                    seen[:, None], self.positions[joint, own], points[:, parent]
                )
                confidence[:, joint] = seen * self.scores[joint, own]
                missing_m[:, joint] = ~seen * (length_m + missing_m[:, parent])
        return points[:, :JOINTS], confidence[:, :JOINTS]

    def near(self, expected: Floats, cell_m: float) -> tuple[Floats, Floats]:
        """The joints (23, 2) and confidences of someone who is expected at (23, 2)."""
        affinity = self.scores * _gaussian(
            cell_m * _distances(self.positions, expected) / _PREDICTION_SIGMA_M
        )
        best = np.arange(JOINTS), affinity.argmax(1)
        return self.positions[best], self.scores[best] * (affinity[best] > _MIN_AFFINITY)

    def _assign(self, joints: Ints, affinities: Floats, cell_m: Floats) -> list[Ints]:
        """Hungarian matching of people (P,) to the peaks of a joint, or of a left-right pair."""
        peaks = [linear_sum_assignment(affinity, maximize=True)[1] for affinity in affinities]
        if len(joints) == 1:
            return peaks
        # Heatmaps often confuse the sides. Where both take one position, the weaker gives way.
        people = np.arange(affinities.shape[1])
        weaker = affinities[0, people, peaks[0]] >= affinities[1, people, peaks[1]]
        opposite = self.positions[joints[:, None], peaks][::-1]
        overlaps = cell_m * _distances(self.positions[joints, None], opposite) < _OVERLAP_M
        yielding = overlaps & np.array([~weaker, weaker])[..., None]
        affinities = affinities * np.where(yielding, _OVERLAP_FACTOR, 1)
        return [linear_sum_assignment(affinity, maximize=True)[1] for affinity in affinities]


def suppress_roots(roots: Ints, cell_m: Floats) -> list[int]:
    """Non-maximum suppression of roots (P, 2), sorted by score: the indices of those kept."""
    kept: list[int] = []
    for index, position in enumerate(roots):
        if (cell_m[kept] * _distances(roots[kept], position) > _NMS_RADIUS_M).all():
            kept.append(index)
    return kept


def _distances(positions: Floats | Ints, point: Floats | Ints) -> Floats:
    """From positions (..., N, 2) to a point (..., 2)."""
    return np.linalg.norm(positions - point[..., None, :], axis=-1)


def _gaussian(sigmas: Floats) -> Floats:
    return np.exp(-(sigmas**2) / 2)
