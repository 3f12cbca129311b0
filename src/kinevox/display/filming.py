"""Which of a result's rows an image shows, and through which camera."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from kinevox.core.camera import Camera
from kinevox.core.result import Result
from kinevox.formats.exports.selection import matches_footage, run_clock


def rows_of(result: Result, first: int, last: int) -> slice:
    """The rows of the frames from `first` to `last`, inclusive."""
    return slice(np.searchsorted(result.frame, first), np.searchsorted(result.frame, last, "right"))


def as_filmed(result: Result, camera: Camera, number: int) -> tuple[Camera, slice]:
    """The camera behind its image of a frame, after any knocks, and the rows that the image shows.

    Footage is read with the offset that it had at first, so dropped frames put it ahead.
    """
    about, first, later = result.metadata, 0, 0.0
    if not matches_footage(about):
        return camera, rows_of(result, number, number)
    fps = run_clock(about)[0]
    for change in about.settings.get("corrections", ()):
        if change["camera"] != camera.name:
            continue
        if not change["from_frame"]:
            first = round(change["time_offset_s"] * fps)
        elif number - first >= change["from_frame"]:
            later += change["time_offset_s"] * fps
            turn = Rotation.from_rotvec(change["rotation_vector"]).as_matrix()
            camera = replace(
                camera, rotation=turn @ camera.rotation, translation=turn @ camera.translation
            )
    return camera, rows_of(result, number + round(later), number + round(later))
