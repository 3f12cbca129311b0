"""Reads all the cameras' images in parallel, with prefetching."""

import heapq
import math
import warnings
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from itertools import groupby
from threading import Semaphore

from kinevox.core.errors import KinevoxError
from kinevox.core.image import AnyImage
from kinevox.core.threads import CORES, ahead, spread
from kinevox.formats.footage import Footage
from kinevox.formats.video.source import ImageSource, size_of
from kinevox.formats.video.timestamps import with_logged_times
from kinevox.formats.video.video_file import LostIndex

_PREFETCH = 4  # for each camera: evens out key frames, at 3 to 6 MB an image in full HD
# Few decoders run at once. More would stall the networks and then leave a core idle.
_CAMERAS_PER_DECODER = 4


def open_image_sources(
    footage: Mapping[str, Footage[ImageSource]], needed: bool
) -> dict[str, ImageSource]:
    """Each camera's images. A video with no index is left out, unless nothing else remains."""
    opened = dict(zip(footage, spread(_open, footage.values()), strict=True))
    for error in opened.values():
        if isinstance(error, KinevoxError) and not isinstance(error, LostIndex):
            raise error
    sources = {name: own for name, own in opened.items() if not isinstance(own, KinevoxError)}
    lost = [error for error in opened.values() if isinstance(error, LostIndex)]
    for cause in lost:
        if needed and not sources:
            raise cause
        warnings.warn(f"{cause} It is left out.", stacklevel=2)
    return sources


def _open(footage: Footage[ImageSource]) -> ImageSource | KinevoxError:
    """The error is returned, so that which one is reported does not depend on the threads."""
    try:
        return with_logged_times(footage.open())
    except KinevoxError as error:
        return error


def read_together(
    sources: Sequence[ImageSource | None], frames: range, fps: float, offsets: Sequence[float]
) -> Generator[tuple[int, tuple[AnyImage | None, ...]], None, None]:
    """Each frame that any camera has, with an image or None for each view."""
    decoders = Semaphore(max(CORES - 1, math.ceil(len(sources) / _CAMERAS_PER_DECODER)))
    with ExitStack() as stack:
        streams = []
        for view, source in enumerate(sources):
            if source:
                decoded = stack.enter_context(closing(source.read(frames, fps, offsets[view])))
                checked = _throttled(view, _same_size(source, decoded), decoders)
                streams.append(stack.enter_context(closing(ahead(checked, _PREFETCH))))
        for number, group in groupby(heapq.merge(*streams), key=lambda item: item[0]):
            images = {view: image for _, view, image in group}
            yield number, tuple(map(images.get, range(len(sources))))


def _throttled(
    view: int, decoded: Iterator[tuple[int, AnyImage]], decoders: Semaphore
) -> Iterator[tuple[int, int, AnyImage]]:
    while True:
        with decoders:
            item = next(decoded, None)
        if item is None:
            return
        yield item[0], view, item[1]


def _same_size(
    source: ImageSource, decoded: Iterator[tuple[int, AnyImage]]
) -> Iterator[tuple[int, AnyImage]]:
    for number, image in decoded:
        if size_of(image) != source.size:
            raise KinevoxError(
                "{} changes from {}x{} to {}x{} pixels at frame {}. A calibration holds for one "
                "size: split the recording there.".format(
                    source.path, *source.size, *size_of(image), number
                )
            )
        yield number, image
