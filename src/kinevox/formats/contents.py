"""Works out which files of a recording are used: its calibration, and each camera's footage."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from kinevox.core.errors import KinevoxError
from kinevox.formats import keypoints, pictures
from kinevox.formats.calibrations import Calibration, find_calibration, read_calibration
from kinevox.formats.footage import Footage, check_leftovers, entries, listed, pair, recognise
from kinevox.formats.keypoints.source import KeypointSource
from kinevox.formats.names import camera_name, natural_order, words
from kinevox.formats.pictures.source import PictureSource

_CALIBRATION_FOLDERS = {"calibration"}
_KEYPOINT_FOLDERS = {"keypoints", "pose"}
# Not `pose`: the videos and images there have a detector's skeletons drawn on them.
_PICTURE_FOLDERS = {"videos", "images"}


@dataclass(frozen=True, eq=False)
class Contents:
    """The cameras in use and their footage, by camera name."""

    calibration: Calibration | None
    names: tuple[str, ...]
    keypoints: dict[str, Footage[KeypointSource]]  # for every camera, or for none
    pictures: dict[str, Footage[PictureSource]]  # for every camera if there are no keypoints
    videos: tuple[Path, ...]  # of all the cameras, in use or not
    resolve: Callable[[str], str]  # from a name as a user types it to the camera's own


def find_contents(
    path: Path,
    calibration_path: Path | None,
    asked: Sequence[str] | None,
    prefer_images: bool,
    uncalibrated: bool,
) -> Contents:
    """Looks through a recording without opening its footage."""
    if not path.exists():
        raise KinevoxError(f"{path} does not exist. Give a recording's folder, a video or a photo.")
    given = read_calibration(calibration_path) if calibration_path and not uncalibrated else None
    if not path.is_dir():
        return _lone_file(path, given, asked)
    calibration = (
        None
        if uncalibrated
        else given or find_calibration(path, entries(path, _CALIBRATION_FOLDERS))
    )
    keypoint_files = recognise(entries(path, _KEYPOINT_FOLDERS), keypoints.FORMATS)
    picture_files = recognise(entries(path, _PICTURE_FOLDERS), pictures.FORMATS)
    names = (
        calibration.rig.names
        if calibration
        else _named_after(path, picture_files or keypoint_files)
    )
    owner = calibration.path if calibration else path
    resolve = partial(_resolve, names=names, owner=owner)
    detected, filmed = pair(names, keypoint_files), pair(names, picture_files)
    if not detected and not filmed:
        found = [item.path.name for item in (*keypoint_files, *picture_files)]
        raise _no_footage(path, owner, names, found)
    videos = tuple(item.path for item in filmed.values() if item.path.is_file())
    if asked:
        used = set(map(resolve, asked))
        if missing := sorted(used - {*detected, *filmed}):
            raise _no_footage(path, owner, missing, [])
    else:
        check_leftovers(names, keypoint_files, detected)
        check_leftovers(names, picture_files, filmed)
        used = {*detected, *filmed}
    detected = {name: item for name, item in detected.items() if name in used}
    filmed = {name: item for name, item in filmed.items() if name in used}
    if not _use_keypoints(path, {*detected}, {*filmed}, prefer_images):
        detected = {}
    in_use = tuple(name for name in names if name in used)
    return Contents(calibration, in_use, detected, filmed, videos, resolve)


def _lone_file(
    path: Path, calibration: Calibration | None, asked: Sequence[str] | None
) -> Contents:
    known = next((kind for kind in pictures.LONE_FORMATS if kind.recognises(path)), None)
    if known is None:
        raise KinevoxError(
            f"{path} is neither a video nor a photo of a known type. Give one of those, or a "
            "folder that holds a calibration and each camera's video, images or keypoints."
        )
    footage = Footage(path, path.stem, known)
    names = calibration.rig.names if calibration else (path.stem,)
    resolve = partial(_resolve, names=names, owner=calibration.path if calibration else path)
    fitting = list(map(resolve, asked)) if asked else [*pair(names, [footage])] or names
    if len(fitting) != 1:
        raise KinevoxError(
            f"{path} is the footage of one camera, which could be {listed(fitting)}. "
            "Name that one with --cameras."
        )
    return Contents(calibration, (fitting[0],), {}, {fitting[0]: footage}, (path,), resolve)


def _named_after(folder: Path, footage: Sequence[Footage[object]]) -> tuple[str, ...]:
    if not footage:
        raise KinevoxError(
            f"{folder} holds no footage. Put in a video, a folder of images or the keypoints of "
            "each camera."
        )
    names = {words(name): name for name in (camera_name(item.name) for item in footage)}
    return tuple(sorted(names.values(), key=natural_order))


def _resolve(asked: str, names: Sequence[str], owner: Path) -> str:
    alike = [asked] if asked in names else [name for name in names if words(name) == words(asked)]
    if len(alike) != 1:
        raise KinevoxError(f"{owner} has no camera named {asked!r}. Choose among {listed(names)}.")
    return alike[0]


def _no_footage(
    folder: Path, owner: Path, cameras: Sequence[str], found: Sequence[str]
) -> KinevoxError:
    instead = f" It holds {listed(found)}." if found else ""
    return KinevoxError(
        f"{folder} has no footage for camera {listed(cameras)} of {owner}.{instead} "
        "Name a video, a folder of images or the keypoints of each camera after it, "
        f"such as {cameras[0]}.mp4."
    )


def _use_keypoints(folder: Path, detected: set[str], filmed: set[str], prefer_images: bool) -> bool:
    """Either every view's keypoints come from files, or a detector finds them in every view."""
    undetected, unfilmed = listed(sorted(filmed - detected)), listed(sorted(detected - filmed))
    if undetected and unfilmed:
        raise KinevoxError(
            f"{folder} has only pictures for camera {undetected} and only "
            f"keypoints for camera {unfilmed}. Choose one kind with --cameras."
        )
    if prefer_images and unfilmed:
        warnings.warn(
            f"{folder} has no pictures for camera {unfilmed}, so its keypoint "
            "files are used and no detector.",
            stacklevel=2,
        )
    if detected and undetected and not prefer_images:
        warnings.warn(
            f"{folder} has no keypoints for camera {undetected}, so every camera's pictures are "
            "used instead. To use the keypoints, choose their cameras with --cameras.",
            stacklevel=2,
        )
    return bool(unfilmed) or not (undetected or prefer_images)
