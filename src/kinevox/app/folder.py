"""The one folder that the app may read and write, and what the app remembers in it."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kinevox.core.errors import KinevoxError
from kinevox.formats import projects
from kinevox.formats.calibrations import NoCalibration, find_calibration
from kinevox.formats.reading import reading, visible_entries
from kinevox.formats.video.chapters import all_chapters
from kinevox.storage.atomic import replacing
from kinevox.storage.locks import work_folder

_DEEPEST_FOOTAGE = 6  # folders below a take, in the layouts of `projects`


class Outside(KinevoxError):
    """A path, or a link on the way, leads out of the app's folder."""


@dataclass(frozen=True)
class Folder:
    """The page names a file by its path from the root, with forward slashes."""

    root: Path  # resolved

    @property
    def lock(self) -> Path:
        """What the app locks. Its work folder, which is hidden, holds the app's records."""
        return self.root / "app"

    def own(self, *parts: str) -> Path:
        """A place among the app's records."""
        return self.require(work_folder(self.lock).joinpath(*parts))

    def holds(self, path: Path) -> bool:
        # The drive comes first, as Windows connects to a network's share to resolve a path on it.
        same_drive = path.drive.casefold() == self.root.drive.casefold()
        return same_drive and Path(os.path.realpath(path)).is_relative_to(self.root)

    def require(self, path: Path) -> Path:
        if not self.holds(path):
            raise Outside(
                f"{path} leads outside the app's folder. Copy it in, or start the app in a folder "
                "that holds it."
            )
        return path

    def find(self, name: str) -> Path:
        """The visible file or folder that the page names."""
        parts = [] if name == "." else name.split("/")
        if "\0" in name or any(part[:1] in ("", ".") or Path(part).name != part for part in parts):
            raise Outside("That is not a path in the app's folder.")
        path = self.require(self.root.joinpath(*parts))
        if not os.path.exists(path):  # noqa: PTH110 (it never raises)
            raise KinevoxError(f"{path} does not exist. It may have been moved.")
        return path

    def name(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def shortened(self, message: str) -> str:
        """With its paths from the root."""
        return message.replace(f"{self.root}{os.sep}", "")

    def sealed(self, take: Path) -> Path:
        """The take, once it is known that no link makes its readers leave the folder."""
        if self.require(take).is_dir():
            links: Iterable[Path] = _links(take, _DEEPEST_FOOTAGE)
        else:  # a video is read with its chapters, and with any table of its frames' times
            tables = [path for path in visible_entries(take.parent) if path.suffix == ".csv"]
            links = [*all_chapters(take), *tables]
        for link in links:
            self.require(link)
        return take

    def inherits_from_outside(self, take: Path) -> bool:
        """Whether a run of a `sealed` take could go on to read a calibration that is not held."""
        if not take.is_dir():
            return False
        above = projects.project_folders(take)
        places = [*above, *projects.shared_calibration_files(take.parent)]
        places += [file for each in above for file in projects.calibration_files(each)]
        if all(map(self.holds, places)):
            return False
        with suppress(NoCalibration):
            return not find_calibration(take, projects.calibration_files(take))
        return True

    def records(self, kind: str) -> list[Any]:
        return [self._read(path) for path in sorted(self.own(kind).glob("[!.]*.json"))]

    def recall(self, kind: str, key: str) -> Any:
        """What was `remember`ed, or None."""
        path = self._record(kind, key)
        return self._read(path) if path.exists() else None

    def remember(self, kind: str, key: str, value: Any) -> None:
        with replacing(self._record(kind, key)) as temporary:
            temporary.write_text(json.dumps(value, indent=1), "utf-8")

    def _record(self, kind: str, key: str) -> Path:
        return self.own(kind, f"{hashlib.sha256(os.fsencode(key)).hexdigest()[:32]}.json")

    def _read(self, path: Path) -> Any:
        with reading(path, "a record of the app's", "Delete it."):
            return json.loads(self.require(path).read_text("utf-8"))


def _links(folder: Path, depth: int) -> Iterator[Path]:
    """Whatever is visible and may be a link, each before anything behind it is looked at."""
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.startswith("."):
                continue
            # A junction, on Windows, is a folder that is no symbolic link.
            if entry.is_symlink() or entry.is_dir():
                yield Path(entry.path)
            if depth and entry.is_dir():
                yield from _links(Path(entry.path), depth - 1)
