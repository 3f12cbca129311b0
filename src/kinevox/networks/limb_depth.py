"""3D pose from one crop, through heatmaps and limb depth maps (Wu and Xiao 2020, figure 2)."""

import torch
from timm.models.resnet import BasicBlock, Bottleneck, downsample_conv
from torch import Tensor, nn

from kinevox.core.image_presets import STRIDE, LimbPreset
from kinevox.core.skeleton import HIPS, JOINTS
from kinevox.networks.extractor import ExtractorNetwork, convolution

_BOTTLENECKS = 5
# Bring a heatmap's peak, and the maps and joints of a person in metres, near to one.
_HEATMAP_GAIN = 16
_METRES = 0.25


class LimbDepthNetwork(nn.Module):
    """Eq. 6: the lifting module reads the heatmaps, the depth maps and the hidden features."""

    places: Tensor

    def __init__(self, preset: LimbPreset, *, pretrained: bool = False) -> None:
        super().__init__()
        width, height = preset.crop
        self.input_shape = (3, height, width)
        maps = JOINTS + preset.features
        self.extractor = ExtractorNetwork(
            preset.extractor, maps, preset.crop, pretrained=pretrained
        )
        # Pooling loses position, so the lifting module gets coordinate channels (CoordConv).
        axes = (
            torch.linspace(-side / height, side / height, side // STRIDE) for side in preset.crop
        )
        self.register_buffer("places", torch.stack(torch.meshgrid(*axes, indexing="xy"))[None])
        *strided, wide = preset.lifting
        blocks = [BasicBlock(strided[-1], wide, downsample=downsample_conv(strided[-1], wide, 1))]
        self.lifting = nn.Sequential(
            *(convolution(a, b, 3, 2) for a, b in zip([maps + 2, *strided], strided, strict=False)),
            *blocks,
            *(Bottleneck(wide, wide // Bottleneck.expansion) for _ in range(_BOTTLENECKS)),
            nn.AdaptiveAvgPool2d(1),
            nn.Flatten(),
            nn.Linear(wide, 3 * JOINTS),
        )
        for block in self.lifting:
            if isinstance(block, Bottleneck):
                block.zero_init_last()

    def forward(self, crops: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Crops (B, 3, H, W) to log heatmaps, the other maps and joints.

        A heatmap (B, 23, H / 4, W / 4) sums to one. Depth maps and joints (B, 23, 3) are in metres
        from the mid-hip, on the axes of a camera that looks through the crop's centre.
        """
        maps = self.extractor(crops).float()
        logits, features = maps[:, :JOINTS], maps[:, JOINTS:]
        log_heatmaps = logits.flatten(2).log_softmax(2).view_as(logits)
        places = self.places.expand(len(crops), -1, -1, -1)
        inputs = torch.cat([_HEATMAP_GAIN * log_heatmaps.exp(), _METRES * features, places], 1)
        joints = _METRES * self.lifting(inputs).float().unflatten(1, (JOINTS, 3))
        hips = joints[:, HIPS[0] : HIPS[1] + 1].mean(1, keepdim=True)
        return log_heatmaps, _METRES * features, joints - hips
