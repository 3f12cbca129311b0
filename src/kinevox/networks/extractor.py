"""The feature extractor of all three image networks: from an image to maps at stride 4."""

import logging
from typing import Any, Self

import huggingface_hub
import timm
import torch
from timm.models._efficientnet_blocks import DepthwiseSeparableConv, InvertedResidual, SqueezeExcite
from timm.models.vision_transformer import Block
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, interpolate

from kinevox.core.errors import KinevoxError
from kinevox.core.image_presets import BLAZEPOSE, Extractor
from kinevox.networks.blazepose_trunk import BlazePoseTrunk
from kinevox.networks.edn import conv_bn


def convolution(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Sequential:
    """With batch normalisation and a ReLU."""
    return conv_bn(inputs, outputs, kernel, stride).append(nn.ReLU(inplace=True))


class ExtractorNetwork(nn.Module):
    """Images (B, 3, H, W), RGB from 0 to 1, to maps (B, `maps`, H / 4, W / 4).

    `size` is the width and height of the training images.
    """

    mean: Tensor
    std: Tensor

    def __init__(
        self, shape: Extractor, maps: int, size: tuple[int, int], *, pretrained: bool
    ) -> None:
        super().__init__()
        self.trunk: Any
        if shape.trunk == BLAZEPOSE:
            self.trunk = BlazePoseTrunk()
            channels, colours = list(self.trunk.channels), {"mean": [0.0] * 3, "std": [1.0] * 3}
        else:
            self.trunk = _timm_trunk(shape, pretrained)
            channels, colours = self.trunk.feature_info.channels(), self.trunk.pretrained_cfg
        for name in ("mean", "std"):
            self.register_buffer(name, torch.tensor(colours[name])[:, None, None])
        self._frozen = [self.trunk.get_submodule(name) for name in shape.frozen]
        for module in self._frozen:
            module.requires_grad_(False)
        stride = 2  # no preset has such blocks, but weights trained with kinevox 0.1 do
        for block in self.trunk.modules():
            if isinstance(block, (DepthwiseSeparableConv, InvertedResidual)):
                stride *= block.conv_dw.stride[0]
                if isinstance(block.se, SqueezeExcite):
                    block.se = _LocalSqueezeExcite(block.se, size[1] // stride, size[0] // stride)
        self.decoder: nn.Module
        if shape.decoder == "pyramid":
            attention = _Attention(shape, size) if shape.attention else _DilatedContext(shape)
            self.decoder = _FeaturePyramid(channels, shape.width, attention)
            self.head = nn.Sequential(nn.Conv2d(shape.width, 4 * maps, 1), nn.PixelShuffle(2))
        else:
            steps = 3 if shape.decoder == "deconvolution" else 0
            self.decoder = _Deconvolutions(channels[-1], shape.width, steps)
            self.head = nn.Sequential(nn.Conv2d(shape.width, maps, 1))
        nn.init.normal_(self.head.get_parameter("0.weight"), std=1e-3)
        nn.init.zeros_(self.head.get_parameter("0.bias"))

    def forward(self, images: Tensor) -> Tensor:
        return self.head(self.decoder(self.trunk((images - self.mean) / self.std)))

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        for module in self._frozen:
            module.eval()
        return self


def _timm_trunk(shape: Extractor, pretrained: bool) -> Any:
    options: dict[str, Any] = {
        "deconvolution": {"out_indices": (4,)},
        "branch": {"out_indices": (1,), "feature_location": ""},
        "pyramid": {"out_indices": (1, 2, 3, 4)},
    }
    logging.getLogger("timm").setLevel(logging.ERROR)  # it reports the classifier as left over
    try:
        file = {"file": _imagenet_weights(shape.trunk)} if pretrained else None
        return timm.create_model(
            shape.trunk,
            pretrained,
            pretrained_cfg_overlay=file,
            features_only=True,
            **options[shape.decoder],
        )
    except OSError as error:
        raise KinevoxError(
            f"Cannot get the ImageNet weights of timm/{shape.trunk} from Hugging Face. Go online, "
            "go on from other weights with --start, or do without them with --scratch."
        ) from error


def _imagenet_weights(trunk: str) -> str:
    """From Hugging Face's cache, or else downloaded, with a log message and no telemetry."""
    repository, name = f"timm/{trunk}", "model.safetensors"
    if isinstance(cached := huggingface_hub.try_to_load_from_cache(repository, name), str):
        return cached
    logging.getLogger("kinevox").info("Downloading %s from Hugging Face", repository)
    huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY = True
    return huggingface_hub.hf_hub_download(repository, name, token=False)


class _LocalSqueezeExcite(nn.Module):
    """Squeeze and excitation over a window as large as a training image (Chu et al. 2022).

    The mean over a whole view, which is mostly background, is unlike any that training saw.
    """

    def __init__(self, original: Any, rows: int, columns: int) -> None:
        super().__init__()
        self.conv_reduce, self.act1 = original.conv_reduce, original.act1
        self.conv_expand, self.gate = original.conv_expand, original.gate
        self._window = rows, columns

    def forward(self, maps: Tensor) -> Tensor:
        if maps.shape[2:] == self._window:
            squeezed = self.conv_reduce(maps.mean((2, 3), keepdim=True))
        else:
            rows, columns = self._window
            squeezed = self.conv_reduce(maps)
            for kernel in ((rows | 1, 1), (1, columns | 1)):
                padding = (kernel[0] // 2, kernel[1] // 2)
                squeezed = avg_pool2d(squeezed, kernel, 1, padding, count_include_pad=False)
        return maps * self.gate(self.conv_expand(self.act1(squeezed)))


class _Deconvolutions(nn.Sequential):
    """SimpleBaseline's decoder (Xiao et al. 2018), on the trunk's last features."""

    def __init__(self, channels: int, width: int, steps: int) -> None:
        super().__init__()
        for step in range(steps):
            self.append(nn.ConvTranspose2d(width if step else channels, width, 4, 2, 1, bias=False))
            self.extend([nn.BatchNorm2d(width), nn.ReLU(inplace=True)])

    def forward(self, features: list[Tensor]) -> Tensor:
        return super().forward(features[-1])


class _FeaturePyramid(nn.Module):
    """A feature pyramid (FPN) that stops at stride 8, for a quarter of the work of stride 4."""

    def __init__(self, channels: list[int], width: int, attention: nn.Module) -> None:
        super().__init__()
        self.attention = attention
        self.finest = nn.Conv2d(channels[0], width, 2, 2, bias=False)
        self.sides = nn.ModuleList(convolution(count, width, 1) for count in channels[:0:-1])
        self.merges = nn.ModuleList(convolution(width, width, 3) for _ in range(2))

    def forward(self, features: list[Tensor]) -> Tensor:
        coarse, middle, fine = (
            side(part) for side, part in zip(self.sides, features[::-1], strict=False)
        )
        merged = self.attention(self.merges[0](middle + interpolate(coarse, scale_factor=2)))
        fine = fine + 0.1 * self.finest(features[0])
        return self.merges[1](fine + interpolate(merged, scale_factor=2, mode="bilinear"))


class _DilatedContext(nn.ModuleList):
    """Residual dilated convolutions, which widen the receptive field. They start as identity."""

    def __init__(self, shape: Extractor) -> None:
        super().__init__()
        for dilation in shape.context:
            wide = nn.Conv2d(shape.width, shape.width, 3, 1, dilation, dilation, bias=False)
            mix = nn.Conv2d(shape.width, shape.width, 1)
            for parameter in mix.parameters():
                nn.init.zeros_(parameter)
            self.append(nn.Sequential(wide, nn.BatchNorm2d(shape.width), nn.ReLU(True), mix))

    def forward(self, maps: Tensor) -> Tensor:
        for block in self:
            maps = maps + block(maps)
        return maps


class _Attention(nn.Module):
    """Transformer blocks over the cells at stride 16. They start as the identity."""

    def __init__(self, shape: Extractor, size: tuple[int, int]) -> None:
        super().__init__()
        self.places = nn.Parameter(0.1 * torch.randn(1, size[0] * size[1] // 16**2, shape.width))
        blocks: list[Any] = [Block(shape.width, 4, 2.0) for _ in range(shape.attention)]
        self.blocks = nn.Sequential(*blocks)
        for block in blocks:
            block.attn.fused_attn = False  # on a CPU, its backward pass is several times slower
        for name, parameter in self.blocks.named_parameters():
            if ".proj." in name or ".fc2." in name:
                nn.init.zeros_(parameter)

    def forward(self, maps: Tensor) -> Tensor:
        cells = self.blocks(maps.flatten(2).mT + self.places)
        return cells.mT.unflatten(2, maps.shape[2:])
