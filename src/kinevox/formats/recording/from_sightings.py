"""Saved sightings as a recording, under the calibration that they were made with or another."""

import warnings
from collections.abc import Generator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import IO, Any

import numpy as np

from kinevox.core.arrays import Mask
from kinevox.core.camera import Camera
from kinevox.core.errors import KinevoxError, listed
from kinevox.core.frame import Frame
from kinevox.core.sighting import Sightings
from kinevox.formats.calibrations import CalibrationFile, read_calibration
from kinevox.formats.calibrations.listing import Entry
from kinevox.formats.cameras import resolve_camera
from kinevox.formats.clock import common_rate, nearest_frame
from kinevox.formats.footage import Footage, FootageFormat, pair
from kinevox.formats.names import footage_name
from kinevox.formats.reading import reading
from kinevox.formats.recording import KEYPOINTS, Recording
from kinevox.formats.recording.contents import Contents
from kinevox.formats.recording.default_cameras import assumed_entry, default_rig
from kinevox.formats.recording.image_size import fit_to_footage
from kinevox.formats.recording.intrinsics import with_intrinsics
from kinevox.formats.recording.rig import time_offsets
from kinevox.formats.results.sightings import SightingsFile, is_sightings, read_sightings
from kinevox.formats.video.reopening import reopen
from kinevox.formats.video.source import ImageSource

_FORMAT: FootageFormat[Any] = FootageFormat(is_sightings, read_sightings)


@dataclass(frozen=True, eq=False)
class _Saved(Recording):
    file: SightingsFile
    views: tuple[int, ...]  # the file's, for each of the recording's
    shifts: tuple[int, ...]  # how much higher each view's frames are numbered now than then

    @property
    def joints(self) -> Mask:
        return self.file.header.joints

    @property
    def detector(self) -> str:
        return self.file.header.metadata.detector

    def _sighted_frames(self, numbers: Sequence[int]) -> Generator[Frame, None, None]:
        with reading(self.file.path, "a file of sightings"), self.file.path.open("rb") as file:
            for number in numbers:
                yield self._frame(file, number)

    def _frame(self, file: IO[bytes], number: int) -> Frame:
        parts, absent = [], set(range(len(self.views)))
        for shift in set(self.shifts):
            if stored := self.file.at(file, number - shift):
                seen, lacking = stored
                now = np.full(len(lacking), -1)
                for view, own in enumerate(self.views):
                    if self.shifts[view] == shift and not lacking[own]:
                        now[own] = view
                        absent.remove(view)
                parts.append(replace(seen, view=now[seen.view])[now[seen.view] >= 0])
        flow = self.file.flow(file, number - self.shifts[0])
        return Frame(number, number / self.fps, (), Sightings.join(parts), frozenset(absent), flow)


def open_saved(
    path: Path,
    calibration: Path | None,
    cameras: Sequence[str] | None,
    fps: float | None,
    offsets: Mapping[str, float],
    uncalibrated: bool,
    lenses: Path | None,
) -> Recording:
    """The arguments are those of `open_recording`."""
    file = read_sightings(path)
    header, metadata = file.header, file.header.metadata
    given = read_calibration(calibration) if calibration and not uncalibrated else None
    contents, views = _contents(file, given or _own_calibration(file), cameras)
    if uncalibrated:
        contents = replace(contents, calibration=None)
    if lenses:
        contents = with_intrinsics(contents, lenses)
    rate = common_rate([] if metadata.fps_assumed else [metadata.fps], fps) or metadata.fps
    offsets_s = time_offsets(contents, offsets, rate)
    shifts = [
        nearest_frame(offsets_s[name] * rate)
        - nearest_frame(header.time_offsets[view] * metadata.fps)
        for name, view in views.items()
    ]
    numbers = np.unique(np.concatenate([file.numbers + shift for shift in set(shifts)]))
    rig = contents.calibration.rig if contents.calibration else default_rig(alone=len(views) == 1)
    sources = tuple(_image_source(file, view, rate) for view in views.values())
    fitted = tuple(
        _camera(file, view, name, contents.calibration, source)
        for (name, view), source in zip(views.items(), sources, strict=True)
    )
    return _Saved(
        rig=replace(rig, cameras=fitted),
        fps=rate,
        fps_assumed=metadata.fps_assumed and fps is None,
        offsets=tuple(offsets_s[name] for name in views),
        sources=dict.fromkeys(views, str(path)),
        videos=tuple(map(Path, metadata.sources.values())),
        numbers=numbers[numbers >= 0].tolist(),
        _keypoints=(),
        image_sources=sources,
        rotate=metadata.settings.get("rotate", 0),
        file=file,
        views=tuple(views.values()),
        shifts=tuple(shifts),
    )


def _own_calibration(file: SightingsFile) -> CalibrationFile:
    metadata = file.header.metadata
    # The offsets stay the same number of frames under another `--fps`.
    entries = {
        camera.name: Entry(camera, offset_s=offset, assumed_fps=metadata.fps)
        for camera, offset in zip(metadata.rig.cameras, file.header.time_offsets, strict=True)
    }
    return CalibrationFile(file.path, metadata.rig, entries)


def _contents(
    file: SightingsFile, calibration: CalibrationFile, requested: Sequence[str] | None
) -> tuple[Contents, dict[str, int]]:
    """And each camera's view in the file, by the name that it had or that its footage has."""
    metadata, names = file.header.metadata, calibration.rig.names
    known_as = metadata.rig.names, [footage_name(Path(path)) for path in metadata.sources.values()]
    choices = [[Footage(file.path, name, _FORMAT) for name in each] for each in known_as]
    footage = choices[0] if len(pair(names, choices[0])) == len(metadata.rig) else None
    footage = footage or max(choices, key=lambda choice: len(pair(names, choice)))
    paired = pair(names, footage)
    resolve = partial(resolve_camera, names=names, owner=calibration.path)
    used = set(map(resolve, requested)) if requested else set(paired)
    if not used or used - set(paired):
        raise KinevoxError(
            f"{file.path} has no sightings for camera {listed(sorted(used - {*paired}) or names)} "
            f"of {calibration.path}. Name the cameras as it does: {listed(metadata.rig.names)}."
        )
    if not requested and (left := [item.name for item in footage if item not in paired.values()]):
        warnings.warn(
            f"{calibration.path} has no camera {listed(left)}, whose sightings are left out.",
            stacklevel=2,
        )
    views = {name: footage.index(paired[name]) for name in names if name in used}
    in_use = {name: paired[name] for name in views}
    return Contents(calibration, tuple(views), in_use, {}, (), resolve), views


def _camera(
    file: SightingsFile,
    view: int,
    name: str,
    calibration: CalibrationFile | None,
    source: ImageSource | None,
) -> Camera:
    """Fitted to the images in which the sightings were found."""
    header = file.header
    size = header.metadata.rig.cameras[view].size
    entry = calibration.entries[name] if calibration else assumed_entry(name, None, None, size)
    # With keypoint files, that size may be a guess.
    if header.metadata.detector == KEYPOINTS and not entry.quarter_turns:
        return entry.camera if entry.sized else replace(entry.camera, size=size)
    geometry: Any = SimpleNamespace(
        path=file.path,
        size=size,
        stored_size=source.stored_size if source else size,
        quarter_turns=header.quarter_turns[view],
    )
    return fit_to_footage(entry, geometry, None)[0]


def _image_source(file: SightingsFile, view: int, fps: float) -> ImageSource | None:
    """For previews and for their audio, if they are still where they were."""
    metadata = file.header.metadata
    camera = metadata.rig.cameras[view]
    with suppress(KinevoxError):
        source = reopen(Path(metadata.sources[camera.name]), metadata, camera.name)
        if source and source.size == camera.size:
            return source.sped_up(fps / metadata.fps)
    return None
