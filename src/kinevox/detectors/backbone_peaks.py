"""From the peaks of one view's heatmaps to people. Places are in the heatmaps' cells."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from kinevox.core.arrays import Floats, Ints
from kinevox.core.skeleton import JOINTS

_ROOT = JOINTS
# Joints, the ones that they hang from, and the most that lies between them in metres. Each is
# looked for near its parent, so the parents come first.
_LINKS = [
    *[((11, 12), (_ROOT, _ROOT), 0.12), ((5, 6), (_ROOT, _ROOT), 0.58), ((3, 4), (5, 6), 0.28)],
    *[((0,), (3,), 0.17), ((1, 2), (0, 0), 0.08), ((7, 8), (5, 6), 0.3), ((9, 10), (7, 8), 0.27)],
    *[((13, 14), (11, 12), 0.45), ((15, 16), (13, 14), 0.43), ((17, 20), (15, 16), 0.2)],
    *[((18, 21), (17, 20), 0.1), ((19, 22), (15, 16), 0.1)],
]
# A link may look this much longer, as its length and the scale are both estimates.
_SLACK_M, _SLACK_SHARE = 0.04, 0.25
# Two roots nearer than this are one person's.
_SAME_ROOT_M = 0.3
# What is left of a peak's merit outside the box, and on top of the joint's twin of the other side.
_OUTSIDE, _ON_TWIN, _TWIN_M = 0.2, 0.3, 0.07
# A peak with less merit than this is not the person's.
_LEAST_MERIT = 0.03
# How far a joint lies from where the other views put it.
_EXPECTED_M = 0.15


@dataclass(frozen=True, eq=False)
class Peaks:
    """Of each joint's heatmap. Those of no height only fill the arrays."""

    places: Floats  # (23, N, 2)
    heights: Floats  # (23, N)

    def share_out(self, roots: Ints, boxes: Floats, cell_m: Floats) -> tuple[Floats, Floats]:
        """The joints (P, 23, 2) and confidences of at most N people. A peak serves one of them.

        `cell_m` (P,) are the metres that a cell spans at each of the `roots` (P, 2).
        """
        count, cell_m = len(roots), cell_m[:, None]
        points = np.repeat(roots[:, None], JOINTS + 1, 1).astype(float)
        # An unseen joint stays at its parent, and its children may then lie that much further.
        confidence, missing_m = np.zeros((2, count, JOINTS + 1))
        low, high = boxes[:, None, :2], boxes[:, None, 2:]
        inside = np.all((self.places[:, None] > low) & (self.places[:, None] < high), -1)
        for joints, parents, length_m in _LINKS:
            reach_m = length_m + missing_m[:, parents].T[..., None]
            merits = self.heights[joints, None] * np.where(inside[joints, :], 1, _OUTSIDE)
            apart_m = cell_m * _apart(self.places[joints, None], points[:, parents].swapaxes(0, 1))
            merits *= _bell((apart_m - reach_m).clip(0) / (_SLACK_M + _SLACK_SHARE * reach_m))
            peaks = self._assigned(joints, merits, cell_m)
            for joint, parent, own, merit in zip(joints, parents, peaks, merits, strict=True):
                seen = merit[np.arange(count), own] > _LEAST_MERIT
                points[:, joint] = np.where(
                    seen[:, None], self.places[joint, own], points[:, parent]
                )
                confidence[:, joint] = seen * self.heights[joint, own]
                missing_m[:, joint] = ~seen * (length_m + missing_m[:, parent])
        return points[:, :JOINTS], confidence[:, :JOINTS]

    def near(self, expected: Floats, cell_m: float) -> tuple[Floats, Floats]:
        """The joints (23, 2) and confidences of someone who is expected at (23, 2)."""
        merit = self.heights * _bell(cell_m * _apart(self.places, expected) / _EXPECTED_M)
        best = np.arange(JOINTS), merit.argmax(1)
        return self.places[best], self.heights[best] * (merit[best] > _LEAST_MERIT)

    def _assigned(self, joints: tuple[int, ...], merits: Floats, cell_m: Floats) -> list[Ints]:
        """Each person's peaks (P,) of a joint and its twin, which heatmaps often confuse."""
        peaks = [linear_sum_assignment(merit, maximize=True)[1] for merit in merits]
        if len(joints) == 1:
            return peaks
        people = np.arange(merits.shape[1])
        weaker = merits[0, people, peaks[0]] >= merits[1, people, peaks[1]]
        twins = self.places[np.array(joints)[:, None], peaks][::-1]
        on_twin = cell_m * _apart(self.places[joints, None], twins) < _TWIN_M
        yielding = on_twin & np.array([~weaker, weaker])[..., None]
        merits = merits * np.where(yielding, _ON_TWIN, 1)
        return [linear_sum_assignment(merit, maximize=True)[1] for merit in merits]


def distinct_roots(roots: Ints, cell_m: Floats) -> list[int]:
    """Those of the roots (P, 2) that do not repeat an earlier one."""
    kept: list[int] = []
    for index, place in enumerate(roots):
        if (cell_m[kept] * _apart(roots[kept], place) > _SAME_ROOT_M).all():
            kept.append(index)
    return kept


def _apart(places: Floats | Ints, point: Floats | Ints) -> Floats:
    """From places (..., N, 2) to a point (..., 2)."""
    return np.linalg.norm(places - point[..., None, :], axis=-1)


def _bell(sigmas: Floats) -> Floats:
    return np.exp(-(sigmas**2) / 2)
