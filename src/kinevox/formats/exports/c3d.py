"""C3D: everyone's markers, in millimetres with Z up."""

import errno
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import ezc3d
import numpy as np

from kinevox.core.result import Result
from kinevox.formats.atomic import replacing
from kinevox.formats.exports.markers import Markers
from kinevox.formats.exports.people import clock_of, motions

_LAST_FRAME = 2**16 - 1  # that the header can name
_BLOCK_BYTES, _POINT_BYTES = 512, 16
_DATA_BLOCK_AT = 16  # where the header has the number of the points' first block


def write_c3d(result: Result, path: Path) -> None:
    """Several people are subjects, whose labels have a prefix: `Track0:Nose`."""
    people, markers, clock = motions(result), Markers(result), clock_of(result)
    clock.warn_of_cuts()
    markers_mm = np.full((clock.count, len(people), len(markers.names), 3), np.nan)
    for index, person in enumerate(people):
        markers_mm[clock.ticks[person.rows], index] = 1000 * markers.positions(person.joints)
    points = markers_mm.reshape(clock.count, -1, 3).T
    subjects = [f"Track{person.track}" for person in people]
    prefixes = [f"{subject}:" for subject in subjects] if len(people) > 1 else [""]
    first = clock.first_frame // clock.step
    first *= first + clock.count <= _LAST_FRAME
    c3d = ezc3d.c3d()
    c3d["header"]["points"]["first_frame"] = first
    c3d["data"]["points"] = points
    c3d["data"]["meta_points"]["residuals"] = np.where(np.isnan(points[:1]), -1.0, 0)  # the gaps
    del c3d["data"]["rotations"]  # with even an empty set, ezc3d reads only 65,535 frames back
    point = c3d["parameters"]["POINT"]
    point["RATE"]["value"], point["UNITS"]["value"] = [clock.rate], ["mm"]
    point["LABELS"]["value"] = [prefix + name for prefix in prefixes for name in markers.names]
    for group, name, value in [
        ("POINT", "X_SCREEN", "+X"),
        ("POINT", "Y_SCREEN", "+Z"),
        ("SUBJECTS", "USED", [len(people)]),
        ("SUBJECTS", "NAMES", subjects),
        ("SUBJECTS", "USES_PREFIXES", [int(len(people) > 1)]),
        ("SUBJECTS", "LABEL_PREFIXES", prefixes),
        # Vicon's way to state more frames than the header can: two 16-bit words each.
        ("TRIAL", "ACTUAL_START_FIELD", _words(first + 1)),
        ("TRIAL", "ACTUAL_END_FIELD", _words(first + clock.count)),
    ]:
        _add_parameter(c3d, group, name, value)
    # ezc3d changes a name that ends in `.C3D`, and says nothing when a write fails.
    with replacing(path) as temporary, TemporaryDirectory() as folder:
        written = Path(folder, "result.c3d")
        c3d.write(str(written))
        if not _is_whole(written, points[0].size):
            raise OSError(errno.ENOSPC, f"there is no room in {Path(folder).parent}")
        shutil.copyfile(written, temporary)


def _is_whole(file: Path, points: int) -> bool:
    with file.open("rb") as header:
        header.seek(_DATA_BLOCK_AT)
        blocks_before = int.from_bytes(header.read(2), "little") - 1
    return file.stat().st_size >= _BLOCK_BYTES * max(blocks_before, 1) + _POINT_BYTES * points


def _words(number: int) -> list[int]:
    return np.array([number], "<u4").view("<i2").tolist()


def _add_parameter(c3d: ezc3d.c3d, group: str, name: str, value: object) -> None:
    c3d.add_parameter(group, name, value)
    if isinstance(value, list) and isinstance(value[0], int):  # ezc3d would store them as floats
        c3d["parameters"][group][name]["type"] = ezc3d.ezc3d.INT
