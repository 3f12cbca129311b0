"""Two-view association and triangulation of poses that each view has lifted alone.

A lifted pose is known up to the person's size. The two sizes that bring the poses' centroids
together are solved for, and each joint's residual is then a Mahalanobis distance. The epipolar
distance alone would match anyone to anyone between cameras that face each other.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np

from kinevox.core.arrays import Floats, Ints, Mask
from kinevox.core.jit import dot, kernel
from kinevox.geometry.rays import triangulate_rays

MIN_SHARED_JOINTS = 6  # fewer agree by chance
# Standard deviations between two views of one person: of the centroid, and of the log of the size.
_CENTROID_SIGMA_M, SIZE_SIGMA = 0.05, 0.1
# Gates, which spare most pairs a comparison of their joints. The second is a size ratio of 1.7.
_CENTROID_GATE_M, _SIZE_GATE_SIGMAS = 0.5, 5.3

# From the joints' chi-squared (M, K), which are shared (M, K), each view's size (M, 2) and the
# slack, the pairs' costs (M,). It is infinite for a pair that is no match.
MatchingCost = Callable[[Floats, Mask, Floats, float], Floats]


class ViewPoses(NamedTuple):
    """One camera's lifted poses, in metres for an average adult. A kernel can take it whole."""

    origin: Floats  # (3,) the camera's centre, in the calibration's units
    frame: Ints  # (S,) ascending
    points: Floats  # (S, K, 3) from the camera, on the world's axes
    seen: Mask  # (S, K)
    lateral_sigma: Floats  # (S, K) across each ray
    depth_sigma: Floats  # (S, K) along it


@dataclass(frozen=True, eq=False)
class TwoViewMatches:
    """Pairs of poses from two views, each triangulated as one person."""

    frame: Ints  # (M,) in the first view
    rows: Ints  # (M, 2) of the two views' poses
    cost: Floats  # (M,)
    size: Floats  # (M,) the calibration's units for each metre of an average adult
    joints: Floats  # (M, K, 3) in the calibration's units
    shared: Mask  # (M, K) the joints that both views see

    def __len__(self) -> int:
        return len(self.frame)

    def __getitem__(self, rows: Ints | Mask) -> "TwoViewMatches":
        return TwoViewMatches(*(getattr(self, field.name)[rows] for field in fields(self)))

    @classmethod
    def join(cls, parts: Sequence["TwoViewMatches"]) -> "TwoViewMatches":
        """Of at least one part."""
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))

    @property
    def centroids(self) -> Floats:
        """(M, 3)."""
        return masked_mean(self.joints, self.shared)


def associate(
    first: ViewPoses, second: ViewPoses, frames: Ints, cost: MatchingCost, slack_m: float = 0.0
) -> TwoViewMatches:
    """The mutual nearest neighbours in those frames: the pairs that cost least for both poses."""
    rows = np.column_stack(same_frame(first.frame, second.frame))
    rows = rows[np.isin(first.frame, frames)[rows[:, 0]]]
    matches = match_poses(first, second, rows, cost, slack_m)
    order = np.argsort(matches.cost, kind="stable")
    own, theirs = (np.unique(side, return_index=True)[1] for side in matches.rows[order].T)
    return matches[np.sort(order[np.intersect1d(own, theirs)])]


def match_poses(
    first: ViewPoses, second: ViewPoses, rows: Ints, cost: MatchingCost, slack_m: float
) -> TwoViewMatches:
    """Those pairs of `rows` (N, 2) that could be one person. `slack_m` allows for a rough rig."""
    shared = first.seen[rows[:, 0]] & second.seen[rows[:, 1]]
    kept, sizes, chi_squared, joints = _triangulate(first, second, rows, shared, float(slack_m))
    rows, shared, size = rows[kept], shared[kept], np.sqrt(sizes.prod(1))
    costs = cost(chi_squared, shared, sizes, slack_m)
    matches = TwoViewMatches(first.frame[rows[:, 0]], rows, costs, size, joints, shared)
    return matches[np.isfinite(costs)]


def masked_mean(values: Floats, mask: Mask) -> Floats:
    """(N, K, ...) to (N, ...), over the joints in the mask (N, K)."""
    return np.einsum("nk,nk...->n...", mask / mask.sum(1, keepdims=True), values)


def same_frame(first: Ints, second: Ints) -> tuple[Ints, Ints]:
    """Every pair of rows that share a frame number. The `second` numbers ascend."""
    start, stop = np.searchsorted(second, first), np.searchsorted(second, first, "right")
    rows = np.repeat(np.arange(len(first)), stop - start)
    return rows, start[rows] + np.arange(len(rows)) - np.searchsorted(rows, rows)


def epipolar_distance(first: Floats, second: Floats, shared: Mask, baseline: Floats) -> Floats:
    """(..., N, K): the Sampson distance of two views' unit rays (..., N, K, 3). 0 if not shared.

    It is a share of the poses' RMS radius, or else shrinking them all would pass for agreement.
    """
    share, squares = shared / shared.sum(1, keepdims=True), 0.0
    for rays, others in (first, second), (second, first):
        centroid = (share[..., None] * rays).sum(-2)
        radius_squared = 1 - np.vecdot(centroid, centroid)
        normals = np.cross(baseline, others)
        squares = squares + radius_squared[..., None] * np.vecdot(normals, normals)
    return shared * np.vecdot(np.cross(baseline, first), second) / np.sqrt(squares + 1e-20)


@kernel
def _triangulate(
    first: ViewPoses, second: ViewPoses, rows: Ints, shared: Mask, slack_m: float
) -> tuple[Ints, Floats, Floats, Floats]:
    """The pairs that pass the gates, and their sizes, chi-squared and joints."""
    sizes = _gated_sizes(first, second, rows, shared, slack_m)
    kept, baseline = np.flatnonzero(sizes[:, 0]), second.origin - first.origin
    chi_squared = np.zeros((len(kept), shared.shape[1]))
    joints = np.zeros((len(kept), shared.shape[1], 3))
    ray_a, ray_b, gap = np.empty(3), np.empty(3), np.empty(3)
    for m, pair in enumerate(kept):
        a, b, size_a, size_b = rows[pair, 0], rows[pair, 1], sizes[pair, 0], sizes[pair, 1]
        size = np.sqrt(size_a * size_b)
        for k in range(shared.shape[1]):
            if not shared[pair, k]:
                continue
            p, q = first.points[a, k], second.points[b, k]
            range_a, range_b = np.sqrt(dot(p, p)), np.sqrt(dot(q, q))
            for i in range(3):
                ray_a[i], ray_b[i] = p[i] / range_a, q[i] / range_b
                gap[i] = (size_a * p[i] - size_b * q[i] - baseline[i]) / size
            lateral = first.lateral_sigma[a, k] ** 2 + second.lateral_sigma[b, k] ** 2 + slack_m**2
            along_a, along_b = first.depth_sigma[a, k] ** 2, second.depth_sigma[b, k] ** 2
            chi_squared[m, k], x, y = triangulate_rays(gap, ray_a, ray_b, lateral, along_a, along_b)
            for i in range(3):
                to_midpoint = size * (x * ray_a[i] + y * ray_b[i] - gap[i]) / 2
                joints[m, k, i] = first.origin[i] + size_a * p[i] + to_midpoint
    return kept, sizes[kept], chi_squared, joints


@kernel
def _gated_sizes(
    first: ViewPoses, second: ViewPoses, rows: Ints, shared: Mask, slack_m: float
) -> Floats:
    """(N, 2): the factors that bring two centroids together, or zeros for a pair outside the gates.

    They minimise the centroids' squared distance, with a prior that the two are equal.
    """
    sizes, baseline = np.zeros((len(rows), 2)), second.origin - first.origin
    a, b, size_sigma = np.empty(3), np.empty(3), SIZE_SIGMA + slack_m
    prior = ((_CENTROID_SIGMA_M + slack_m) / size_sigma) ** 2
    for pair in range(len(rows)):
        a[:], b[:], count = 0.0, 0.0, shared[pair].sum()
        if count < MIN_SHARED_JOINTS:
            continue
        for k in range(shared.shape[1]):
            for i in range(3):
                a[i] += shared[pair, k] * first.points[rows[pair, 0], k, i] / count
                b[i] += shared[pair, k] * second.points[rows[pair, 1], k, i] / count
        aa, ab, bb = dot(a, a) + prior, dot(a, b) + prior, dot(b, b) + prior
        at, bt, determinant = dot(a, baseline), dot(b, baseline), aa * bb - ab * ab
        size_a, size_b = (bb * at - ab * bt) / determinant, (ab * at - aa * bt) / determinant
        squared = 0.0
        for i in range(3):
            squared += (size_a * a[i] - size_b * b[i] - baseline[i]) ** 2
        near = np.sqrt(squared) < (_CENTROID_GATE_M + slack_m) * min(size_a, size_b)
        if near and abs(np.log(size_a / size_b)) < _SIZE_GATE_SIGMAS * size_sigma:
            sizes[pair, 0], sizes[pair, 1] = size_a, size_b
    return sizes
