"""Footage that was filmed on its side with no rotation tag, as if it had one."""

from collections.abc import Generator
from contextlib import closing
from dataclasses import replace

import numpy as np

from kinevox.core.errors import KinevoxError
from kinevox.core.image import AnyImage, Presentation, YuvImage
from kinevox.formats.video.source import ImageSource


def checked_rotation(degrees: float) -> int:
    """As 0, 90, 180 or 270."""
    if degrees % 90:
        raise KinevoxError(f"Cannot rotate by {degrees} degrees. Give 90, 180 or 270, clockwise.")
    return int(degrees % 360)


def rotated(source: ImageSource, degrees: int) -> ImageSource:
    """Clockwise, from how a player shows it."""
    return _Rotated(source, degrees) if degrees else source


class _Rotated:
    def __init__(self, source: ImageSource, degrees: int) -> None:
        self._source, self._degrees, self._turn = source, degrees, Presentation(-degrees // 90 % 4)
        self.size, self.stored_size = map(self._turn.rotated, (source.size, source.stored_size))
        self.quarter_turns = (source.quarter_turns + self._turn.quarter_turns) % 4
        self.path, self.files, self.fps = source.path, source.files, source.fps
        self.times, self.numbers, self.audio = source.times, source.numbers, source.audio

    def read(
        self, frames: range, fps: float, offset_s: float = 0
    ) -> Generator[tuple[int, AnyImage], None, None]:
        with closing(self._source.read(frames, fps, offset_s)) as images:
            for number, image in images:
                yield number, self._turned(image)

    def sped_up(self, factor: float) -> ImageSource:
        return rotated(self._source.sped_up(factor), self._degrees)

    def _turned(self, image: AnyImage) -> AnyImage:
        if not isinstance(image, YuvImage):
            return self._turn.oriented(image)
        turns = image.presentation.quarter_turns + self._turn.quarter_turns
        return replace(
            image,
            presentation=replace(image.presentation, quarter_turns=turns),
            whole_rgb=lambda: self._turn.oriented(np.asarray(image)),
        )
