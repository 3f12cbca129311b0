"""Binary glTF's container: a JSON document, and one buffer for its accessors."""

import re
import struct
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from kinevox.core.errors import KinevoxError
from kinevox.formats.reading import read_bytes
from kinevox.storage.signature import BLANK

VERTICES, INDICES = 34962, 34963  # the targets of buffer views
_HEADER, _CHUNK = struct.Struct("<4sII"), struct.Struct("<I4s")
_TYPES = {(): "SCALAR", (3,): "VEC3", (4,): "VEC4", (4, 4): "MAT4"}
_COMPONENTS = {"uint8": 5121, "uint16": 5123, "float32": 5126}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT2": 4, "MAT3": 9, "MAT4": 16}
_COMPONENT_BYTES = {5120: 1, 5121: 1, 5122: 2, 5123: 2, 5125: 4, 5126: 4}
_DATA = re.compile(r"data:[\w/+-]*;base64,")
_LIMIT_MB = 1000
_LIMIT_BYTES = _LIMIT_MB * 10**6


@dataclass(eq=False)
class Glb:
    document: dict[str, Any] = field(default_factory=dict)
    buffer: bytearray = field(default_factory=bytearray)

    def add(self, kind: str, **entry: Any) -> int:
        """Appends to one of the document's lists, and gives the index there."""
        self.document.setdefault(kind, []).append(entry)
        return len(self.document[kind]) - 1

    def accessor(
        self, values: np.ndarray, target: int | None = None, *, bounded: bool = False, **more: Any
    ) -> int:
        """Of floats, bytes or shorts. Positions and times must be `bounded`."""
        values = values.astype("<f4") if values.dtype.kind == "f" else values
        if bounded:
            flat = values.reshape(len(values), -1)
            more |= {"min": flat.min(0).tolist(), "max": flat.max(0).tolist()}
        self.buffer += bytes(-len(self.buffer) % 4)
        view = {"buffer": 0, "byteOffset": len(self.buffer), "byteLength": values.nbytes}
        self.buffer += values.tobytes()
        return self.add(
            "accessors",
            bufferView=self.add("bufferViews", **view, **({"target": target} if target else {})),
            componentType=_COMPONENTS[values.dtype.name],
            count=len(values),
            type=_TYPES[values.shape[1:]],
            **more,
        )

    def copy(self) -> "Glb":
        return Glb(orjson.loads(orjson.dumps(self.document)), self.buffer.copy())

    def as_bytes(self) -> bytes:
        """With a blank signature, which comes before any other text."""
        document, (own, *others) = self.document.copy(), self.document.get("buffers") or [{}]
        asset = document.pop("asset", {}) | {"version": "2.0", "generator": BLANK}
        document["buffers"] = [own | {"byteLength": len(self.buffer)}, *others]
        text = orjson.dumps({"asset": {"generator": BLANK} | asset} | document)
        text, padding = text + b" " * (-len(text) % 4), bytes(-len(self.buffer) % 4)
        stored = len(self.buffer) + len(padding)
        if (size := _HEADER.size + 2 * _CHUNK.size + len(text) + stored) >= 2**32:
            raise KinevoxError("A .glb holds at most 4 GB. Export less, with --frames or --track.")
        heads = _HEADER.pack(b"glTF", 2, size), _CHUNK.pack(len(text), b"JSON")
        return b"".join([*heads, text, _CHUNK.pack(stored, b"BIN\0"), self.buffer, padding])


def read_glb(path: Path) -> Glb:
    """A file that holds all its own data. Call it within `reading`, which words its faults."""
    if path.exists() and not path.is_file():
        raise ValueError("it is not a file")
    data = memoryview(read_bytes(path, _LIMIT_MB))
    if len(data) < _HEADER.size or _HEADER.unpack_from(data)[:2] != (b"glTF", 2):
        raise ValueError("it is not binary glTF 2")
    chunks: dict[bytes, memoryview] = {}
    at, size = _HEADER.size, _HEADER.unpack_from(data)[2]
    while at < size and len(chunks) < 2:
        length, kind = _CHUNK.unpack_from(data, at)
        at += _CHUNK.size + length
        if at > len(data) or kind in chunks:
            raise ValueError("it is cut short or damaged")
        chunks[kind] = data[at - length : at]
    glb = Glb(orjson.loads(chunks.get(b"JSON", b"")), bytearray(chunks.get(b"BIN\0", b"")))
    _require_whole(glb)
    return glb.copy()  # which refuses a document that is nested too deeply to be written


def entry(entries: list, index: Any) -> Any:
    """By an index from a file."""
    if type(index) is not int or not 0 <= index < len(entries):
        raise ValueError("it refers to something that it does not hold")
    return entries[index]


def _require_whole(glb: Glb) -> None:
    """So that no program which opens the export, such as Blender, is led outside it."""
    kinds = ("buffers", "bufferViews", "accessors", "images", "animations")
    buffers, views, accessors, images, animations = (glb.document.get(kind, []) for kind in kinds)
    outside = [buffer["uri"] for buffer in buffers if "uri" in buffer]
    outside += [each["uri"] for each in images if "uri" in each and not _DATA.match(each["uri"])]
    if outside:
        raise ValueError(f"it keeps data outside its own buffer, in {outside[0][:60]!r}")
    for index, buffer in enumerate(buffers):
        # Only meshopt's compression has further buffers, which it fills as it decodes.
        room = _LIMIT_BYTES * ("extensions" in buffer) if index else len(glb.buffer)
        _require_within({}, buffer["byteLength"], room)
    for view in views:
        _require_within(view, view["byteLength"], entry(buffers, view["buffer"])["byteLength"])
    for accessor in accessors:
        width = _WIDTHS[accessor["type"]] * _COMPONENT_BYTES[accessor["componentType"]]
        # One with no view is sparse or compressed.
        view = {"byteLength": _LIMIT_BYTES}
        if "bufferView" in accessor:
            view = entry(views, accessor["bufferView"])
        length = (int(accessor["count"]) - 1) * max(view.get("byteStride", 0), width) + width
        _require_within(accessor, length, view["byteLength"])
    parts = [views, accessors, animations]
    if not isinstance(glb.document["asset"], dict) or any(type(p) is not list for p in parts):
        raise ValueError("its document is damaged")


def _require_within(part: dict[str, Any], length: int, room: int) -> None:
    if not 0 <= (start := part.get("byteOffset", 0)) <= start + length <= room:
        raise ValueError("it refers to data beyond its own end")
