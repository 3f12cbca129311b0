"""Reads all the cameras' pictures side by side, a little ahead of whoever uses them."""

import heapq
import warnings
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from itertools import groupby

from kinevox.core.errors import KinevoxError
from kinevox.core.picture import Picture
from kinevox.core.threads import ahead
from kinevox.formats.footage import Footage
from kinevox.formats.pictures.logged import with_logged_times
from kinevox.formats.pictures.source import PictureSource, size_of
from kinevox.formats.pictures.video import LostIndex

_PICTURES_AHEAD = 3  # for each camera: evens out key frames, at 3 to 6 MB a picture in full HD


def open_pictures(
    footage: Mapping[str, Footage[PictureSource]], needed: bool
) -> dict[str, PictureSource]:
    """Each camera's pictures. A video is used up to a break, even if that leaves nothing of it."""
    filmed, lost = {}, []
    for name, item in footage.items():
        try:
            filmed[name] = with_logged_times(item.open())
        except LostIndex as error:
            lost.append(error)
    for cause in lost:
        if needed and not filmed:
            raise cause
        warnings.warn(f"{cause} It is left out.", stacklevel=2)
    return filmed


def read_together(
    sources: Sequence[PictureSource | None], frames: range, fps: float, offsets: Sequence[float]
) -> Generator[tuple[int, tuple[Picture | None, ...]], None, None]:
    """Each frame that any camera has, with a picture or None for each view."""
    with ExitStack() as stack:
        streams = [
            stack.enter_context(closing(_read_ahead(view, source, frames, fps, offsets[view])))
            for view, source in enumerate(sources)
            if source
        ]
        for number, group in groupby(heapq.merge(*streams), key=lambda item: item[0]):
            images = {view: image for _, view, image in group}
            yield number, tuple(map(images.get, range(len(sources))))


def _read_ahead(
    view: int, source: PictureSource, frames: range, fps: float, offset_s: float
) -> Generator[tuple[int, int, Picture], None, None]:
    with (
        closing(source.read(frames, fps, offset_s)) as pictures,
        closing(ahead(_same_size(source, pictures), _PICTURES_AHEAD)) as checked,
    ):
        yield from ((number, view, image) for number, image in checked)


def _same_size(
    source: PictureSource, pictures: Iterator[tuple[int, Picture]]
) -> Iterator[tuple[int, Picture]]:
    for number, image in pictures:
        if size_of(image) != source.size:
            raise KinevoxError(
                "{} changes from {}x{} to {}x{} pixels at frame {}. A calibration holds for one "
                "size: split the recording there.".format(
                    source.path, *source.size, *size_of(image), number
                )
            )
        yield number, image
