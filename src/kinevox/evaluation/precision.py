"""Average precision, recall and MPJPE, by the protocol that the papers use on Panoptic."""

from dataclasses import dataclass

import numpy as np

from kinevox.core.arrays import Floats, Mask
from kinevox.evaluation.skeletons import Skeletons, errors_by_frame
from kinevox.evaluation.tracks import FOUND_M

THRESHOLDS_MM = (25, 50, 100, 150)


@dataclass(frozen=True)
class PrecisionScores:
    """In percent, but for the error."""

    ap: dict[int, float]  # by threshold in mm
    recall_150mm: float
    recall_500mm: float
    mpjpe_mm: float  # of the people recalled


def score_precision(truth: Skeletons, found: Skeletons, confidence: Floats) -> PrecisionScores:
    """Greedy matching by descending confidence: each takes the nearest true person, if free."""
    nearest, error = np.full(len(found), -1), np.full(len(found), np.inf)
    for true_rows, found_rows, errors in errors_by_frame(truth, found):
        if errors.size:
            nearest[found_rows], error[found_rows] = true_rows[errors.argmin(0)], errors.min(0)
    order = np.argsort(-confidence, kind="stable")
    nearest, error = nearest[order], error[order]

    def hits(threshold_m: float) -> Mask:
        near = np.flatnonzero(error < threshold_m)
        return np.isin(np.arange(len(error)), near[np.unique(nearest[near], return_index=True)[1]])

    def average_precision(hit: Mask) -> float:
        precision = hit.cumsum() / np.arange(1, len(hit) + 1)
        return 100 * float(np.maximum.accumulate(precision[::-1])[::-1][hit].sum()) / len(truth)

    recalled = hits(FOUND_M)
    return PrecisionScores(
        ap={mm: average_precision(hits(mm / 1000)) for mm in THRESHOLDS_MM},
        recall_150mm=100 * int(hits(0.15).sum()) / len(truth),
        recall_500mm=100 * int(recalled.sum()) / len(truth),
        mpjpe_mm=1000 * float(error[recalled].mean()) if recalled.any() else np.nan,
    )
