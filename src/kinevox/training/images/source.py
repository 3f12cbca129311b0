"""What renders and data sets both give: parts of images, with the people in them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from kinevox.core.arrays import Floats, Mask
from kinevox.detectors.crop import Crop

# The standard deviations of a crop's jitter: the first as in tracking, and now and then the second,
# as in a detector's proposal.
_LARGE_JITTER_FRACTION = 0.25
_ROTATION_RADIANS = (0.15, 0.45)
_LOG_SCALE = (0.08, 0.2)
_SHIFT = (0.025, 0.06)  # of its height


@dataclass(frozen=True, eq=False)
class CropBatch:
    """B images of one size, each with up to P people. NaN marks whatever is not known."""

    make: Callable[[torch.device], Tensor]  # (B, 3, H, W) from 0 to 1; small enough to pickle
    keypoints: Floats  # (B, P, 23, 2) pixels
    boxes: Floats  # (B, P, 4)
    joints: Floats  # (B, P, 23, 3) metres, on the image's axes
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
        """How many images count as one pass."""

    def crops(self, rng: np.random.Generator, count: int, size: tuple[int, int]) -> CropBatch:
        """One person to each, roughly framed, on the axes that look through its centre."""

    def windows(
        self, rng: np.random.Generator, count: int, size: tuple[int, int], whole: tuple[int, int]
    ) -> CropBatch:
        """Parts of views that were fitted into `whole`, with everybody in them."""


def jittered(rng: np.random.Generator, crop: Crop) -> Crop:
    """The crop rotated, scaled and translated at random."""
    large = int(rng.random() < _LARGE_JITTER_FRACTION)
    up = complex(*crop.up) * np.exp(
        complex(rng.normal(0, _LOG_SCALE[large]), rng.normal(0, _ROTATION_RADIANS[large]))
    )
    centre = crop.centre + rng.normal(0, _SHIFT[large] * crop.height, 2)
    return Crop(crop.view, centre, np.array([up.real, up.imag]))


def padded(rows: Sequence[Floats]) -> Floats:
    """Each image's people (P, ...) as one array (B, most, ...), filled up with NaN."""
    result = np.full((len(rows), max(1, *map(len, rows)), *rows[0].shape[1:]), np.nan)
    for target, row in zip(result, rows, strict=True):
        target[: len(row)] = row
    return result
