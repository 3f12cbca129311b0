"""A recording: a calibration, and each camera's pictures or keypoints, frame by frame."""

import math
import statistics
import warnings
from collections import Counter
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from kinevox.core.arrays import Mask
from kinevox.core.camera import Camera
from kinevox.core.errors import KinevoxError
from kinevox.core.frame import Frame
from kinevox.core.rig import Rig
from kinevox.core.sighting import Sightings
from kinevox.core.skeleton import JOINTS
from kinevox.formats.contents import find_contents
from kinevox.formats.keypoints.view import KeypointView, open_views
from kinevox.formats.names import LARGEST_FRAME_NUMBER
from kinevox.formats.pictures.source import PictureSource
from kinevox.formats.pictures.together import read_together
from kinevox.formats.sizes import fit_to_pictures, require_keypoints_inside, widen_to_keypoints

ASSUMED_FPS = 30.0
_SAME_RATE = 0.002  # as a share: people say 30 for 29.97


@dataclass(frozen=True, eq=False)
class Recording:
    """Made by `open_recording`. It holds no file open, and can be read any number of times."""

    rig: Rig
    fps: float
    fps_assumed: bool
    sources: dict[str, str]  # camera name to the file or folder that it is read from
    _keypoints: tuple[KeypointView, ...]  # one for each view, or none
    _pictures: tuple[PictureSource | None, ...]  # one for each view

    @property
    def has_images(self) -> bool:
        """Whether there are pictures to show. They need a detector only if `joints` is None."""
        return any(self._pictures)

    @property
    def joints(self) -> Mask | None:
        """(23,): the joints that the keypoint files have. None if frames hold pictures instead."""
        if not self._keypoints:
            return None
        masks = [view.layout.joints for view in self._keypoints if view.layout]
        return np.any(masks, axis=0) if masks else np.ones(JOINTS, bool)

    @cached_property
    def numbers(self) -> Sequence[int] | None:
        """The frames, ascending. For videos, as their headers have it; None if one does not say."""
        by_view = self._numbers_by_view()
        return None if by_view is None else sorted(set().union(*by_view))

    def count(self, start: int | None = None, stop: int | None = None) -> int | None:
        """How many frames `frames` should give, if that is known without decoding."""
        return None if self.numbers is None else len(self._numbers_in(_span(start, stop)))

    def frames(
        self, start: int | None = None, stop: int | None = None, *, images: bool = False
    ) -> Generator[Frame, None, None]:
        """The frames from `start` up to but not including `stop`, by the source's own numbers.

        They hold sightings if the recording has keypoints, and pictures otherwise. With
        `images`, sightings come with whatever pictures there are.
        """
        span = _span(start, stop)
        if not self._keypoints:
            return self._picture_frames(span)
        numbers = self._numbers_in(span)
        if images and numbers:
            return self._illustrated_frames(numbers)
        return (self._keypoint_frame(number) for number in numbers)

    def _numbers_in(self, span: range) -> list[int]:
        return [number for number in self.numbers or () if number in span]

    def _numbers_by_view(self) -> list[Sequence[int]] | None:
        if self._keypoints:
            return [
                [round(own / pace) for own in view.source.numbers]
                if pace != 1
                else view.source.numbers
                for view, pace in zip(self._keypoints, self._paces, strict=True)
            ]
        stated = [source.numbers(self.fps) for source in self._pictures if source]
        known = [numbers for numbers in stated if numbers is not None]
        return known if len(known) == len(stated) else None

    @cached_property
    def _paces(self) -> list[float]:
        """For each view, its own frames to one of the recording's: keypoints follow their video."""
        return [source.fps / self.fps if source and source.fps else 1 for source in self._pictures]

    def _picture_frames(self, span: range) -> Generator[Frame, None, None]:
        with closing(read_together(self._pictures, span, self.fps)) as moments:
            for number, images in moments:
                absent = frozenset(view for view, image in enumerate(images) if image is None)
                yield Frame(number, number / self.fps, images, absent=absent)

    def _keypoint_frame(self, number: int) -> Frame:
        by_view = {}
        for index, (view, pace) in enumerate(zip(self._keypoints, self._paces, strict=True)):
            own = number if pace == 1 else round(number * pace)
            # A slower camera has nothing for the moments between its own frames.
            if (pace == 1 or round(own / pace) == number) and (
                people := view.people(own)
            ) is not None:
                by_view[index] = people
        people = np.concatenate([np.zeros((0, JOINTS, 3)), *by_view.values()])
        views = np.repeat(np.array(list(by_view), int), [len(rows) for rows in by_view.values()])
        sightings = Sightings.in_view(0, people[..., :2].copy(), people[..., 2].copy())
        absent = frozenset(range(len(self.rig))).difference(by_view)
        return Frame(number, number / self.fps, (), replace(sightings, view=views), absent)

    def _illustrated_frames(self, numbers: Sequence[int]) -> Generator[Frame, None, None]:
        with closing(self._picture_frames(range(numbers[0], numbers[-1] + 1))) as filmed:
            shot = next(filmed, None)
            for number in numbers:
                while shot and shot.number < number:
                    shot = next(filmed, None)
                images = shot.images if shot and shot.number == number else (None,) * len(self.rig)
                yield replace(self._keypoint_frame(number), images=images)


def open_recording(
    path: Path,
    *,
    calibration: Path | None = None,
    cameras: Sequence[str] | None = None,
    fps: float | None = None,
    prefer_images: bool = False,
) -> Recording:
    """The recording in a folder.

    `calibration` replaces the folder's own, and `cameras` picks some of its names. `fps` is for
    input with no clock. Keypoint files win over pictures unless `prefer_images` is set.
    """
    contents = find_contents(path, calibration, cameras, prefer_images)
    names = [camera.name for camera in contents.cameras]
    pictures = {name: footage.open() for name, footage in contents.pictures.items()}
    views = open_views([contents.keypoints[name].open() for name in names if contents.keypoints])
    keypoints = dict(zip(names, views, strict=False))
    sized = tuple(
        _sized(c, contents.calibration.states_size, pictures.get(c.name), keypoints.get(c.name))
        for c in contents.cameras
    )
    rate = _rate(path, [source.fps for source in pictures.values() if source.fps], fps)
    recording = Recording(
        Rig(sized, contents.calibration.rig.to_upright),
        rate or ASSUMED_FPS,
        rate is None,
        {name: str((contents.keypoints or contents.pictures)[name].path) for name in names},
        tuple(views),
        tuple(map(pictures.get, names)),
    )
    _require_shared_frames(path, recording._numbers_by_view() or [])
    return recording


def _span(start: int | None, stop: int | None) -> range:
    return range(start or 0, LARGEST_FRAME_NUMBER + 1 if stop is None else stop)


def _sized(
    camera: Camera, stated: bool, pictures: PictureSource | None, keypoints: KeypointView | None
) -> Camera:
    if pictures and stated:
        camera = fit_to_pictures(camera, pictures.size, pictures.path)
    elif pictures:
        camera = replace(camera, size=pictures.size)
    elif keypoints and not stated:
        camera = widen_to_keypoints(camera, keypoints.sample_px)
    if keypoints:
        require_keypoints_inside(camera, keypoints.sample_px, keypoints.source.path)
    return camera


def _rate(path: Path, clocks: Sequence[float], given: float | None) -> float | None:
    """The rate that most videos have (the slowest, in a tie), or else the one given."""
    if given is not None and not 0 < given < math.inf:
        raise KinevoxError(f"{given} is no frame rate. Give --fps a positive number.")
    if not clocks:
        return given
    rate = min(statistics.multimode(clocks))
    if given and not math.isclose(given, rate, rel_tol=_SAME_RATE):
        warnings.warn(
            f"The videos in {path} run at {rate:g} fps by their own clock, so {given:g} is ignored.",
            stacklevel=3,
        )
    return rate


def _require_shared_frames(path: Path, by_view: Sequence[Sequence[int]]) -> None:
    """Files numbered by each camera's own counter would never be seen together."""
    running = [numbers for numbers in by_view if numbers]
    cameras_at = Counter(number for numbers in running for number in set(numbers))
    if len(running) > 1 and max(cameras_at.values()) == 1:
        starts = ", ".join(str(numbers[0]) for numbers in running)
        raise KinevoxError(
            f"No two cameras in {path} share a frame number: they start at {starts}. "
            "Give the files of one moment the same number."
        )
