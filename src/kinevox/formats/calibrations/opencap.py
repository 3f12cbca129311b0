"""OpenCap's pickles, one for each camera: RX + t in millimetres, on the axes of its board."""

from pathlib import Path

from kinevox.formats.calibrations.checks import checked_camera, numbers
from kinevox.formats.calibrations.listing import CalibrationFormat, Entry, Listing, few
from kinevox.formats.footage import files_in
from kinevox.formats.pickles import read_arrays
from kinevox.formats.reading import read_head, visible_entries

_SUFFIXES = (".pickle", ".pkl")
# OpenCap's own names. Such a file is told from the other cameras' by its folder.
_OWN_NAMES = {"cameraintrinsics", "cameraintrinsicsextrinsics"}


def _recognises(path: Path) -> bool:
    return path.suffix.lower() in _SUFFIXES and "intrinsicMat" in read_head(path)


def _read(path: Path) -> Listing:
    if path.stem.lower() in _OWN_NAMES:
        folder = path.absolute().parent
        folders = (
            visible_entries(folder.parent) if folder.name.lower().startswith("cam") else [folder]
        )
        files = {each.name: each / path.name for each in folders if (each / path.name).is_file()}
    else:
        files = {file.stem: file for file in files_in(path.parent, _SUFFIXES) if _recognises(file)}
    return Listing([_entry(name, file) for name, file in few(files.items())], frozenset({"up"}))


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


FORMAT = CalibrationFormat("OpenCap pickle", _SUFFIXES, _recognises, _read)
