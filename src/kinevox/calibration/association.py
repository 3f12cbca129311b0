"""Where two cameras' figures meet.

Nothing here needs the world's unit or its up. Every miss is measured against the person's own
size, and so comes out in metres for an average adult.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from kinevox.calibration.lifting import SHARED_JOINTS, LiftedView, confident_mean
from kinevox.core.arrays import Floats, Ints, Mask, unit
from kinevox.geometry.view_pairs import least, same_frame, triangulated_sizes

# How far two views' middles of a person pass each other, against one view's error in range.
_MIDDLE_M, _RANGE_SHARE = 0.03, 0.07
# A joint may slide along its ray from the network's depth, at this share of the distance.
_SLIDE_SHARE = 0.14
# What it adds to the miss if one view takes the person for e times the size that the other does.
_SIZE_MISS_M = 0.15
OUTLIER_M = 0.4  # no one joint counts for more
_STRANGERS_M = 0.25
_HALF_WORTH_M = 0.04
# One view may see only the legs and the other only the trunk, and each may misjudge the range.
_MIDDLES_APART_M, _SIZES_APART = 0.6, 1.7


@dataclass(frozen=True, eq=False)
class TwoViewMatches:
    """Pairs of figures that are each other's best match, and the person that they make."""

    frame: Ints  # (M,)
    rows: Ints  # (M, 2) of the two cameras' figures
    miss: Floats  # (M,) the mean gap between their rays
    size: Floats  # (M,) the calibration's units for each metre of an average adult
    sine: Floats  # (M,) of the angle between the two lines of sight
    joints: Floats  # (M, 17, 3) in the calibration's units
    sure: Mask  # (M, 17)

    def __len__(self) -> int:
        return len(self.frame)

    def __getitem__(self, rows: Ints | Mask) -> "TwoViewMatches":
        return TwoViewMatches(*(getattr(self, field.name)[rows] for field in fields(self)))

    @classmethod
    def join(cls, parts: Sequence["TwoViewMatches"]) -> "TwoViewMatches":
        """Of at least one part."""
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))

    @property
    def middles(self) -> Floats:
        """(M, 3)."""
        return confident_mean(self.joints, self.sure)

    @property
    def worth(self) -> float:
        """Their number, with each counted by how closely it fits."""
        return float((1 / (1 + (self.miss / _HALF_WORTH_M) ** 2)).sum())


def associate(first: LiftedView, second: LiftedView) -> TwoViewMatches:
    a, b = same_frame(first.frame, second.frame)
    baseline = second.camera.centre - first.camera.centre
    near = _could_meet(first.middles[a], second.middles[b], baseline)
    a, b = a[near], b[near]
    sure = first.sure[a] & second.sure[b]
    enough = sure.sum(1) >= SHARED_JOINTS
    a, b, sure = a[enough], b[enough], sure[enough]
    ray_a, ray_b = first.directions[a], second.directions[b]
    pose_a, pose_b = ray_a * first.ranges[a, :, None], ray_b * second.ranges[b, :, None]
    middle_a, middle_b = confident_mean(pose_a, sure), confident_mean(pose_b, sure)
    sizes = _sizes(middle_a, middle_b, baseline)
    ahead = (sizes > 0).all(1)
    sizes[~ahead] = 1
    size = np.sqrt(sizes.prod(1))
    pose_a, pose_b = sizes[:, :1, None] * pose_a, baseline + sizes[:, 1:, None] * pose_b
    gap = pose_a - pose_b
    # Each joint's least squares: slide by x along the first ray and by y along the second.
    cos, own = np.vecdot(ray_a, ray_b), 1 + _SLIDE_SHARE**2
    along_a, along_b = np.vecdot(gap, ray_a), np.vecdot(gap, ray_b)
    x, y = np.array([cos * along_b - own * along_a, own * along_b - cos * along_a]) / (
        own**2 - cos**2
    )
    left = np.sqrt(np.maximum(np.vecdot(gap, gap) + x * along_a - y * along_b, 0)) / size[:, None]
    miss = (np.minimum(left, OUTLIER_M) * sure).sum(1) / sure.sum(1)
    miss = np.where(ahead, np.hypot(miss, _SIZE_MISS_M * np.log(sizes[:, 0] / sizes[:, 1])), np.inf)
    joints = (
        first.camera.centre + (pose_a + x[..., None] * ray_a + pose_b + y[..., None] * ray_b) / 2
    )
    sine = np.linalg.norm(np.cross(unit(middle_a), unit(middle_b)), axis=1)
    every = TwoViewMatches(first.frame[a], np.column_stack([a, b]), miss, size, sine, joints, sure)
    return every[(miss < _STRANGERS_M) & (miss <= least(miss, a)[a]) & (miss <= least(miss, b)[b])]


def _could_meet(first: Floats, second: Floats, baseline: Floats) -> Mask:
    """(N,): a quick test on the middles alone, which spares most pairs a look at their joints."""
    sizes = _sizes(first, second, baseline)
    gap = np.linalg.norm(sizes[:, :1] * first - sizes[:, 1:] * second - baseline, axis=1)
    return (gap < _MIDDLES_APART_M * sizes.min(1)) & (sizes.max(1) < _SIZES_APART * sizes.min(1))


def _sizes(first: Floats, second: Floats, baseline: Floats) -> Floats:
    """(N, 2): the factors, nearly equal, that bring two cameras' middles (N, 3) together."""
    alike = (_MIDDLE_M / _RANGE_SHARE) ** 2 / 2
    products = np.vecdot(first, first), np.vecdot(first, second), np.vecdot(second, second)
    return np.column_stack(
        triangulated_sizes(*products, first @ baseline, second @ baseline, alike)
    )
