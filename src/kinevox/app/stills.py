"""Footage for the page, as a JPEG of each camera in one frame.

The run's own readers decode it. So whatever kinevox reads shows in any browser, and each image is
the very one that the frame's skeletons were found in, whatever the rotation, offset or rate.
"""

import threading
from collections import OrderedDict
from collections.abc import Generator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from kinevox.app.folder import Folder
from kinevox.core.camera import Camera
from kinevox.core.errors import KinevoxError
from kinevox.core.frame import Frame
from kinevox.core.result import Result
from kinevox.display.backdrop import backdrop
from kinevox.formats.exports.origin import find_recording, footage
from kinevox.formats.recording import Recording
from kinevox.formats.video.images import encode_image
from kinevox.formats.video.source import limited_size

_LONE_SIDE_PX, _JPEG_QUALITY = 1100, 80  # several cameras share as many pixels as a lone one has
_SMALLEST_SIDE_PX = 320
_TAKE_DEPTH = 5  # folders between a take and its footage, at most
_KEPT_FRAMES = 400  # of about 150 kB
# A seek decodes from the key frame before. So this many frames are rather decoded and skipped,
# and a short step back also fetches the frames that the next steps will want.
_SKIPPED_FRAMES, _BACK_FRAMES = 60, 12


def jpegs(frame: Frame, cameras: Sequence[Camera]) -> dict[str, np.ndarray]:
    """As arrays to `pack`."""
    side = max(round(_LONE_SIDE_PX / len(cameras) ** 0.35), _SMALLEST_SIDE_PX)
    images = (
        backdrop(frame, view, camera, limited_size(camera.size, side))
        for view, camera in enumerate(cameras)
    )
    return {
        f"image{view}": np.frombuffer(encode_image(image, ".jpg", _JPEG_QUALITY), np.uint8)
        for view, image in enumerate(images)
    }


def recording_in(folder: Folder, result: Result) -> Recording | None:
    """The result's recording, if the folder holds it."""
    sources = [Path(source) for source in result.metadata.sources.values()]
    if not sources or not all(folder.holds(path) and path.exists() for path in sources):
        return None
    for place in [*sources * (len(sources) == 1), *sources[0].parents[:_TAKE_DEPTH]]:
        with suppress(KinevoxError):
            if not folder.inherits_from_outside(folder.sealed(place)):
                return find_recording(result, place)
    return None


class Stills:
    """Any of a result's frames, and fastest in order."""

    def __init__(self, result: Result, recording: Recording | None) -> None:
        self._result, self.recording = result, recording
        self._lock = threading.Lock()
        self._kept: OrderedDict[int, dict[str, np.ndarray]] = OrderedDict()
        self._frames: Generator[Frame, None, None] | None = None
        self._next = self._last = 0  # places among the processed frames

    def of(self, number: int) -> dict[str, np.ndarray]:
        numbers = self._result.processed_frames
        place = int(numbers.searchsorted(number))
        if number not in numbers[place : place + 1]:
            raise KinevoxError(f"The result has no frame {number}.")
        with self._lock:
            if place not in self._kept:
                back = _BACK_FRAMES if 0 < self._last - place <= _BACK_FRAMES else 0
                self._decode(max(place - back, 0), place)
            self._last = place
            return self._kept[place]

    def close(self) -> None:
        with self._lock:
            if self._frames:
                self._frames.close()
            self._frames = None

    def _decode(self, first: int, last: int) -> None:
        frames, self._frames = self._frames, None  # one that raises is of no more use
        if not (frames and 0 <= first - self._next <= _SKIPPED_FRAMES):
            if frames:
                frames.close()
            numbers = self._result.processed_frames[first:]
            frames, self._next = footage(self._result, self.recording, numbers), first
        for place, frame in zip(range(self._next, last + 1), frames, strict=False):
            if place >= first:
                self._kept[place] = jpegs(frame, self._result.metadata.rig.cameras)
                self._kept.move_to_end(place)
        self._frames, self._next = frames, last + 1
        while len(self._kept) > _KEPT_FRAMES:
            self._kept.popitem(last=False)
