"""From the limb depth model's heatmaps to keypoints that hang together as one body."""

import numpy as np
from scipy.ndimage import maximum_filter, uniform_filter

from kinevox.core.arrays import Floats, Ints
from kinevox.core.image_presets import to_pixels
from kinevox.core.skeleton import FACE, JOINTS, MIRROR

_PEAKS = 5  # that each joint may choose from
_WINDOW = np.arange(-2, 3)
# A joint that the network is sure of has this share of its heatmap in the window around its peak.
_SURE_SHARE = 0.9
# Each left and right joint, and the index of the pair that they hang from. Parents come first.
_TREE = [
    *[((11, 12), 0), ((5, 6), 0), ((3, 4), 1), ((0, 0), 2), ((1, 2), 3), ((7, 8), 1), ((9, 10), 5)],
    *[((13, 14), 0), ((15, 16), 7), ((17, 20), 8), ((18, 21), 8), ((19, 22), 8)],
]
_TRUNK_PAIRS = 2  # the first two, whose sides are linked to each other as well
# A link in the picture differs from the lifted one by about this, plus a share of its length.
_SLACK_M, _SLACK_SHARE = 0.04, 0.5
# The network mistakes the side about this often, so a joint may take its twin's peaks too.
_WRONG_SIDE = 0.1
# The nats that it costs twins to lie on one spot, and that spot's radius in cells.
_ON_TWIN, _SPOT = 2.0, 1.5


def read_heatmaps(log_heatmaps: Floats, lifted: Floats) -> tuple[Floats, Floats]:
    """Heatmaps (23, H, W) to keypoints (23, 2) in the crop's pixels, and confidences (23,).

    A heatmap often has a peak on each leg or on a neighbour. The `lifted` pose (23, 3) is less
    exact but always one body, so its links choose among the peaks.
    """
    heat = np.exp(log_heatmaps)
    either_side = heat + _WRONG_SIDE * (heat[MIRROR] - heat)
    shares = 9 * uniform_filter(either_side, (1, 3, 3), mode="constant")
    peaks = (shares * (shares == maximum_filter(shares, (1, 3, 3)))).reshape(JOINTS, -1)
    cells = np.argsort(-peaks, axis=1)[:, :_PEAKS]
    places = np.stack(np.unravel_index(cells, heat.shape[1:])[::-1], -1)
    chosen = _likeliest(places, np.take_along_axis(peaks, cells, 1), lifted)
    points, share = _refined(heat, places[np.arange(JOINTS), chosen])
    return to_pixels(points), np.minimum(share / _SURE_SHARE, 1)


def _likeliest(places: Ints, shares: Floats, lifted: Floats) -> Ints:
    """Which of its peaks (23, K, 2) each joint takes, by dynamic programming over the tree.

    Twins choose together, or both legs would take the one that is seen better.
    """
    weights = shares[:, 0] ** 2 + 1e-12
    spreads = (
        np.cov(p.T, aweights=weights, ddof=0).trace() for p in (lifted[:, :2], places[:, 0] + 0.0)
    )
    metres_per_cell = np.sqrt(next(spreads) / (next(spreads) + 1e-6))

    def strain(parent: int, child: int) -> Floats:
        link = lifted[child] - lifted[parent]
        miss = metres_per_cell * (places[child] - places[parent][:, None]) - link[:2]
        return (miss**2).sum(-1) / (2 * (_SLACK_M + _SLACK_SHARE * np.linalg.norm(link)) ** 2)

    surprise, costs, best = -np.log(np.maximum(shares, 1e-12)), [], {}
    for index, ((left, right), _) in enumerate(_TREE):
        together = np.exp(-((places[left, :, None] - places[right]) ** 2).sum(-1) / (2 * _SPOT**2))
        cost = surprise[left, :, None] + surprise[right] + _ON_TWIN * together * (left not in FACE)
        costs.append(cost + strain(left, right) if index < _TRUNK_PAIRS else cost)
    for index in range(len(_TREE) - 1, 0, -1):
        pair, parent = _TREE[index]
        on_left, on_right = map(strain, _TREE[parent][0], pair)
        total = costs[index] + on_left[:, None, :, None] + on_right[:, None]
        best[index] = total.reshape(_PEAKS**2, -1).argmin(1)
        costs[parent] += total.min((2, 3))
    states, chosen = [costs[0].argmin()], np.empty(JOINTS, int)
    for index, (_, parent) in enumerate(_TREE[1:], 1):
        states.append(best[index][states[parent]])
    chosen[[pair for pair, _ in _TREE]] = np.column_stack(np.divmod(states, _PEAKS))
    return chosen


def _refined(heat: Floats, cells: Ints) -> tuple[Floats, Floats]:
    """The exact places (23, 2) of the peaks at `cells`, and the shares (23,) around them."""
    rows, columns = cells[:, 1:] + _WINDOW, cells[:, :1] + _WINDOW
    padded = np.pad(heat, ((0, 0), (2, 2), (2, 2)))
    near = padded[np.arange(JOINTS)[:, None, None], rows[..., None] + 2, columns[:, None] + 2]
    sharp = near.astype(float) ** 2 + 1e-60  # squared, so the window biases it less
    means = np.stack([(sharp.sum(1) * columns).sum(1), (sharp.sum(2) * rows).sum(1)], 1)
    return means / sharp.sum((1, 2))[:, None], near.sum((1, 2))
