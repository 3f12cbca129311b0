"""Rows of numbers as text."""

from collections.abc import Iterator

import numpy as np

_BATCH_ROWS = 10_000  # as Python's numbers, all of a long take's would fill the memory


def rows_as_text(template: str, *columns: np.ndarray, gap: str = "") -> Iterator[str]:
    """Lines by a %-template, many at a time. `gap` is written for NaN."""
    line = template + "\n"
    for start in range(0, len(columns[0]), _BATCH_ROWS):
        batch = (column[start : start + _BATCH_ROWS].tolist() for column in columns)
        yield "".join(line % row for row in zip(*batch, strict=True)).replace("nan", gap)
