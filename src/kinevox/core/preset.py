"""The settings that a set of weights is trained with, and must therefore be run with."""

from dataclasses import dataclass, replace
from typing import Literal

from kinevox.core.errors import KinevoxError

DecayMode = Literal["none", "root", "joint"]


@dataclass(frozen=True)
class Decay:
    """How a ray fades with depth (FasterVoxelPose+, eq. 1)."""

    mode: DecayMode = "joint"
    sigma_m: float = 0.2  # the "root" mode's fixed sigma
    # Depth is range along the ray, which suits wide lenses, or distance to the camera's plane.
    along_ray: bool = True
    # The share of a ray that fades five times more slowly, so that a wrong depth cannot veto
    # what two rays agree on.
    tail: float = 0.3

    def __post_init__(self) -> None:
        if not (self.sigma_m > 0 and 0 <= self.tail <= 1):
            raise ValueError(f"{self} is no decay that kinevox knows")


@dataclass(frozen=True)
class Edn:
    """An Encoder-Decoder Network's shape. The last three fields are the paper's Table 4."""

    widths: tuple[int, ...]  # channels of the four stages
    blocks: tuple[int, ...]  # blocks in each
    expansion: int = 2
    inverted_bottleneck: bool = True
    parallel_decoder: bool = True
    kernel: int = 7


@dataclass(frozen=True)
class Preset:
    """Everything that the voxel stage and its networks must agree on."""

    name: str
    decay: Decay
    depth_width: int  # of the depth network's hidden layers
    tile_shape: tuple[int, ...]  # voxels of one tile of the search for people
    tile_voxel_m: float
    detection: Edn
    cube_voxels: int  # along each side of a person's cube
    cube_m: float
    localisation: Edn
    # A second pass: a person's cube grows with their size, and rays fade around the place that all
    # their views and their track have settled. Without it they fade as the search saw them.
    settle: bool
    # Whether a cube holds its person's rays alone. Otherwise only the box keeps people apart.
    # Unless it is given, it goes with the second pass.
    exclude_others: bool | None = None
    # Whether the search's first round goes without the second pass. Rays that association has
    # already triangulated leave the Human Detection Network nothing to decide.
    unsettled_first: bool = False

    @property
    def own_rays(self) -> bool:
        return self.settle if self.exclude_others is None else self.exclude_others


_DEFAULT = Preset(
    name="default",
    decay=Decay(),
    depth_width=384,
    tile_shape=(32, 32, 16),
    tile_voxel_m=0.125,
    detection=Edn(widths=(16, 24, 32, 32), blocks=(1, 1, 1, 1)),
    cube_voxels=24,
    cube_m=2.3,
    localisation=Edn(widths=(24, 48, 80, 80), blocks=(1, 1, 1, 1)),
    settle=True,
    unsettled_first=True,
)
_PAPER_EDN = Edn(widths=(32, 64, 128, 128), blocks=(1, 2, 2, 2), expansion=4)
PRESETS = {
    "default": _DEFAULT,
    "paper": replace(
        _DEFAULT,
        name="paper",
        decay=Decay(mode="root", sigma_m=0.2, along_ray=False, tail=0.0),
        tile_shape=(80, 80, 20),
        tile_voxel_m=0.1,
        detection=_PAPER_EDN,
        cube_voxels=64,
        cube_m=2.0,
        localisation=_PAPER_EDN,
        settle=False,
    ),
}

# The rows of the paper's Table 4: inverted bottlenecks, the parallel decoder, the kernel's size.
EDN_ROWS = {
    "a": (False, False, 3),
    "b": (True, False, 3),
    "c": (True, True, 3),
    "d": (True, True, 5),
    "e": (True, True, 7),
    "f": (True, True, 9),
}


def with_decay(preset: Preset, mode: DecayMode | None, sigma_m: float | None = None) -> Preset:
    """Another decay. A sigma alone means the root decay, which as in the paper has no tail."""
    if sigma_m is not None and mode not in (None, "root"):
        raise KinevoxError(
            f"Only the root decay has a fixed sigma, not {mode!r}. Leave one of them out."
        )
    if mode is None and sigma_m is None:
        return preset
    tail = Decay.tail if mode == "joint" else 0.0
    return replace(
        preset, decay=Decay(mode or "root", sigma_m or Decay.sigma_m, preset.decay.along_ray, tail)
    )


def with_edn(preset: Preset, row: str | None) -> Preset:
    """Both EDNs as in a row of the paper's Table 4."""
    if row is None:
        return preset
    detection, localisation = (
        Edn(edn.widths, edn.blocks, edn.expansion, *EDN_ROWS[row])
        for edn in (preset.detection, preset.localisation)
    )
    return replace(preset, detection=detection, localisation=localisation)


@dataclass(frozen=True)
class MotionPreset:
    """The motion prior's network."""

    name: str = "default"
    width: int = 192
