"""C3D: everyone's markers, in millimetres with Z up.

The `c3d` library encodes the header and the parameters. The points are a plain array of floats,
which follows in chunks, as the library's own writer would hold them all in memory.
"""

import io
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from c3d import PROCESSOR_INTEL, DataTypes, Group
from c3d.c3d import Header

from kinevox.core.arrays import Floats, Mask
from kinevox.core.errors import KinevoxError
from kinevox.core.reliability import measured
from kinevox.core.result import Result
from kinevox.formats.exports.markers import Markers, virtual_positions
from kinevox.formats.exports.measures import event_groups
from kinevox.formats.exports.people import Clock, clock_of
from kinevox.formats.exports.table import chunks
from kinevox.storage.signature import BLANK, signing

# Values by group and name: a text, a list of texts, or numbers in the type they are stored in.
Parameters = dict[str, dict[str, Any]]

_LAST_FRAME = 2**16 - 1  # that the header can name
_BLOCK_BYTES = 512
_MAX_ENTRIES = 255  # in a list, whose length is one byte
_MAX_PEOPLE = 200  # their joints' labels nearly fill the 255 blocks that parameters may take
_MAX_PEOPLE_WITH_VIRTUAL = 90  # likewise, with the virtual markers' too
_FLOAT_SCALE = -1.0  # a negative scale says that the points are floats
_GAP = (0, 0, 0, -1)  # x, y, z and the residual


def write_c3d(result: Result, path: Path) -> None:
    """Several people are subjects, whose labels have a prefix: `Track0:Nose`."""
    markers, clock = Markers(result), clock_of(result)
    tracks, subject = np.unique(result.track, return_inverse=True)
    if len(tracks) > _MAX_PEOPLE:
        raise KinevoxError(
            f"{path} would hold {len(tracks)} people, and C3D has room for the labels of "
            f"{_MAX_PEOPLE}. Choose some with `kinevox export --track`, or use .csv or .glb."
        )
    crowded = len(tracks) > _MAX_PEOPLE_WITH_VIRTUAL
    if crowded:
        warnings.warn(
            f"{path} has no virtual markers, as C3D has room for the labels of those of only "
            f"{_MAX_PEOPLE_WITH_VIRTUAL} people. To have them, choose some with --track.",
            stacklevel=2,
        )
    clock.warn_of_cuts()
    names = [markers.names, [] if crowded else markers.virtual]
    mask, virtual = measured(result), virtual_positions(result, names[1])
    with signing(path) as temporary, temporary.open("wb") as file:
        file.write(_preamble(result, [f"Track{track}" for track in tracks], names, clock))
        for ticks in chunks(clock.count):
            rows = slice(*np.searchsorted(clock.ticks, [ticks.start, ticks.stop]))
            residuals = _residuals(result.sigma_m[rows], mask[rows])[:, markers.joints].min(-1)
            groups, count = [], ticks.stop - ticks.start
            for metres, residual in ((markers.positions(rows), residuals), (virtual[rows], 0)):
                points = np.full((count, len(tracks), metres.shape[1], len(_GAP)), np.nan, "<f4")
                points[clock.ticks[rows] - ticks.start, subject[rows], :, :3] = 1000 * metres
                points[clock.ticks[rows] - ticks.start, subject[rows], :, 3] = residual
                points[np.isnan(points).any(-1)] = _GAP
                groups.append(points.reshape(count, -1))
            file.write(np.hstack(groups).tobytes())
        file.write(bytes(-file.tell() % _BLOCK_BYTES))


def _residuals(sigma_m: Floats, mask: Mask) -> Floats:
    """A measured joint's expected error in whole millimetres. C3D has 0 for a modelled point."""
    return mask * np.nan_to_num(1000 * sigma_m).round().clip(1, np.iinfo(np.uint8).max)


def _preamble(result: Result, subjects: list[str], markers: list[list[str]], clock: Clock) -> bytes:
    """All that comes before the points."""
    first = clock.first_frame // clock.step
    if first + clock.count > _LAST_FRAME:
        first = 0
    parameters = _parameters(subjects, markers, clock, first)
    parameters |= event_groups(result, clock, first)
    header = Header()
    header.point_count = len(subjects) * sum(map(len, markers))
    header.first_frame, header.last_frame = first + 1, min(first + clock.count, _LAST_FRAME)
    header.frame_rate, header.scale_factor = clock.rate, _FLOAT_SCALE
    header.data_block = header.parameter_block + len(_section(parameters)) // _BLOCK_BYTES
    parameters["POINT"]["DATA_START"] = np.uint16(header.data_block)
    stream = io.BytesIO()
    header.write(stream)
    return stream.getvalue() + _section(parameters)


def _parameters(
    subjects: list[str], markers: list[list[str]], clock: Clock, first: int
) -> Parameters:
    prefixes = [f"{subject}:" for subject in subjects] if len(subjects) > 1 else [""]
    # Everyone's joints come before any virtual marker, for readers that stop at 255 labels.
    labels = [prefix + name for group in markers for prefix in prefixes for name in group]
    return {
        "POINT": {
            "USED": np.uint16(len(labels)),
            "FRAMES": np.uint16(min(clock.count, _LAST_FRAME)),
            "DATA_START": np.uint16(0),  # known once these have been laid out
            "SCALE": np.float32(_FLOAT_SCALE),
            "RATE": np.float32(clock.rate),
            "UNITS": "mm",
            "X_SCREEN": "+X",
            "Y_SCREEN": "+Z",
            **_continued("LABELS", labels),
            **_continued("DESCRIPTIONS", [""] * len(labels)),
            # C-Motion's way to state more frames than the header can.
            **({"LONG_FRAMES": np.float32(clock.count)} if clock.count >= _LAST_FRAME else {}),
        },
        "ANALOG": {
            "USED": np.uint16(0),
            "RATE": np.float32(0),
            "GEN_SCALE": np.float32(1),
            "SCALE": np.zeros(0, np.float32),
            "OFFSET": np.zeros(0, np.int16),
            "LABELS": [],
            "DESCRIPTIONS": [],
            "UNITS": [],
        },
        "FORCE_PLATFORM": {"USED": np.uint16(0)},
        "MANUFACTURER": {"SOFTWARE": "kinevox", "SIGNATURE": BLANK},
        "SUBJECTS": {
            "USED": np.uint16(len(subjects)),
            "NAMES": subjects,
            "USES_PREFIXES": np.uint16(len(subjects) > 1),
            "LABEL_PREFIXES": prefixes,
        },
        # Vicon's way: two 16-bit words each.
        "TRIAL": {
            "ACTUAL_START_FIELD": np.array([first + 1], "<u4").view("<u2"),
            "ACTUAL_END_FIELD": np.array([first + clock.count], "<u4").view("<u2"),
        },
    }


def _continued(name: str, texts: Sequence[str]) -> dict[str, Sequence[str]]:
    """A long list goes on in NAME2, NAME3 and so on."""
    return {
        f"{name}{number + 1 if number else ''}": texts[start : start + _MAX_ENTRIES]
        for number, start in enumerate(range(0, len(texts), _MAX_ENTRIES))
    }


def _section(parameters: Parameters) -> bytes:
    """The parameter section, in whole blocks."""
    records = io.BytesIO()
    for number, (group_name, values) in enumerate(parameters.items(), 1):
        group = Group(DataTypes(PROCESSOR_INTEL), group_name, "")
        for name, value in values.items():
            size, dimensions, content = _encoded(value)
            group.add_param(name, bytes_per_element=size, dimensions=dimensions, bytes=content)
        group.write(number, records)
    # Four bytes lead the records, and at least one zero ends them.
    blocks = (4 + records.tell()) // _BLOCK_BYTES + 1
    section = bytes([1, 0x50, blocks, PROCESSOR_INTEL]) + records.getvalue()
    return section.ljust(blocks * _BLOCK_BYTES, b"\0")


def _encoded(value: Any) -> tuple[int, list[int], bytes]:
    """The bytes in an element (-1 for text), the dimensions from the fastest, and the content."""
    if isinstance(value, str):
        return -1, [len(value)], value.encode("ascii")
    if isinstance(value, list):
        width = max([1, *map(len, value)])
        return -1, [width, len(value)], "".join(t.ljust(width) for t in value).encode("ascii")
    return value.itemsize, list(value.shape[::-1]), value.tobytes()
