"""Records that go to disk as they are made, so that memory does not grow with a run's length."""

import os
import tempfile
import weakref
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np

from kinevox.storage.atomic import writing

# Read at once, and kept in memory by a table that has no file of its own.
_PIECE_BYTES = 2**20


@dataclass(frozen=True)
class Extent:
    """How much of a file had been written at some moment."""

    size: int = 0  # bytes
    crc: int = 0

    def is_in(self, path: Path) -> bool:
        """Whether the file still starts with those very bytes."""
        crc = 0
        with path.open("rb") as file:
            for start in range(0, self.size, _PIECE_BYTES):
                crc = zlib.crc32(file.read(min(_PIECE_BYTES, self.size - start)), crc)
            return (file.tell(), crc) == (self.size, self.crc)


class Table:
    """An array of one structured type that only grows. Without a path, it dies with the process."""

    def __init__(
        self, dtype: np.dtype, path: Path | None = None, kept: Extent | None = None
    ) -> None:
        """Of an earlier file, all but the `kept` extent is dropped."""
        self.dtype, self.extent, self._path = dtype, kept or Extent(), path
        self._file: IO[bytes] = tempfile.SpooledTemporaryFile(_PIECE_BYTES)  # noqa: SIM115
        if path:
            with writing(path):
                self._file = path.open("a+b")
                self._file.truncate(self.extent.size)
        self._synced = self.extent
        self.close = weakref.finalize(self, _close, self._file)

    def __len__(self) -> int:
        return self.extent.size // self.dtype.itemsize

    def append(self, records: np.ndarray) -> None:
        data = records.tobytes()
        with writing(self._path or Path(tempfile.gettempdir())):
            self._file.seek(self.extent.size)
            self._file.write(data)
            self._file.flush()
        self.extent = Extent(self.extent.size + len(data), zlib.crc32(data, self.extent.crc))

    def read(self, start: int = 0, stop: int | None = None) -> np.ndarray:
        stop = len(self) if stop is None else min(stop, len(self))
        self._file.seek(start * self.dtype.itemsize)
        return np.frombuffer(self._file.read((stop - start) * self.dtype.itemsize), self.dtype)

    def pieces(self) -> Iterator[np.ndarray]:
        """All the records, in at least one piece."""
        step = max(_PIECE_BYTES // self.dtype.itemsize, 1)
        return (self.read(start, start + step) for start in range(0, len(self) or 1, step))

    def column(self, name: str) -> Iterator[np.ndarray]:
        return (piece[name].copy() for piece in self.pieces())

    def sync(self) -> None:
        """Wait until the disk itself holds the records, as the power may fail."""
        if self._path and self._synced != self.extent:
            with writing(self._path):
                os.fsync(self._file.fileno())
            self._synced = self.extent


def _close(file: IO[bytes]) -> None:
    with suppress(OSError):  # a full disk refuses the last bytes again
        file.close()
