"""FasterVoxelPose+'s backbone and Depth Estimator (section 3.4).

A compact network knows people of a narrow range of sizes. So it is trained on single images, and
run on an image pyramid, whose levels' maps are merged (as in SNIP, Singh and Davis 2018).
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, interpolate

from kinevox.core.image_presets import BackbonePreset
from kinevox.core.skeleton import JOINTS
from kinevox.networks.extractor import ExtractorNetwork

HEATMAPS = JOINTS + 1  # the last is the mid-hip's, where boxes and depths are read
_ADULT_HEIGHT_M = 1.7
# What an untrained head gives: an adult who is 128 pixels high.
_PRIOR_BOX_CELLS = (6.4, 16.0, 6.4, 16.0)
_PRIOR_SPAN_M = _ADULT_HEIGHT_M / 128
_PRIOR_LOGIT = -5.5  # nearly every cell is background
# A level of a pyramid finds people up to the first height, and none beyond the second.
_LEVEL_HEIGHTS_PX = (280, 400)


def oversize(height_px: Tensor) -> Tensor:
    """From 0 to 1: how far people of that height are left to the next level of a pyramid."""
    low, high = _LEVEL_HEIGHTS_PX
    return ((height_px - low) / (high - low)).clamp(0, 1)


class BackboneNetwork(nn.Module):
    """One trunk with two heads, as in CenterNet."""

    usual_box: Tensor

    def __init__(self, preset: BackbonePreset, *, pretrained: bool = False) -> None:
        super().__init__()
        self.input_shape = (3, *preset.picture[::-1])
        self.extractor = ExtractorNetwork(
            preset.backbone, HEATMAPS + 4, preset.window, pretrained=pretrained
        )
        self._logistic, self._levels = preset.logistic, preset.levels
        self.register_buffer("usual_box", torch.tensor(_PRIOR_BOX_CELLS)[:, None, None])

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """Heatmaps (B, 24, H / 4, W / 4), and the cells from a root to its box's four sides."""
        return self._pyramid(images, 1 if self.training else self._levels)

    def _pyramid(self, images: Tensor, levels: int) -> tuple[Tensor, Tensor]:
        maps = self.extractor(images).float()
        heat, sides = maps[:, :HEATMAPS], self.usual_box * (0.25 * maps[:, HEATMAPS:]).exp()
        # A small gain starts linear heatmaps flat, and lets them leave zero gently.
        heat = (2 * heat + _PRIOR_LOGIT).sigmoid() if self._logistic else 0.25 * heat
        if levels == 1:
            return heat, sides
        coarse_heat, coarse_sides = map(_doubled, self._pyramid(avg_pool2d(images, 2), levels - 1))
        coarse_root = coarse_heat[:, JOINTS:] > heat[:, JOINTS:]
        return heat.maximum(coarse_heat), torch.where(coarse_root, 2 * coarse_sides, sides)


class DepthEstimator(nn.Module):
    """An image gives only apparent size, so the output is depth over the focal length."""

    def __init__(self, preset: BackbonePreset, *, pretrained: bool = False) -> None:
        super().__init__()
        self.input_shape = (3, *preset.picture[::-1])
        self.extractor = ExtractorNetwork(preset.estimator, 1, preset.window, pretrained=pretrained)
        self._levels = preset.levels

    def forward(self, images: Tensor) -> tuple[Tensor]:
        """(B, H / 4, W / 4): the metres that one pixel spans at the depth of a root there."""
        return (self._pyramid(images, 1 if self.training else self._levels)[:, 0],)

    def _pyramid(self, images: Tensor, levels: int) -> Tensor:
        spans = _PRIOR_SPAN_M * (0.5 * self.extractor(images).float()).exp()
        if levels == 1:
            return spans
        coarse = _doubled(self._pyramid(avg_pool2d(images, 2), levels - 1)) / 2
        return spans + oversize(_ADULT_HEIGHT_M / spans) * (coarse - spans)


def _doubled(maps: Tensor) -> Tensor:
    return interpolate(maps, scale_factor=2, mode="bilinear")
