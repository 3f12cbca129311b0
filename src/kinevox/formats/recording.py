"""A recording: a calibration, and each camera's pictures or keypoints, frame by frame."""

from collections.abc import Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from kinevox.core.arrays import Mask
from kinevox.core.errors import KinevoxError
from kinevox.core.frame import Frame
from kinevox.core.rig import Rig
from kinevox.core.sighting import Sightings
from kinevox.core.skeleton import JOINTS
from kinevox.formats.assumed import assumed_rig
from kinevox.formats.clock import ASSUMED_FPS, checked_offset, common_rate
from kinevox.formats.contents import Contents, find_contents
from kinevox.formats.keypoints.layouts import layout_named
from kinevox.formats.keypoints.source import KeypointSource, Retimed
from kinevox.formats.keypoints.view import KeypointView, open_views
from kinevox.formats.names import LARGEST_FRAME_NUMBER
from kinevox.formats.pictures.source import PictureSource
from kinevox.formats.pictures.together import read_together
from kinevox.formats.sizes import fit_size


@dataclass(frozen=True, eq=False)
class Recording:
    """Made by `open_recording`. It holds no file open, and can be read any number of times."""

    rig: Rig
    fps: float
    fps_assumed: bool
    # For each view: the time on the first camera's clock, in seconds, of that camera's frame 0.
    offsets: tuple[float, ...]
    sources: dict[str, str]  # camera name to the file or folder that it is read from
    videos: tuple[
        Path, ...
    ]  # every camera's, also those not in use, so that no output replaces one
    # The frames, ascending. For videos, as their headers have it; None if one does not say.
    numbers: Sequence[int] | None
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

    def _picture_frames(self, span: range) -> Generator[Frame, None, None]:
        with closing(read_together(self._pictures, span, self.fps, self.offsets)) as moments:
            for number, images in moments:
                yield Frame(number, number / self.fps, images, absent=_absent(images))

    def _keypoint_frame(self, number: int) -> Frame:
        by_view = [view.people(number) for view in self._keypoints]
        sightings = Sightings.join(
            [
                Sightings.in_view(view, people[..., :2], people[..., 2])
                for view, people in enumerate(by_view)
                if people is not None
            ]
        )
        return Frame(number, number / self.fps, sightings=sightings, absent=_absent(by_view))

    def _illustrated_frames(self, numbers: Sequence[int]) -> Generator[Frame, None, None]:
        with closing(self._picture_frames(range(numbers[0], numbers[-1] + 1))) as filmed:
            shot = next(filmed, None)
            for number in numbers:
                while shot and shot.number < number:
                    shot = next(filmed, None)
                images = shot.images if shot and shot.number == number else (None,) * len(self.rig)
                yield replace(self._keypoint_frame(number), images=images)


def open_recording(
    path: Path | str,
    *,
    calibration: Path | str | None = None,
    cameras: Sequence[str] | None = None,
    fps: float | None = None,
    prefer_images: bool = False,
    skeleton: str | None = None,
    offsets: Mapping[str, float] | None = None,
    uncalibrated: bool = False,
    image_size: tuple[int, int] | None = None,
) -> Recording:
    """The recording in a folder, or one video or one photo.

    `calibration` replaces the folder's own, and `cameras` picks some of its names. `fps` is for
    input with no clock. Keypoint files win over pictures unless `prefer_images` is set, and
    `skeleton` names the order of their points. `offsets` replace the calibration's, by camera name.

    With `uncalibrated`, any calibration is ignored: the cameras are named after their footage and
    have stand-in lenses and poses. `image_size` is then that of keypoints that have no pictures.
    """
    path = Path(path)
    contents = find_contents(
        path, Path(calibration) if calibration else None, cameras, prefer_images, uncalibrated
    )
    names = contents.names
    starts = _offsets(contents, offsets or {})
    filmed = {name: footage.open() for name, footage in contents.pictures.items()}
    known_fps = common_rate(path, [source.fps for source in filmed.values() if source.fps], fps)
    rate = known_fps or ASSUMED_FPS
    detected = [
        _retimed(contents.keypoints[name].open(), filmed.get(name), rate, starts[name])
        for name in names
        if contents.keypoints
    ]
    layout = layout_named(skeleton) if skeleton else None
    views = dict(zip(names, open_views(detected, layout), strict=False))
    if contents.calibration:
        entries = contents.calibration.entries
        sized = (fit_size(entries[name], filmed.get(name), views.get(name)) for name in names)
        rig = replace(contents.calibration.rig, cameras=tuple(sized))
    else:
        rig = assumed_rig(names, filmed, views, image_size, alone=path.is_file())
    filmed_numbers = [source.numbers(rate, starts[name]) for name, source in filmed.items()]
    return Recording(
        rig=rig,
        fps=rate,
        fps_assumed=known_fps is None,
        offsets=tuple(starts.values()),
        sources={name: str((contents.keypoints or contents.pictures)[name].path) for name in names},
        videos=contents.videos,
        numbers=_all_numbers(path, [source.numbers for source in detected] or filmed_numbers),
        _keypoints=tuple(views.values()),
        _pictures=tuple(map(filmed.get, names)),
    )


def _span(start: int | None, stop: int | None) -> range:
    return range(start or 0, LARGEST_FRAME_NUMBER + 1 if stop is None else stop)


def _absent(by_view: Sequence[object]) -> frozenset[int]:
    return frozenset(view for view, data in enumerate(by_view) if data is None)


def _offsets(contents: Contents, given: Mapping[str, float]) -> dict[str, float]:
    entries = contents.calibration.entries if contents.calibration else {}
    stated = {name: entry.offset_s for name, entry in entries.items()}
    for name, seconds in given.items():
        stated[contents.resolve(name)] = checked_offset(seconds, name)
    return {name: stated.get(name, 0.0) for name in contents.names}


def _retimed(
    source: KeypointSource, video: PictureSource | None, fps: float, offset_s: float
) -> KeypointSource:
    own_fps = video.fps if video and video.fps else fps
    return Retimed(source, own_fps, fps, offset_s) if offset_s or own_fps != fps else source


def _all_numbers(path: Path, by_view: Sequence[Sequence[int] | None]) -> list[int] | None:
    if None in by_view:
        return None
    running = [numbers for numbers in by_view if numbers]
    union = sorted(set().union(*running))
    # Files numbered by each camera's own counter would never be seen together.
    if len(running) > 1 and len(union) == sum(map(len, running)):
        starts = ", ".join(str(numbers[0]) for numbers in running)
        raise KinevoxError(
            f"No two cameras in {path} share a frame number: they start at {starts}. "
            "Give the files of one moment the same number."
        )
    return union
