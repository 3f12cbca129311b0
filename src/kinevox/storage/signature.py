"""The signature by which kinevox knows its own files, wherever they are moved.

A writer puts `BLANK` in its format's comment or metadata, and `signing` fills in the CRC-32 of the
rest of the file. Many tools keep such a field when they save a file again, but the checksum then
fails, and the file counts as theirs. The last digit marks a companion: a file that was written
beside the one that was asked for.
"""

import mmap
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from kinevox.storage.atomic import replacing

_CHECKSUM_DIGITS = 10
BLANK_DIGITS = "0" * (_CHECKSUM_DIGITS + 1)
BLANK = f"kinevox-signature-{BLANK_DIGITS}"

_FIELD = re.compile(rb"kinevox-signature-(\d{11})")
# BVH has no comments. Its digits follow the frame time's, where they are worth under a nanosecond.
_BVH_FIELD = re.compile(rb"Frame Time: \d+\.\d{9}(\d{11})\b")
# Metadata lies at either end of a file, so hours of someone's footage need not be searched.
_HEAD_BYTES, _TAIL_BYTES = 2**27, 2**16
_PNG, _PNG_END_BYTES, _PNG_CRC_BYTES = b"\x89PNG", 12, 4
_PNG_CHUNK = b"tEXtSoftware\0"
_JPEG, _JPEG_COMMENT = b"\xff\xd8", b"\xff\xfe"


@dataclass(frozen=True)
class Signature:
    intact: bool  # the file is byte for byte as it was written
    companion: bool


@contextmanager
def signing(path: Path) -> Iterator[Path]:
    """As `replacing`, for a file that holds `BLANK`. A PNG or JPEG is given it here."""
    with replacing(path) as temporary:
        yield temporary
        _add_to_image(temporary)
        with mapped(temporary) as data:
            if not (field := _field(data, path)):
                return
            digits = _checksum(data, field) + b"0"
            if data[:4] == _PNG:
                text = _PNG_CHUNK + BLANK.removesuffix(BLANK_DIGITS).encode() + digits
                digits += zlib.crc32(text).to_bytes(_PNG_CRC_BYTES)
        _patch(temporary, field.start, digits)


def read_signature(path: Path) -> Signature | None:
    """Of a file that is not empty."""
    with mapped(path) as data:
        if not (field := _field(data, path)):
            return None
        digits = data[field]
        return Signature(digits[:-1] == _checksum(data, field), digits[-1:] == b"1")


def mark_companion(path: Path) -> None:
    """Of a text file that has just been signed."""
    with mapped(path) as data:
        field = _field(data, path)
    if field:
        _patch(path, field.stop - 1, b"1")


@contextmanager
def mapped(path: Path) -> Iterator[mmap.mmap]:
    """The bytes of a file that is not empty, read as they are used."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        yield data


def _field(data: mmap.mmap, path: Path) -> slice | None:
    pattern = _BVH_FIELD if path.suffix.lower() == ".bvh" else _FIELD
    found = pattern.search(data, max(len(data) - _TAIL_BYTES, 0))
    found = found or pattern.search(data, 0, _HEAD_BYTES)
    return slice(*found.span(1)) if found else None


def _checksum(data: mmap.mmap, field: slice) -> bytes:
    # A PNG chunk ends in a checksum of its own, which depends on the digits.
    after = field.stop + _PNG_CRC_BYTES * (data[:4] == _PNG)
    with memoryview(data) as view:
        return b"%0*d" % (
            _CHECKSUM_DIGITS,
            zlib.crc32(view[after:], zlib.crc32(view[: field.start])),
        )


def _patch(path: Path, offset: int, data: bytes) -> None:
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(data)


def _add_to_image(path: Path) -> None:
    """OpenCV, which encodes the images, writes no comments."""
    with mapped(path) as data:
        if data[:4] == _PNG:
            chunk = _PNG_CHUNK + BLANK.encode()
            at, field = (
                -_PNG_END_BYTES,
                (len(chunk) - 4).to_bytes(4) + chunk + bytes(_PNG_CRC_BYTES),
            )
        elif data[:2] == _JPEG:
            at = 4 + int.from_bytes(data[4:6])  # JFIF's own segment must stay the first
            field = _JPEG_COMMENT + (len(BLANK) + 2).to_bytes(2) + BLANK.encode()
        else:
            return
        whole = data[:at] + field + data[at:]
    path.write_bytes(whole)
