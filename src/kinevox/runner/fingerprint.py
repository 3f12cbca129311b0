"""Tells whether earlier work was made from the same files, choices, weights and kinevox."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from kinevox.formats.reading import reading
from kinevox.formats.recording import Recording
from kinevox.inference.weights import SHIPPED
from kinevox.storage.serialisation import encode

# Footage is known by each file's name, size and time of change. To read all of it would take
# minutes, so only the ends of a few files are, for archives that give every file one time.
_SAMPLED_FILES, _SAMPLED_BYTES = 16, 2**20
_DIGITS = 32


def digest(value: Any) -> str:
    """Of anything that a checkpoint could hold, with no sets in it."""
    return hashlib.sha256(encode(value)).hexdigest()[:_DIGITS]


def fingerprint(recording: Recording, choices: Any, models: Iterable[Path]) -> str:
    """`models` are the user's own files. The recording's place plays no part, so it may move."""
    rig, numbers = recording.rig, recording.numbers
    cameras = rig.cameras, rig.to_upright, sorted(rig.unknown)
    listed = None if numbers is None else np.fromiter(numbers, np.int64)
    clock = float(recording.fps), recording.fps_assumed, recording.offsets, listed
    footage = [_footage(path) for path in recording.files]
    code = _package(), _contents(models)
    return digest((cameras, clock, recording.skeletons, footage, choices, code))


@cache
def _package() -> str:
    """A version's number stays the same from one commit to the next, so the code itself is read."""
    return _contents(
        [*SHIPPED.parent.rglob("*.py"), *SHIPPED.glob("*.onnx"), *SHIPPED.glob("*.json")]
    )


def _contents(paths: Iterable[Path]) -> str:
    total = hashlib.sha256()
    for path in sorted(paths):
        with reading(path, "a file"):
            total.update(path.read_bytes())
    return total.hexdigest()


def _footage(path: Path) -> str:
    # A sum needs no order, and so no list of a folder's files.
    stamps, total = 0, hashlib.sha256()
    sampled: list[tuple[int, str]] = []
    with reading(path, "footage"):
        for entry in _files(path):
            status = entry.stat()
            stamp = os.fsencode(f"{entry.name} {status.st_size} {status.st_mtime_ns}")
            number = int.from_bytes(hashlib.sha256(stamp).digest())
            stamps += number
            if len(sampled) < _SAMPLED_FILES or number < sampled[-1][0]:
                sampled = sorted([*sampled, (number, os.fspath(entry))])[:_SAMPLED_FILES]
        for _, name in sampled:
            with Path(name).open("rb") as file:
                total.update(file.read(_SAMPLED_BYTES))
                file.seek(max(file.tell(), os.fstat(file.fileno()).st_size - _SAMPLED_BYTES))
                total.update(file.read())
    return f"{stamps:x} {total.hexdigest()}"


def _files(path: Path) -> Iterator[Path | os.DirEntry[str]]:
    if not path.is_dir():
        yield path
        return
    with os.scandir(path) as entries:
        yield from (each for each in entries if not each.name.startswith(".") and each.is_file())
