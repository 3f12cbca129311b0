"""The Encoder-Decoder Network (FasterVoxelPose+, section 3.3)."""

from torch import Tensor, nn

from kinevox.core.preset import Edn


def conv_bn(
    inputs: int, outputs: int, kernel: int, stride: int = 1, groups: int = 1
) -> nn.Sequential:
    """A convolution that keeps the size at stride 1, and batch normalisation."""
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False),
        nn.BatchNorm2d(outputs),
    )


class Block(nn.Module):
    """An inverted bottleneck with a large depth-wise kernel, or the baseline's ResNet block."""

    def __init__(self, width: int, shape: Edn) -> None:
        super().__init__()
        if shape.inverted_bottleneck:
            wide = width * shape.expansion
            layers = [
                conv_bn(width, wide, 1),
                nn.ReLU(inplace=True),
                conv_bn(wide, wide, shape.kernel, groups=wide),
                nn.ReLU(inplace=True),
                conv_bn(wide, width, 1),
            ]
        else:
            layers = [
                conv_bn(width, width, shape.kernel),
                nn.ReLU(inplace=True),
                conv_bn(width, width, shape.kernel),
            ]
        self.branch = nn.Sequential(*layers)

    def forward(self, features: Tensor) -> Tensor:
        return features + self.branch(features)


class Upsampling(nn.Module):
    """Doubles the resolution and adds the encoder's features at the new scale.

    The parallel decoder also upsamples the encoder's own, unrefined features from the smaller
    scale, through a transposed convolution of their own.
    """

    def __init__(self, refined: int, unrefined: int, outputs: int, parallel: bool) -> None:
        super().__init__()
        self.refined = nn.ConvTranspose2d(refined, outputs, 2, 2, bias=False)
        self.unrefined = (
            nn.ConvTranspose2d(unrefined, outputs, 2, 2, bias=False) if parallel else None
        )
        self.finish = nn.Sequential(nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))

    def forward(self, refined: Tensor, unrefined: Tensor, skip: Tensor) -> Tensor:
        features = self.refined(refined) + skip
        if self.unrefined is not None:
            features = features + self.unrefined(unrefined)
        return self.finish(features)


class EncoderDecoder(nn.Module):
    """(B, inputs, H, W) to (B, widths[0], H, W): four stages, of which two halve the resolution."""

    def __init__(self, inputs: int, shape: Edn) -> None:
        super().__init__()
        widths = shape.widths
        entries = [
            conv_bn(inputs, widths[0], 1),
            conv_bn(widths[0], widths[1], 3, stride=2),
            conv_bn(widths[1], widths[2], 3, stride=2),
            conv_bn(widths[2], widths[3], 1),
        ]
        self.stages = nn.ModuleList(
            nn.Sequential(entry, *(Block(width, shape) for _ in range(blocks)))
            for entry, width, blocks in zip(entries, widths, shape.blocks, strict=True)
        )
        self.to_half = Upsampling(widths[3], widths[2], widths[1], shape.parallel_decoder)
        self.to_full = Upsampling(widths[1], widths[1], widths[0], shape.parallel_decoder)

    def forward(self, planes: Tensor) -> Tensor:
        full = self.stages[0](planes)
        half = self.stages[1](full)
        quarter = self.stages[2](half)
        refined = self.to_half(self.stages[3](quarter), quarter, half)
        return self.to_full(refined, half, full)
