"""From the limb depth model's heatmaps to keypoints that hang together as one body."""

import numpy as np
from scipy.ndimage import maximum_filter, uniform_filter

from kinevox.core.arrays import Floats, Ints
from kinevox.core.image_presets import to_pixels
from kinevox.core.skeleton import JOINTS

_PEAKS = 4  # that each joint may choose from
_WINDOW = np.arange(-2, 3)
# A joint that the network is sure of has this share of its heatmap in nine cells.
_SURE_SHARE = 0.7
# Each joint and the one that it hangs from, parents first, starting at the left hip.
_TREE = np.array(
    [
        *[(11, 12), (11, 5), (5, 6), (5, 3), (3, 0), (0, 1), (0, 2), (0, 4)],
        *[(5, 7), (7, 9), (6, 8), (8, 10), (11, 13), (13, 15), (12, 14), (14, 16)],
        *[(15, 17), (15, 18), (15, 19), (16, 20), (16, 21), (16, 22)],
    ]
)
# A link in the picture differs from the lifted one by about this, plus a share of its length.
_SLACK_M, _SLACK_SHARE = 0.04, 0.35


def read_heatmaps(log_heatmaps: Floats, lifted: Floats) -> tuple[Floats, Floats]:
    """Heatmaps (23, H, W) to keypoints (23, 2) in the crop's pixels, and confidences (23,).

    A heatmap often has a peak on each leg or on a neighbour. The `lifted` pose (23, 3) is less
    exact but always one body, so its links choose among the peaks.
    """
    heat = np.exp(log_heatmaps)
    shares = 9 * uniform_filter(heat, (1, 3, 3), mode="constant")
    peaks = (shares * (shares == maximum_filter(shares, (1, 3, 3)))).reshape(JOINTS, -1)
    cells = np.argsort(-peaks, axis=1)[:, :_PEAKS]
    places = np.stack(np.unravel_index(cells, heat.shape[1:])[::-1], -1)
    chosen = np.arange(JOINTS), _likeliest(places, np.take_along_axis(peaks, cells, 1), lifted)
    confidence = np.minimum(peaks[chosen[0], cells[chosen]] / _SURE_SHARE, 1)
    return to_pixels(_refined(heat, places[chosen])), confidence


def _likeliest(places: Ints, shares: Floats, lifted: Floats) -> Ints:
    """Which of its peaks (23, K, 2) each joint takes, by dynamic programming over the tree."""
    weights = shares[:, 0] ** 2 + 1e-12
    spreads = (
        np.cov(p.T, aweights=weights, ddof=0).trace() for p in (lifted[:, :2], places[:, 0] + 0.0)
    )
    metres_per_cell = np.sqrt(next(spreads) / (next(spreads) + 1e-6))
    score, best = np.log(np.maximum(shares, 1e-12)), {}
    for parent, child in _TREE[::-1]:
        link = lifted[child] - lifted[parent]
        miss = metres_per_cell * (places[child] - places[parent][:, None]) - link[:2]
        slack = _SLACK_M + _SLACK_SHARE * np.linalg.norm(link)
        total = score[child] - (miss**2).sum(-1) / (2 * slack**2)
        best[child] = total.argmax(1)
        score[parent] += total.max(1)
    chosen = np.full(JOINTS, score[_TREE[0, 0]].argmax())
    for parent, child in _TREE:
        chosen[child] = best[child][chosen[parent]]
    return chosen


def _refined(heat: Floats, cells: Ints) -> Floats:
    rows, columns = cells[:, 1:] + _WINDOW, cells[:, :1] + _WINDOW
    padded = np.pad(heat, ((0, 0), (2, 2), (2, 2)))
    near = padded[np.arange(JOINTS)[:, None, None], rows[..., None] + 2, columns[:, None] + 2]
    near = near.astype(float) ** 2 + 1e-60  # squared, so the window biases it less
    means = np.stack([(near.sum(1) * columns).sum(1), (near.sum(2) * rows).sum(1)], 1)
    return means / near.sum((1, 2))[:, None]
