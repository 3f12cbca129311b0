"""The result file: NumPy's `.npz`, with no pickle in it."""

import json
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from kinevox.core.camera import Camera
from kinevox.core.errors import KinevoxError
from kinevox.core.result import Metadata, Result, narrowed
from kinevox.core.rig import Rig
from kinevox.core.skeleton import JOINT_NAMES, JOINTS
from kinevox.formats.atomic import replacing
from kinevox.formats.calibrations.calibration import checked_camera, numbers
from kinevox.formats.reading import reading

FORMAT_VERSION = 1
_LIMIT_GB = 8  # unpacked; ten people for ten hours at 30 fps take 4.5
# Each array with a row for one person in one frame: its type, and the shape of a row.
_ROWS: dict[str, tuple[type, tuple[int, ...]]] = {
    "frame": (np.int64, ()),
    "time": (np.float64, ()),
    "track": (np.int64, ()),
    "joints": (np.float64, (JOINTS, 3)),
    "confidence": (np.float32, (JOINTS,)),
    "views": (np.uint8, (JOINTS,)),
    "error_px": (np.float32, ()),
}


def write_npz(result: Result, path: Path) -> None:
    """Writes a result. An earlier file at `path` is replaced only once the new one is whole."""
    arrays: dict[str, Any] = {
        key: np.asarray(getattr(result, key), dtype).reshape(len(result), *shape)
        for key, (dtype, shape) in _ROWS.items()
    }
    arrays["joints"] = narrowed(arrays["joints"])
    # NumPy would add `.npz` to a path that lacks it, and leaves an open file alone.
    with replacing(path) as temporary, temporary.open("wb") as file:
        np.savez(
            file,
            **arrays,
            processed_frames=np.asarray(result.processed_frames, np.int64),
            joint_names=np.array(JOINT_NAMES),
            format_version=np.array(FORMAT_VERSION),
            metadata=np.array(metadata_to_json(result.metadata)),
        )


def read_npz(path: Path) -> Result:
    """A result that this version or an earlier one wrote."""
    with reading(path, "a kinevox result", "Give a .npz file that `kinevox run` wrote."):
        try:
            _require_modest(path)
            with np.load(path, allow_pickle=False) as arrays:
                return _result(path, arrays)
        except (zipfile.BadZipFile, zlib.error, EOFError, MemoryError, RuntimeError) as error:
            raise ValueError("it is damaged, or not a .npz archive") from error


def _require_modest(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > _LIMIT_GB * 1e9:
            raise ValueError(f"it unpacks to more than the limit of {_LIMIT_GB} GB")


def _result(path: Path, arrays: Mapping[str, Any]) -> Result:
    version = int(_array(arrays, "format_version", np.int64, ()))
    if version > FORMAT_VERSION:
        raise KinevoxError(
            f"{path} has format version {version}, and this kinevox reads up to {FORMAT_VERSION}. "
            "Upgrade kinevox."
        )
    count = _array(arrays, "frame", np.int64, (None,)).size
    rows = {key: _array(arrays, key, dtype, (count, *row)) for key, (dtype, row) in _ROWS.items()}
    rows["joints"] = narrowed(rows["joints"])
    return Result(
        **rows,
        processed_frames=_array(arrays, "processed_frames", np.int64, (None,)),
        metadata=_metadata_from_json(str(_array(arrays, "metadata", np.str_, ()))),
    )


def _array(
    arrays: Mapping[str, Any], key: str, dtype: type, shape: tuple[int | None, ...]
) -> np.ndarray:
    """One array, checked. None in `shape` stands for any length."""
    if key not in arrays:
        raise KeyError(key)
    array = arrays[key]
    expected = tuple(array.size if length is None else length for length in shape)
    if array.shape != expected:
        raise ValueError(f"{key} has the shape {array.shape} and not {expected}")
    return array.astype(dtype, copy=False)


def metadata_to_json(metadata: Metadata) -> str:
    entries = _as_dict(metadata)
    rig = entries.pop("rig")
    entries |= {"cameras": [_as_dict(c) for c in rig.cameras], "to_upright": rig.to_upright}
    # JSON has no NaN, so a second pass makes each one null.
    text = json.dumps(entries, default=_plain)
    return json.dumps(json.loads(text, parse_constant=lambda _: None))


def _plain(value: object) -> object:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)


def _as_dict(value: Metadata | Camera) -> dict[str, Any]:
    return {field.name: getattr(value, field.name) for field in fields(value)}


def _metadata_from_json(text: str) -> Metadata:
    entries = json.loads(text)
    cameras = tuple(checked_camera(**camera) for camera in entries["cameras"])
    entries["rig"] = Rig(cameras, numbers(entries["to_upright"], (4, 4), "upright transform"))
    entries["notes"] = tuple(map(str, entries.get("notes", ())))
    return Metadata(**{field.name: entries[field.name] for field in fields(Metadata)})
