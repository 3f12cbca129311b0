"""Which of the paths that a user gives are takes, and what to call each."""

import logging
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

from kinevox.core.errors import KinevoxError, listed
from kinevox.formats.calibrations import CalibrationFile, read_calibration
from kinevox.formats.names import MATCHES, words
from kinevox.formats.video import LONE_FORMATS
from kinevox.formats.video.chapters import all_chapters
from kinevox.runner.batch.naming import RESULT

# The part of a file's name that tells one camera from another: `cam01`, `Camera_2`, `camB`.
CAMERA_NAME = re.compile(r"(?<![a-z])cam(era)?[ _-]?(\d+|[a-z](?![a-z]))", re.IGNORECASE)
_CALIBRATION_FOLDER = re.compile(r"calib(rations?|s)?", re.IGNORECASE)
# What a photo gets unasked. The number is that of a later run, or part of the photo's own name.
_PREVIEW = re.compile(r"((.+?)(?:-\d+)?)-preview(?:-\d+)?\.jpg")

_log = logging.getLogger("kinevox")


def takes_among(
    paths: Sequence[Path], calibration: CalibrationFile | None, homes: Sequence[Path]
) -> list[Path]:
    """Each take once, without the calibration and the results that `session/*` also catches.

    `homes` are the folders that the outputs go to.
    """
    later = {file for path in paths if _is_first_chapter(path) for file in all_chapters(path)[1:]}
    unique = list({path.resolve(): path for path in paths if path not in later}.values())
    if len(unique) < 2:
        return unique
    given = {path.resolve() for path in unique}
    made = {home for home in given & {*map(Path.resolve, homes)} if _holds_results(home)}
    folders = {short_name(path) for path in unique if path.is_dir()}
    sources = folders | {path.stem for path in unique if _is_footage(path)}
    takes = [
        path
        for path in unique
        if not (
            path.resolve() in made or _is_result(path, sources, folders) or _is_calibration(path)
        )
    ]
    if others := sorted({str(path) for path in unique} - {str(path) for path in takes}):
        _log.info("Left out, as calibrations or results and not takes: %s.", listed(others))
    filmed = [path for path in takes if _is_footage(path)]
    _refuse_cameras_of_one_take(filmed, calibration)
    if len(filmed) > 1:
        _log.info("Each file is a take of its own. For the cameras of one take, give their folder.")
    return takes


def names_for(takes: Sequence[Path]) -> list[str]:
    """The folder's or file's name. Namesakes also get what sets them apart: `monday-walk`."""
    names = [short_name(path) for path in takes]
    namesakes = defaultdict(list)
    for at, name in enumerate(names):
        namesakes[folded(name)].append(at)
    for group in namesakes.values():
        if len(group) > 1:
            for at, name in zip(group, _told_apart([takes[at] for at in group]), strict=True):
                names[at] = name
    while clashes := {name for name, uses in Counter(map(folded, names)).items() if uses > 1}:
        names = [f"{n}-{at}" if folded(n) in clashes else n for at, n in enumerate(names, 1)]
    return names


def short_name(take: Path) -> str:
    """A folder's name, or a file's without its extension."""
    return take.stem if take.is_file() else take.resolve().name


def folded(name: str) -> str:
    """Windows and macOS take names that differ only in case or in accents' spelling for one."""
    return unicodedata.normalize("NFC", name).casefold()


def _told_apart(namesakes: Sequence[Path]) -> list[str]:
    """With the folders below the one that they share, and the extension if that is not enough."""
    homes = [path.parent.resolve().parts[1:] for path in namesakes]
    shared = len([*takewhile(lambda parts: len(set(parts)) == 1, zip(*homes, strict=False))])
    uses, names = Counter(homes), []
    for path, home in zip(namesakes, homes, strict=True):
        extension = [path.suffix[1:]] if uses[home] > 1 and path.is_file() else []
        names.append("-".join([*home[shared:], short_name(path), *extension]))
    return names


def _holds_results(folder: Path) -> bool:
    """Or nothing yet. A take's own folder may be named for the outputs too."""
    return any(folder.rglob(f"*{RESULT}")) or not any(folder.glob("[!.]*"))


def _is_result(path: Path, sources: set[str], folders: set[str]) -> bool:
    """A result, or what lies beside it under the name of one of the `sources` or `folders`."""
    if preview := _PREVIEW.fullmatch(path.name):
        return bool(sources & {*preview.groups()})
    if _is_footage(path):
        return path.stem in folders and path.with_suffix(RESULT).exists()
    return path.is_file() and (path.suffix.lower() == RESULT or path.stem in sources)


def _is_calibration(path: Path) -> bool:
    if path.is_dir():
        return bool(_CALIBRATION_FOLDER.fullmatch(path.name))
    try:
        return not _is_footage(path) and bool(read_calibration(path))
    except KinevoxError:
        return False


def _is_first_chapter(path: Path) -> bool:
    """A GoPro's later chapters play as part of it."""
    return path.is_file() and all_chapters(path)[0] == path


def _is_footage(path: Path) -> bool:
    return path.is_file() and any(kind.recognises(path) for kind in LONE_FORMATS)


def _refuse_cameras_of_one_take(files: Sequence[Path], calibration: CalibrationFile | None) -> None:
    """Run one by one, they would give as many guesses from one view, and no hint of the mistake."""
    cameras = [words(name) for name in calibration.rig.names] if calibration else []
    takes = defaultdict(list)
    for path in files:
        if CAMERA_NAME.search(path.stem):
            takes[path.parent, CAMERA_NAME.sub("", path.name)].append(path)
        elif any(MATCHES[0](camera, words(path.stem)) for camera in cameras):
            takes[path.parent, path.suffix].append(path)
    for (folder, _), views in takes.items():
        if len(views) > 1:
            raise KinevoxError(
                f"{listed([path.name for path in views])} look like the cameras of one take. To "
                f"use them together, give their folder, {folder.resolve()}, and choose among them "
                "with --cameras. To use each alone, give them one at a time."
            )
