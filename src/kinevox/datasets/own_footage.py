"""A recording as a data set, model-labelled by its own result."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from kinevox.core.arrays import Image, Ints
from kinevox.core.camera import Camera
from kinevox.core.errors import KinevoxError
from kinevox.core.result import Metadata, Result
from kinevox.core.skeleton import JOINT_NAMES
from kinevox.datasets.dataset import Concatenated, Dataset, chosen_cameras
from kinevox.datasets.projected import LabelledTake, ProjectedView
from kinevox.datasets.videos import JPEG_QUALITY, read_frames, require_image_size
from kinevox.formats.exports.selection import run_clock
from kinevox.formats.footage import pair
from kinevox.formats.recording.contents import find_contents
from kinevox.formats.results.npz import read_npz
from kinevox.formats.video.images import decode_image, encode_image
from kinevox.formats.video.reopening import reopen
from kinevox.formats.video.source import ImageSource, limited_size

_MIN_VIEWS = 2  # with one, a joint's depth is only a network's guess
_LONGEST_SIDE_PX = 1920  # people then still fill a network's crop
_MAX_PIXELS = 4e9  # held in memory: about 1,900 images in full HD


def open_own_footage(
    path: Path, requested: Sequence[str] | None, recording: Path | None
) -> Dataset:
    """Decodes the footage now, evenly subsampled if it is long. See `open_dataset`."""
    result = read_npz(path)
    metadata, rig = result.metadata, result.metadata.rig
    reliable = result.views >= min(len(rig), _MIN_VIEWS)
    take = LabelledTake(result.frame, result.joints, JOINT_NAMES, reliable)
    names = chosen_cameras(path, requested, rig.names)
    cameras = [camera for camera in rig.cameras if camera.name in names]
    sources = [_source(path, metadata, camera, recording) for camera in cameras]
    seen = [_labelled_frames(take, camera, result) for camera in cameras]
    pixels = sum(
        len(f) * math.prod(_downscaled(c).size) for c, f in zip(cameras, seen, strict=True)
    )
    step = math.ceil(pixels / _MAX_PIXELS)
    images = Concatenated(
        _view(take, camera, source, frames[::step], result)
        for camera, source, frames in zip(cameras, sources, seen, strict=True)
        if frames.size
    )
    if not images:
        raise KinevoxError(
            f"{path} labels nobody in the footage of {', '.join(names)}. Give a result with "
            "people whom at least two cameras saw, and the recording that it was made from."
        )
    return Dataset(path.stem, images, tuple(np.flatnonzero(reliable.any(0)).tolist()))


def _labelled_frames(take: LabelledTake, camera: Camera, result: Result) -> Ints:
    """The rig has a camera as it was at first, so its frames end where it was knocked."""
    frames = take.frames_seen(None if len(result.camera_path) else camera)
    fps, first = run_clock(result.metadata)[0], 0
    for change in result.metadata.settings.get("corrections", ()):
        if change["camera"] == camera.name:
            if change["from_frame"]:  # which counts from before the first offset was corrected
                return frames[frames - first < change["from_frame"]]
            first = round(change["time_offset_s"] * fps)
    return frames


def _view(
    take: LabelledTake, camera: Camera, source: ImageSource, frames: Ints, result: Result
) -> ProjectedView:
    import cv2

    small = _downscaled(camera)
    fps, offsets = run_clock(result.metadata)
    jpegs = {}
    for frame, image in read_frames(source, frames, fps, offsets.get(camera.name, 0)):
        resized = np.asarray(cv2.resize(image, small.size, interpolation=cv2.INTER_AREA), np.uint8)
        jpegs[frame] = encode_image(resized, ".jpg", JPEG_QUALITY)
    moving = {n: _downscaled(result.rig_in(n).cameras[0]) for n in jpegs if len(result.camera_path)}
    return ProjectedView(take, small, np.array(list(jpegs), int), partial(_decode, jpegs), moving)


def _decode(jpegs: Mapping[int, bytes], frame: int) -> Image:
    return decode_image(jpegs[frame])


def _downscaled(camera: Camera) -> Camera:
    size = limited_size(camera.size, _LONGEST_SIDE_PX)
    return camera.resized(size, *np.divide(size, camera.size))


def _source(path: Path, metadata: Metadata, camera: Camera, recording: Path | None) -> ImageSource:
    named = metadata.sources.get(camera.name)
    if recording:
        named = str(_in_recording(recording, metadata.rig.names, camera.name))
    if not (named and (source := reopen(Path(named), metadata, camera.name))):
        cause = f"{named}, where there is no video or image" if named else "no footage"
        raise KinevoxError(
            f"For camera {camera.name}, {path} names {cause}. Name the recording that holds its "
            "images with --recording."
        )
    require_image_size(source.path, source.size, camera)
    return source


def _in_recording(recording: Path, names: Sequence[str], camera: str) -> Path:
    contents = find_contents(recording, None, None, prefer_images=True, uncalibrated=True)
    footage = list(contents.images.values())
    found = footage[0] if len(names) == len(footage) == 1 else pair(names, footage).get(camera)
    if found is None:
        raise KinevoxError(
            f"{recording} holds no video or images of camera {camera}. Name the recording that "
            "the result was made from, or choose other cameras."
        )
    return found.path
