"""OpenSim's TRC: one person's markers, in metres with Y up."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from kinevox.core.result import Result
from kinevox.formats.exports.markers import Markers, virtual_positions
from kinevox.formats.exports.people import clock_of, require_modest
from kinevox.formats.exports.rajagopal import GROUND_AXES
from kinevox.formats.exports.table import chunks, rows_as_text, write_table
from kinevox.storage.signature import BLANK


def write_trc(result: Result, path: Path) -> None:
    """From the person's first frame to their last, with the source's frame numbers and times."""
    markers, clock = Markers(result), clock_of(result)
    names = markers.names + markers.virtual
    # A track lies between two cuts, so closing those changes nothing here.
    indices = (result.frame - result.frame[0]) // clock.step
    count, width = int(indices[-1]) + 1, len(names)
    require_modest(path, count, 1)
    virtual = virtual_positions(result, markers.virtual)
    frames = result.frame[0] + clock.step * np.arange(count)
    times = result.time[0] + np.arange(count) / clock.rate
    rate = f"{clock.rate:.9g}"
    fields = {
        "DataRate": rate,
        "CameraRate": rate,
        "NumFrames": count,
        "NumMarkers": width,
        "Units": "m",
        "OrigDataRate": rate,
        "OrigDataStartFrame": frames[0],
        "OrigNumFrames": count,
    }
    header = [
        # The format has no comments. This cell is for the file's name, which readers pass over.
        ["PathFileType", 4, "(X/Y/Z)", BLANK],
        fields,
        fields.values(),
        # Pose2Sim adds its own markers' names where it finds three tabs at the end of this row.
        ["Frame#", "Time", *(cell for marker in names for cell in (marker, "", "")), ""],
        ["", "", *(f"{axis}{number + 1}" for number in range(width) for axis in "XYZ")],
        [],
    ]

    def body() -> Iterator[str]:
        for ticks in chunks(count):
            rows = slice(*np.searchsorted(indices, [ticks.start, ticks.stop]))
            points = np.full((ticks.stop - ticks.start, width, 3), np.nan)
            points[indices[rows] - ticks.start] = np.hstack(
                [markers.positions(rows), virtual[rows]]
            )
            coordinates = points[..., GROUND_AXES].reshape(len(points), -1)
            columns = (frames[ticks], 0), (times[ticks], 6), (coordinates, 6)
            # OpenSim miscounts a row that ends in empty cells.
            yield from rows_as_text(*columns, separator="\t", gap="NaN")

    write_table(path, ("\t".join(map(str, line)) for line in header), body())
