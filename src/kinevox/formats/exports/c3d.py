"""C3D: everyone's markers, in millimetres with Z up.

ezc3d writes the header and the parameters. The points follow in pieces, as it would hold each one
as an object, at 4 kB for a pose.
"""

import errno
import re
import struct
from pathlib import Path
from tempfile import TemporaryDirectory

import ezc3d
import numpy as np

from kinevox.core.result import Result
from kinevox.formats.atomic import replacing
from kinevox.formats.exports.markers import Markers
from kinevox.formats.exports.people import Clock, clock_of, upright_joints
from kinevox.formats.exports.table import pieces

_LAST_FRAME = 2**16 - 1  # that the header can name
_BLOCK_BYTES = 512
_LAST_FRAME_AT, _DATA_BLOCK_AT = 8, 16  # in the header; blocks count from 1
# POINT:FRAMES up to its value: the name, the way to the next record, and "one 16-bit integer".
_FRAMES_RECORD = re.compile(rb"FRAMES..\x02\x00", re.DOTALL)
_GAP = (0, 0, 0, -1)  # x, y, z and the residual


def write_c3d(result: Result, path: Path) -> None:
    """Several people are subjects, whose labels have a prefix: `Track0:Nose`."""
    markers, clock = Markers(result), clock_of(result)
    tracks, subject = np.unique(result.track, return_inverse=True)
    clock.warn_of_cuts()
    with replacing(path) as temporary, temporary.open("wb") as file:
        file.write(_preamble([f"Track{track}" for track in tracks], markers.names, clock))
        for ticks in pieces(clock.count):
            rows = slice(*np.searchsorted(clock.ticks, [ticks.start, ticks.stop]))
            shape = ticks.stop - ticks.start, len(tracks), len(markers.names), len(_GAP)
            points = np.full(shape, np.nan, "<f4")
            millimetres = 1000 * markers.positions(upright_joints(result, rows))
            points[clock.ticks[rows] - ticks.start, subject[rows]] = np.insert(millimetres, 3, 0, 2)
            points[np.isnan(points).any(-1)] = _GAP
            file.write(points.tobytes())


def _preamble(subjects: list[str], markers: list[str], clock: Clock) -> bytes:
    """All that comes before the points, from a file of one frame."""
    first = clock.first_frame // clock.step
    if first + clock.count > _LAST_FRAME:
        first = 0
    with TemporaryDirectory() as folder:
        written = Path(folder, "frame.c3d")
        _one_frame(subjects, markers, clock, first).write(str(written))
        data = bytearray(written.read_bytes())
    size = _BLOCK_BYTES * (int.from_bytes(data[_DATA_BLOCK_AT:][:2], "little") - 1)
    frames = _FRAMES_RECORD.search(data)
    if not frames or not 0 < size < len(data):  # ezc3d says nothing when a write fails
        raise OSError(errno.ENOSPC, f"there is no room in {Path(folder).parent}")
    struct.pack_into("<H", data, _LAST_FRAME_AT, min(first + clock.count, _LAST_FRAME))
    struct.pack_into("<H", data, frames.end(), min(clock.count, _LAST_FRAME))
    return bytes(data[:size])


def _one_frame(subjects: list[str], markers: list[str], clock: Clock, first: int) -> ezc3d.c3d:
    prefixes = [f"{subject}:" for subject in subjects] if len(subjects) > 1 else [""]
    labels = [prefix + marker for prefix in prefixes for marker in markers]
    c3d = ezc3d.c3d()
    c3d["header"]["points"]["first_frame"] = first
    c3d["data"]["points"] = np.zeros((3, len(labels), 1))
    del c3d["data"]["rotations"]  # with even an empty set, ezc3d reads only 65,535 frames back
    point = c3d["parameters"]["POINT"]
    point["RATE"]["value"], point["UNITS"]["value"] = [clock.rate], ["mm"]
    point["LABELS"]["value"] = labels
    parameters: list[tuple[str, str, str | list[str] | list[int]]] = [
        ("POINT", "X_SCREEN", "+X"),
        ("POINT", "Y_SCREEN", "+Z"),
        ("SUBJECTS", "USED", [len(subjects)]),
        ("SUBJECTS", "NAMES", subjects),
        ("SUBJECTS", "USES_PREFIXES", [int(len(subjects) > 1)]),
        ("SUBJECTS", "LABEL_PREFIXES", prefixes),
        # Vicon's way to state more frames than the header can: two 16-bit words each.
        ("TRIAL", "ACTUAL_START_FIELD", _words(first + 1)),
        ("TRIAL", "ACTUAL_END_FIELD", _words(first + clock.count)),
    ]
    for group, name, value in parameters:
        c3d.add_parameter(group, name, value)
        if isinstance(value[0], int):  # ezc3d would store them as floats
            c3d["parameters"][group][name]["type"] = ezc3d.ezc3d.INT
    return c3d


def _words(number: int) -> list[int]:
    return np.array([number], "<u4").view("<i2").tolist()
