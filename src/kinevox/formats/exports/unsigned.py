"""Recognises kinevox's files that carry no signature, by the exact layout of their writers.

CSV and Rerun's files have no room for one, and kinevox 0.1 wrote none. Each test is strict enough
that a file fails it once a spreadsheet, Blender, Pose2Sim or the like has saved it again.
"""

import json
import mmap
import re
import tomllib
import zipfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from kinevox.formats.results.cache import is_export
from kinevox.formats.results.npz import GENERATOR
from kinevox.storage.signature import mapped

_Test = Callable[[Path, mmap.mmap], object]

_HEAD_BYTES = 65_536
_ARCHIVE_START = re.compile(rb"PK\x03\x04.{26}(frame|format_version)\.npy", re.DOTALL)
_KEYS = rb"\d++,(?:-?\d++\.\d{6})?,\d++"
_JOINTS_CSV = (
    rb"frame,time,track,joint,x,y,z,confidence,views\n"
    rb"(?:" + _KEYS + rb",[a-z_]++(?:,(?:-?\d++\.\d{6})?){3},(?:\d\.\d{4})?,\d++\n)*+"
)
_ANGLES_CSV = (
    rb"frame,time,track(?=[a-z_,]*,left_knee_flexion,)(?:,[a-z_]++)++\n"
    rb"(?:" + _KEYS + rb"(?:,(?:-?\d++\.\d\d)?)++\n)*+"
)
_MEASURES_CSV = (
    rb"track,(?:side,strike_s,[a-z_,]+,stance_percent|kind,start_s,[a-z_,]+,knee_flexion_deg)\n"
    rb"(?:\d++,[a-z_]++(?:,(?:-?\d++\.\d{4})?)++\n)*+"
)
_CENTRE_OF_MASS_CSV = rb"frame,time,track,x,y,z\n(?:" + _KEYS + rb"(?:,(?:-?\d++\.\d{4})?){3}\n)*+"
_CYCLES_CSV = (
    rb"track,side,stride,percent,[a-z_,]+,com_height_m\n"
    rb"(?:\d++,[a-z]++,\d++,\d++(?:,(?:-?\d++\.\d\d(?=,))?(?=,))++,(?:-?\d++\.\d{4})?\n)*+"
)
_SUMMARY_NAMES = rb"track,strides,[a-z_,]+,jump_knee_flexion_deg"
_SUMMARY, _TEXT = rb"(?:\d*+,){4}\d*+(?:,(?:-?\d++\.\d{4})?(?=[,\n]))++", rb'(?:"[^"\n]*+")++'
_SUMMARY_CSV = rb"%b\n(?:%b\n)*+" % (_SUMMARY_NAMES, _SUMMARY)
_TRIALS_CSV = rb"\xef\xbb\xbftrial,%b,notes\n(?:%b,%b,%b\n)*+" % (
    _SUMMARY_NAMES,
    _TEXT,
    _SUMMARY,
    _TEXT,
)
_CSV = (
    *(_JOINTS_CSV, _ANGLES_CSV, _MEASURES_CSV, _CENTRE_OF_MASS_CSV),
    *(_CYCLES_CSV, _SUMMARY_CSV, _TRIALS_CSV),
)
_TRC = (
    rb"PathFileType\t4\t\(X/Y/Z\)\t[\w.-]++\nDataRate\t[\w\t]++\n(?:[\d.]++\t){4}m\t[\d.\t]++\n"
    rb"Frame#\tTime(?=[^\n]*\tRShoulder\t)(?:\t\w++\t\t)++\n\t(?:\t[XYZ]\d++)++\n\n"
    rb"(?:\d++(?:\t(?:-?\d++\.\d{6}|NaN))++\n)++"
)
_BVH = (
    rb"HIERARCHY\nROOT Hips\n"
    rb"(?:\t*+(?:[{}]|OFFSET(?: -?\d++\.\d{4}){3}|(?:CHANNELS|JOINT|End) [\w ]++)\n)++"
    rb"MOTION\nFrames: \d++\nFrame Time: \d++\.\d{9}\n(?:-?\d++\.\d{4}[ \n])++"
)
_JSON = (
    rb'\{"format_version":1,"unit":"m","joint_names":\["nose",[^\n]*,"frames":\['
    rb'(?:\n\{"frame":[^\n ]++)*+\n\]\}\n'
)
# A preview ends in a square 3D view, most of which is this RGB, give or take the codec's error.
_BACKGROUND, _CODEC_ERROR, _MIN_BACKGROUND = (24, 26, 32), 4, 0.5


def has_own_layout(path: Path) -> bool:
    """Of a file that is not empty. Damage may raise an OSError, a LookupError or a ValueError."""
    test = _TESTS.get(path.suffix.lower())
    with mapped(path) as data:
        return bool(test and test(path, data))


def is_damaged_archive(path: Path) -> bool:
    """A result or sightings that no tool can have saved so, and that a run may make again."""
    with mapped(path) as data:
        if not _ARCHIVE_START.match(data):
            return False
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.testzip() is not None
    except zipfile.BadZipFile:
        return True


def _whole(pattern: bytes) -> _Test:
    return lambda _, data: re.fullmatch(pattern, data)


def _archive(path: Path, data: mmap.mmap) -> bool:
    if not _ARCHIVE_START.match(data):
        return False
    with np.load(path, allow_pickle=False) as arrays:
        metadata = json.loads(str(arrays["metadata"]))
        stored = all(entry.compress_type == zipfile.ZIP_STORED for entry in arrays.zip.infolist())
        last = arrays.files[-1] == "metadata" or "quarter_turns" in arrays
    # One that names its generator was signed once, and NumPy has saved it again.
    return stored and last and "camera_error_px" in metadata and GENERATOR not in metadata


def _c3d(_: Path, data: mmap.mmap) -> bool:
    """ezc3d wrote the parameters. Had it saved the whole file, there would be a ROTATION group."""
    head = data[: 512 * (int.from_bytes(data[16:18], "little") - 1)]
    marks = (rb"EZC3D", rb"USES_PREFIXES", rb"ACTUAL_END_FIELD", rb"NAMES.{4,6}Track\d")
    return all(re.search(mark, head, re.DOTALL) for mark in marks) and b"ROTATION" not in head


def _glb(_: Path, data: mmap.mmap) -> bool:
    document = json.loads(data[20 : 20 + int.from_bytes(data[12:16], "little")])
    return bool(document["asset"]["generator"] == "kinevox")


def _rrd(_: Path, data: mmap.mmap) -> object:
    """By the application's name, as a Protocol Buffers string in the first message."""
    return re.match(rb"RRF2.{0,200}\x07kinevox", data, re.DOTALL)


def _toml(_: Path, data: mmap.mmap) -> bool:
    import tomli_w

    text = data[:].decode().replace("\r\n", "\n")
    tables = tomllib.loads(text)
    return "cam_01" in tables and "report" in tables["metadata"] and tomli_w.dumps(tables) == text


def _preview(path: Path, data: mmap.mmap) -> bool:
    import av

    if not re.search(rb"x264 - core[^\0]* subme=1 [^\0]* crf=26\.0 ", data[:_HEAD_BYTES]):
        return False
    with av.open(str(path.absolute())) as video:
        first = next(video.decode(video=0), None) if len(video.streams) == 1 else None
        return first is not None and _has_3d_view(first.to_ndarray(format="rgb24"))


def _image(path: Path, data: mmap.mmap) -> bool:
    """An edited image looks much the same, so it must also still have its result's time."""
    import cv2

    if not any(is_export(path, result) for result in path.parent.glob("*.npz")):
        return False
    if data.find(b"Matplotlib") >= 0:
        return True
    image = cv2.imdecode(np.frombuffer(data[:], np.uint8), cv2.IMREAD_COLOR)
    return image is not None and _has_3d_view(image[..., ::-1])


def _has_3d_view(image: np.ndarray) -> bool:
    square = image[:, -len(image) :].astype(int)
    return bool((abs(square - _BACKGROUND) <= _CODEC_ERROR).all(-1).mean() > _MIN_BACKGROUND)


_TESTS: dict[str, _Test] = {
    ".csv": _whole(b"|".join(_CSV)),
    ".trc": _whole(_TRC),
    ".bvh": _whole(_BVH),
    ".json": _whole(_JSON),
    ".c3d": _c3d,
    ".glb": _glb,
    ".rrd": _rrd,
    ".toml": _toml,
    ".mp4": _preview,
    **dict.fromkeys([".npz", ".sightings"], _archive),
    **dict.fromkeys([".jpg", ".jpeg", ".png", ".svg", ".pdf"], _image),
}
