"""A robust homography between features of which some are only edges."""

import cv2
import numpy as np

from kinevox.core.arrays import Floats
from kinevox.core.flow import TRACKING_PX
from kinevox.geometry.robust import cauchy_weight

_INLIER_PX = 1.0
_SLACKS = (4, 2, 1, 1)  # by which the Cauchy loss is wider in each iteration
# What the features do not determine stays as it was guessed, as if a fraction of one said so.
_DAMPING = 0.02
_TO_UNIT = np.array([[2, 0, -TRACKING_PX], [0, 2, -TRACKING_PX], [0, 0, TRACKING_PX]]) / TRACKING_PX


def mapped(homography: Floats, points: Floats) -> Floats:
    """Of points (N, 2)."""
    rays = points @ homography[:, :2].T + homography[:, 2]
    return rays[:, :2] / rays[:, 2:]


def fit_homography(
    before: Floats, after: Floats, sharpness: Floats, guess: Floats
) -> tuple[Floats, Floats]:
    """From points (N, 2) to others, and how far each is an inlier (N,), from 0 to 1.

    Iteratively reweighted least squares refines the `guess`, or RANSAC's similarity if that has
    more inliers.
    """

    def inliers(homography: Floats, slack: float = 1) -> Floats:
        residual = np.matvec(sharpness, after - mapped(homography, before))
        return cauchy_weight(np.vecdot(residual, residual), slack * _INLIER_PX / 2)

    change, _ = cv2.estimateAffinePartial2D(
        mapped(guess, before), after, ransacReprojThreshold=_INLIER_PX, maxIters=100
    )
    starts = [guess] if change is None else [guess, np.vstack([change, [0, 0, 1]]) @ guess]
    homography = max(starts, key=lambda each: inliers(each) @ (sharpness**2).sum((1, 2)))
    for slack in _SLACKS:
        points = mapped(_TO_UNIT @ homography, before)
        rays, columns = (
            np.column_stack([points, np.ones(len(points))]),
            np.zeros((len(points), 2, 8)),
        )
        columns[:, 0, :3] = columns[:, 1, 3:6] = rays
        columns[..., 6:] = -points[:, :, None] * points[:, None]
        whitening = sharpness * inliers(homography, slack)[:, None, None] ** 0.5
        rows = (whitening @ columns).reshape(-1, 8)
        residual = np.matvec(whitening, mapped(_TO_UNIT, after) - points).ravel()
        step = np.linalg.solve(rows.T @ rows + _DAMPING * np.eye(8), residual @ rows)
        change = np.eye(3) + np.append(step, 0).reshape(3, 3)
        homography = np.linalg.solve(_TO_UNIT, change @ _TO_UNIT @ homography)
    return homography / homography[2, 2], inliers(homography)
