"""Keeps outputs off the files that a result is made from."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from kinevox.core.errors import KinevoxError
from kinevox.formats import keypoints, pictures
from kinevox.formats.calibrations import read_calibration
from kinevox.formats.footage import recognise
from kinevox.formats.names import MATCHES, Words, words


def require_no_input(path: Path, sources: Mapping[str, str], videos: Iterable[Path] = ()) -> None:
    """Refuse `path` if it is one of a recording's files. `sources` are by camera name."""
    used = [file for file in (*map(Path, sources.values()), *videos) if file.exists()]
    # A new file among a camera's images would be taken for one of them.
    places = [place for place in (path, path.resolve().parent) if place.exists()]
    if any(place.samefile(file) for place in places for file in used) or (
        path.is_file() and (_is_calibration(path) or _is_other_footage(path, sources, used))
    ):
        raise KinevoxError(
            f"{path} is part of the recording. Give the output another name or folder."
        )


def _is_calibration(path: Path) -> bool:
    try:
        read_calibration(path)
    except KinevoxError:
        return False
    return True


def _is_other_footage(path: Path, cameras: Iterable[str], used: list[Path]) -> bool:
    """Footage that was not read: of a camera that was left out, or pictures beside keypoints."""
    path, homes = path.resolve(), {file.resolve().parent for file in used}
    if not any(path.is_relative_to(home.parent) for home in homes):
        return False
    places = [path] if path.parent in homes else [path, path.parent]
    found = [*recognise(places, keypoints.FORMATS), *recognise(places, pictures.FORMATS)]
    series = {_series(name) for name in (*cameras, *(file.stem for file in used))}
    return any(
        matches(name, _series(item.name))
        for item in found
        for name in series
        for matches in MATCHES
        # One video's name is the user's own, and so `walk-3d.mp4` is no camera's.
        if 0 in name or name == _series(item.name)
    )


def _series(name: str) -> Words:
    """A name with its numbers made alike, so that it stands for every camera of the rig."""
    return tuple(0 if isinstance(word, int) else word for word in words(name))
