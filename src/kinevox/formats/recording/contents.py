"""Works out which files of a recording are used: its calibration, and each camera's footage."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from kinevox.core.errors import KinevoxError
from kinevox.formats import keypoints, projects, video
from kinevox.formats.calibrations import CalibrationFile, read_calibration
from kinevox.formats.cameras import named_after, resolve_camera
from kinevox.formats.footage import (
    Footage,
    check_leftovers,
    listed,
    pair,
    pair_in_order,
    recognise_in,
    unread,
)
from kinevox.formats.keypoints.source import KeypointSource
from kinevox.formats.recording.calibration_search import own_calibration
from kinevox.formats.video.source import ImageSource
from kinevox.formats.video.videos import files_of

_MAX_CAMERAS = 128  # in use at once; the Panoptic dome has 31 in full HD


@dataclass(frozen=True, eq=False)
class Contents:
    """The cameras in use and their footage, by camera name."""

    calibration: CalibrationFile | None
    names: tuple[str, ...]
    keypoints: dict[str, Footage[KeypointSource]]  # for every camera, or for none
    images: dict[str, Footage[ImageSource]]  # for every camera if there are no keypoints
    videos: tuple[Path, ...]  # of all the cameras, in use or not
    resolve: Callable[[str], str]  # from a name as a user types it to the camera's own


def find_contents(
    path: Path,
    calibration_path: Path | None,
    requested: Sequence[str] | None,
    prefer_images: bool,
    uncalibrated: bool,
    take: str | None = None,
) -> Contents:
    """Looks through a recording without opening its footage."""
    if not path.exists():
        raise KinevoxError(f"{path} does not exist. Give a recording's folder, a video or a photo.")
    given = read_calibration(calibration_path) if calibration_path and not uncalibrated else None
    if not path.is_dir():
        return _lone_file(path, given, requested)
    keypoint_places = projects.keypoint_places(path, take)
    image_places = projects.image_places(path, take)
    keypoint_files = recognise_in(keypoint_places, keypoints.FORMATS)
    image_files = recognise_in(image_places, video.FORMATS)
    footage: list[Footage[object]] = [*keypoint_files, *image_files]
    calibration = None if uncalibrated else given or own_calibration(path, take, footage)
    if take and not footage:
        raise KinevoxError(f"{path} has no footage named {take!r}. Give --take a take's name.")
    names = calibration.rig.names if calibration else named_after(path, image_files, keypoint_files)
    owner = calibration.path if calibration else path
    resolve = partial(resolve_camera, names=names, owner=owner)
    # Cameras that are named after their footage need no order.
    pairing = pair_in_order if calibration and projects.is_pose2sim_project(path) else pair
    order = (calibration and calibration.order) or names
    with_keypoints, with_images = pairing(order, keypoint_files), pairing(order, image_files)
    if not with_keypoints and not with_images:
        with_images = pair(names, recognise_in(image_places, [video.PHOTO]))

    found, used = [item.path for item in footage], {*with_keypoints, *with_images}
    unrecognised = set().union(*keypoint_places, *image_places) - {*found}
    if not used:
        raise _no_footage(path, owner, names, found, unread(names, unrecognised))
    if requested:
        if missing := sorted({*map(resolve, requested)} - used):
            raise _no_footage(path, owner, missing, [], unread(missing, unrecognised))
        used = {*map(resolve, requested)}
    else:
        check_leftovers(names, keypoint_files, with_keypoints)
        check_leftovers(names, image_files, with_images)
        if cause := unread([name for name in names if name not in used], unrecognised):
            warnings.warn(f"{cause} That camera is left out.", stacklevel=2)
    videos = tuple(file for item in with_images.values() for file in files_of(item.path))
    everything = Contents(calibration, names, with_keypoints, with_images, videos, resolve)
    return _in_use(path, everything, used, prefer_images)


def _in_use(folder: Path, every: Contents, used: set[str], prefer_images: bool) -> Contents:
    if len(used) > _MAX_CAMERAS:
        raise KinevoxError(
            f"{folder} has footage of {len(used)} cameras, and the limit is {_MAX_CAMERAS}. "
            "Choose some with --cameras."
        )
    names = tuple(name for name in every.names if name in used)
    with_keypoints = {name: every.keypoints[name] for name in names if name in every.keypoints}
    with_images = {name: every.images[name] for name in names if name in every.images}
    if not _use_keypoints(folder, {*with_keypoints}, {*with_images}, prefer_images):
        with_keypoints = {}
    return replace(every, names=names, keypoints=with_keypoints, images=with_images)


def _lone_file(
    path: Path, calibration: CalibrationFile | None, requested: Sequence[str] | None
) -> Contents:
    known = next((kind for kind in video.LONE_FORMATS if kind.recognises(path)), None)
    if known is None:
        raise KinevoxError(
            f"{path} is neither a video nor a photo of a known type. Give one of those, or a "
            "folder that holds a calibration and each camera's video, images or keypoints."
        )
    footage = Footage(path, path.stem, known)
    names = calibration.rig.names if calibration else (path.stem,)
    resolve = partial(resolve_camera, names=names, owner=calibration.path if calibration else path)
    matching = list(map(resolve, requested)) if requested else [*pair(names, [footage])] or names
    if len(matching) != 1:
        raise KinevoxError(
            f"{path} is the footage of one camera, which could be {listed(matching)}. "
            "Name that one with --cameras."
        )
    return Contents(calibration, (matching[0],), {}, {matching[0]: footage}, (path,), resolve)


def _no_footage(
    folder: Path, owner: Path, cameras: Sequence[str], found: Sequence[Path], cause: str
) -> KinevoxError:
    instead = f" It holds {listed([path.name for path in found])}." if found else ""
    instead += f" {cause}" if cause else ""
    return KinevoxError(
        f"{folder} has no footage for camera {listed(cameras)} of {owner}.{instead} "
        "Name a video, a folder of images or the keypoints of each camera after it, "
        f"such as {cameras[0]}.mp4."
    )


def _use_keypoints(
    folder: Path, with_keypoints: set[str], with_images: set[str], prefer_images: bool
) -> bool:
    """Either every view's keypoints come from files, or a detector finds them in every view."""
    only_images = listed(sorted(with_images - with_keypoints))
    only_keypoints = listed(sorted(with_keypoints - with_images))
    if only_images and only_keypoints:
        raise KinevoxError(
            f"{folder} has only images for camera {only_images} and only "
            f"keypoints for camera {only_keypoints}. Choose one kind with --cameras."
        )
    if prefer_images and only_keypoints:
        warnings.warn(
            f"{folder} has no images for camera {only_keypoints}, so its keypoint "
            "files are used and no detector.",
            stacklevel=2,
        )
    if with_keypoints and only_images and not prefer_images:
        warnings.warn(
            f"{folder} has no keypoints for camera {only_images}, so every camera's images are "
            "used instead. To use the keypoints, choose their cameras with --cameras.",
            stacklevel=2,
        )
    return bool(only_keypoints) or not (only_images or prefer_images)
