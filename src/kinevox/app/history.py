"""A result's edits. They are kept as a list beside it, and applied in memory."""

import zlib
from dataclasses import asdict, dataclass
from functools import reduce
from typing import Literal

from pydantic import TypeAdapter

import kinevox
from kinevox.app.folder import Folder
from kinevox.core.errors import KinevoxError
from kinevox.core.result import Result
from kinevox.formats.reading import reading

_KIND = "edits"


@dataclass(frozen=True)
class Edit:
    """Frames run from `start` up to, but without, `stop`."""

    kind: Literal["keep", "drop", "join", "swap", "trim"]
    tracks: tuple[int, ...] = ()
    start: int | None = None
    stop: int | None = None

    def applied(self, result: Result) -> Result:
        match self.kind, self.tracks:
            case "trim", ():
                return kinevox.trim(result, self.start, self.stop)
            case "keep", [_, *_]:
                return kinevox.only_tracks(result, self.tracks)
            case "drop", [_, *_]:
                return kinevox.drop_tracks(result, self.tracks)
            case "join", _:
                return kinevox.join_tracks(result, self.tracks)
            case "swap", [track]:
                return kinevox.swap_sides(result, track, self.start, self.stop)
        raise KinevoxError(f"Cannot {self.kind} with {len(self.tracks)} tracks.")


@dataclass(frozen=True)
class _Edits:
    done: tuple[Edit, ...] = ()
    undone: tuple[Edit, ...] = ()  # the next to redo comes first


class History:
    """The edits belong to the result's contents: they follow it if it is renamed or moved."""

    def __init__(self, folder: Folder, original: Result) -> None:
        self._folder, self.original = folder, original
        columns = (original.frame, original.track, original.joints, original.processed_frames)
        self._key = " ".join(str(zlib.crc32(column.tobytes())) for column in columns)
        with reading(folder.own(_KIND), "the app's records", "Delete it."):
            self.edits = TypeAdapter(_Edits).validate_python(folder.recall(_KIND, self._key) or {})
        self.result = self._replayed(self.edits.done)

    def add(self, edit: Edit) -> None:
        self._become(edit.applied(self.result), _Edits((*self.edits.done, edit)))

    def undo(self) -> None:
        if done := self.edits.done:
            edits = _Edits(done[:-1], (done[-1], *self.edits.undone))
            self._become(self._replayed(edits.done), edits)

    def redo(self) -> None:
        if undone := self.edits.undone:
            edits = _Edits((*self.edits.done, undone[0]), undone[1:])
            self._become(undone[0].applied(self.result), edits)

    def _replayed(self, edits: tuple[Edit, ...]) -> Result:
        return reduce(lambda result, edit: edit.applied(result), edits, self.original)

    def _become(self, result: Result, edits: _Edits) -> None:
        self._folder.remember(_KIND, self._key, asdict(edits))
        self.result, self.edits = result, edits
