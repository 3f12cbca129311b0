"""A picture from PyAV, as it goes into a `Frame`."""

from functools import cache, partial
from itertools import product
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from kinevox.core.arrays import Floats, Image
from kinevox.core.picture import Picture, Planes

if TYPE_CHECKING:
    from av import VideoFrame

# Nearly every camera's pixels: three planes of bytes. The kinds with a "j" use their full range.
_PLANAR = {f"yuv{kind}{chroma}p" for kind in ("", "j") for chroma in (420, 422, 444)}
# Luma, blue and red of colours that RGB can show without clipping.
_LEVELS = np.array(list(product((90, 128, 166), (98, 128, 158), (98, 128, 158))))
_SWATCH_PX = 16


def picture_of(frame: "VideoFrame", quarter_turns: int = 0) -> Picture:
    """The frame, turned counter-clockwise. Its pixels are not copied if they need not be."""
    if frame.format.name not in _PLANAR or frame.planes[0].line_size < 0:
        return np.ascontiguousarray(np.rot90(_rgb(frame), quarter_turns))
    luma, blue, red = _planes(frame)
    to_rgb = _colours(frame.format.name, frame.colorspace, frame.color_range)
    return Planes(luma, (blue, red), to_rgb, quarter_turns, partial(_rgb, frame))


def _rgb(frame: "VideoFrame") -> Image:
    return np.asarray(frame.to_ndarray(format="rgb24"), np.uint8)


def _planes(frame: "VideoFrame") -> list[Image]:
    return [
        np.ndarray((p.height, p.width), np.uint8, memoryview(cast(Any, p)), 0, (p.line_size, 1))
        for p in frame.planes
    ]


@cache
def _colours(pixel_format: str, colorspace: int, color_range: int) -> Floats:
    """FFmpeg's own conversion (3, 4), measured, so that a crop matches the whole picture."""
    from av import VideoFrame

    swatches = VideoFrame(_SWATCH_PX, _SWATCH_PX * len(_LEVELS), pixel_format)
    swatches.colorspace, swatches.color_range = colorspace, color_range
    for plane, levels in zip(_planes(swatches), _LEVELS.T, strict=True):
        plane[:] = levels.repeat(len(plane) // len(levels))[:, None]
    colours = _rgb(swatches)[_SWATCH_PX // 2 :: _SWATCH_PX].mean(1)
    return np.linalg.lstsq(np.insert(_LEVELS, 3, 1, axis=1), colours, rcond=None)[0].T
