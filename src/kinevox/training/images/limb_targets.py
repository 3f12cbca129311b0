"""The limb depth model's targets and loss (Wu and Xiao 2020, eq. 1-2)."""

import torch
from torch import Tensor

from kinevox.core import skeleton
from kinevox.core.image_presets import LimbPreset, to_cells
from kinevox.core.skeleton import HIPS
from kinevox.training.losses import JOINT_WEIGHTS

# The torso, arms and legs, then each side of the head and each foot.
LIMBS = torch.tensor(
    [
        *skeleton.TORSO_BONES.tolist(),
        *skeleton.LIMB_BONES.tolist(),
        (skeleton.NOSE, skeleton.LEFT_EAR),
        (skeleton.NOSE, skeleton.RIGHT_EAR),
        (skeleton.LEFT_ANKLE, skeleton.LEFT_BIG_TOE),
        (skeleton.RIGHT_ANKLE, skeleton.RIGHT_BIG_TOE),
    ]
)
# As fractions of a map's height. The latter is about 6 cm on a person who fills their crop.
_HEATMAP_SIGMA = 0.021
_ON_LIMB = 0.03
# The loss that a metre of error counts as, against one nat of a heatmap's.
_PER_METRE = 12


def heatmap_targets(cells: Tensor, shape: tuple[int, int]) -> Tensor:
    """Gaussians (B, 23, H, W) that sum to one, at (B, 23, 2). Flat for a joint beyond the crop."""
    x, y = _offsets(cells, shape)
    along_x, along_y = (
        (-0.5 * (d / (_HEATMAP_SIGMA * shape[0])) ** 2).exp() + 1e-7 for d in (x, y)
    )
    outside = (along_x.amax(-1, keepdim=True) * along_y.amax(-2, keepdim=True)) < 0.1
    along_x, along_y = along_x.masked_fill(outside, 1), along_y.masked_fill(outside, 1)
    return (along_x / along_x.sum(-1, keepdim=True)) * (along_y / along_y.sum(-2, keepdim=True))


def joint_depth_maps(
    cells: Tensor, depths: Tensor, shape: tuple[int, int]
) -> tuple[Tensor, Tensor]:
    """Eq. 1: maps (B, 23, H, W), and where they are known, which is each joint's own cell."""
    x, y = _offsets(cells.round(), shape)
    known = (x == 0) & (y == 0) & depths.isfinite()[..., None, None]
    return depths[..., None, None].where(known, 0), known


def limb_depth_maps(cells: Tensor, depths: Tensor, shape: tuple[int, int]) -> tuple[Tensor, Tensor]:
    """Eq. 2: maps (B, limbs, H, W), and where they are known, which is near each limb."""
    first, second = LIMBS.T
    x, y = _offsets(cells[:, first], shape)
    run_x, run_y = (cells[:, second] - cells[:, first])[..., None, None].unbind(2)
    squared = (run_x**2 + run_y**2).clamp(min=1e-6)
    fraction = (x * (run_x / squared) + y * (run_y / squared)).clamp_(0, 1)
    near = (x - fraction * run_x) ** 2 + (y - fraction * run_y) ** 2 < (_ON_LIMB * shape[0]) ** 2
    start, rise = (
        d[..., None, None] for d in (depths[:, first], depths[:, second] - depths[:, first])
    )
    known = near & rise.isfinite()
    return (start + fraction * rise).where(known, 0), known


def limb_loss(
    preset: LimbPreset,
    log_heatmaps: Tensor,
    maps: Tensor,
    lifted: Tensor,
    keypoints: Tensor,
    _boxes: Tensor,
    joints: Tensor,
    _matrix: Tensor,
) -> Tensor:
    """A sample with no 3D `joints` gives only the heatmaps' term, as the paper's 2D data does."""
    weights, shape = JOINT_WEIGHTS.to(lifted), (maps.shape[2], maps.shape[3])
    cells, joints = to_cells(keypoints[:, 0]), joints[:, 0]
    joints = joints - joints[:, HIPS].mean(1, keepdim=True)
    errors = (lifted - joints.nan_to_num()).abs().mean(-1)
    loss = _PER_METRE * _mean(errors, weights * joints[..., 0].isfinite())
    if preset.heatmaps:
        targets = heatmap_targets(cells.nan_to_num(), shape)
        cross_entropy = -(targets * log_heatmaps).sum((2, 3))
        loss = loss + _mean(cross_entropy, weights * cells[..., 0].isfinite())
    if preset.depth_maps != "none":
        make = limb_depth_maps if preset.depth_maps == "limb" else joint_depth_maps
        targets, known = make(cells, joints[..., 2], shape)
        cover = known.sum((2, 3))
        errors = ((maps[:, : targets.shape[1]] - targets).abs() * known).sum((2, 3))
        loss = loss + _PER_METRE * _mean(errors / cover.clamp(min=1), cover > 0)
    return loss


def _offsets(cells: Tensor, shape: tuple[int, int]) -> tuple[Tensor, Tensor]:
    """From points (..., 2) to each column (..., 1, W) and each row (..., H, 1)."""
    rows, columns = (torch.arange(side, device=cells.device) for side in shape)
    return columns - cells[..., 0, None, None], rows[:, None] - cells[..., 1, None, None]


def _mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / weights.sum().clamp(min=1)
