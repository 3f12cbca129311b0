"""What a run has done so far: its tables, and a checkpoint from which it can go on.

Each step of a run keeps what it needs in `state`, under its own name. A resumed run takes the same
steps in the same order, and each finds there how far it had come.
"""

import gzip
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from kinevox.storage.atomic import replacing
from kinevox.storage.serialisation import decode, encode
from kinevox.storage.table import Extent, Table

Value = TypeVar("Value")

_CHECKPOINT = "checkpoint.json.gz"  # for gzip's checksum: it is not worth compressing
# The most work that a kill can cost. A checkpoint takes a few milliseconds.
_CHECKPOINT_EVERY_S = 1.0
_DAMAGE = (OSError, EOFError, zlib.error, ValueError, TypeError, LookupError, AttributeError)


class Work:
    """Without a folder, it is kept in temporary files and cannot be resumed."""

    def __init__(self, folder: Path | None = None, fingerprint: str = "") -> None:
        self.state: dict[str, Any] = {}
        self._folder, self._fingerprint = folder, fingerprint
        self._tables: dict[str, Table] = {}
        self._extents: dict[str, Extent] = {}
        self._saved_at = time.monotonic()

    def resume(self) -> bool:
        """Take up the folder's checkpoint, if it is whole and has this work's fingerprint."""
        with suppress(*_DAMAGE, ImportError):
            if self._folder and unfinished(self._folder) == self._fingerprint:
                with gzip.open(self._folder / _CHECKPOINT) as file:
                    file.readline()
                    extents, state = decode(file.read())
                if all(extent.is_in(self._folder / name) for name, extent in extents.items()):
                    self._extents, self.state = extents, state
                    return True
        return False

    def table(self, name: str, dtype: np.dtype) -> Table:
        """As long as it was at the checkpoint."""
        path = self._folder and self._folder / name
        self._tables[name] = Table(dtype, path, self._extents.get(name))
        return self._tables[name]

    def once(self, name: str, compute: Callable[[], Value]) -> Value:
        """The value of a step, which a resumed run does not take again."""
        if name not in self.state:
            self.state[name] = decode(encode(compute()))  # just as a resumed run will have it
            if self.is_due:
                self.save()
        return self.state[name]

    @property
    def is_due(self) -> bool:
        """Whether the step at hand should bring its state and its tables up to date, and `save`."""
        return bool(self._folder) and time.monotonic() - self._saved_at >= _CHECKPOINT_EVERY_S

    def save(self) -> None:
        if self._folder is None:
            return
        for name, table in self._tables.items():
            table.sync()
            self._extents[name] = table.extent
        text = f"{self._fingerprint}\n".encode() + encode((self._extents, self.state))
        with replacing(self._folder / _CHECKPOINT) as temporary:
            temporary.write_bytes(gzip.compress(text, compresslevel=0))
        self._saved_at = time.monotonic()

    def close(self) -> None:
        for table in self._tables.values():
            table.close()


def unfinished(folder: Path) -> str | None:
    """The fingerprint of a folder's work. Empty if it is damaged, and None if there is none."""
    with suppress(*_DAMAGE), gzip.open(folder / _CHECKPOINT, "rt") as file:
        return file.readline().strip()
    return "" if (folder / _CHECKPOINT).is_file() else None
