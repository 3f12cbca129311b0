"""What renders and data sets both give: parts of pictures, with the people in them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from kinevox.core.arrays import Floats, Mask
from kinevox.detectors.crop import Crop

# How far a crop strays from the one that frames its person: a track's crop by the first figure,
# and now and then a search's by the second.
_STRAY_SHARE = 0.25
_TURN_RADIANS = (0.15, 0.45)
_LOG_GROWTH = (0.08, 0.2)
_SHIFT = (0.025, 0.06)  # of its height


@dataclass(frozen=True, eq=False)
class CropBatch:
    """B pictures of one size, each with up to P people. NaN marks whatever is not known."""

    make: Callable[[torch.device], Tensor]  # (B, 3, H, W) from 0 to 1; small enough to pickle
    keypoints: Floats  # (B, P, 23, 2) pixels
    boxes: Floats  # (B, P, 4)
    joints: Floats  # (B, P, 23, 3) metres, on the picture's axes
    matrix: Floats  # (B, 3, 3) from those axes to pixels


class SampleSource(Protocol):
    """Random samples, which depend on nothing but the generator."""

    @property
    def name(self) -> str: ...

    @property
    def has_depth(self) -> bool: ...

    @property
    def joints(self) -> Mask:
        """(23,): those that it has labels for."""

    @property
    def epoch(self) -> int:
        """How many pictures count as one pass."""

    def crops(self, rng: np.random.Generator, count: int, size: tuple[int, int]) -> CropBatch:
        """One person to each, roughly framed, on the axes that look through its centre."""

    def windows(
        self, rng: np.random.Generator, count: int, size: tuple[int, int], whole: tuple[int, int]
    ) -> CropBatch:
        """Parts of views that were fitted into `whole`, with everybody in them."""


def jittered(rng: np.random.Generator, crop: Crop) -> Crop:
    """The crop turned, grown and moved at random."""
    far = int(rng.random() < _STRAY_SHARE)
    up = complex(*crop.up) * np.exp(
        complex(rng.normal(0, _LOG_GROWTH[far]), rng.normal(0, _TURN_RADIANS[far]))
    )
    centre = crop.centre + rng.normal(0, _SHIFT[far] * crop.height, 2)
    return Crop(crop.view, centre, np.array([up.real, up.imag]))


def padded(rows: Sequence[Floats]) -> Floats:
    """Each picture's people (P, ...) as one array (B, most, ...), filled up with NaN."""
    result = np.full((len(rows), max(1, *map(len, rows)), *rows[0].shape[1:]), np.nan)
    for target, row in zip(result, rows, strict=True):
        target[: len(row)] = row
    return result
