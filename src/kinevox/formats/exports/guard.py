"""Keeps outputs off the files that a result is made from."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from kinevox.core.errors import KinevoxError
from kinevox.formats import keypoints
from kinevox.formats.calibrations import read_calibration
from kinevox.formats.footage import recognise
from kinevox.formats.names import MATCHES, Words, words
from kinevox.formats.pictures import images

_FRAME_SUFFIXES = {*images.SUFFIXES, ".json"}  # of which a camera's folder has one for each frame


def require_no_input(path: Path, sources: Mapping[str, str], videos: Iterable[Path] = ()) -> None:
    """Refuse `path` if it is one of a recording's files. `sources` are by camera name."""
    used = [file for file in (*map(Path, sources.values()), *videos) if file.exists()]
    real = path.resolve()
    # Among a camera's frames, even a new file would be taken for one of them.
    places = [real, real.parent] if path.suffix.lower() in _FRAME_SUFFIXES else [real]
    if any(place.exists() and place.samefile(file) for place in places for file in used) or (
        path.is_file() and (_is_calibration(path) or _is_other_footage(places, sources, used))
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


def _is_other_footage(places: list[Path], cameras: Iterable[str], used: list[Path]) -> bool:
    """Footage that was not read: of a camera that was left out, or images beside keypoints."""
    homes = {file.resolve().parent for file in used}
    near = [
        place
        for place in places
        if place not in homes and any(place.is_relative_to(home.parent) for home in homes)
    ]
    found = [*recognise(near, keypoints.FORMATS), *recognise(near, [images.FORMAT])]
    series = {_series(name) for name in (*cameras, *(file.stem for file in used))}
    return any(
        # Beside a camera's own files, any name will do: `left.csv` lies with `right.csv`.
        (item.path.parent in homes and _same_kind(item.path, used))
        or any(matches(name, _series(item.name)) for name in series for matches in MATCHES)
        for item in found
    )


def _same_kind(path: Path, used: list[Path]) -> bool:
    return path.is_file() and path.suffix.lower() in {file.suffix.lower() for file in used}


def _series(name: str) -> Words:
    """A name with its numbers made alike, so that it stands for every camera of the rig."""
    return tuple(0 if isinstance(word, int) else word for word in words(name))
