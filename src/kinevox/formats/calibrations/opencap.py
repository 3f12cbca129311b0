"""OpenCap's pickles, one for each camera: RX + t in millimetres, on the axes of its board."""

import re
from pathlib import Path

from kinevox.formats.calibrations.checks import checked_camera, numbers
from kinevox.formats.calibrations.listing import CalibrationFormat, Entry, Listing, capped
from kinevox.formats.footage import files_in
from kinevox.formats.pickles import PICKLE_SUFFIXES, read_arrays
from kinevox.formats.reading import read_head, visible_entries

# OpenCap's own names. Such a file is told from the other cameras' by its folder.
_OWN_NAMES = {"cameraintrinsics", "cameraintrinsicsextrinsics"}
_CAMERA_FOLDER = re.compile(r"cam(?!eras$|s$).*", re.IGNORECASE)


def _recognises(path: Path) -> bool:
    return path.suffix.lower() in PICKLE_SUFFIXES and "intrinsicMat" in read_head(path)


def _read(path: Path) -> Listing:
    return Listing([_entry(*each) for each in capped(_files(path).items())], frozenset({"up"}))


def _files(path: Path) -> dict[str, Path]:
    """Each camera's pickle. Either each has a `Cam` folder, or they are named after the cameras."""
    folder, beside = path.absolute().parent, _pickles(path.parent)
    own_name = path.stem.lower() in _OWN_NAMES
    if _CAMERA_FOLDER.fullmatch(folder.name) and (own_name or len(beside) == 1):
        files = {}
        for each in visible_entries(folder.parent):
            found = _pickles(each) if _CAMERA_FOLDER.fullmatch(each.name) else []
            found = [file for file in found if file.name == path.name] or found * (not own_name)
            if len(found) == 1:
                files[each.name] = found[0]
        return files
    return {folder.name: path} if own_name else {file.stem: file for file in beside}


def _pickles(folder: Path) -> list[Path]:
    return [file for file in files_in(folder, PICKLE_SUFFIXES) if _recognises(file)]


def _entry(name: str, path: Path) -> Entry:
    try:
        values = read_arrays(path)
    except ValueError as error:
        raise ValueError(f"for camera {name}, {error}") from error
    pose = {}
    if "rotation" in values:
        millimetres = numbers(values["translation"], (3,), f"translation of camera {name}")
        pose = {"rotation": values["rotation"], "translation": millimetres / 1000}
    camera = checked_camera(
        name,
        size=numbers(values["imageSize"], (2,), f"imageSize of camera {name}")[::-1],
        matrix=values["intrinsicMat"],
        distortion=values["distortion"],
        **pose,
    )
    return Entry(camera, posed=bool(pose))


FORMAT = CalibrationFormat("OpenCap pickle", PICKLE_SUFFIXES, _recognises, _read)
