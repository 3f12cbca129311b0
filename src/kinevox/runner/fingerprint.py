"""Tells whether earlier work was made from the same files, options, weights and code."""

import ast
import hashlib
import os
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from kinevox.formats.reading import reading
from kinevox.formats.recording import Recording
from kinevox.inference import model_cache
from kinevox.inference.downloads import supplied_models
from kinevox.inference.weights import SHIPPED
from kinevox.runner.options import Take
from kinevox.storage.serialisation import encode

# Footage is known by each file's name, size and time of change. To read all of it would take
# minutes, so only the ends of a few files are, for archives that give every file one time.
_SAMPLED_FILES, _SAMPLED_BYTES = 16, 2**20
_DIGITS = 32
# What only calls a run or reads its result. All else counts, so a new package cannot be forgotten.
_NOT_COMPUTING = {
    *("__init__.py", "__main__.py", "api.py", "app", "cli", "live", "runner/batch"),
    *("analysis", "display", "formats/exports", "outputs.py", "report"),
    *("datasets", "evaluation", "training"),
}
_NOT_DATA = (".py", ".md")
_DOCUMENTED = (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)


def command_digest(recording: Recording, take: Take) -> str:
    """Of the options and the recording's paths. It tells whose unfinished work a folder holds."""
    return _digest((_options(recording, take), [os.path.abspath(path) for path in recording.files]))  # noqa: PTH100


def fingerprint(recording: Recording, take: Take) -> str:
    """Of all that the result depends on. The recording's path plays no part, so it may move."""
    rig, numbers = recording.rig, recording.numbers
    cameras = rig.cameras, rig.to_upright, sorted(rig.unknown)
    listed = None if numbers is None else np.fromiter(numbers, np.int64)
    clock = float(recording.fps), recording.fps_assumed, recording.offsets, listed
    footage = [_footage(path) for path in recording.files]
    trained = [p for kind in ("*.onnx", "*.json") if take.weights for p in take.weights.glob(kind)]
    code = package_digest(SHIPPED.parent), _contents([*trained, *supplied_models()])
    return _digest((cameras, clock, recording.skeletons, footage, _options(recording, take), code))


@cache
def package_digest(package: Path) -> str:
    """Of the code and the shipped data that compute a result, without comments or layout."""
    parts = sorted(_computing(package, package), key=Path.as_posix)
    sources = {
        p.relative_to(package).as_posix(): p.read_bytes() for p in parts if p.suffix == ".py"
    }
    # Parsing takes far longer than reading, so it is done once for each state of the files.
    # Python versions lay code out differently, so one must not take another's digest.
    names = map(os.fsencode, [sys.version, *sources])
    key = hashlib.sha256(b"\0".join([*names, *sources.values()])).hexdigest()
    if not (code := model_cache.load(key)):
        code = _digest({name: _bare(text) for name, text in sources.items()}).encode()
        model_cache.store(key, code)
    return _digest((code.decode(), _contents(p for p in parts if p.suffix not in _NOT_DATA)))


def _computing(folder: Path, package: Path) -> Iterator[Path]:
    for path in folder.iterdir():
        if path.name[0] != "." and path.relative_to(package).as_posix() not in _NOT_COMPUTING:
            if not path.is_dir():
                yield path
            elif path.name != "__pycache__":
                yield from _computing(path, package)


def _bare(source: bytes) -> str:
    """The code alone: no comments or docstrings, and one layout."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, _DOCUMENTED) and ast.get_docstring(node, clean=False) is not None:
            del node.body[0]
    return ast.unparse(tree)


def _options(recording: Recording, take: Take) -> object:
    numbers = [np.array(value, float) for value in vars(take.settings).values()]
    models = take.detector, take.device, bool(take.hands)
    return numbers, tuple(take.frames), recording.rotate, models


def _digest(value: Any) -> str:
    """Of anything that a checkpoint could hold, with no sets in it."""
    return hashlib.sha256(encode(value)).hexdigest()[:_DIGITS]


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
