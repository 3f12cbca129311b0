"""COLMAP's `cameras` and `images`, as text or binary: a quaternion and RX + t, at any scale.

Its cameras are intrinsics. Each of its images is a camera here, named after the image.
"""

import io
import re
import struct
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import TypeAlias

import numpy as np
from scipy.spatial.transform import Rotation

from kinevox.core.camera import Camera
from kinevox.formats.calibrations.checks import numbers
from kinevox.formats.calibrations.colmap_cameras import camera_of, model_of
from kinevox.formats.calibrations.listing import CalibrationFormat, Entry, Listing, capped, marked
from kinevox.formats.reading import read_bytes, read_text

# An image's name, its COLMAP camera's number, and its quaternion (scalar first) and translation.
_Image: TypeAlias = tuple[str, str, Sequence[str | float]]

_LIMIT_MB = 500  # each image's features take up to 0.5
_SUFFIXES = (".txt", ".bin")
_POINT_BYTES = 24
_NOT_A_NUMBER = re.compile(r"[^\d\s.eE+-]")
_lists_cameras = marked(r"^[ \t]*\d+[ \t]+[A-Z_]+[ \t]+\d+[ \t]+\d+[ \t]")


def _recognises(path: Path) -> bool:
    cameras = path.with_name(f"cameras{path.suffix}")
    if path.stem not in ("cameras", "images") or not cameras.is_file():
        return False
    return path.suffix == ".bin" or _lists_cameras(cameras)


def _read(path: Path) -> Listing:
    binary = path.suffix == ".bin"
    camera_file, image_file = path.with_stem("cameras"), path.with_stem("images")
    read_cameras, read_images = (
        (_binary_cameras, _binary_images) if binary else (_text_cameras, _text_images)
    )
    cameras = {camera.name: camera for camera in capped(read_cameras(camera_file))}
    images = capped(read_images(image_file)) if image_file.exists() else []
    names = _camera_names([name for name, _, _ in images])
    entries = [_entry(name, image, cameras) for name, image in zip(names, images, strict=True)]
    unposed = [Entry(camera, posed=False) for camera in cameras.values()]
    return Listing(entries or unposed, frozenset({"unit", "scale", "up"}))


def _camera_names(images: Sequence[str]) -> list[str]:
    """`cam1/0001.jpg` is named for its folder, and `photos/cam1.jpg` for itself."""
    paths = [PurePosixPath(name.replace("\\", "/")) for name in images]
    for names in ([path.parent.name for path in paths], [path.stem for path in paths]):
        if all(names) and len(set(names)) == len(names):
            return names
    return list(images)


def _entry(name: str, image: _Image, cameras: dict[str, Camera]) -> Entry:
    _, number, pose = image
    if number not in cameras:
        raise ValueError(f"image {name} has camera {number}, which the list of cameras lacks")
    values = numbers(np.array(pose), (7,), f"pose of image {name}")
    rotation = Rotation.from_quat(values[[1, 2, 3, 0]]).as_matrix()
    return Entry(replace(cameras[number], name=name, rotation=rotation, translation=values[4:]))


def _lines(path: Path) -> Iterator[str]:
    lines = (line.strip() for line in read_text(path, _LIMIT_MB).splitlines())
    return (line for line in lines if line and not line.startswith("#"))


def _text_cameras(path: Path) -> Iterator[Camera]:
    for line in _lines(path):
        number, model, *values = line.split()
        yield camera_of(number, model_of(number, model), values[:2], values[2:])


def _text_images(path: Path) -> Iterator[_Image]:
    for line in _lines(path):
        # An image's second line holds triples of numbers, and is empty or missing if it has none.
        if _NOT_A_NUMBER.search(line) or len(line.split()) % 3:
            fields = line.split(maxsplit=9)
            if len(fields) < 10:
                raise ValueError(f"the line {line[:60]!r} of {path.name} is incomplete")
            yield fields[9], fields[8], fields[1:8]


def _unpack(stream: io.BytesIO, layout: str) -> tuple:
    return struct.unpack(f"<{layout}", stream.read(struct.calcsize(f"<{layout}")))


def _binary_cameras(path: Path) -> Iterator[Camera]:
    stream = io.BytesIO(read_bytes(path, _LIMIT_MB))
    for _ in range(*_unpack(stream, "Q")):
        number, kind, *size = _unpack(stream, "IiQQ")
        model = model_of(number, kind)
        yield camera_of(str(number), model, size, _unpack(stream, f"{model.parameters}d"))


def _binary_images(path: Path) -> Iterator[_Image]:
    data = read_bytes(path, _LIMIT_MB)
    stream = io.BytesIO(data)
    for _ in range(*_unpack(stream, "Q")):
        _, *pose, number = _unpack(stream, "I7dI")
        name = stream.read(data.index(0, stream.tell()) + 1 - stream.tell())[:-1]
        (points,) = _unpack(stream, "Q")
        stream.seek(points * _POINT_BYTES, io.SEEK_CUR)
        yield name.decode(errors="replace"), str(number), pose


FORMAT = CalibrationFormat("COLMAP", _SUFFIXES, _recognises, _read)
