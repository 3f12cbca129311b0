"""The result file: NumPy's `.npz`, with no pickle in it."""

import json
from collections import ChainMap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, cast

import numpy as np

from kinevox.core.camera import Camera
from kinevox.core.camera_path import CAMERA_PATH
from kinevox.core.errors import KinevoxError
from kinevox.core.result import (
    BODY_COLUMNS,
    POSITION_COLUMNS,
    Metadata,
    Result,
    columns_with,
    narrowed,
)
from kinevox.core.rig import Rig
from kinevox.core.skeleton import JOINT_NAMES, SEGMENT_NAMES
from kinevox.formats.calibrations.checks import checked_camera, numbers
from kinevox.formats.reading import reading
from kinevox.formats.results.archive import Pieces, checked, members, unpacking, write_archive
from kinevox.formats.results.source_paths import located_path, stored_path
from kinevox.storage.table import Table

FORMAT_VERSION = 2
GENERATOR = "generator"  # a key of the metadata, which unsigned results lack
_LIMIT_GB = 16  # unpacked; ten people for ten hours at 30 fps take 9.4
_PROCESSED, _CAMERA_PATH = "processed_frames", "camera_path"
_PIECE_ROWS = 2000


@dataclass(frozen=True, eq=False)
class StoredResult:
    """A result that is still in a run's tables, and may be larger than the memory."""

    rows: Table  # of `ROW` or `ROW_WITH_HANDS`
    frames: Table  # with the `number` of each one that was processed
    metadata: Metadata
    camera_path: Table | None = None

    def __len__(self) -> int:
        return len(self.rows)

    def load(self) -> Result:
        columns = {
            key: np.concatenate([piece.astype(column.dtype) for piece in column.pieces])
            for key, column in self._columns().items()
        }
        return Result(**columns, metadata=self.metadata)

    def write(self, path: Path) -> None:
        """As `write_npz`."""
        _write(path, self._columns(), self.metadata)

    def _columns(self) -> dict[str, Pieces]:
        pieces = {key: self.rows.column(key) for key in self.rows.dtype.names or ()}
        frames = Pieces(np.int64, (len(self.frames),), self.frames.column("number"))
        columns = _columns(pieces, len(self), self.rows.column("joints")) | {_PROCESSED: frames}
        if path := self.camera_path:
            columns[_CAMERA_PATH] = Pieces(CAMERA_PATH, (len(path),), path.pieces())
        return columns


def is_result(path: Path) -> bool:
    """By its name."""
    return path.suffix.lower() == ".npz"


def write_npz(result: Result, path: Path) -> None:
    """Writes a result. An earlier file at `path` is replaced only once the new one is whole."""

    def pieces(key: str) -> Iterator[np.ndarray]:
        rows = np.asarray(getattr(result, key)).reshape(len(result), *result.columns[key][1])
        return (rows[start : start + _PIECE_ROWS] for start in range(0, len(rows), _PIECE_ROWS))

    columns = _columns({key: pieces(key) for key in result.columns}, len(result), pieces("joints"))
    frames = np.asarray(result.processed_frames, np.int64)
    moving = {_CAMERA_PATH: result.camera_path} if len(result.camera_path) else {}
    _write(path, {**columns, _PROCESSED: frames, **moving}, result.metadata)


def read_npz(path: Path, *, mapped: bool = False) -> Result:
    """A result that this version or an earlier one wrote.

    `mapped` arrays are read from the file as they are used, so it must stay as it is meanwhile.
    """
    remedy = "Give a .npz file that `kinevox run` wrote."
    with reading(path, "a kinevox result", remedy), unpacking(path, _LIMIT_GB) as arrays:
        in_place = members(path) if mapped else {}
        maps = {key: in_place[key].mapped(path) for key in columns_with(True) if key in in_place}
        return _result(path, ChainMap(maps, cast(Any, arrays)))


def require_version(path: Path, arrays: Mapping[str, Any], newest: int) -> None:
    version = int(checked(arrays, "format_version", np.int64, ()))
    if version > newest:
        raise KinevoxError(
            f"{path} has format version {version}, and this kinevox reads up to {newest}. "
            "Upgrade kinevox."
        )


def _columns(
    pieces: Mapping[str, Iterator[np.ndarray]], count: int, joints: Iterator[np.ndarray]
) -> dict[str, Pieces]:
    """The rows as they are written, which takes a look at all of the `joints` first."""
    narrow = all(narrowed(piece).dtype == np.float32 for piece in joints)
    return {
        key: Pieces(
            np.float32 if narrow and key in POSITION_COLUMNS else dtype, (count, *row), pieces[key]
        )
        for key, (dtype, row) in columns_with("hands" in pieces).items()
    }


def _write(path: Path, columns: Mapping[str, np.ndarray | Pieces], metadata: Metadata) -> None:
    about = {
        "joint_names": np.array(JOINT_NAMES),
        "segment_names": np.array(SEGMENT_NAMES),
        "format_version": np.array(FORMAT_VERSION),
        "metadata": np.array(metadata_to_json(metadata, path)),
    }
    write_archive(path, {**columns, **about})


def _result(path: Path, arrays: Mapping[str, Any]) -> Result:
    require_version(path, arrays, FORMAT_VERSION)
    count = checked(arrays, "frame", np.int64, (None,)).size
    rows = {
        key: checked(arrays, key, None if key in POSITION_COLUMNS else dtype, (count, *row))
        for key, (dtype, row) in columns_with("hands" in arrays).items()
        if key in arrays or key not in BODY_COLUMNS
    }
    for key in POSITION_COLUMNS:
        if key in rows and rows[key].dtype != np.float32:
            rows[key] = narrowed(rows[key].astype(np.float64, copy=False))
    if _CAMERA_PATH in arrays:
        rows[_CAMERA_PATH] = checked(arrays, _CAMERA_PATH, None, (None,))
        if rows[_CAMERA_PATH].dtype != CAMERA_PATH:
            raise ValueError(f"{_CAMERA_PATH} does not have the fields of a camera")
    return Result(
        **rows,
        processed_frames=checked(arrays, _PROCESSED, np.int64, (None,)),
        metadata=metadata_from_json(str(checked(arrays, "metadata", np.str_, ())), path),
    )


def metadata_to_json(metadata: Metadata, file: Path) -> str:
    """As that file stores it, with the sources' paths relative to it."""
    entries = _as_dict(metadata)
    entries[GENERATOR] = "kinevox"
    entries["sources"] = {name: stored_path(str(s), file) for name, s in metadata.sources.items()}
    rig = entries.pop("rig")
    entries |= {"cameras": [_as_dict(c) for c in rig.cameras], "to_upright": rig.to_upright}
    # JSON has no NaN, so a second pass makes each one null.
    text = json.dumps(entries, default=_plain)
    return json.dumps(json.loads(text, parse_constant=lambda _: None))


def _plain(value: object) -> object:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)


def _as_dict(value: Metadata | Camera) -> dict[str, Any]:
    return {field.name: getattr(value, field.name) for field in fields(value)}


def metadata_from_json(text: str, file: Path) -> Metadata:
    entries = json.loads(text)
    cameras = tuple(checked_camera(**camera) for camera in entries["cameras"])
    entries["rig"] = Rig(cameras, numbers(entries["to_upright"], (4, 4), "upright transform"))
    entries["sources"] = {name: located_path(s, file) for name, s in entries["sources"].items()}
    entries["notes"] = tuple(map(str, entries.get("notes", ())))
    entries.setdefault("fingerprint", "")
    return Metadata(**{field.name: entries[field.name] for field in fields(Metadata)})
