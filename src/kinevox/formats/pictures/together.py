"""Reads all the cameras' pictures side by side, a little ahead of whoever uses them."""

import heapq
import warnings
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from itertools import groupby

from kinevox.core.errors import KinevoxError
from kinevox.core.picture import Picture
from kinevox.core.threads import ahead, spread
from kinevox.formats.footage import Footage
from kinevox.formats.pictures.logged import with_logged_times
from kinevox.formats.pictures.source import PictureSource, size_of
from kinevox.formats.pictures.video import LostIndex

_PICTURES_AHEAD = 3  # for each camera: evens out key frames, at 3 to 6 MB a picture in full HD


def open_pictures(
    footage: Mapping[str, Footage[PictureSource]], needed: bool
) -> dict[str, PictureSource]:
    """Each camera's pictures. A video is used up to a break, even if that leaves nothing of it."""
    opened = dict(zip(footage, spread(_open, footage.values()), strict=True))
    for error in opened.values():
        if isinstance(error, KinevoxError) and not isinstance(error, LostIndex):
            raise error
    filmed = {name: own for name, own in opened.items() if not isinstance(own, KinevoxError)}
    lost = [error for error in opened.values() if isinstance(error, LostIndex)]
    for cause in lost:
        if needed and not filmed:
            raise cause
        warnings.warn(f"{cause} It is left out.", stacklevel=2)
    return filmed


def _open(footage: Footage[PictureSource]) -> PictureSource | KinevoxError:
    """The error is returned, so that which one is reported does not depend on the threads."""
    try:
        return with_logged_times(footage.open())
    except KinevoxError as error:
        return error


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
