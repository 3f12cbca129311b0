"""One camera's video: a file, or a GoPro's chapters, on the clock by which it was filmed."""

import warnings
from collections.abc import Generator, Sequence
from contextlib import closing
from copy import copy
from pathlib import Path
from typing import Self

import numpy as np

from kinevox.core.arrays import Floats
from kinevox.core.errors import KinevoxError
from kinevox.core.image import AnyImage
from kinevox.formats.clock import first_frame, resample
from kinevox.formats.footage import FootageFormat, files_in
from kinevox.formats.video.audio import Audio, joined, read_audio
from kinevox.formats.video.capture_rate import tagged_slowdown
from kinevox.formats.video.chapters import all_chapters, chapters, is_gopro, is_later_chapter
from kinevox.formats.video.conversion import Decoded
from kinevox.formats.video.source import ImageSource
from kinevox.formats.video.video_file import VideoFile

SUFFIXES = {
    *(".avi", ".h264", ".m2ts", ".m4v", ".mjpeg", ".mkv", ".mov"),
    *(".mp4", ".mpeg", ".mpg", ".mts", ".mxf", ".ts", ".webm", ".wmv"),
}


class Video:
    """Time runs from the first image. Frame n is the image nearest to n / fps."""

    def __init__(self, path: Path) -> None:
        self.path, self.files = path, tuple(chapters(path))
        first = VideoFile(path)
        self.size, self.stored_size = first.size, first.stored_size
        self.quarter_turns = first.presentation.quarter_turns
        self._slowdown = tagged_slowdown(first)
        self.fps = first.fps and first.fps * self._slowdown
        self._parts = [(0.0, first)]  # each file, and when it starts as they play
        for file in self.files[1:]:
            start_s, last = self._parts[-1]
            try:
                self._parts.append((start_s + _length_s(last), VideoFile(file)))
            except KinevoxError as error:  # as when the battery ran out
                warnings.warn(f"{error} The video ends before that chapter.", stacklevel=2)
                break

    def sped_up(self, factor: float) -> Self:
        video = copy(self)
        video._slowdown, video.fps = self._slowdown * factor, self.fps and self.fps * factor
        return video

    def times(self) -> Floats:
        played = np.concatenate([start_s + file.times() for start_s, file in self._parts])
        return np.asarray(played / self._slowdown)

    def numbers(self, fps: float, offset_s: float = 0) -> Sequence[int] | None:
        start_s, last = self._parts[-1]
        if not last.duration_s:
            return None
        end_s = offset_s + (start_s + last.duration_s) / self._slowdown
        return range(first_frame(offset_s * fps), round(end_s * fps))

    def read(
        self, frames: range, fps: float, offset_s: float = 0
    ) -> Generator[tuple[int, AnyImage], None, None]:
        start_s = max((frames.start - 1) / fps - offset_s, 0) * self._slowdown
        with closing(self._played_from(start_s, fps)) as timed:
            positions = (((time / self._slowdown + offset_s) * fps, each) for time, each in timed)
            for number, decoded in resample(positions):
                if number in frames:
                    yield number, decoded.image()
                if number + 1 >= frames.stop:
                    return

    def audio(self, max_s: float) -> Audio | None:
        tracks = []
        for played_s, file in self._parts:
            start_s = played_s / self._slowdown
            if start_s < max_s and (own := read_audio(file.path, max_s - start_s, self._slowdown)):
                tracks.append(Audio(own.samples, start_s + own.start_s))
        return joined(tracks) if tracks else None

    def _played_from(
        self, from_s: float, fps: float
    ) -> Generator[tuple[float, Decoded], None, None]:
        first = sum(start_s <= from_s for start_s, _ in self._parts) - 1
        for start_s, file in self._parts[first:]:
            with closing(file.decode_from(max(from_s - start_s, 0), fps)) as timed:
                for time, frame in timed:
                    yield start_s + time, Decoded(frame, file.presentation)


def files_of(path: Path) -> list[Path]:
    """A camera's file with its other chapters, or the videos in its folder."""
    return files_in(path, SUFFIXES) if path.is_dir() else all_chapters(path)


def _length_s(file: VideoFile) -> float:
    if not file.duration_s:
        raise KinevoxError(f"{file.path} does not say when its next chapter starts.")
    return file.duration_s


def _is_video(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES and not path.is_dir()


def _first_chapter(folder: Path) -> Path | None:
    """If the folder's videos are one GoPro recording."""
    firsts = [path for path in files_in(folder, SUFFIXES) if not is_later_chapter(path)]
    return firsts[0] if len(firsts) == 1 and is_gopro(firsts[0]) else None


FORMAT: FootageFormat[ImageSource] = FootageFormat(
    lambda path: _is_video(path) and not is_later_chapter(path), Video
)
# A file that the user names is a video even if it is a later chapter.
LONE: FootageFormat[ImageSource] = FootageFormat(_is_video, Video)
GOPRO_FOLDER: FootageFormat[ImageSource] = FootageFormat(
    lambda path: _first_chapter(path) is not None, lambda path: Video(_first_chapter(path) or path)
)
