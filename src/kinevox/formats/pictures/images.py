"""A folder with an image for each frame, or one photo."""

from collections.abc import Generator, Sequence
from pathlib import Path

import numpy as np

from kinevox.core.arrays import Image
from kinevox.core.errors import KinevoxError
from kinevox.formats.clock import shifted
from kinevox.formats.footage import FootageFormat, files_in
from kinevox.formats.names import numbered
from kinevox.formats.pictures.source import PictureSource, size_of
from kinevox.formats.reading import read_bytes, reading

SUFFIXES = {".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
_LIMIT_MB = 500  # an uncompressed 8K picture takes 100


class Images:
    """Images have no clock: the numbers in their names are the frames. A lone photo is frame 0."""

    fps: float | None = None

    def __init__(self, path: Path) -> None:
        self.path = path
        self._files = numbered(path, files_in(path, SUFFIXES)) if path.is_dir() else {0: path}
        self.size = size_of(read_image(next(iter(self._files.values()))))

    def numbers(self, fps: float, offset_s: float = 0) -> Sequence[int]:
        return list(shifted(self._files, offset_s * fps))

    def read(
        self, frames: range, fps: float, offset_s: float = 0
    ) -> Generator[tuple[int, Image], None, None]:
        for number, own in shifted(self._files, offset_s * fps).items():
            if number in frames:
                yield number, read_image(self._files[own])


def read_image(path: Path) -> Image:
    """An image as RGB, turned as its EXIF tag says."""
    import cv2

    # OpenCV cannot open a path outside ASCII on Windows, so it is given the bytes.
    with reading(path, "an image"):
        data = np.frombuffer(read_bytes(path, _LIMIT_MB), np.uint8)
    try:
        image = cv2.imdecode(data, cv2.IMREAD_COLOR)
    except cv2.error:
        image = None
    if image is None:
        raise KinevoxError(
            f"{path} is not a readable image. Restore it, or delete it to skip that frame."
        )
    return np.asarray(cv2.cvtColor(image, cv2.COLOR_BGR2RGB), np.uint8)


FORMAT: FootageFormat[PictureSource] = FootageFormat(
    lambda path: bool(files_in(path, SUFFIXES)), Images
)
PHOTO: FootageFormat[PictureSource] = FootageFormat(
    lambda path: path.suffix.lower() in SUFFIXES, Images
)
