"""A picture as its decoder left it. Networks read a few small crops, so little of it needs RGB."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from kinevox.core.arrays import Floats, Image


@dataclass(frozen=True, eq=False)
class Planes:
    """It has an RGB array's `shape` and `dtype`. `np.asarray` or an index gives those pixels."""

    luma: Image  # (height, width) as stored, before any turn
    chroma: tuple[Image, Image]  # blue and red, each as large as `luma` or smaller
    to_rgb: Floats  # (3, 4) from luma, blue, red and 1
    quarter_turns: int  # counter-clockwise, from what is stored to the picture
    stored_rgb: Callable[[], Image]

    dtype = np.dtype(np.uint8)

    @property
    def shape(self) -> tuple[int, ...]:
        return (*self.luma.shape[:: -1 if self.quarter_turns % 2 else 1], 3)

    @cached_property
    def to_stored(self) -> Floats:
        """The matrix (3, 3) from the picture's homogeneous pixels to those of `luma`."""
        matrix, (height, width) = np.eye(3), self.luma.shape
        for _ in range(self.quarter_turns % 4):
            matrix = matrix @ [[0, -1, width - 1], [1, 0, 0], [0, 0, 1]]
            height, width = width, height
        return matrix

    @cached_property
    def _rgb(self) -> Image:
        return np.ascontiguousarray(np.rot90(self.stored_rgb(), self.quarter_turns))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self._rgb, dtype, copy=copy)

    def __getitem__(self, index: Any) -> Any:
        return self._rgb[index]


Picture: TypeAlias = Image | Planes
