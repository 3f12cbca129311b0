"""The image pyramid, with an extractor that reads a square's size from the image."""

from dataclasses import replace

import pytest
import torch
from torch import nn
from torch.nn.functional import avg_pool2d

from kinevox.core.image_presets import BACKBONE_PRESETS, Extractor
from kinevox.networks.backbone import HEATMAPS, BackboneNetwork, DepthEstimator, oversize

TINY = Extractor("test_resnet", "pyramid", 8)
PRESET = replace(BACKBONE_PRESETS["default"], backbone=TINY, estimator=TINY)


class Ideal(nn.Module):
    """Takes a white square for a person as high as it, and is blind to an oversize one."""

    def __init__(self, maps):
        super().__init__()
        self.maps = maps

    def forward(self, images):
        height, inside = images[:, :1].sum().sqrt(), avg_pool2d(images[:, :1], 4) > 0.5
        if self.maps == 1:
            return (2 * (128 / height.clamp(max=450)).log()).expand(inside.shape)
        heat = torch.where(inside & (oversize(height) < 1), 5.0, -5.0).expand(-1, HEATMAPS, -1, -1)
        sides = 4 * (height / 8 / torch.tensor([6.4, 16, 6.4, 16])).log()[:, None, None]
        return torch.cat([heat, sides.expand(1, 4, *inside.shape[2:])], 1)


@pytest.mark.parametrize("height", [96, 240, 352, 480, 960])
def test_a_person_of_any_size_is_found_with_their_box_and_depth(height):
    image = torch.zeros(1, 3, 1024, 1024)
    image[..., 32 : 32 + height, 32 : 32 + height] = 1
    backbone, estimator = BackboneNetwork(PRESET).eval(), DepthEstimator(PRESET).eval()
    backbone.extractor, estimator.extractor = Ideal(HEATMAPS + 4), Ideal(1)
    (heat, sides), (spans,), middle = backbone(image), estimator(image), (32 + height // 2) // 4
    assert heat[0, :, middle, middle].min() > 0.9
    assert heat[0, :, -1, -1].max() < 0.01
    assert sides[0, :, middle, middle].tolist() == pytest.approx([height / 8] * 4, rel=1e-3)
    assert spans[0, middle, middle].item() == pytest.approx(1.7 / height, rel=1e-3)
