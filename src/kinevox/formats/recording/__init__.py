"""A recording: a calibration, and each camera's images or keypoints, frame by frame."""

from bisect import bisect_left
from collections.abc import Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from kinevox.core.arrays import Floats, Mask
from kinevox.core.errors import KinevoxError
from kinevox.core.frame import Frame
from kinevox.core.rig import Rig
from kinevox.core.sighting import Sightings
from kinevox.core.skeleton import JOINTS
from kinevox.formats.clock import ASSUMED_FPS, common_rate
from kinevox.formats.keypoints.layouts import layout_named
from kinevox.formats.keypoints.view import NOBODY, KeypointView, open_views
from kinevox.formats.names import LARGEST_FRAME_NUMBER
from kinevox.formats.recording.contents import find_contents
from kinevox.formats.recording.image_size import around, first_size_mismatch
from kinevox.formats.recording.intrinsics import with_intrinsics
from kinevox.formats.recording.rig import fitted_rig, time_offsets
from kinevox.formats.recording.timeline import all_numbers, joined_by_number, retimed
from kinevox.formats.results.sightings import is_sightings
from kinevox.formats.video.capture_rate import filmed_at
from kinevox.formats.video.multi_view import open_image_sources, read_together
from kinevox.formats.video.rotation import checked_rotation, rotated
from kinevox.formats.video.source import ImageSource

KEYPOINTS = "keypoints"  # in place of a detector's name, for files from another tool


@dataclass(frozen=True, eq=False)
class Recording:
    """Made by `open_recording`. It holds no file open, and can be read any number of times."""

    rig: Rig
    fps: float
    fps_assumed: bool
    # For each view: the time on the first camera's clock, in seconds, of that camera's frame 0.
    offsets: tuple[float, ...]
    sources: dict[str, str]  # camera name to the file or folder that it is read from
    # Every camera's, also those not in use, so that no output replaces one.
    videos: tuple[Path, ...]
    # The frames, ascending. For videos, as their headers have it; None if one does not say.
    numbers: Sequence[int] | None
    _keypoints: tuple[KeypointView, ...]  # one for each view, or none
    image_sources: tuple[ImageSource | None, ...]  # one for each view
    # Why its frames cannot be read until its keypoints are `rescaled`.
    size_mismatch: str | None = field(default=None, kw_only=True)
    rotate: int = field(default=0, kw_only=True)  # the clockwise degrees that its images were given

    @property
    def has_images(self) -> bool:
        """Whether there are images to show. They need a detector only if `joints` is None."""
        return any(self.image_sources)

    @property
    def joints(self) -> Mask | None:
        """(23,): the joints that the keypoint files have. None if frames hold images instead."""
        if not self._keypoints:
            return None
        masks = [view.layout.joints for view in self._keypoints if view.layout]
        return np.any(masks, axis=0) if masks else np.ones(JOINTS, bool)

    @property
    def detector(self) -> str | None:
        """What found the sightings that its frames hold. None if they hold images instead."""
        return KEYPOINTS if self._keypoints else None

    @property
    def skeletons(self) -> list[str | None]:
        """The order in which each view's keypoint files are read."""
        return [view.layout.name if view.layout else None for view in self._keypoints]

    @property
    def files(self) -> list[Path]:
        """The files and folders that its frames come from."""
        paths = [path for source in self.image_sources if source for path in source.files]
        return list(dict.fromkeys([*map(Path, self.sources.values()), *paths]))

    @property
    def video_fps(self) -> dict[str, float]:
        """The rate at which each camera's video is taken to have been filmed."""
        named = zip(self.rig.names, self.image_sources, strict=True)
        return {name: source.fps for name, source in named if source and source.fps}

    @property
    def keypoint_scales(self) -> dict[str, float]:
        """By camera name, what the coordinates in its keypoint files are multiplied by."""
        return {n: view.scale for n, view in zip(self.rig.names, self._keypoints, strict=False)}

    @property
    def keypoint_origins(self) -> Floats:
        """(V, 2): the pixels about which they are scaled."""
        return np.array([view.origin_px for view in self._keypoints])

    def rescaled(self, scales: Mapping[str, float]) -> "Recording":
        """With those `keypoint_scales`, for files from images of another resolution."""
        wanted = [scales.get(name, own) for name, own in self.keypoint_scales.items()]
        if wanted == [*self.keypoint_scales.values()]:
            return self
        views = tuple(map(KeypointView.rescaled, self._keypoints, wanted))
        rig = replace(self.rig, cameras=tuple(map(around, self.rig.cameras, views)))
        return replace(
            self, rig=rig, _keypoints=views, size_mismatch=first_size_mismatch(rig.cameras, views)
        )

    def count(self, start: int | None = None, stop: int | None = None) -> int | None:
        """How many frames `frames` should give, if that is known without decoding."""
        return None if self.numbers is None else len(self._numbers_in(_span(start, stop)))

    def frames(
        self, start: int | None = None, stop: int | None = None, *, images: bool = False
    ) -> Generator[Frame, None, None]:
        """The frames from `start` up to but not including `stop`, by the source's own numbers.

        They hold sightings if the recording has keypoints, and images otherwise. With
        `images`, sightings come with whatever images there are.
        """
        if self.size_mismatch:
            raise KinevoxError(self.size_mismatch)
        span = _span(start, stop)
        if self.detector is None:
            return self._image_frames(span)
        numbers = self._numbers_in(span)
        if images and numbers:
            return self._frames_with_images(numbers)
        return self._sighted_frames(numbers)

    def _numbers_in(self, span: range) -> Sequence[int]:
        numbers = self.numbers or ()
        return numbers[bisect_left(numbers, span.start) : bisect_left(numbers, span.stop)]

    def _image_frames(self, span: range) -> Generator[Frame, None, None]:
        with closing(read_together(self.image_sources, span, self.fps, self.offsets)) as groups:
            for number, images in groups:
                yield Frame(number, number / self.fps, images, absent=_absent(images))

    def _sighted_frames(self, numbers: Sequence[int]) -> Generator[Frame, None, None]:
        return (self._keypoint_frame(number) for number in numbers)

    def _keypoint_frame(self, number: int) -> Frame:
        by_view = [view.people(number) for view in self._keypoints]
        parts = [NOBODY if people is None else people for people in by_view]
        views, rows = np.arange(len(parts)).repeat([*map(len, parts)]), np.concatenate(parts)
        no_depths = np.full((2, len(rows), JOINTS), np.nan)
        sightings = Sightings(views, rows[..., :2].copy(), rows[..., 2].copy(), *no_depths)
        return Frame(number, number / self.fps, sightings=sightings, absent=_absent(by_view))

    def _frames_with_images(self, numbers: Sequence[int]) -> Generator[Frame, None, None]:
        span = range(numbers[0], numbers[-1] + 1)
        with (
            closing(self._image_frames(span)) as image_frames,
            closing(self._sighted_frames(numbers)) as frames,
        ):
            for frame, match in joined_by_number(frames, image_frames):
                yield replace(frame, images=match.images if match else (None,) * len(self.rig))


def open_recording(
    path: Path | str,
    *,
    calibration: Path | str | None = None,
    cameras: Sequence[str] | None = None,
    fps: float | None = None,
    prefer_images: bool = False,
    skeleton: str | None = None,
    take: str | None = None,
    offsets: Mapping[str, float] | None = None,
    uncalibrated: bool = False,
    image_size: tuple[int, int] | None = None,
    lenses: Path | str | None = None,
    rotate: int = 0,
) -> Recording:
    """The recording in a folder, or one video, one photo or one file of saved sightings.

    `calibration` replaces the folder's own, and `cameras` picks some of its names. `fps` is the
    rate of filming, and overrides a video's clock.
    Keypoint files win over images unless `prefer_images` is set, and
    `skeleton` names the order of their points. `take` picks among several in one folder. `offsets`
    replace the calibration's, by camera name. `rotate` turns every image clockwise by 90, 180
    or 270 degrees.

    With `uncalibrated`, any calibration is ignored: the cameras are named after their footage and
    have default intrinsics and poses. `image_size` is then that of keypoints that have no images.
    `lenses` is a calibration whose intrinsics those cameras get.
    """
    path, uncalibrated = Path(path), uncalibrated or bool(lenses)
    calibration, lenses = (Path(file) if file else None for file in (calibration, lenses))
    rotate = checked_rotation(rotate)
    if is_sightings(path) and path.is_file():
        _require_no_rotation(path, rotate)
        # Imported here, as it builds on this module.
        from kinevox.formats.recording.from_sightings import open_saved

        return open_saved(path, calibration, cameras, fps, offsets or {}, uncalibrated, lenses)
    contents = find_contents(path, calibration, cameras, prefer_images, uncalibrated, take)
    if lenses:
        contents = with_intrinsics(contents, lenses)
    sources = filmed_at(open_image_sources(contents.images, needed=not contents.keypoints), fps)
    if contents.keypoints:
        _require_no_rotation(path, rotate)
    sources = {name: rotated(source, rotate) for name, source in sources.items()}
    names = [name for name in contents.names if contents.keypoints or name in sources]
    known_fps = common_rate([source.fps for source in sources.values() if source.fps], fps)
    rate = known_fps or ASSUMED_FPS
    offsets_s = time_offsets(contents, offsets or {}, rate)
    keypoints = [
        retimed(contents.keypoints[name].open(), sources.get(name), rate, offsets_s[name])
        for name in names
        if contents.keypoints
    ]
    layout = layout_named(skeleton) if skeleton else None
    views = dict(zip(names, open_views(keypoints, layout), strict=False))
    rig, fitted = fitted_rig(path, contents, names, sources, views, image_size)
    # Several calibrated cameras can tell the keypoints' true scale.
    if (size_mismatch := first_size_mismatch(rig.cameras, fitted)) and (
        len(rig) < 2 or "poses" in rig.unknown
    ):
        raise KinevoxError(size_mismatch)
    image_numbers = [source.numbers(rate, offsets_s[name]) for name, source in sources.items()]
    return Recording(
        rig=rig,
        fps=rate,
        fps_assumed=known_fps is None,
        offsets=tuple(offsets_s[name] for name in names),
        sources={name: str((contents.keypoints or contents.images)[name].path) for name in names},
        videos=contents.videos,
        numbers=all_numbers(path, [source.numbers for source in keypoints] or image_numbers),
        _keypoints=fitted,
        size_mismatch=size_mismatch,
        rotate=rotate,
        image_sources=tuple(map(sources.get, names)),
    )


def _require_no_rotation(path: Path, degrees: int) -> None:
    if degrees:
        raise KinevoxError(
            f"--rotate turns images, but {path} is read from keypoints. Run its videos instead."
        )


def _span(start: int | None, stop: int | None) -> range:
    return range(start or 0, LARGEST_FRAME_NUMBER + 1 if stop is None else stop)


def _absent(by_view: Sequence[object]) -> frozenset[int]:
    return frozenset(view for view, data in enumerate(by_view) if data is None)
