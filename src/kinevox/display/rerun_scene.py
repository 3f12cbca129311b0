"""Logs a rig, its people and its footage to Rerun, from a result or from live cameras."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow
import rerun as rr
import rerun.blueprint as layout

from kinevox.core.arrays import Floats, Ints
from kinevox.core.camera import Camera
from kinevox.core.colours import track_colour
from kinevox.core.frame import Frame
from kinevox.core.hand import HAND_BONES, HAND_POINTS
from kinevox.core.rig import Rig
from kinevox.core.skeleton import BIG_TOES, HEELS, JOINTS
from kinevox.display.backdrop import backdrop
from kinevox.display.drawing import IS_LEFT_LINE, LINES, project_scaled
from kinevox.formats.video.images import encode_image
from kinevox.formats.video.source import limited_size

_IMAGE_PX = 720  # the longer side
_JPEG_QUALITY = 75
_CAMERA_SYMBOL_M = 0.5
_BONE_RADIUS_M, _FINGER_RADIUS_M = 0.012, 0.004
# Between `People.points`: the body's lines, and then the left hand's and the right hand's.
_LINES = np.vstack([LINES, JOINTS + HAND_BONES, JOINTS + HAND_POINTS + HAND_BONES])
_IS_LEFT = np.r_[IS_LEFT_LINE, np.repeat([1, 0], len(HAND_BONES))]
_RADII_M = np.repeat([_BONE_RADIUS_M, _FINGER_RADIUS_M], [len(LINES), 2 * len(HAND_BONES)])
_TAG_ABOVE_M = 0.25
# A foot's contact is marked from this value on, at these joints.
_IN_CONTACT, _CONTACT_JOINTS = 0.5, np.column_stack([HEELS, BIG_TOES]).ravel()
_CONTACT_RADIUS_M, _CONTACT_COLOUR = 0.03, (255, 255, 255)


@dataclass(frozen=True, eq=False)
class People:
    """Some frames and everyone in them, as in a `Result`. Many at once cost far less."""

    numbers: Ints  # (F,) ascending
    frame: Ints  # (N,)
    track: Ints  # (N,)
    joints: Floats  # (N, 23, 3) on the calibration's axes
    contact: Floats  # (N, 4)
    cameras: Sequence[Camera] = ()  # a lone one in each of the frames, if the scene is `moving`
    hands: Floats | None = None  # (N, 2, 21, 3)

    @property
    def points(self) -> Floats:
        """The joints, and after them any hands' points."""
        if self.hands is None:
            return self.joints
        return np.hstack([self.joints, self.hands[:, 0], self.hands[:, 1]])


class RerunScene:
    """The world is upright, with its floor at zero. With no `fps`, it counts only frames."""

    def __init__(
        self, stream: rr.RecordingStream, rig: Rig, fps: float | None, *, moving: bool
    ) -> None:
        self._stream, self._rig, self._fps = stream, rig, fps
        self._is_blank = [False] * len(rig)
        stream.log("world", rr.ViewCoordinates.RIGHT_HAND_Z_UP, static=True)
        stream.log("world/people/tracks", rr.Points3D.from_fields(show_labels=True), static=True)
        marks = rr.Points3D.from_fields(radii=_CONTACT_RADIUS_M, colors=[_CONTACT_COLOUR])
        stream.log("world/people/contacts", marks, static=True)
        for view, camera in enumerate(rig.upright().cameras):
            self._log_camera(view, camera, static=not moving)

    def lay_out(self, fps: float, plots: Sequence[layout.View] = ()) -> None:
        """The 3D view above the plots, and the cameras beside them."""
        # Cameras go by number, since a name from a user's file could be read as a path or a query.
        views = [
            layout.Spatial2DView(name=name, origin=f"world/cameras/{view}")
            for view, name in enumerate(self._rig.names)
        ]
        room = layout.Spatial3DView(
            name="Scene",
            origin="world",
            contents=["world/**", *(f"- world/cameras/{v}/skeletons" for v in range(len(views)))],
        )
        left = layout.Vertical(room, layout.Tabs(*plots), row_shares=[3, 1]) if plots else room
        blueprint = layout.Blueprint(
            layout.Horizontal(left, layout.Grid(*views)),
            layout.BlueprintPanel(state="collapsed"),
            layout.SelectionPanel(state="collapsed"),
            layout.TimePanel(state="collapsed", timeline="time" if self._fps else "frame", fps=fps),
        )
        # Active, or the viewer would keep the layout of the last result, with its cameras.
        self._stream.send_blueprint(blueprint, make_active=True)

    def send(self, path: str, numbers: Ints, columns: rr.ComponentColumnList) -> None:
        """Columns with a row for each of those frames."""
        timelines = [rr.TimeColumn("frame", sequence=numbers)]
        if self._fps:
            timelines.append(rr.TimeColumn("time", duration=numbers / self._fps))
        self._stream.send_columns(path, timelines, columns)

    def send_people(self, people: People) -> None:
        """In 3D, with their tracks' numbers overhead and their planted heels and toes marked."""
        poses = self._rig.upright_points(people.points)
        if people.cameras:
            self._send_camera(people.numbers, people.cameras)
        self._send_skeletons("world/people/bones", rr.LineStrips3D, people, poses)
        poses = poses[:, :JOINTS]
        above = np.fmax.reduce(poses[..., 2], axis=1) + _TAG_ABOVE_M
        tags = rr.Points3D.columns(
            positions=np.column_stack([np.nanmean(poses[..., :2], axis=1), above]),
            labels=list(map(str, people.track.tolist())),
            colors=_colours(people.track)[:, 0],
        )
        self.send(
            "world/people/tracks", people.numbers, tags.partition(_counts(people, people.frame))
        )
        feet = poses[:, _CONTACT_JOINTS]
        row, part = np.nonzero((people.contact >= _IN_CONTACT) & np.isfinite(feet).all(-1))
        marks, counts = (
            rr.Points3D.columns(positions=feet[row, part]),
            _counts(people, people.frame[row]),
        )
        self.send("world/people/contacts", people.numbers, marks.partition(counts))

    def send_overlays(self, people: People) -> None:
        """Their skeletons in each view: projected here, as Rerun's pinhole has no distortion."""
        points = people.points
        for view, camera in enumerate(self._rig.cameras):
            # Rerun puts pixel centres at halves.
            pixels = project_scaled(_size(camera), camera, points) + 0.5
            for number, own in zip(people.numbers, people.cameras, strict=False):
                rows = people.frame == number
                pixels[rows] = project_scaled(_size(own), own, points[rows]) + 0.5
            self._send_skeletons(f"world/cameras/{view}/skeletons", rr.LineStrips2D, people, pixels)

    def send_images(self, frame: Frame) -> None:
        """A view that has nothing to show is sent a blank image only once."""
        for view, camera in enumerate(self._rig.cameras):
            was_blank = self._is_blank[view]
            has_image = bool(frame.images) and frame.images[view] is not None
            self._is_blank[view] = not has_image and frame.sightings is None
            if was_blank and self._is_blank[view]:
                continue
            jpeg = encode_image(backdrop(frame, view, camera, _size(camera)), ".jpg", _JPEG_QUALITY)
            image = rr.EncodedImage.columns(blob=[jpeg], media_type=["image/jpeg"])
            self.send(f"world/cameras/{view}/picture", np.array([frame.number]), image)

    def _send_camera(self, numbers: Ints, cameras: Sequence[Camera]) -> None:
        """A lone one in each of those frames."""
        upright = [camera.moved(self._rig.to_upright) for camera in cameras]
        centres, axes = np.array([c.centre for c in upright]), [c.rotation.T for c in upright]
        for path, columns in (
            ("cameras", rr.Transform3D.columns(translation=centres, mat3x3=np.array(axes))),
            ("cameras", rr.Pinhole.columns(image_from_camera=np.array([*map(_matrix, cameras)]))),
            ("names", rr.Points3D.columns(positions=centres)),
        ):
            self.send(f"world/{path}/0", numbers, columns)

    def _log_camera(self, view: int, camera: Camera, *, static: bool) -> None:
        """Rerun lets nothing replace what is static, so a camera that moves has only the rest."""
        parts: list[rr.AsComponents] = [
            rr.Pinhole.from_fields(resolution=_size(camera), image_plane_distance=_CAMERA_SYMBOL_M)
        ]
        label = rr.Points3D.from_fields(labels=[camera.name], colors=[(200, 200, 200)])
        if static:
            parts.append(rr.Transform3D(translation=camera.centre, mat3x3=camera.rotation.T))
            parts.append(rr.Pinhole.from_fields(image_from_camera=_matrix(camera)))
            self._stream.log(f"world/names/{view}", rr.Points3D([camera.centre]), static=True)
        self._stream.log(f"world/cameras/{view}", *parts, static=True)
        width = rr.LineStrips2D.from_fields(radii=rr.Radius.ui_points(1))
        self._stream.log(f"world/cameras/{view}/skeletons", width, static=True)
        self._stream.log(f"world/names/{view}", label, static=True)

    def _send_skeletons(
        self,
        path: str,
        kind: type[rr.LineStrips2D] | type[rr.LineStrips3D],
        people: People,
        points: Floats,
    ) -> None:
        """The lines between the people's points (N, K, D) that have both their ends."""
        lines = points.astype(np.float32)[:, _LINES[(points.shape[1] > _LINES).all(1)]]
        row, line = np.nonzero(np.isfinite(lines).all((2, 3)))
        colours = _colours(people.track)[row, _IS_LEFT[line]]
        radii = _RADII_M[line] if kind is rr.LineStrips3D else None
        columns = kind.columns(strips=_strips(lines[row, line]), colors=colours, radii=radii)
        self.send(path, people.numbers, columns.partition(_counts(people, people.frame[row])))


def _matrix(camera: Camera) -> Floats:
    return np.diag([*np.divide(_size(camera), camera.size), 1]) @ camera.matrix


def _size(camera: Camera) -> tuple[int, int]:
    return limited_size(camera.size, _IMAGE_PX)


def _counts(people: People, frames: Ints) -> Ints:
    """How many of the `frames` are each of the people's numbers."""
    return np.bincount(np.searchsorted(people.numbers, frames), minlength=len(people.numbers))


def _colours(tracks: Ints) -> Ints:
    """(N, 2, 3): each track's colour, and the paler one of its left side."""
    distinct, index = np.unique(tracks, return_inverse=True)
    pairs = [[track_colour(t), track_colour(t, pale=True)] for t in distinct.tolist()]
    return np.array(pairs, np.uint8).reshape(-1, 2, 3)[index]


def _strips(lines: Floats) -> pyarrow.Array:
    """Lines (L, 2, D) as Rerun stores them. Its own conversion takes one line at a time."""
    point = pyarrow.list_(pyarrow.field("item", pyarrow.float32(), False), lines.shape[-1])
    return pyarrow.ListArray.from_arrays(
        np.arange(0, 2 * len(lines) + 1, 2, dtype=np.int32),
        pyarrow.FixedSizeListArray.from_arrays(lines.ravel(), type=point),
        pyarrow.list_(pyarrow.field("item", point, False)),
    )
