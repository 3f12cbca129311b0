"""An image as its decoder left it. Networks take a few small crops, so little of it needs RGB."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from kinevox.core.arrays import Floats, Image

Levels: TypeAlias = NDArray[Any]  # bytes, or 16-bit words for deeper video


@dataclass(frozen=True)
class Presentation:
    """How a player shows stored pixels: stretched along their rows, mirrored, and then rotated."""

    quarter_turns: int = 0  # counter-clockwise
    mirrored: bool = False  # left to right
    pixel_aspect: float = 1  # a stored pixel's width over its height

    def rotated(self, size: tuple[int, int]) -> tuple[int, int]:
        """A width and a height, across the rotation in either direction."""
        return (size[1], size[0]) if self.quarter_turns % 2 else size

    def size(self, stored: tuple[int, int]) -> tuple[int, int]:
        """The displayed width and height."""
        return self.rotated((max(round(stored[0] * self.pixel_aspect), 1), stored[1]))

    def to_stored(self, stored: tuple[int, int]) -> Floats:
        """The matrix (3, 3) from displayed homogeneous pixels to stored ones."""
        width, height = self.rotated(self.size(stored))
        scale = stored[0] / width * (-1 if self.mirrored else 1)
        shift = (stored[0] - 1 - scale * (width - 1)) / 2  # the centre stays the centre
        matrix = np.array([[scale, 0, shift], [0, 1, 0], [0, 0, 1]])
        for _ in range(self.quarter_turns % 4):
            matrix = matrix @ [[0, -1, width - 1], [1, 0, 0], [0, 0, 1]]
            height, width = width, height
        return matrix

    def oriented(self, pixels: Levels) -> Levels:
        """Mirrored and rotated, but not stretched."""
        pixels = pixels[:, ::-1] if self.mirrored else pixels
        return np.ascontiguousarray(np.rot90(pixels, self.quarter_turns))


@dataclass(frozen=True, eq=False)
class Colours:
    """From a video's Y'CbCr levels to the RGB bytes of an ordinary display."""

    to_rgb: Floats  # (3, 4) from luma, blue, red and 1, to R'G'B' from 0 to 255
    bits: int = 8
    tone_map: Callable[[Levels], Image] | None = None  # from that R'G'B', if it is HDR

    def rgb(self, levels: Levels) -> Image:
        """Of levels (height, width, 3)."""
        import cv2

        if self._is_plain:
            return np.asarray(cv2.transform(levels, self.to_rgb), np.uint8)
        signal = cv2.transform(levels.astype(np.float32), self.to_rgb).clip(0, 255)
        return self.tone_map(signal) if self.tone_map else (signal + 0.5).astype(np.uint8)

    def grey(self, luma: Levels) -> Image:
        """A brightness in bytes."""
        return luma if self._is_plain else self._greys.take(luma, mode="clip")

    def levels_of(self, grey: int) -> Floats:
        """The levels (3,) that `rgb` shows as that grey."""
        if self._is_plain:
            return np.linalg.solve(self.to_rgb[:, :3], grey - self.to_rgb[:, 3])
        neutral = 2 ** (self.bits - 1)
        return np.array([self._greys.searchsorted(grey), neutral, neutral], float)

    @property
    def _is_plain(self) -> bool:
        return self.bits == 8 and not self.tone_map

    @cached_property
    def _greys(self) -> Image:
        ramp = np.full((1, 2**self.bits, 3), 2 ** (self.bits - 1))
        ramp[..., 0] = range(2**self.bits)
        return self.rgb(ramp)[0, :, 1].copy()


@dataclass(frozen=True, eq=False)
class YuvImage:
    """It has an RGB array's `shape` and `dtype`. `np.asarray` or an index gives those pixels."""

    luma: Levels  # (height, width) as stored
    chroma: tuple[Levels, Levels]  # blue and red, each as large as `luma` or smaller
    colours: Colours
    presentation: Presentation
    whole_rgb: Callable[[], Image]  # as displayed

    dtype = np.dtype(np.uint8)

    @property
    def shape(self) -> tuple[int, ...]:
        return (*self.presentation.size(self._stored_size)[::-1], 3)

    @cached_property
    def to_stored(self) -> Floats:
        """The matrix (3, 3) from the image's homogeneous pixels to those of `luma`."""
        return self.presentation.to_stored(self._stored_size)

    @property
    def _stored_size(self) -> tuple[int, int]:
        return self.luma.shape[1], self.luma.shape[0]

    @cached_property
    def _rgb(self) -> Image:
        return self.whole_rgb()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self._rgb, dtype, copy=copy)

    def __getitem__(self, index: Any) -> Any:
        return self._rgb[index]


AnyImage: TypeAlias = Image | YuvImage


def downscaled(pixels: Levels, size: tuple[int, ...]) -> Levels:
    """To a width and a height, with little aliasing."""
    import cv2

    # Area averaging is fast only by whole factors, so it halves, and interpolation does the rest.
    while pixels.shape[1] >= 2 * size[0] and pixels.shape[0] >= 2 * size[1]:
        pixels = np.asarray(cv2.resize(pixels, None, None, 0.5, 0.5, cv2.INTER_AREA))
    return np.asarray(cv2.resize(pixels, size))
