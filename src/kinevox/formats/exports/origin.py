"""Finds the footage that a result was made from."""

import warnings
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from kinevox.core.errors import KinevoxError
from kinevox.core.frame import Frame
from kinevox.core.result import Result
from kinevox.formats.exports.selection import matches_footage, run_clock
from kinevox.formats.recording import Recording, open_recording
from kinevox.formats.recording.timeline import joined_by_number
from kinevox.formats.results.sightings import is_sightings


def find_recording(result: Result, location: Path | None = None) -> Recording | None:
    """The recording where the run read it, or at the `location` that it has been moved to."""
    metadata = result.metadata
    if not (location or matches_footage(metadata)):
        return None
    fps, offsets = run_clock(metadata)
    # A zero overrides a calibration's offset. Without one, the cameras may have other names.
    nonzero = {name: seconds for name, seconds in offsets.items() if seconds}
    with warnings.catch_warnings(action="ignore"):  # the run has already warned
        for uncalibrated in (False, True):
            for path in [location] if location else _likely_locations(result):
                with suppress(KinevoxError):
                    recording = _reopened(
                        result,
                        path,
                        cameras=None if uncalibrated else metadata.rig.names,
                        fps=fps,
                        prefer_images=metadata.detector != "keypoints",
                        offsets=nonzero if uncalibrated else offsets,
                        uncalibrated=uncalibrated,
                        rotate=0 if is_sightings(path) else metadata.settings.get("rotate", 0),
                    )
                    if _views(result, recording):
                        return recording
    if location:
        names = ", ".join(Path(source).name for source in metadata.sources.values())
        raise KinevoxError(
            f"{location} is not the recording of this result, which was made from {names}. "
            "Give the folder, video or photo that `kinevox run` was given."
        )
    return None


def footage(
    result: Result, recording: Recording | None, numbers: np.ndarray
) -> Generator[Frame, None, None]:
    """The frames of those numbers, with the result's cameras. Blank where there is no footage."""
    blanks = (Frame(number, number / result.metadata.fps) for number in numbers.tolist())
    if recording is None or not matches_footage(result.metadata):
        yield from blanks
        return
    views = _views(result, recording)
    recording = recording.rescaled(result.metadata.settings.get("keypoint_scales", {}))
    with closing(recording.frames(int(numbers[0]), int(numbers[-1]) + 1, images=True)) as frames:
        for blank, frame in joined_by_number(blanks, frames):
            if frame is None:
                yield blank
            else:
                # The result may have been retimed since the run.
                yield replace(_with_views(frame, views) if views else frame, time=blank.time)


def _likely_locations(result: Result) -> Iterator[Path]:
    for source in list(result.metadata.sources.values())[:1]:
        if (path := Path(source).absolute()).exists():
            yield from (*path.parents[:3], path)


def _reopened(result: Result, path: Path, fps: float, **options: Any) -> Recording:
    """The videos keep their own clocks, which may differ, unless the run overrode them."""
    recording = open_recording(path, **options)
    rates = result.metadata.settings.get("video_fps", {})
    same = all(rates.get(name, own) == own for name, own in recording.video_fps.items())
    if same and recording.fps == fps:
        return recording
    return open_recording(path, fps=fps, **options)


def _views(result: Result, recording: Recording) -> list[int]:
    """The recording's view for each of the result's, by file name. Empty if one is lacking."""
    names, views = recording.rig.names, []
    for name in result.metadata.rig.names:
        file = Path(result.metadata.sources.get(name, "")).name
        matching = [other for other in names if Path(recording.sources[other]).name == file]
        if name not in matching and len(matching) != 1:
            return []
        views.append(names.index(name if name in matching else matching[0]))
    return views


def _with_views(frame: Frame, views: list[int]) -> Frame:
    images = tuple(frame.images[view] for view in views) if frame.images else ()
    if frame.sightings is None:
        return replace(frame, images=images)
    kept = frame.sightings[np.isin(frame.sightings.view, views)]
    renumbered = np.array([views.index(view) for view in kept.view.tolist()], int)
    return replace(frame, images=images, sightings=replace(kept, view=renumbered))
