"""OpenSim's motion file: one person's coordinates, with their scaled model beside it."""

from pathlib import Path

import numpy as np

from kinevox.core.result import Result
from kinevox.formats.exports.bodies import upright_body
from kinevox.formats.exports.markers import Markers
from kinevox.formats.exports.osim import write_osim
from kinevox.formats.exports.rajagopal import coordinates
from kinevox.formats.exports.table import rows_as_text, write_table
from kinevox.storage.signature import BLANK


def write_mot(result: Result, path: Path, model_path: Path) -> None:
    """On the clock of the TRC. The format has no gaps, so a frame without the person has no row."""
    person = upright_body(result, np.arange(len(result)))
    values = coordinates(person)
    times = result.time[0] + (result.frame - result.frame[0]) / result.metadata.fps
    header = [
        "Coordinates",
        "version=1",
        f"nRows={len(times)}",
        f"nColumns={1 + len(values)}",
        "inDegrees=yes",
        f"signature={BLANK}",
        "endheader",
        "\t".join(["time", *values]),
    ]
    table = np.column_stack([times, *values.values()])
    write_table(path, header, rows_as_text((table, 6), separator="\t"))
    start = {name: float(own[0]) for name, own in values.items()}
    write_osim(f"Track{result.track[0]}", person, Markers(result), start, model_path)
