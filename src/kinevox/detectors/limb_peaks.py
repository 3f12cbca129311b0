"""Decodes the limb depth model's heatmaps with a pictorial structures model."""

import numpy as np
from scipy.ndimage import maximum_filter, uniform_filter

from kinevox.core import skeleton
from kinevox.core.arrays import Floats, Ints
from kinevox.core.image_presets import to_pixels
from kinevox.core.skeleton import JOINTS, MIRROR

_PEAKS = 5  # that each joint may choose from
_WINDOW = np.arange(-2, 3)
# At a confidence of 1, this fraction of a heatmap lies in the window around its peak.
_FULL_MASS = 0.9
# The kinematic tree, parents first: each left-right pair, and the index of its parent pair.
_TREE = [
    *[(skeleton.HIPS, 0), (skeleton.SHOULDERS, 0)],
    *[(skeleton.EARS, 1), (np.full(2, skeleton.NOSE), 2), (skeleton.EYES, 3)],
    *[(skeleton.ELBOWS, 1), (skeleton.WRISTS, 5)],
    *[(skeleton.KNEES, 0), (skeleton.ANKLES, 7)],
    *[(skeleton.BIG_TOES, 8), (skeleton.SMALL_TOES, 8), (skeleton.HEELS, 8)],
]
_TRUNK_PAIRS = 2  # the first two, whose sides are linked to each other as well
# The standard deviation of a 2D link about the lifted one: this, plus a fraction of its length.
_LINK_SIGMA_M, _LINK_SIGMA_FRACTION = 0.04, 0.5
# The network swaps left and right about this often, so a joint may take the other side's peaks.
_SWAP_PROBABILITY = 0.1
# The cost in nats of a left and a right joint at one position, and its radius in cells.
_OVERLAP_COST, _OVERLAP_SIGMA = 2.0, 1.5


def decode_heatmaps(log_heatmaps: Floats, lifted: Floats) -> tuple[Floats, Floats]:
    """Heatmaps (23, H, W) to keypoints (23, 2) in the crop's pixels, and confidences (23,).

    A heatmap often has a peak on each leg or on a neighbour. The `lifted` pose (23, 3) is less
    exact but always one body, so its links choose among the peaks.
    """
    heat = np.exp(log_heatmaps)
    either_side = heat + _SWAP_PROBABILITY * (heat[MIRROR] - heat)
    masses = 9 * uniform_filter(either_side, (1, 3, 3), mode="constant")
    peaks = (masses * (masses == maximum_filter(masses, (1, 3, 3)))).reshape(JOINTS, -1)
    cells = np.argsort(-peaks, axis=1)[:, :_PEAKS]
    positions = np.stack(np.unravel_index(cells, heat.shape[1:])[::-1], -1)
    chosen = _best_peaks(positions, np.take_along_axis(peaks, cells, 1), lifted)
    points, mass = _refined(heat, positions[np.arange(JOINTS), chosen])
    return to_pixels(points), np.minimum(mass / _FULL_MASS, 1)


def _best_peaks(positions: Ints, masses: Floats, lifted: Floats) -> Ints:
    """Which of its peaks (23, K, 2) each joint takes, by min-sum dynamic programming on the tree.

    Left and right are chosen jointly, or both legs would take the better visible one.
    """
    weights = masses[:, 0] ** 2 + 1e-12
    variances = (
        np.cov(p.T, aweights=weights, ddof=0).trace()
        for p in (lifted[:, :2], positions[:, 0] + 0.0)
    )
    metres_per_cell = np.sqrt(next(variances) / (next(variances) + 1e-6))

    def pairwise(parent: int, child: int) -> Floats:
        link = lifted[child] - lifted[parent]
        residual = metres_per_cell * (positions[child] - positions[parent][:, None]) - link[:2]
        return (residual**2).sum(-1) / (
            2 * (_LINK_SIGMA_M + _LINK_SIGMA_FRACTION * np.linalg.norm(link)) ** 2
        )

    unary, costs, best = -np.log(np.maximum(masses, 1e-12)), [], {}
    for index, ((left, right), _) in enumerate(_TREE):
        overlap = np.exp(
            -((positions[left, :, None] - positions[right]) ** 2).sum(-1) / (2 * _OVERLAP_SIGMA**2)
        )
        penalty = 0 if left in skeleton.FACE else _OVERLAP_COST
        cost = unary[left, :, None] + unary[right] + penalty * overlap
        costs.append(cost + pairwise(left, right) if index < _TRUNK_PAIRS else cost)
    for index in range(len(_TREE) - 1, 0, -1):
        pair, parent = _TREE[index]
        on_left, on_right = map(pairwise, _TREE[parent][0], pair)
        total = costs[index] + on_left[:, None, :, None] + on_right[:, None]
        best[index] = total.reshape(_PEAKS**2, -1).argmin(1)
        costs[parent] += total.min((2, 3))
    states, chosen = [costs[0].argmin()], np.empty(JOINTS, int)
    for index, (_, parent) in enumerate(_TREE[1:], 1):
        states.append(best[index][states[parent]])
    chosen[np.array([pair for pair, _ in _TREE])] = np.column_stack(np.divmod(states, _PEAKS))
    return chosen


def _refined(heat: Floats, cells: Ints) -> tuple[Floats, Floats]:
    """Sub-pixel centroids (23, 2) of the peaks at `cells`, and the masses (23,) around them."""
    rows, columns = cells[:, 1:] + _WINDOW, cells[:, :1] + _WINDOW
    padded = np.pad(heat, ((0, 0), (2, 2), (2, 2)))
    near = padded[np.arange(JOINTS)[:, None, None], rows[..., None] + 2, columns[:, None] + 2]
    sharp = near.astype(float) ** 2 + 1e-60  # squared, so the window biases it less
    means = np.stack([(sharp.sum(1) * columns).sum(1), (sharp.sum(2) * rows).sum(1)], 1)
    return means / sharp.sum((1, 2))[:, None], near.sum((1, 2))
