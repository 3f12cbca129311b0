"""The encoder of BlazePose's landmark network, as a frozen trunk.

Google trained it on photographs of people, so what is learned on top of it from renders carries
over to real footage. It is at its best on people who are about 200 pixels high.
"""

from typing import Any

import torch
from torch import Tensor, nn

from kinevox.detectors.blazepose_trunk import trunk_weights

# The inverted bottlenecks of each stage: output channels, expansion, kernel and stride.
_STAGES = (
    [(24, 4, 3, 2), (24, 6, 3, 1)],
    [(32, 6, 5, 2), (32, 6, 5, 1)],
    [(64, 6, 3, 2), (64, 6, 3, 1), (64, 6, 3, 1), *[(88, 6, 5, 1)] * 3],
    [(144, 6, 5, 2), *[(144, 6, 5, 1)] * 3],
)
_STEM = (24, 16)
_NECK = (864, 288)
_BOTTLENECK_SCALE = 64  # about the standard deviation of their outputs


class BlazePoseTrunk(nn.Module):
    """Images (B, 3, H, W), RGB from 0 to 1, to features at strides 4, 8, 16 and 32.

    Its batch normalisation was folded into the convolutions before it was published.
    """

    channels = (*(stage[-1][0] for stage in _STAGES[:-1]), _NECK[1])

    def __init__(self) -> None:
        super().__init__()
        wide, inputs = _STEM
        self.stem = nn.Sequential(
            *_activated(3, wide, 3, 2), *_depthwise(wide, 3), nn.Conv2d(wide, inputs, 1)
        )
        stages = [nn.Sequential() for _ in _STAGES]
        self.stages = nn.ModuleList(stages)
        for stage, blocks in zip(stages, _STAGES, strict=True):
            for outputs, *shape in blocks:
                stage.append(_InvertedBottleneck(inputs, outputs, *shape))
                inputs = outputs
        wide, outputs = _NECK
        neck = [*_activated(inputs, wide, 1), *_depthwise(wide, 3), *_depthwise(wide, 3)]
        stages[-1].append(nn.Sequential(*neck, *_activated(wide, outputs, 1)))
        self.requires_grad_(False)
        for parameter, values in zip(self.parameters(), trunk_weights(), strict=False):
            parameter.copy_(torch.tensor(values).view(parameter.shape))

    def forward(self, images: Tensor) -> list[Tensor]:
        features = [self.stem(images)]
        for stage in self.stages:
            features.append(stage(features[-1]))
        *bottlenecks, neck = features[1:]
        return [*(maps / _BOTTLENECK_SCALE for maps in bottlenecks), neck]


class _InvertedBottleneck(nn.Sequential):
    def __init__(self, inputs: int, outputs: int, expansion: int, kernel: int, stride: int) -> None:
        wide = inputs * expansion
        super().__init__(
            *_activated(inputs, wide, 1),
            *_depthwise(wide, kernel, stride),
            nn.Conv2d(wide, outputs, 1),
        )
        self._residual = inputs == outputs and stride == 1

    def forward(self, maps: Tensor) -> Tensor:
        return super().forward(maps) + maps if self._residual else super().forward(maps)


def _activated(
    inputs: int, outputs: int, kernel: int, stride: int = 1, groups: int = 1
) -> list[Any]:
    layer = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups)
    return [layer, nn.ReLU6(inplace=True)]


def _depthwise(channels: int, kernel: int, stride: int = 1) -> list[Any]:
    return _activated(channels, channels, kernel, stride, channels)
