"""The backbone's and the Depth Estimator's targets and losses (FasterVoxelPose+, eq. 3-6)."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy, mse_loss

from kinevox.core.image_presets import BackbonePreset, to_cells
from kinevox.core.skeleton import HIPS, JOINTS, MIRROR, SHOULDERS
from kinevox.networks.backbone import oversize

_BOX_WEIGHT = 0.02  # lambda in eq. 3, for boxes in cells and heatmaps' errors summed over a map
# A root is found to within about a cell, so boxes and depths are learned that far around it.
_AROUND_ROOT = [(x, y) for x in (-1, 0, 1) for y in (-1, 0, 1)]
_TORSO_SHARE = 0.3  # of a person's height


def heatmap_targets(
    cells: Tensor, shape: tuple[int, ...], sigma: float, peaks: Tensor | float = 1.0
) -> Tensor:
    """Everyone's joints (B, P, K, 2) as Gaussians with `peaks` (B, P, 1, 1): (B, K, H, W)."""
    rows, columns = (torch.arange(side, device=cells.device) for side in shape)
    x, y = (
        (-0.5 * ((axis - cells[..., index, None]) / sigma) ** 2).clamp(min=-30).exp().nan_to_num()
        for index, axis in enumerate((columns, rows))
    )
    return ((peaks * y)[..., :, None] * x[..., None, :]).amax(1)


def at_roots(maps: Tensor, keypoints: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Maps (B, C, H, W) around the roots inside them.

    Returns the values (N, C), the cells (N, 2) that they are from, and whose they are (N,) among
    the flattened (B, P).
    """
    height, width = maps.shape[2:]
    roots = to_cells(keypoints[:, :, HIPS].mean(2)).round()
    cells = roots[:, :, None] + roots.new_tensor(_AROUND_ROOT)
    inside = ((cells >= 0) & (cells < cells.new_tensor([width, height]))).all(-1)
    image_index, person, _ = inside.nonzero(as_tuple=True)
    x, y = cells[inside].long().T
    return maps[image_index, :, y, x], cells[inside], image_index * keypoints.shape[1] + person


def backbone_loss(
    preset: BackbonePreset,
    heatmaps: Tensor,
    sides: Tensor,
    keypoints: Tensor,
    boxes: Tensor,
    *_: Tensor,
) -> Tensor:
    """Eq. 3-5. Within a person's box, a joint that has no label is not taken for background."""
    cells = to_cells(torch.cat([keypoints, keypoints[:, :, HIPS].mean(2, keepdim=True)], 2))
    peaks = 1 - oversize(_heights(keypoints, boxes)) * (preset.levels > 1)
    targets = heatmap_targets(
        cells, heatmaps.shape[2:], preset.heatmap_sigma, peaks[..., None, None]
    )
    boxes = to_cells(boxes)
    # The contralateral joint counts as much as its own peak, as it is the likeliest error.
    weights = 1 + preset.peak_weight * targets.maximum(targets[:, [*MIRROR.tolist(), JOINTS]])
    unlabelled = cells[..., 0].isnan() & boxes[..., :1].isfinite()
    if unlabelled.any():
        y, x = (torch.arange(side, device=cells.device) for side in heatmaps.shape[2:])
        left, top, right, bottom = boxes[..., None, None].unbind(2)
        inside = (x >= left) & (x <= right) & (y[:, None] >= top) & (y[:, None] <= bottom)
        ignored = torch.einsum("bpk,bphw->bkhw", unlabelled.float(), inside.float()) > 0
        weights = weights * (~ignored | (targets > 0.01))
    error = binary_cross_entropy if preset.logistic else mse_loss
    heat = (weights * error(heatmaps, targets, reduction="none")).sum((0, 2, 3)).mean()
    predicted, at, owner = at_roots(sides, keypoints)
    corners = boxes.flatten(0, 1)[owner]
    target = torch.cat([at - corners[:, :2], corners[:, 2:] - at], 1)
    return (
        heat
        + _BOX_WEIGHT
        * preset.heatmap_sigma**2
        * (1 + preset.peak_weight)
        * ((predicted - target).abs().sum(1) * peaks.flatten()[owner]).sum()
        / len(_AROUND_ROOT)
    ) / len(heatmaps)


def _heights(keypoints: Tensor, boxes: Tensor) -> Tensor:
    """(B, P): roughly how many pixels high each person would stand."""
    torso = (keypoints[:, :, SHOULDERS] - keypoints[:, :, HIPS]).mean(2).norm(dim=-1)
    longest = (boxes[..., 2:] - boxes[..., :2]).amax(-1)
    return longest.fmax(torso / _TORSO_SHARE).nan_to_num()


def depth_errors(
    spans: Tensor, keypoints: Tensor, joints: Tensor, matrix: Tensor
) -> tuple[Tensor, Tensor]:
    """Around each root: the estimated and the true depth in metres, both (N,)."""
    predicted, _, owner = at_roots(spans[:, None], keypoints)
    true = joints[:, :, HIPS, 2].mean(2).flatten()[owner]
    estimated = predicted[:, 0] * matrix[owner // keypoints.shape[1], 1, 1]
    return estimated[true.isfinite()], true[true.isfinite()]


def estimator_loss(
    spans: Tensor, keypoints: Tensor, _: Tensor, joints: Tensor, matrix: Tensor
) -> Tensor:
    """Eq. 6 in log depth, so that neither the focal length nor the room's size matters."""
    estimated, true = depth_errors(spans, keypoints, joints, matrix)
    return (estimated / true).log().abs().sum() / max(len(true), 1)
