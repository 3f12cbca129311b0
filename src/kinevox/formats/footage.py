"""Finds each camera's files in a recording's folder."""

import warnings
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from kinevox.core.errors import KinevoxError
from kinevox.formats.names import MATCHES, pattern, words
from kinevox.formats.reading import visible_entries

Source = TypeVar("Source", covariant=True)


@dataclass(frozen=True)
class FootageFormat(Generic[Source]):
    """One way to store a camera's pictures or keypoints."""

    recognises: Callable[[Path], bool]
    open: Callable[[Path], Source]


@dataclass(frozen=True)
class Footage(Generic[Source]):
    """A file or folder in a known format, not yet opened."""

    path: Path
    name: str
    format: FootageFormat[Source]

    def open(self) -> Source:
        return self.format.open(self.path)


def entries(folder: Path, subfolders: Collection[str]) -> list[Path]:
    """What lies at the top of a recording and in those of the subfolders that it has."""
    top = visible_entries(folder)
    inner = [path for path in top if path.name.lower() in subfolders and path.is_dir()]
    below = [path for subfolder in inner for path in visible_entries(subfolder)]
    return sorted({*top, *below} - {*inner})


def files_in(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """A folder's files of some types, or none if `folder` is not one."""
    paths = visible_entries(folder) if folder.is_dir() else []
    return [path for path in paths if path.suffix.lower() in suffixes]


def recognise(
    paths: Iterable[Path], formats: Sequence[FootageFormat[Source]]
) -> list[Footage[Source]]:
    """The footage among the paths, in the order of the formats."""
    names = {path: path.name if path.is_dir() else path.stem for path in paths}
    return [
        Footage(path, name, known)
        for known in formats
        for path, name in names.items()
        if "preview" not in words(name) and known.recognises(path)
    ]


def pair(cameras: Sequence[str], footage: Sequence[Footage[Source]]) -> dict[str, Footage[Source]]:
    """The footage of each camera that has any, by name."""
    camera_words = {camera: words(camera) for camera in cameras}
    free = {item: words(item.name) for item in footage}
    paired: dict[str, Footage[Source]] = {}
    for matches in MATCHES:
        claims = {
            camera: [item for item, file in free.items() if matches(name, file)]
            for camera, name in camera_words.items()
            if camera not in paired
        }
        for camera, claimed in claims.items():
            if claimed:
                _require_unclaimed(claimed, free, camera)
                paired[camera] = _only(claimed, camera)
                free = {item: file for item, file in free.items() if item not in claimed}
    return paired


def check_leftovers(
    cameras: Sequence[str], footage: Sequence[Footage[Source]], paired: dict[str, Footage[Source]]
) -> None:
    """Speaks up about footage that is named like the rest but belongs to no camera."""
    names = {item.name for item in paired.values()}
    patterns = {pattern(name) for name in names}
    left = [item for item in footage if item.name not in names and pattern(item.name) in patterns]
    if not left:
        return
    problem = f"{left[0].path} matches no camera in the calibration ({listed(cameras)})"
    # With a camera left over too, one side may count from 0 and the other from 1.
    if len(paired) < len(cameras):
        raise KinevoxError(
            f"{problem}, while a camera has no footage. Name the files after their cameras, or "
            "choose the cameras with --cameras."
        )
    warnings.warn(f"{problem} and is left out.", stacklevel=2)


def listed(names: Sequence[str], most: int = 12) -> str:
    """Names for a message. A calibration may hold hundreds."""
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def _require_unclaimed(
    claimed: Iterable[Footage[Source]], free: Collection[Footage[Source]], camera: str
) -> None:
    for item in claimed:
        if item not in free:
            raise KinevoxError(
                f"{item.path} could belong to camera {camera} or to another. "
                "Give it exactly its camera's name."
            )


def _only(claimed: Sequence[Footage[Source]], camera: str) -> Footage[Source]:
    first, *rivals = (item for item in claimed if item.format is claimed[0].format)
    if rivals:
        raise KinevoxError(
            f"{first.path} and {rivals[0].path} both look like camera {camera}. "
            "Move one of them out of the recording."
        )
    return first
