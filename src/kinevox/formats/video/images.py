"""A folder with an image for each frame, or one photo."""

from collections.abc import Generator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import numpy as np

from kinevox.core.arrays import Floats, Image
from kinevox.core.errors import KinevoxError
from kinevox.formats.clock import nearest_frame, shifted, within
from kinevox.formats.footage import FootageFormat, files_in
from kinevox.formats.names import numbered
from kinevox.formats.reading import read_bytes, reading
from kinevox.formats.video.container import open_container
from kinevox.formats.video.source import ImageSource, size_of

SUFFIXES = {".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
_LIMIT_MB = 500  # an uncompressed 8K image takes 100


class ImageSequence:
    """Images have no clock: the numbers in their names are the frames. A lone photo is frame 0."""

    fps: float | None = None
    quarter_turns = 0
    files: tuple[Path, ...]

    def __init__(self, path: Path) -> None:
        self.path, self.files = path, (path,)
        self._files = numbered(path, files_in(path, SUFFIXES)) if path.is_dir() else {0: path}
        self._numbers = np.fromiter(self._files, np.int64)
        self.size = self.stored_size = size_of(read_image(next(iter(self._files.values()))))

    def times(self) -> Floats:
        return np.zeros(0)

    def numbers(self, fps: float, offset_s: float = 0) -> Sequence[int]:
        return list(shifted(self._files, offset_s * fps))

    def read(
        self, frames: range, fps: float, offset_s: float = 0
    ) -> Generator[tuple[int, Image], None, None]:
        shift = nearest_frame(offset_s * fps)
        for own in within(self._numbers, range(frames.start - shift, frames.stop - shift)):
            yield own + shift, read_image(self._files[own])

    def audio(self, max_s: float) -> None:
        return None

    def sped_up(self, factor: float) -> Self:
        return self


def read_image(path: Path) -> Image:
    """An image as RGB, rotated by its EXIF orientation."""
    import cv2

    # OpenCV cannot open a path outside ASCII on Windows, so it is given the bytes.
    with reading(path, "an image"):
        data = read_bytes(path, _LIMIT_MB)
    try:
        return decode_image(data)
    except cv2.error as error:
        if "CV_IO_MAX_IMAGE" in str(error):
            raise KinevoxError(
                f"{path} has more than the limit of 2^30 pixels. Shrink it."
            ) from error
        raise KinevoxError(
            f"{path} is not a readable image. Restore it, or delete it to skip that frame."
        ) from error


def decode_image(data: bytes) -> Image:
    """An image file's bytes as RGB. Anything else raises `cv2.error`."""
    import cv2

    bgr: Any = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR)
    return np.asarray(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB), np.uint8)


def encode_image(image: Image, suffix: str, jpeg_quality: int | None = None) -> bytes:
    """An RGB image as the bytes of a file with that extension."""
    import cv2

    options = [cv2.IMWRITE_JPEG_QUALITY, jpeg_quality] if jpeg_quality else []
    return cv2.imencode(suffix, cv2.cvtColor(image, cv2.COLOR_RGB2BGR), options)[1].tobytes()


def equivalent_focal_mm(path: Path) -> float | None:
    """A photo's focal length on 35 mm film, if its EXIF tags give it."""
    if path.suffix.lower() not in (".jpg", ".jpeg") or not path.is_file():
        return None
    import av

    with (
        suppress(av.FFmpegError, ValueError),
        path.open("rb") as file,
        open_container(file, "mjpeg") as photo,
    ):
        for frame in photo.decode(video=0):
            return float(frame.metadata.get("ExifIFD/FocalLengthIn35mmFilm", 0)) or None
    return None


FORMAT: FootageFormat[ImageSource] = FootageFormat(
    lambda path: bool(files_in(path, SUFFIXES)), ImageSequence
)
PHOTO: FootageFormat[ImageSource] = FootageFormat(
    lambda path: path.suffix.lower() in SUFFIXES and path.is_file(), ImageSequence
)
