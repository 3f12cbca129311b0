"""DeepLabCut's CSV: rows that name each column's individual, body part and coordinate, then a row
for each frame. Lightning Pose and SLEAP export it too."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from kinevox.core.arrays import Floats, Ints
from kinevox.formats.footage import FootageFormat
from kinevox.formats.keypoints import source
from kinevox.formats.keypoints.single_file import WHOLE_FILE_MB, Detections
from kinevox.formats.keypoints.source import KeypointSource
from kinevox.formats.reading import read_head, read_table, reading

_MARKER = re.compile(r"(?im)^\W{0,20}(scorer|bodyparts)\b")
_COORDINATES = ("x", "y", "likelihood")
_MAX_PARTS = 1000  # a body with face and hands has 136
_NO_NUMBER = {"", "na", "n/a", "#n/a", "null", "none"}
# After a row's own values come these two, for what its header lacks.
_MISSING, _CERTAIN = -2, -1


def _open(path: Path) -> KeypointSource:
    with reading(path, "a DeepLabCut table"):
        rows = read_table(path, WHOLE_FILE_MB)
        header = _header(rows)
        roles = [role.lower() for role in header["coords"]]
        # Tables of labelled images give a frame's path in the first columns.
        first, last = (
            roles.index("x"),
            max(at for at, role in enumerate(roles) if role in _COORDINATES),
        )
        columns = slice(first, last + 1)
        parts = header["bodyparts"][columns]
        individuals = (
            header["individuals"][columns] if "individuals" in header else [""] * len(parts)
        )
        names, index = _columns(individuals, parts, roles[columns])
        numbered = ((source.frame_number(row[first - 1]), row[columns]) for row in rows)
        people = (
            (n, source.as_people(_values(cells, len(parts), n)[index])) for n, cells in numbered
        )
        return Detections(path, people, names, repeats=False)


def _header(rows: Iterator[list[str]]) -> dict[str, list[str]]:
    header = {}
    for row in rows:
        label = next(filter(None, row)).lower()
        header[label] = row
        if label == "coords":
            break
    return header


def _columns(
    individuals: Sequence[str], parts: Sequence[str], roles: Sequence[str]
) -> tuple[list[str], Ints]:
    """The K points' names, and which column holds each value: (P, K, 3)."""
    if not len(individuals) == len(parts) == len(roles):
        raise ValueError("the rows of its header differ in length")
    column = {key: at for at, key in enumerate(zip(individuals, parts, roles, strict=True))}
    if len(column) < len(roles):
        raise ValueError("two of its columns have the same individual, body part and coordinate")
    people = list(dict.fromkeys(who for who, _, role in column if role == "x"))
    names = list(dict.fromkeys(part for _, part, role in column if role == "x"))
    source.require_few_people(len(people))
    if len(names) > _MAX_PARTS:
        raise ValueError(f"it has more than the limit of {_MAX_PARTS:,} body parts")
    defaults = dict(zip(_COORDINATES, (_MISSING, _MISSING, _CERTAIN), strict=True))
    return names, np.array(
        [
            [
                [column.get((who, name, role), default) for role, default in defaults.items()]
                for name in names
            ]
            for who in people
        ]
    )


def _values(cells: Sequence[str], count: int, number: int) -> Floats:
    try:
        values = [np.nan if cell.lower() in _NO_NUMBER else float(cell) for cell in cells]
    except ValueError as error:
        raise ValueError(f"in frame {number}, {error}") from error
    # Spreadsheets may drop a row's empty cells from its end.
    return np.array([*values, *[np.nan] * (count - len(values) + 1), 1])


def _recognises(path: Path) -> bool:
    return (
        path.suffix.lower() in (".csv", ".tsv")
        and path.is_file()
        and bool(_MARKER.search(read_head(path)))
    )


FORMAT: FootageFormat[KeypointSource] = FootageFormat(_recognises, _open)
