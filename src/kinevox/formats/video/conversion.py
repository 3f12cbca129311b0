"""A frame from PyAV, as a player would show it."""

import math
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import product
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from kinevox.core.arrays import Image
from kinevox.core.image import AnyImage, Colours, Levels, Presentation, YuvImage
from kinevox.formats.video.hdr import HLG, PQ, tone_map

if TYPE_CHECKING:
    from av import VideoFrame, VideoStream

# Nearly every camera's pixels: three planes of so many bits. Those with a "j" use their full range.
_PLANAR_BITS = {
    f"yuv{kind}{chroma}p{ending}": bits
    for kind, ending, bits in (("", "", 8), ("j", "", 8), ("", "10le", 10), ("", "12le", 12))
    for chroma in (420, 422, 444)
}
# Luma, blue and red of colours that RGB can show without clipping.
_LEVELS = np.array(list(product((90, 128, 166), (98, 128, 158), (98, 128, 158))))
_SWATCH_PX = 16
_BT709, _UNSPECIFIED, _BT2020 = 1, 2, 9  # as ITU-T H.273 numbers both primaries and matrices
_MAX_PIXEL_ASPECT = 4  # anamorphic lenses reach 2, and a tag far beyond that is damaged


@dataclass(frozen=True, eq=False)
class Decoded:
    """A frame whose pixels have not been touched yet."""

    frame: "VideoFrame"
    presentation: Presentation = field(default_factory=Presentation)

    @property
    def size(self) -> tuple[int, int]:
        """As displayed."""
        return self.presentation.size((self.frame.width, self.frame.height))

    @property
    def stored_size(self) -> tuple[int, int]:
        """Rotated as displayed, but before pixels that are not square are stretched."""
        return self.presentation.rotated((self.frame.width, self.frame.height))

    def image(self) -> AnyImage:
        """Its pixels are not copied if they need not be."""
        frame = self.frame
        if frame.format.name not in _PLANAR_BITS or frame.planes[0].line_size < 0:
            if frame.color_trc not in (HLG, PQ):
                return self._rgb()
            frame = self._reformatted("yuv444p12le")
        luma, blue, red = _planes(frame)
        return YuvImage(luma, (blue, red), _colours_of(frame), self.presentation, self._rgb)

    def _rgb(self) -> Image:
        width = self.presentation.rotated(self.size)[0]
        if self.frame.color_trc in (HLG, PQ):
            full = self._reformatted("yuv444p12le", width)
            rgb = _colours_of(full).rgb(np.dstack(_planes(full)))
        else:
            rgb = _bytes(self.frame.reformat(width, format="rgb24"))
        return self.presentation.oriented(rgb)

    def _reformatted(self, pixel_format: str, width: int | None = None) -> "VideoFrame":
        matrix = "bt2020" if self.frame.format.is_rgb else None
        return self.frame.reformat(width, format=pixel_format, dst_colorspace=matrix)


def pixel_aspect(stream: "VideoStream") -> float:
    """By the container, or else by the stream itself."""
    ratio = float(stream.sample_aspect_ratio or 1)
    return ratio if 1 / _MAX_PIXEL_ASPECT <= ratio <= _MAX_PIXEL_ASPECT else 1


def presentation_of(first: "VideoFrame", aspect: float) -> Presentation:
    """By the display matrix of a stream's first frame, which may be the only one to have it."""
    tag = first.side_data.get("DISPLAYMATRIX")
    if tag is None:
        return Presentation(pixel_aspect=aspect)
    # A pixel (x, y) is shown at (ax + cy, bx + dy).
    (a, b, _), (c, d, _), _ = np.frombuffer(bytes(tag), np.int32).reshape(3, 3).tolist()
    mirrored = a * d < b * c
    angle = math.atan2(b, -a) if mirrored else math.atan2(-b, a)
    return Presentation(round(math.degrees(angle) / 90), mirrored, aspect)


def _bytes(frame: "VideoFrame") -> Image:
    return np.asarray(frame.to_ndarray(format="rgb24"), np.uint8)


def _planes(frame: "VideoFrame") -> list[Levels]:
    kind = np.dtype(np.uint8 if _PLANAR_BITS[frame.format.name] == 8 else "<u2")
    return [
        np.ndarray(
            (p.height, p.width), kind, memoryview(cast(Any, p)), 0, (p.line_size, kind.itemsize)
        )
        for p in frame.planes
    ]


def _colours_of(frame: "VideoFrame") -> Colours:
    tags = frame.colorspace, frame.color_range, frame.color_trc, frame.color_primaries
    return _colours(frame.format.name, *tags)


@cache
def _colours(
    pixel_format: str, matrix: int, color_range: int, transfer: int, primaries: int
) -> Colours:
    """With FFmpeg's own conversion to RGB, measured, so that a crop matches the whole image."""
    from av import VideoFrame

    bits, hdr = _PLANAR_BITS[pixel_format], transfer in (HLG, PQ)
    levels = _LEVELS << (bits - 8)
    swatches = VideoFrame(_SWATCH_PX, _SWATCH_PX * len(levels), pixel_format)
    swatches.colorspace = _BT2020 if hdr and matrix == _UNSPECIFIED else matrix
    swatches.color_range = color_range
    for plane, own in zip(_planes(swatches), levels.T, strict=True):
        plane[:] = own.repeat(len(plane) // len(own))[:, None]
    # The fast conversion to bytes is a level or two dark, which tone mapping would magnify.
    rgb = swatches.to_ndarray(format="rgb48le") / 256 if hdr else _bytes(swatches)
    displayed = rgb[_SWATCH_PX // 2 :: _SWATCH_PX].mean(1)
    to_rgb = np.linalg.lstsq(np.insert(levels, 3, 1, axis=1), displayed, rcond=None)[0].T
    mapping = partial(tone_map, transfer=transfer, wide_gamut=primaries != _BT709)
    return Colours(to_rgb, bits, mapping if hdr else None)
