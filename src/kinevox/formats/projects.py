"""Where a recording keeps its files, in kinevox's own layout and in other tools' projects."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from kinevox.core.errors import KinevoxError
from kinevox.formats.names import contains, words
from kinevox.formats.pickles import PICKLE_SUFFIXES
from kinevox.formats.reading import visible_entries

# Folders, as patterns in lower case. The empty one is the top of the recording.
_CALIBRATIONS = ("", "*calib*", "sparse", "sparse/0", "videos/cam*")
_KEYPOINTS = (
    ("pose-sync",),  # Pose2Sim's, renumbered so that its cameras are synchronised
    ("", "keypoints", "pose", "pose-2d", "predictions", "openpose"),
    ("annots", "pose-2d-filtered"),
)
# Not `pose`: the videos and images there have a detector's skeletons drawn on them.
_IMAGES = (
    ("synchronized_videos", "videos/synchronized"),
    ("", "videos", "videos-raw", "hdvideos", "recordings/*", "videos/cam*/inputmedia/*"),
    ("images", "hdimgs"),
)
_NAMED = "calib*"  # as a calibration, and so never footage
# These mark a project whose takes share a calibration: Pose2Sim's, Anipose's and Caliscope's.
_PROJECT_FILES = {"config.toml", "camera_array.toml"}
_PROJECT_DEPTH = 3
# A misplaced calibration is looked for this many folders down. A folder with more entries than
# this holds frames.
_SEARCH_DEPTH, _MAX_ENTRIES = 3, 100


def calibration_files(folder: Path, take: str | None = None) -> list[Path]:
    """Whatever in a folder may be its calibration."""
    paths = _entries(folder, _CALIBRATIONS)
    # Pickles alone, as other tools keep each camera's intrinsics there, which is not the rig.
    by_camera = _entries(folder, ["*calib*/cam*"])
    paths += [path for path in by_camera if path.suffix.lower() in PICKLE_SUFFIXES]
    return (take and _of_take(folder, paths, take)) or paths


def files_below(folder: Path, depth: int = _SEARCH_DEPTH) -> Iterator[Path]:
    """The files in a recording's subfolders, apart from frames."""
    for each in sorted(visible_entries(folder)) if depth else ():
        with suppress(KinevoxError):  # such as a drive's own folder, which nobody may read
            if each.is_dir() and len(inside := visible_entries(each)) <= _MAX_ENTRIES:
                yield from sorted(filter(Path.is_file, inside))
                yield from files_below(each, depth - 1)


def shared_calibration_files(folder: Path) -> list[Path]:
    """Whatever in a folder of takes is named as their calibration. `walk.toml` is one take's."""
    named = [path for path in visible_entries(folder) if fnmatchcase(path.name.lower(), _NAMED)]
    return [*named, *_entries(folder, [_NAMED])]


def project_folders(folder: Path) -> list[Path]:
    """The folders above a take, up to the top of its project. None if it is not part of one."""
    above = folder.resolve().parents[:_PROJECT_DEPTH]
    for depth, parent in enumerate(above):
        if any(
            (parent / name).is_file()
            for each in _PROJECT_FILES
            for name in (each, each.capitalize())
        ):
            return list(above[: depth + 1])
    return []


def is_pose2sim_project(folder: Path) -> bool:
    """Anipose and Caliscope spell their settings' file in lower case."""
    return any(path.name == "Config.toml" for path in visible_entries(folder))


def keypoint_places(folder: Path, take: str | None) -> list[list[Path]]:
    """Whatever may be a camera's keypoints, in groups, of which the earlier wins."""
    return _footage(folder, _KEYPOINTS, take)


def image_places(folder: Path, take: str | None) -> list[list[Path]]:
    """Whatever may be a camera's images, in groups, of which the earlier wins."""
    return _footage(folder, _IMAGES, take)


def _footage(folder: Path, groups: Sequence[Sequence[str]], take: str | None) -> list[list[Path]]:
    places = [pattern for group in (*_KEYPOINTS, *_IMAGES) for pattern in group if pattern]
    reserved = {path for pattern in (*places, _NAMED) for path in _folders(folder, pattern)}
    found = [[path for path in _entries(folder, group) if path not in reserved] for group in groups]
    if not take:
        return found
    chosen = set(_of_take(folder, [path for paths in found for path in paths], take))
    return [[path for path in paths if path in chosen] for paths in found]


def _folders(folder: Path, pattern: str) -> list[Path]:
    found = [folder]
    for part in filter(None, pattern.split("/")):
        inside = (path for parent in found for path in visible_entries(parent))
        found = [path for path in inside if fnmatchcase(path.name.lower(), part) and path.is_dir()]
    return found


def _entries(folder: Path, patterns: Iterable[str]) -> list[Path]:
    places = [place for pattern in patterns for place in _folders(folder, pattern)]
    return sorted({path for place in places for path in visible_entries(place)}, key=str)


def _of_take(folder: Path, paths: Sequence[Path], take: str) -> list[Path]:
    """Those with a folder or a dotted part of that name, or else with its words in their own."""
    wanted = words(take)
    parts = {
        path: [words(part) for part in re.split(r"[/.]", path.relative_to(folder).as_posix())]
        for path in paths
    }
    exact = [path for path in paths if wanted in parts[path]]
    return exact or [path for path in paths if any(contains(part, wanted) for part in parts[path])]
