"""A scene for Rerun: people and cameras in 3D, the footage with skeletons, and joint angles."""

import logging
from collections.abc import Callable, Iterable
from pathlib import Path

import cv2
import numpy as np
import rerun as rr
import rerun.blueprint as layout

from kinevox.core.anatomy import SIDES, joint_angles
from kinevox.core.arrays import Floats, Ints
from kinevox.core.camera import Camera
from kinevox.core.colours import track_colour
from kinevox.core.frame import Frame
from kinevox.core.result import Result
from kinevox.display.drawing import IS_LEFT_LINE, LINES, pixels_in
from kinevox.display.preview import backdrop, rows_of
from kinevox.formats.atomic import replacing
from kinevox.formats.exports.people import motions, upright_joints
from kinevox.formats.exports.selection import tracks_by_presence

_PICTURE_PX = 720  # the longer side
_JPEG_QUALITY = 75
# The viewer holds them all in memory, where these take about 1 GB.
_MOST_PICTURES = 24_000
_CAMERA_SYMBOL_M = 0.5
_BONE_RADIUS_M = 0.012
_MOST_PLOTS = 8  # more tabs than that could not be told apart
_PLOTTED = ("hip_flexion", "knee_flexion", "elbow_flexion")
_LATEST_S = 9e9  # that Rerun's nanoseconds can count; frames may be numbered by a timestamp

_log = logging.getLogger(__name__)


def shown_frames(result: Result) -> Ints:
    """The frames whose footage is shown: all, or every nth of a long take."""
    frames = result.processed_frames
    step = -(-len(frames) * len(result.metadata.rig) // _MOST_PICTURES)
    if step > 1:
        _log.info("The take is long, so the cameras show one frame in %d. The 3D has all.", step)
    return frames[::step]


def write_rrd(
    result: Result, frames: Iterable[Frame], path: Path, progress: Callable[[int], None]
) -> None:
    """The world is upright, with its floor at zero."""
    cameras, poses = result.metadata.rig.upright().cameras, upright_joints(result)
    with replacing(path) as temporary, rr.RecordingStream("kinevox") as scene:
        scene.save(temporary)
        # Active, or the viewer would keep the layout of the last result, with its cameras.
        scene.send_blueprint(_layout(result), make_active=True)
        scene.send_recording_name(path.stem)
        scene.log("world", rr.ViewCoordinates.RIGHT_HAND_Z_UP, static=True)
        for view, camera in enumerate(cameras):
            _log_camera(scene, view, camera)
        _log_angles(scene, result)
        for number in result.processed_frames.tolist():
            rows = _go_to(scene, result, number)
            _log_people(scene, poses[rows], result.track[rows])
        for frame in frames:
            rows = _go_to(scene, result, frame.number)
            for view, camera in enumerate(cameras):
                _log_view(scene, frame, view, camera, poses[rows], result.track[rows])
            progress(int(np.searchsorted(result.processed_frames, frame.number)) + 1)
        scene.flush()
        scene.disconnect()


def _layout(result: Result) -> layout.Blueprint:
    # Cameras go by number, since a name from a user's file could be read as a path or a query.
    views = [
        layout.Spatial2DView(name=name, origin=f"world/cameras/{view}")
        for view, name in enumerate(result.metadata.rig.names)
    ]
    plots = [
        layout.TimeSeriesView(
            name=f"Track {track}: angles in degrees",
            origin=f"angles/{track}",
            contents=[f"$origin/{side}_{name}" for name in _PLOTTED for side in SIDES],
        )
        for track in tracks_by_presence(result)[:_MOST_PLOTS]
    ]
    room = layout.Spatial3DView(
        name="Scene",
        origin="world",
        contents=["world/**", *(f"- world/cameras/{v}/skeletons" for v in range(len(views)))],
    )
    left = layout.Vertical(room, layout.Tabs(*plots), row_shares=[3, 1]) if plots else room
    return layout.Blueprint(
        layout.Horizontal(left, layout.Grid(*views)),
        layout.BlueprintPanel(state="collapsed"),
        layout.SelectionPanel(state="collapsed"),
        layout.TimePanel(
            state="collapsed",
            timeline="time" if _has_time(result) else "frame",
            fps=result.metadata.fps,
        ),
    )


def _has_time(result: Result) -> bool:
    about = result.metadata
    return not about.fps_assumed and result.processed_frames[-1] / about.fps < _LATEST_S


def _clocks(result: Result, numbers: Ints) -> list[rr.TimeColumn]:
    clocks = [rr.TimeColumn("frame", sequence=numbers)]
    if _has_time(result):
        clocks.append(rr.TimeColumn("time", duration=numbers / result.metadata.fps))
    return clocks


def _go_to(scene: rr.RecordingStream, result: Result, number: int) -> slice:
    """Sets the scene's clocks to a frame, and gives its rows."""
    scene.set_time("frame", sequence=number)
    if _has_time(result):
        scene.set_time("time", duration=number / result.metadata.fps)
    return rows_of(result, number)


def _scale(camera: Camera) -> float:
    return min(_PICTURE_PX / max(camera.size), 1)


def _size(camera: Camera) -> tuple[int, int]:
    width, height = (max(round(side * _scale(camera)), 1) for side in camera.size)
    return width, height


def _log_camera(scene: rr.RecordingStream, view: int, camera: Camera) -> None:
    scale = _scale(camera)
    pose = rr.Transform3D(translation=camera.centre, mat3x3=camera.rotation.T)
    lens = rr.Pinhole(
        image_from_camera=np.diag([scale, scale, 1]) @ camera.matrix,
        resolution=_size(camera),
        image_plane_distance=_CAMERA_SYMBOL_M,
    )
    scene.log(f"world/cameras/{view}", pose, lens, static=True)
    label = rr.Points3D([camera.centre], labels=[camera.name], colors=[(200, 200, 200)])
    scene.log(f"world/names/{view}", label, static=True)


def _log_angles(scene: rr.RecordingStream, result: Result) -> None:
    for person in motions(result):
        # NaN breaks a line, so one follows each stretch of frames.
        frames, looked_at = result.frame[person.rows], result.processed_frames
        following = np.searchsorted(looked_at, frames, "right").clip(max=len(looked_at) - 1)
        numbers = np.union1d(frames, looked_at[following])
        for name, degrees in joint_angles(person.joints).items():
            values = np.full(len(numbers), np.nan)
            values[np.searchsorted(numbers, frames)] = degrees
            columns = rr.Scalars.columns(scalars=values)
            scene.send_columns(f"angles/{person.track}/{name}", _clocks(result, numbers), columns)
        for shade, name in enumerate(_PLOTTED):
            for side in SIDES:
                line = rr.SeriesLines(colors=[track_colour(shade, pale=side == "left")])
                scene.log(f"angles/{person.track}/{side}_{name}", line, static=True)


def _log_people(scene: rr.RecordingStream, poses: Floats, tracks: Ints) -> None:
    lines, colours = _skeletons(poses, tracks)
    scene.log("world/people/bones", rr.LineStrips3D(lines, colors=colours, radii=_BONE_RADIUS_M))
    above = np.fmax.reduce(poses[..., 2], axis=1) + 0.25
    tags = rr.Points3D(
        np.column_stack([np.nanmean(poses[..., :2], axis=1), above]),
        labels=[str(track) for track in tracks],
        colors=[track_colour(track) for track in tracks.tolist()],
        show_labels=True,
    )
    scene.log("world/people/tracks", tags)


def _log_view(
    scene: rr.RecordingStream, frame: Frame, view: int, camera: Camera, poses: Floats, tracks: Ints
) -> None:
    picture = cv2.cvtColor(backdrop(frame, view, _size(camera), _scale(camera)), cv2.COLOR_RGB2BGR)
    _, encoded = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])
    image = rr.EncodedImage(contents=encoded.tobytes(), media_type="image/jpeg")
    scene.log(f"world/cameras/{view}/picture", image)
    # Projected here, because Rerun's pinhole has no distortion. Its pixels' centres are at halves.
    lines, colours = _skeletons(pixels_in(_size(camera), camera, poses) + 0.5, tracks)
    strips = rr.LineStrips2D(lines, colors=colours, radii=rr.Radius.ui_points(1))
    scene.log(f"world/cameras/{view}/skeletons", strips)


def _skeletons(points: Floats, tracks: Ints) -> tuple[Floats, Ints]:
    """From (P, 23, D), the lines (L, 2, D) that have both ends, and their colours (L, 3)."""
    shades = [[track_colour(t), track_colour(t, pale=True)] for t in tracks.tolist()]
    colours = np.array(shades, np.uint8).reshape(-1, 2, 3)[:, IS_LEFT_LINE.astype(int)]
    lines = points[:, LINES]
    whole = np.isfinite(lines).all((2, 3))
    return lines[whole], colours[whole]
