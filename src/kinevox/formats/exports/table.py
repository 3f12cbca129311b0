"""Rows in chunks, so that a long take never lies in memory as text or as Python's numbers."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from kinevox.storage.signature import signing

_CHUNK_ROWS = 1000


def chunks(count: int) -> Iterator[slice]:
    """That many rows, a few at a time."""
    return (slice(at, min(at + _CHUNK_ROWS, count)) for at in range(0, count, _CHUNK_ROWS))


def rows_as_text(template: str, *columns: np.ndarray, gap: str = "") -> Iterator[str]:
    """Lines by a %-template, many at a time. `gap` is written for NaN."""
    line = template + "\n"
    for rows in chunks(len(columns[0])):
        cells = (column[rows].tolist() for column in columns)
        yield "".join(line % row for row in zip(*cells, strict=True)).replace("nan", gap)


def write_table(path: Path, header: Iterable[str], body: Iterable[str]) -> None:
    """The header's lines, and then text from `rows_as_text`."""
    with signing(path) as temporary, temporary.open("w", encoding="ascii", newline="\n") as file:
        file.writelines(f"{line}\n" for line in header)
        file.writelines(body)
