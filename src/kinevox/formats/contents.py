"""Works out which files of a recording are used: its calibration, and each camera's footage."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from kinevox.core.camera import Camera
from kinevox.core.errors import KinevoxError
from kinevox.formats import keypoints, pictures
from kinevox.formats.calibrations import Calibration, find_calibration, read_calibration
from kinevox.formats.footage import Footage, check_leftovers, entries, listed, pair, recognise
from kinevox.formats.keypoints.source import KeypointSource
from kinevox.formats.names import words
from kinevox.formats.pictures.source import PictureSource

_CALIBRATION_FOLDERS = {"calibration"}
_KEYPOINT_FOLDERS = {"keypoints", "pose"}
# Not `pose`: the videos and images there have a detector's skeletons drawn on them.
_PICTURE_FOLDERS = {"videos", "images"}


@dataclass(frozen=True, eq=False)
class Contents:
    """The cameras in use and their footage, by camera name."""

    calibration: Calibration
    cameras: tuple[Camera, ...]
    keypoints: dict[str, Footage[KeypointSource]]  # for every camera, or for none
    pictures: dict[str, Footage[PictureSource]]  # for every camera if there are no keypoints
    videos: tuple[Path, ...]  # of all the calibration's cameras, in use or not


def find_contents(
    folder: Path, calibration_path: Path | None, asked: Sequence[str] | None, prefer_images: bool
) -> Contents:
    """Looks through a recording's folder without opening its footage."""
    _require_folder(folder)
    calibration = (
        read_calibration(calibration_path)
        if calibration_path
        else find_calibration(folder, entries(folder, _CALIBRATION_FOLDERS))
    )
    names = calibration.rig.names
    keypoint_files = recognise(entries(folder, _KEYPOINT_FOLDERS), keypoints.FORMATS)
    picture_files = recognise(entries(folder, _PICTURE_FOLDERS), pictures.FORMATS)
    detected, filmed = pair(names, keypoint_files), pair(names, picture_files)
    if not detected and not filmed:
        found = [item.path.name for item in (*keypoint_files, *picture_files)]
        raise _no_footage(folder, calibration, names, found)
    videos = tuple(item.path for item in filmed.values() if item.path.is_file())
    if asked:
        used = {_resolve(name, calibration) for name in asked}
        if missing := sorted(used - {*detected, *filmed}):
            raise _no_footage(folder, calibration, missing, [])
    else:
        check_leftovers(names, keypoint_files, detected)
        check_leftovers(names, picture_files, filmed)
        used = {*detected, *filmed}
    detected = {name: item for name, item in detected.items() if name in used}
    filmed = {name: item for name, item in filmed.items() if name in used}
    if not _use_keypoints(folder, {*detected}, {*filmed}, prefer_images):
        detected = {}
    cameras = tuple(camera for camera in calibration.rig.cameras if camera.name in used)
    return Contents(calibration, cameras, detected, filmed, videos)


def _require_folder(path: Path) -> None:
    if not path.exists():
        raise KinevoxError(f"{path} does not exist. Give the folder of a recording.")
    if not path.is_dir():
        raise KinevoxError(
            f"{path} is a single file, and a calibration is needed. Give a folder that holds a "
            "calibration and each camera's video, images or keypoints, named after the camera."
        )


def _resolve(asked: str, calibration: Calibration) -> str:
    names = calibration.rig.names
    alike = [asked] if asked in names else [name for name in names if words(name) == words(asked)]
    if len(alike) != 1:
        raise KinevoxError(
            f"{calibration.path} has no camera named {asked!r}. Choose among {listed(names)}."
        )
    return alike[0]


def _no_footage(
    folder: Path, calibration: Calibration, cameras: Sequence[str], found: Sequence[str]
) -> KinevoxError:
    instead = f" It holds {listed(found)}." if found else ""
    return KinevoxError(
        f"{folder} has no footage for camera {listed(cameras)} of {calibration.path}.{instead} "
        "Name a video, a folder of images, a folder of OpenPose files or a COCO results file "
        f"after each camera, such as {cameras[0]}.mp4."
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
