"""A folder with a JSON file for each frame."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from kinevox.core.arrays import Floats
from kinevox.formats.footage import FootageFormat
from kinevox.formats.keypoints.source import KeypointSource, as_people
from kinevox.formats.names import numbered
from kinevox.formats.reading import entries_in, read_head, read_json, reading

_LIMIT_MB = 20  # a person with face and hands takes 0.005
_SNIFFED_FILES = 5  # so that a stray, broken or empty file does not hide the folder


class FrameFolder:
    """Reads each frame's file when it is asked for."""

    names: Sequence[str] = ()

    def __init__(self, path: Path, kind: str, rows: Callable[[Any], list[Any]]) -> None:
        self.path, self._kind, self._rows = path, kind, rows
        self._files = numbered(path, entries_in(path, [".json"]))
        self.numbers: Sequence[int] = list(self._files)

    def people(self, number: int) -> Floats | None:
        path = self._files.get(number)
        if path is None:
            return None
        with reading(path, self._kind, "Restore it, or delete it to skip that frame."):
            rows = self._rows(read_json(path, _LIMIT_MB))
            return as_people([row for row in rows if row])


def folder_format(
    kind: str, marker: str, rows: Callable[[Any], list[Any]]
) -> FootageFormat[KeypointSource]:
    """The format whose files hold `marker`. `rows` takes each person's points from one."""

    def recognises(path: Path) -> bool:
        names = sorted(entry.name for entry in entries_in(path, [".json"]))
        spread = names[:: max(len(names) // _SNIFFED_FILES, 1)]
        return any(marker in read_head(path / name) for name in spread)

    return FootageFormat(recognises, lambda path: FrameFolder(path, kind, rows))
