"""A data set's video, read in any order from frames that are cached beside it on demand."""

import os
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from kinevox.core.arrays import Image, Ints
from kinevox.core.camera import Camera
from kinevox.core.errors import KinevoxError
from kinevox.datasets.projected import LabelledTake, ProjectedView
from kinevox.formats.clock import ASSUMED_FPS
from kinevox.formats.video.images import encode_image, read_image
from kinevox.formats.video.source import ImageSource
from kinevox.formats.video.videos import Video
from kinevox.storage.atomic import replacing

FRAMES_FOLDER = "kinevox-frames"
# JPEG is a tenth of the size and decodes in any order. This loses less than a video's codec has.
JPEG_QUALITY = 92
# Cached at once. A seek decodes up to 250 frames in vain, and a worker waits for the block.
_BLOCK_FRAMES = 1000


def video_view(take: LabelledTake, camera: Camera, video: Video) -> ProjectedView:
    """The take's frames that a video has. Publishers' videos often end before their labels."""
    require_image_size(video.path, video.size, camera)
    frames = take.frames_seen(camera)
    if available := video.numbers(video.fps or ASSUMED_FPS):
        frames = frames[frames <= available[-1]]
    # With the file's size in the name, a video that is downloaded again starts afresh.
    name = f"{video.path.name}-{video.path.stat().st_size}"
    return ProjectedView(take, camera, frames, _FrameCache(video, frames, name).read)


def require_image_size(path: Path, size: tuple[int, int], camera: Camera) -> None:
    """The labels are in pixels, so they do not fit resized images."""
    if size != camera.size:
        raise KinevoxError(
            "{} is {}x{} pixels, and the labels of camera {} are for {}x{}. Use the original "
            "footage.".format(path, *size, camera.name, *camera.size)
        )


def read_frames(
    source: ImageSource, frames: Ints, fps: float, offset_s: float = 0
) -> Generator[tuple[int, Image], None, None]:
    """Those of some ascending frames that a source has, in one pass."""
    wanted = set(frames.tolist())
    span = range(frames[0], frames[-1] + 1, np.gcd.reduce(np.diff(frames)) or 1)
    with closing(source.read(span, fps, offset_s)) as images:
        yield from ((frame, np.asarray(image)) for frame, image in images if frame in wanted)


@dataclass(frozen=True, eq=False)
class _FrameCache:
    video: Video
    frames: Ints
    name: str

    def read(self, frame: int) -> Image:
        file, fps = self._file(frame), self.video.fps or ASSUMED_FPS
        if file.exists():
            return read_image(file)
        if not os.access(self.video.path.parent, os.W_OK):
            for _, image in read_frames(self.video, np.array([frame]), fps):
                return image
        else:
            block = self.frames[self.frames // _BLOCK_FRAMES == frame // _BLOCK_FRAMES]
            for number, image in read_frames(self.video, block, fps):
                with replacing(self._file(number)) as temporary:
                    temporary.write_bytes(encode_image(image, ".jpg", JPEG_QUALITY))
            if file.exists():
                return read_image(file)
        raise KinevoxError(f"{self.video.path} lacks frame {frame}. Download it again.")

    def _file(self, frame: int) -> Path:
        return self.video.path.parent / FRAMES_FOLDER / self.name / f"{frame:06}.jpg"
