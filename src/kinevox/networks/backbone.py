"""FasterVoxelPose+'s backbone and Depth Estimator (section 3.4)."""

import torch
from torch import Tensor, nn

from kinevox.core.image_presets import BackbonePreset
from kinevox.core.skeleton import JOINTS
from kinevox.networks.extractor import ExtractorNetwork

HEATMAPS = JOINTS + 1  # the last is the mid-hip's, where boxes and depths are read
# What an untrained head gives: an adult who is 128 pixels high.
_PRIOR_BOX_CELLS = (6.4, 16.0, 6.4, 16.0)
_PRIOR_SPAN_M = 1.7 / 128
_PRIOR_LOGIT = -5.5  # nearly every cell is background


class BackboneNetwork(nn.Module):
    """One trunk with two heads, as in CenterNet."""

    usual_box: Tensor

    def __init__(self, preset: BackbonePreset, *, pretrained: bool = False) -> None:
        super().__init__()
        self.input_shape = (3, *preset.picture[::-1])
        self.extractor = ExtractorNetwork(
            preset.backbone, HEATMAPS + 4, preset.window, pretrained=pretrained
        )
        self._logistic = preset.logistic
        self.register_buffer("usual_box", torch.tensor(_PRIOR_BOX_CELLS)[:, None, None])

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """Heatmaps (B, 24, H / 4, W / 4), and the cells from a root to its box's four sides."""
        maps = self.extractor(images).float()
        heat, sides = maps[:, :HEATMAPS], self.usual_box * (0.25 * maps[:, HEATMAPS:]).exp()
        # A small gain starts linear heatmaps flat, and lets them leave zero gently.
        return (2 * heat + _PRIOR_LOGIT).sigmoid() if self._logistic else 0.25 * heat, sides


class DepthEstimator(nn.Module):
    """An image gives only apparent size, so the output is depth over the focal length."""

    def __init__(self, preset: BackbonePreset, *, pretrained: bool = False) -> None:
        super().__init__()
        self.input_shape = (3, *preset.picture[::-1])
        self.extractor = ExtractorNetwork(preset.estimator, 1, preset.window, pretrained=pretrained)

    def forward(self, images: Tensor) -> tuple[Tensor]:
        """(B, H / 4, W / 4): the metres that one pixel spans at the depth of a root there."""
        return (_PRIOR_SPAN_M * (0.5 * self.extractor(images).float()[:, 0]).exp(),)
