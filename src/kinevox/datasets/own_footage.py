"""A recording as a data set, model-labelled by its own result."""

import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from kinevox.core.arrays import Ints
from kinevox.core.camera import Camera
from kinevox.core.errors import KinevoxError
from kinevox.core.result import Metadata
from kinevox.core.skeleton import JOINT_NAMES
from kinevox.datasets.dataset import Dataset, Joined, chosen_cameras
from kinevox.datasets.jpeg import decode, encode
from kinevox.datasets.projected import LabelledTake, ProjectedView
from kinevox.datasets.videos import read_frames, require_size
from kinevox.formats.exports.selection import run_clock
from kinevox.formats.footage import pair
from kinevox.formats.recording.contents import find_contents
from kinevox.formats.results.npz import read_npz
from kinevox.formats.video import FORMATS, LONE_FORMATS
from kinevox.formats.video.source import ImageSource

_FEWEST_VIEWS = 2  # with one, a joint's depth is only a network's guess
_LONGEST_SIDE_PX = 1920  # people then still fill a network's crop
MOST_PIXELS = 4e9  # held in memory: about 1,900 pictures in full HD


def open_own_footage(path: Path, asked: Sequence[str] | None, recording: Path | None) -> Dataset:
    """Decodes the footage now, evenly thinned if it is long. See `open_dataset`."""
    result = read_npz(path)
    metadata, rig = result.metadata, result.metadata.rig
    sure = result.views >= min(len(rig), _FEWEST_VIEWS)
    take = LabelledTake(result.frame, result.joints, JOINT_NAMES, sure)
    names = chosen_cameras(path, asked, rig.names)
    cameras = [camera for camera in rig.cameras if camera.name in names]
    sources = [_source(path, metadata, camera, recording) for camera in cameras]
    seen = [take.frames_seen(camera) for camera in cameras]
    pixels = sum(len(f) * math.prod(_shrunk(c).size) for c, f in zip(cameras, seen, strict=True))
    step = math.ceil(pixels / MOST_PIXELS)
    pictures = Joined(
        _view(take, camera, source, frames[::step], metadata)
        for camera, source, frames in zip(cameras, sources, seen, strict=True)
        if frames.size
    )
    if not pictures:
        raise KinevoxError(
            f"{path} labels nobody in the footage of {', '.join(names)}. Give a result with "
            "people whom at least two cameras saw, and the recording that it was made from."
        )
    return Dataset(path.stem, pictures, tuple(np.flatnonzero(sure.any(0)).tolist()))


def _view(
    take: LabelledTake, camera: Camera, source: ImageSource, frames: Ints, metadata: Metadata
) -> ProjectedView:
    import cv2

    small = _shrunk(camera)
    fps, offsets = run_clock(metadata)
    jpegs = {
        frame: encode(
            np.asarray(cv2.resize(image, small.size, interpolation=cv2.INTER_AREA), np.uint8)
        )
        for frame, image in read_frames(source, frames, fps, offsets.get(camera.name, 0))
    }
    return ProjectedView(take, small, np.array(list(jpegs), int), partial(decode, jpegs))


def _shrunk(camera: Camera) -> Camera:
    ratio = min(_LONGEST_SIDE_PX / max(camera.size), 1)
    width, height = (max(round(side * ratio), 1) for side in camera.size)
    return camera.resized((width, height), width / camera.size[0], height / camera.size[1])


def _source(path: Path, metadata: Metadata, camera: Camera, recording: Path | None) -> ImageSource:
    source = (
        _in_recording(recording, metadata.rig.names, camera.name)
        if recording
        else _as_named(path, metadata.sources.get(camera.name), camera.name)
    )
    require_size(source.path, source.size, camera)
    return source


def _as_named(path: Path, named: str | None, camera: str) -> ImageSource:
    for known in (*FORMATS, *LONE_FORMATS):
        if named and Path(named).exists() and known.recognises(Path(named)):
            return known.open(Path(named))
    cause = f"{named}, where there is no video or image" if named else "no footage"
    raise KinevoxError(
        f"For camera {camera}, {path} names {cause}. Name the recording that holds its "
        "pictures with --recording."
    )


def _in_recording(recording: Path, names: Sequence[str], camera: str) -> ImageSource:
    contents = find_contents(recording, None, None, prefer_images=True, uncalibrated=True)
    footage = list(contents.images.values())
    found = footage[0] if len(names) == len(footage) == 1 else pair(names, footage).get(camera)
    if found is None:
        raise KinevoxError(
            f"{recording} holds no video or images of camera {camera}. Name the recording that "
            "the result was made from, or choose other cameras."
        )
    return found.open()
