"""Qualisys's `.qca.txt`: XML with positions in millimetres, Z up, and lengths in 1/64 pixel."""

import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from kinevox.core.arrays import Floats
from kinevox.core.camera import Camera
from kinevox.formats.calibrations.checks import checked_camera, numbers, pinhole
from kinevox.formats.calibrations.listing import CalibrationFormat, Entry, Listing, capped, marked
from kinevox.formats.reading import parse_xml, read_text

_SUBPIXELS = 64
# A Qualisys camera has y up and looks along -z.
_TO_OPENCV_AXES = np.diag([1.0, -1, -1])
_ROTATION = [f"r{row}{column}" for row in "123" for column in "123"]
_PINHOLE = ["focalLengthU", "focalLengthV", "centerPointU", "centerPointV"]
# These act on normalised coordinates, so they are not in subpixels. The spelling is the file's.
_DISTORTION = [
    "radialDistortion1",
    "radialDistortion2",
    "tangentalDistortion1",
    "tangentalDistortion2",
    "radialDistortion3",
]
# Every camera has a <fov_video>, so only its model tells. These families see markers, except for
# their video, hybrid and colour models, and Oqus's high-speed ones, whose number ends in 10.
_MARKER_MODEL = re.compile(
    r"\s*(arqus|miqus|oqus|proreflex)(?!.*(video|hybrid|colou?r|\d10))", re.IGNORECASE
)


def _read(path: Path) -> Listing:
    elements = capped(parse_xml(read_text(path)).iterfind("cameras/camera"))
    return Listing([_entry(element) for element in elements if _is_calibrated_for_video(element)])


def _entry(element: ElementTree.Element) -> Entry:
    camera = _camera(element)
    degrees = numbers(element.get("viewrotation", 0), (), f"viewrotation of camera {camera.name}")
    quarter_turns = round(float(degrees) / 90) % 4
    if quarter_turns % 2:
        # The direction of rotation follows from which side of the sensor points up.
        quarter_turns = 1 if camera.rotation[0, 2] > 0 else 3
    return Entry(camera, quarter_turns=quarter_turns)


def _is_calibrated_for_video(camera: ElementTree.Element) -> bool:
    calibrated = camera.get("active") != "0" and camera.get("calibrated") != "false"
    is_video = not _MARKER_MODEL.match(camera.get("model", ""))
    return calibrated and is_video and camera.find("fov_video") is not None


def _camera(camera: ElementTree.Element) -> Camera:
    left, top, right, bottom = _values(camera, "fov_video", ["left", "top", "right", "bottom"])
    fx, fy, cx, cy = _values(camera, "intrinsic", _PINHOLE) / _SUBPIXELS
    rotation = _TO_OPENCV_AXES @ _values(camera, "transform", _ROTATION).reshape(3, 3)
    centre_mm = _values(camera, "transform", ["x", "y", "z"])
    return checked_camera(
        camera.attrib["serial"],
        size=[right - left + 1, bottom - top + 1],
        matrix=pinhole(fx, fy, cx - left, cy - top),
        rotation=rotation,
        translation=-rotation @ centre_mm / 1000,
        distortion=_values(camera, "intrinsic", _DISTORTION),
    )


def _values(camera: ElementTree.Element, tag: str, keys: list[str]) -> Floats:
    element = camera.find(tag)
    if element is None:
        raise KeyError(tag)
    what = f"<{tag}> of camera {camera.attrib['serial']}"
    return numbers([element.attrib[key] for key in keys], (-1,), what)


FORMAT = CalibrationFormat(
    "Qualisys .qca.txt", (".txt", ".xml"), marked(r"<calibration[\s>]"), _read
)
