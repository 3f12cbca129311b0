"""First guesses at two views' relative pose and time offset, from the poses that each lifts.

A pose looks the same from anywhere once it is rotated about the vertical. So, in a Hough transform,
each pair of alike poses votes for a lag and a yaw, and no tracks or identities are needed. The more
unusual the pose, the more its vote counts.
"""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import maximum_filter1d
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from kinevox.calibration.solving.people.bundle import spread_sample
from kinevox.calibration.solving.people.lifting import LiftedPoses
from kinevox.calibration.solving.rig_state import RigState
from kinevox.core.arrays import Floats, Ints
from kinevox.geometry.two_view import same_frame

_VOTERS = 300
_YAWS = 24
_MOST_LAG = 20_000  # ticks: ten minutes or more
# Two views' ideas of one pose differ by this much at a joint, and often by far more: the likeness
# falls with this power of the squared difference.
_POSE_SIGMA_M, _LIKENESS_POWER = 0.06, 3
_SAME_YAW = np.radians(30)
_PAIRS = 400
_SAME_PLACE_M = 0.5  # between two views' ideas of where one person is
_ZOOMS = np.array([0.7, 1.0, 1.5, 2.2])  # against a phone's lens


@dataclass(frozen=True, eq=False)
class RelativePoseScores:
    """For each lag of the second view behind the first: its likeliest yaw, and their score."""

    lag: Ints
    yaw: Floats
    count: Floats


def peaks(curve: Floats, apart: int, most: int) -> Ints:
    """The highest places on a curve that are above zero and the highest within `apart`."""
    tops = np.flatnonzero((curve == maximum_filter1d(curve, 2 * apart + 1)) & (curve > 0))
    return tops[np.argsort(-curve[tops], kind="stable")[:most]]


def possible_lags(first: LiftedPoses, second: LiftedPoses) -> Ints:
    reach = min(max(first.tick[-1] - second.tick[0], second.tick[-1] - first.tick[0]), _MOST_LAG)
    return np.arange(-reach, reach + 1)


def score_relative_poses(first: LiftedPoses, second: LiftedPoses) -> RelativePoseScores:
    rows, chance = spread_sample(first.novelty, _VOTERS)
    (flat_a, high_a), (flat_b, high_b) = _level(first, rows), _level(second, np.arange(len(second)))
    yaws = flat_a @ flat_b.conj().T
    likeness = _likeness(
        np.abs(yaws) + high_a @ high_b.T, _size(flat_a, high_a)[:, None] + _size(flat_b, high_b)
    )
    surprise = np.log(likeness / likeness.mean(1, keepdims=True))
    lags = first.tick[rows, None] - second.tick
    possible = possible_lags(first, second)
    reach = int(possible[-1])
    voters, others = np.nonzero((surprise > 0) & (np.abs(lags) <= reach))
    sector = np.round(np.angle(yaws[voters, others]) / (2 * np.pi) * _YAWS).astype(int) % _YAWS
    cells = (lags[voters, others] + reach) * _YAWS + sector
    weight = surprise[voters, others] * (first.novelty[rows] / chance)[voters]
    table = np.bincount(cells, weight, (2 * reach + 1) * _YAWS).reshape(-1, _YAWS)
    table = table + (np.roll(table, 1, 1) + np.roll(table, -1, 1)) * 0.7
    return RelativePoseScores(possible, table.argmax(1) * 2 * np.pi / _YAWS, table.max(1))


def initial_relative_pose(
    first: LiftedPoses, second: LiftedPoses, lag: int, yaw: float, zooms: bool
) -> tuple[RigState, Ints] | None:
    """The two cameras, and the pairs of rows (N, 2) that stand in the same places for them."""
    rows, others = same_frame(first.tick - lag, second.tick)
    (flat_a, high_a), (flat_b, high_b) = _level(first, rows), _level(second, others)
    yaws = (flat_a * flat_b.conj()).sum(1)
    likeness = _likeness(
        np.abs(yaws) + (high_a * high_b).sum(1), _size(flat_a, high_a) + _size(flat_b, high_b)
    )
    alike = np.abs(np.angle(yaws * np.exp(-1j * yaw))) < _SAME_YAW
    weight = alike * likeness ** (1 / _LIKENESS_POWER) * first.novelty[rows]
    chosen, chance = spread_sample(weight, _PAIRS)
    if len(chosen) < 3:
        return None
    rows, others, weight = rows[chosen], others[chosen], weight[chosen] / chance
    about_up = Rotation.from_euler("z", np.angle((weight * yaws[chosen]).sum())).as_matrix()
    rotation = np.array([first.camera.rotation, second.camera.rotation @ about_up.T])
    centroids = np.array([first.points[rows].mean(1), second.points[others].mean(1)])
    tried = _ZOOMS if zooms else np.ones(1)
    agreeing, centre, zoom = _consensus(centroids, rotation, weight, tried)
    translation = np.array([np.zeros(3), -rotation[1] @ centre])
    layout = RigState(rotation, translation, zoom, np.array([0.0, lag]), np.zeros(2))
    return layout, np.column_stack([rows, others])[agreeing]


def _consensus(
    centroids: Floats, rotation: Floats, weight: Floats, zooms: Floats
) -> tuple[Ints, Floats, Floats]:
    """The pairs that agree on where the second camera stands, that place, and the two zooms."""
    # (zooms, zooms, N, 3): a zoom stretches one view's depths.
    stretch = np.column_stack([np.ones((len(zooms), 2)), zooms])[:, None]
    first, second = ((centroids[view] * stretch) @ rotation[view] for view in (0, 1))
    places = first[:, None] - second
    best = -1.0, np.zeros(0, int), places[0, 0, 0], zooms[:2]
    for a, b in np.ndindex(places.shape[:2]):
        # A view's error in range grows with the range, so a short zoom earns no advantage.
        reach = _SAME_PLACE_M * np.hypot(zooms[a], zooms[b]) / np.sqrt(2)
        near = np.maximum(1 - cdist(places[a, b, ::4], places[a, b], "sqeuclidean") / reach**2, 0)
        counts = near @ weight / np.sqrt(reach)
        if counts.max() > best[0]:
            inliers = near[counts.argmax()]
            centre = inliers @ places[a, b] / inliers.sum()
            best = counts.max(), np.flatnonzero(inliers), centre, zooms[[a, b]]
    return best[1:]


def _level(lifted: LiftedPoses, rows: Ints) -> tuple[np.ndarray, Floats]:
    """Poses about their centroids: the horizontal as complex numbers, and the heights."""
    poses = (lifted.points[rows] @ lifted.camera.rotation).astype(np.float32)
    poses = (poses - poses.mean(1, keepdims=True)) / np.float32(np.sqrt(poses.shape[1]))
    return poses[..., 0] + 1j * poses[..., 1], poses[..., 2]


def _size(flat: np.ndarray, high: Floats) -> Floats:
    return (np.abs(flat) ** 2 + high**2).sum(1)


def _likeness(product: Floats, squares: Floats) -> Floats:
    return (1 + np.maximum(squares - 2 * product, 0) / _POSE_SIGMA_M**2) ** -_LIKENESS_POWER
