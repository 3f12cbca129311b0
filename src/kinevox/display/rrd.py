"""A result as a file for Rerun: people and cameras in 3D, the footage, and joint angles."""

import logging
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import rerun as rr
import rerun.blueprint as layout

from kinevox.core.anatomy import SIDES, joint_angles
from kinevox.core.arrays import Ints
from kinevox.core.colours import track_colour
from kinevox.core.frame import Frame
from kinevox.core.reliability import measured, only_measured
from kinevox.core.result import Result
from kinevox.core.rig import Rig
from kinevox.display.filming import rows_of
from kinevox.display.rerun_scene import People, RerunScene
from kinevox.formats.exports.selection import tracks_by_presence
from kinevox.storage.atomic import replacing

# The viewer holds them all in memory, where these take about 1 GB.
_MAX_IMAGES = 24_000
_BATCH_FRAMES = 1000  # a few megabytes for each person
_MAX_PLOTS = 8  # more tabs than that could not be told apart
_PLOTTED = ("hip_flexion", "knee_flexion", "elbow_flexion")
_MAX_TIME_S = 9e9  # that Rerun's nanoseconds can count; frames may be numbered by a timestamp

_log = logging.getLogger(__name__)


def shown_frames(result: Result) -> Ints:
    """The frames whose footage is shown: all, or every nth of a long take."""
    if (step := _image_step(result)) > 1:
        _log.info("The take is long, so the cameras show one frame in %d. The 3D has all.", step)
    return result.processed_frames[::step]


def write_rrd(
    result: Result, frames: Iterable[Frame], path: Path, progress: Callable[[int], None]
) -> None:
    """`frames` are those of `shown_frames`."""
    metadata, numbers = result.metadata, result.processed_frames
    has_time = not metadata.fps_assumed and numbers[-1] / metadata.fps < _MAX_TIME_S
    with replacing(path) as temporary, rr.RecordingStream("kinevox") as stream:
        stream.save(temporary)
        stream.send_recording_name(path.stem)
        scene = RerunScene(
            stream,
            metadata.rig,
            metadata.fps if has_time else None,
            moving=bool(len(result.camera_path)),
        )
        plotted = tracks_by_presence(result)[:_MAX_PLOTS]
        scene.lay_out(metadata.fps, list(map(_plot, plotted)))
        for track in plotted:
            _colour_lines(stream, track)
        previous = np.zeros(0, int)
        seen = replace(result, joints=only_measured(result.joints, measured(result)))
        for batch in _batches(numbers):
            people = _people(result, batch)
            scene.send_people(people)
            _send_angles(scene, metadata.rig, _people(seen, batch), previous)
            previous = people.track[people.frame == batch[-1]]
            stream.flush()
        for batch in _batches(numbers[:: _image_step(result)]):
            scene.send_overlays(_people(result, batch))
        for frame in frames:
            scene.send_images(frame)
            progress(int(np.searchsorted(numbers, frame.number)) + 1)
        stream.flush()
        stream.disconnect()


def _image_step(result: Result) -> int:
    return -(-len(result.processed_frames) * len(result.metadata.rig) // _MAX_IMAGES)


def _batches(items: Ints) -> Iterator[Ints]:
    return (items[start : start + _BATCH_FRAMES] for start in range(0, len(items), _BATCH_FRAMES))


def _people(result: Result, numbers: Ints) -> People:
    span = rows_of(result, numbers[0], numbers[-1])
    rows = span.start + np.flatnonzero(np.isin(result.frame[span], numbers))
    columns = result.frame, result.track, result.joints, result.contact
    cameras = [result.rig_in(n).cameras[0] for n in numbers] if len(result.camera_path) else []
    frame, track, joints, contact = (column[rows] for column in columns)
    hands = None if result.hands is None else result.hands[rows]
    return People(numbers, frame, track, joints, contact, cameras, hands)


def _plot(track: int) -> layout.View:
    return layout.TimeSeriesView(
        name=f"Track {track}: angles in degrees",
        origin=f"angles/{track}",
        contents=[f"$origin/{side}_{name}" for name in _PLOTTED for side in SIDES],
    )


def _send_angles(scene: RerunScene, rig: Rig, people: People, previous: Ints) -> None:
    """NaN breaks a line where someone is absent. `previous` are the tracks of the frame before."""
    indices = np.searchsorted(people.numbers, people.frame)
    angles = joint_angles(rig.upright_points(people.joints))
    for track in np.union1d(people.track, previous).tolist():
        own, values = people.track == track, np.full(len(people.numbers), np.nan)
        for name, degrees in angles.items():
            values[indices[own]] = degrees[own]
            columns = rr.Scalars.columns(scalars=values.copy())
            scene.send(f"angles/{track}/{name}", people.numbers, columns)


def _colour_lines(stream: rr.RecordingStream, track: int) -> None:
    for shade, name in enumerate(_PLOTTED):
        for side in SIDES:
            line = rr.SeriesLines(colors=[track_colour(shade, pale=side == "left")])
            stream.log(f"angles/{track}/{side}_{name}", line, static=True)
