"""Files that hold all of a camera's frames. They are read in chunks, in constant memory."""

import weakref
from array import array
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from tempfile import SpooledTemporaryFile
from threading import Lock
from typing import Any

import numpy as np

from kinevox.core.arrays import Floats
from kinevox.formats.keypoints.source import as_people, require_few_people
from kinevox.formats.reading import open_text, without_nan

WHOLE_FILE_MB = 10_000  # an hour of five people at 60 fps takes 400
_IN_MEMORY_BYTES = 2_000_000
_CHUNK_CHARACTERS = 4096
_MAX_JSON_DEPTH = 1000  # the parser's memory grows with the square of the depth


class Detections:
    """A whole file's people. An unlisted frame between two listed ones had nobody in it.

    `parts` are frame numbers with people (P, K, 3), in any order. With `repeats`, a frame may
    come in several. Past a few megabytes they wait in a temporary file that has no name.
    """

    def __init__(
        self,
        path: Path,
        parts: Iterable[tuple[int, Floats]],
        names: Sequence[str] = (),
        *,
        repeats: bool = True,
    ) -> None:
        self.path, self.names, self._lock = path, names, Lock()
        self._store = SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115
        weakref.finalize(self, self._store.close)
        listing = array("q")
        for number, people in parts:
            listing.extend((number, self._store.tell(), *people.shape[:2]))
            self._store.write(people.tobytes())
        index = np.array(listing).reshape(-1, 4)
        self._index = index[np.argsort(index[:, 0], kind="stable")]
        self._frames, _, counts, points = self._index.T.copy()
        numbers, firsts = np.unique(self._frames, return_index=True)
        self.numbers: Sequence[int] = array("q", numbers.tobytes())
        require_few_people(np.add.reduceat(counts, firsts).max(initial=0))
        repeated = np.flatnonzero(np.diff(self._frames) == 0)
        if repeated.size and not repeats:
            raise ValueError(f"it has two rows for frame {self._frames[repeated[0]]}")
        if (points[repeated] != points[repeated + 1]).any():
            raise ValueError("its people differ in their number of keypoints")

    def people(self, number: int) -> Floats | None:
        if not (self.numbers and self.numbers[0] <= number <= self.numbers[-1]):
            return None
        start, stop = (self._frames.searchsorted(number, side) for side in ("left", "right"))
        parts = []
        with self._lock:
            for _, offset, count, points in self._index[start:stop].tolist():
                self._store.seek(offset)
                values = np.frombuffer(self._store.read(count * points * 3 * 8))
                parts.append(values.reshape(count, points, 3))
        return np.concatenate(parts) if parts else as_people([])


def json_items(path: Path, prefix: str) -> Iterator[Any]:
    """The values at a place in a JSON file, such as "item" for those of a list at its top."""
    import ijson  # here, as machines that only train read no keypoint files and lack it

    try:
        yield from ijson.items(ijson.from_iter(_chunks(path)), prefix, use_float=True)
    except ijson.JSONError as error:
        raise ValueError(str(error).splitlines()[0]) from error


def _chunks(path: Path) -> Iterator[bytes]:
    depth = 0
    with open_text(path, WHOLE_FILE_MB) as file:
        while chunk := file.read(_CHUNK_CHARACTERS):
            while chunk[-1] in "-NaInfity" and len(chunk) < 2 * _CHUNK_CHARACTERS:
                chunk += file.read(1) or " "
            depth += sum(map(chunk.count, "[{")) - sum(map(chunk.count, "]}"))
            if depth > _MAX_JSON_DEPTH:
                raise ValueError(f"it is nested more than {_MAX_JSON_DEPTH} deep")
            yield without_nan(chunk).encode()
