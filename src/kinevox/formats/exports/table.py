"""Rows in chunks, so that a long take never lies in memory as text or as Python's numbers."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from kinevox.storage.signature import signing

# Numbers or ASCII words, (rows,) or (rows, columns), and how many decimals the numbers are given.
ColumnGroup = tuple[np.ndarray, int]

_CHUNK_ROWS = 1000
_CHUNK_CELLS = 50_000  # of text, which then stay in the CPU's cache
_EXACT = 2.0**52  # below this, a float still has a fraction to round by


def chunks(count: int, size: int = _CHUNK_ROWS) -> Iterator[slice]:
    """That many rows, a few at a time."""
    return (slice(at, min(at + size, count)) for at in range(0, count, size))


def rows_as_text(*columns: ColumnGroup, separator: str = ",", gap: str = "") -> Iterator[str]:
    """Many lines at a time, with numbers exactly as `%f` has them. `gap` is written for NaN."""
    width = sum(values[:1].size for values, _ in columns)
    for rows in chunks(len(columns[0][0]), _CHUNK_CELLS // (width + 1) + 1):
        parts = []
        for values, decimals in columns:
            cells = _cells(values[rows].ravel(), decimals, gap)
            ends = np.full((len(cells), 1), ord(separator), np.uint8)
            parts.append(np.hstack([cells, ends]).reshape(rows.stop - rows.start, -1))
        lines = np.hstack(parts)
        lines[:, -1] = ord("\n")
        yield lines.tobytes().translate(None, b"\0").decode()


def write_table(path: Path, header: Iterable[str], body: Iterable[str]) -> None:
    """The header's lines, and then text from `rows_as_text`."""
    with signing(path) as temporary, temporary.open("w", encoding="ascii", newline="\n") as file:
        file.writelines(f"{line}\n" for line in header)
        file.writelines(body)


@np.errstate(over="ignore", invalid="ignore")
def _cells(values: np.ndarray, decimals: int, gap: str) -> NDArray[np.uint8]:
    """The characters (N, width) of values (N,), padded anywhere with zero bytes."""
    if values.dtype.kind in "SU":
        return _characters(values)
    scaled, missing = np.abs(values, dtype=float) * 10.0**decimals, np.isnan(values)
    whole = np.rint(scaled)
    # The product's own rounding may have made a tie, so Python decides those.
    plain = (scaled < _EXACT) & (np.abs(scaled - whole) != 0.5)
    cells = _digits(np.where(plain, whole, 0).astype(np.int64), decimals, np.signbit(values))
    if plain.all():
        return cells
    template = f"%.{decimals}f" if decimals or values.dtype.kind == "f" else "%d"
    rare = ~plain & ~missing
    words = _characters(np.array([gap, *(template % value for value in values[rare].tolist())]))
    width = max(cells.shape[1], words.shape[1])
    cells, words = (np.pad(each, [(0, 0), (0, width - each.shape[1])]) for each in (cells, words))
    cells[missing], cells[rare] = words[0], words[1:]
    return cells


def _digits(numbers: NDArray[np.int64], decimals: int, negative: np.ndarray) -> NDArray[np.uint8]:
    """As `_cells`, of magnitudes in units of the last decimal."""
    characters = []  # from the right
    for place in range(max(len(str(numbers.max())), decimals + 1)):
        if place == decimals > 0:
            characters.append(np.full(len(numbers), ord("."), np.uint8))
        higher = numbers // 10
        digit = (numbers - 10 * higher).astype(np.uint8) + ord("0")
        characters.append(digit * (numbers > 0) if place > decimals else digit)
        numbers = higher
    return np.stack([negative * np.uint8(ord("-")), *reversed(characters)], axis=1)


def _characters(words: np.ndarray) -> NDArray[np.uint8]:
    return words.astype("S")[:, None].view(np.uint8)
