"""The takes and results in the app's folder, found without opening any footage."""

from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from zipfile import BadZipFile, ZipFile

from kinevox.app.folder import Folder
from kinevox.core.errors import KinevoxError
from kinevox.formats import keypoints, projects, video
from kinevox.formats.calibrations import find_calibration
from kinevox.formats.cameras import named_after
from kinevox.formats.footage import Footage, files_in, pair, recognise_in
from kinevox.formats.names import natural_order
from kinevox.formats.reading import visible_entries
from kinevox.formats.results.npz import is_result
from kinevox.formats.results.sightings import is_sightings
from kinevox.formats.video import videos
from kinevox.runner.batch.inputs import CAMERA_NAME

# Takes are looked for this far down, and in so many folders, as the root may be someone's home.
_DEPTH, _MOST_FOLDERS = 3, 500


@dataclass(frozen=True)
class Item:
    path: Path
    kind: Literal["videos", "keypoints", "sightings", "result", "link"]  # a link leads outside
    cameras: int = 0  # if known


def items(folder: Folder) -> list[Item]:
    """Each folder with footage is one take. So is each video at the top, unless they are a rig."""
    found, waiting = [], deque([folder.root])
    for _ in range(_MOST_FOLDERS):
        if not waiting:
            break
        with suppress(KinevoxError, OSError):  # such as a folder that may not be read
            own, below = _look_in(folder, waiting.popleft())
            found += own
            waiting += below
    return sorted(found, key=lambda item: natural_order(folder.name(item.path)))


def _look_in(folder: Folder, place: Path) -> tuple[list[Item], list[Path]]:
    """Its items, and the folders below it that are no part of them."""
    entries = sorted(visible_entries(place))
    found = [Item(path, "link") for path in entries if not folder.holds(path)]
    entries = [path for path in entries if folder.holds(path)]
    found += [Item(path, "result") for path in entries if is_result(path) and _holds_result(path)]
    found += [Item(path, "sightings") for path in entries if is_sightings(path)]
    images, points = _footage(folder, place)
    footage = [*images, *points]
    if footage and (place != folder.root or _is_rig(folder, footage)):
        cameras = len(named_after(place, images, points))
        found.append(Item(place, "keypoints" if points else "videos", cameras))
        used = {place / each.path.relative_to(place).parts[0] for each in footage}
        entries = [path for path in entries if path not in used]
    else:
        found += [Item(path, "videos", 1) for path in entries if videos.FORMAT.recognises(path)]
    deep = len(place.relative_to(folder.root).parts) >= _DEPTH
    return found, [] if deep else [path for path in entries if path.is_dir()]


def _footage(folder: Folder, place: Path) -> tuple[list[Footage[object]], list[Footage[object]]]:
    """Images and keypoints. A folder with videos and a stray image is a take, and no camera."""

    def held(groups: list[list[Path]]) -> list[list[Path]]:
        return [[path for path in group if _is_sealed(folder, path)] for group in groups]

    images = recognise_in(held(projects.image_places(place, None)), video.FORMATS)
    points = recognise_in(held(projects.keypoint_places(place, None)), keypoints.FORMATS)
    return [each for each in images if not _has_videos(each)], [*points]


def _is_sealed(folder: Folder, path: Path) -> bool:
    """As far as recognising it reads."""
    with suppress(KinevoxError):
        inside = visible_entries(path) if folder.require(path).is_dir() else []
        return all(folder.holds(each) for each in inside if each.is_symlink())
    return False


def _has_videos(footage: Footage[object]) -> bool:
    return footage.format is video.images.FORMAT and bool(files_in(footage.path, videos.SUFFIXES))


def _is_rig(folder: Folder, footage: list[Footage[object]]) -> bool:
    """Whether the footage at the top is named after cameras, or by a calibration."""
    if all(CAMERA_NAME.search(each.name) for each in footage):
        return True
    with suppress(KinevoxError):
        files = filter(folder.holds, projects.calibration_files(folder.root))
        return len(pair(find_calibration(folder.root, files).rig.names, footage)) > 1
    return False


def _holds_result(path: Path) -> bool:
    with suppress(OSError, BadZipFile), ZipFile(path) as archive:
        return "processed_frames.npy" in archive.namelist()
    return False
