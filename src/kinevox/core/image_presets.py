"""The shapes of the papers' image networks. The `paper` presets are theirs, at full size."""

from dataclasses import dataclass, replace
from typing import Any, Literal

DepthMaps = Literal["limb", "joint", "none"]
# Every map has one cell to this many pixels each way.
STRIDE = 4
# The one trunk that is not timm's. It is always pretrained, and wholly frozen.
BLAZEPOSE = "blazepose"


def to_cells(pixels: Any) -> Any:
    """Of an array or a tensor."""
    return (pixels + 0.5) / STRIDE - 0.5


def to_pixels(cells: Any) -> Any:
    return (cells + 0.5) * STRIDE - 0.5


def fitted(size: tuple[int, ...], input_size: tuple[int, int]) -> tuple[tuple[int, int], float]:
    """An `input_size` in the orientation of a view of that size, and the scale that fits."""
    width, height = input_size if size[0] >= size[1] else input_size[::-1]
    return (width, height), min(width / size[0], height / size[1])


@dataclass(frozen=True)
class Extractor:
    """A trunk, and the way from it to maps at a quarter of the image's size."""

    trunk: str
    # SimpleBaseline's three transposed convolutions, HRNet's finest branch, or a light pyramid.
    decoder: Literal["deconvolution", "branch", "pyramid"]
    width: int
    frozen: tuple[str, ...] = ()  # modules of the trunk that keep their ImageNet weights
    # Transformer blocks in the pyramid. They see the whole crop, and so tell left from right.
    attention: int = 0
    # In their place, for images of any size: residual convolutions with these dilations.
    context: tuple[int, ...] = ()


@dataclass(frozen=True)
class LimbPreset:
    """The limb depth model. The last two fields are the paper's Tables 1 and 2."""

    name: str
    extractor: Extractor
    crop: tuple[int, int]  # width, height
    features: int  # maps beside the heatmaps: first the depth maps, then the hidden ones
    lifting: tuple[int, ...]  # channels of the three strided convolutions, then of the blocks
    depth_maps: DepthMaps = "limb"
    heatmaps: bool = True  # whether they are supervised


@dataclass(frozen=True)
class BackbonePreset:
    """FasterVoxelPose+'s backbone and its Depth Estimator."""

    name: str
    backbone: Extractor
    estimator: Extractor
    picture: tuple[int, int]  # the input's width and height, under its name in stored weights
    window: tuple[int, int]  # the part of an image that one training sample shows
    heatmap_sigma: float  # in cells
    # How much more a heatmap's peak counts than its background, beyond eq. 4's equal weights.
    peak_weight: float
    # The flip test: a run also infers each view mirrored, which helps with left and right.
    mirrored_too: bool = True
    # Whether heatmaps are logistic and learned by cross-entropy, which is much faster than eq. 4.
    logistic: bool = False
    # Of an image pyramid. Each level is half the size of the last, and finds people twice as large.
    levels: int = 1


_COMPACT = Extractor(BLAZEPOSE, "pyramid", 96)
_COMPACT_WIDE = replace(_COMPACT, context=(1, 2, 3, 1))
_SIMPLE_BASELINE = Extractor("resnet50.a1_in1k", "deconvolution", 256)
_LIMB_PAPER = LimbPreset("paper", _SIMPLE_BASELINE, (256, 256), 87, (128, 256, 256, 512))

LIMB_PRESETS = {
    "default": LimbPreset(
        "default", replace(_COMPACT, attention=2), (160, 256), 25, (64, 96, 128, 256)
    ),
    "paper": _LIMB_PAPER,
    "paper-hrnet": replace(
        _LIMB_PAPER, name="paper-hrnet", extractor=Extractor("hrnet_w32.ms_in1k", "branch", 32)
    ),
}
BACKBONE_PRESETS = {
    "default": BackbonePreset(
        "default",
        _COMPACT_WIDE,
        _COMPACT_WIDE,
        picture=(896, 512),
        window=(192, 256),
        heatmap_sigma=1.4,
        peak_weight=2.0,
        mirrored_too=False,
        logistic=True,
        levels=3,
    ),
    "paper": BackbonePreset(
        "paper",
        _SIMPLE_BASELINE,
        replace(_SIMPLE_BASELINE, trunk="resnet18.a1_in1k"),
        picture=(960, 512),
        window=(960, 512),
        heatmap_sigma=3.0,
        peak_weight=0.0,
        mirrored_too=False,
    ),
}
