"""NumPy's `.npz` archives, written and read a piece at a time."""

import math
import struct
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as npy

from kinevox.storage.signature import BLANK, signing

# Of a zip member's own header: the lengths of its name and of its extra field, which follow.
_LENGTHS = struct.Struct("<26xHH")


@dataclass(frozen=True)
class Pieces:
    """An array that is never in memory all at once."""

    dtype: type | np.dtype
    shape: tuple[int, ...]
    pieces: Iterable[np.ndarray]  # along its first axis


def write_archive(path: Path, arrays: Mapping[str, np.ndarray | Pieces]) -> None:
    """As `numpy.savez`. An earlier file is replaced only once the new one is whole."""
    with signing(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        archive.comment = BLANK.encode()
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                if isinstance(array, np.ndarray):
                    npy.write_array(member, array, allow_pickle=False)
                    continue
                kind = {"descr": npy.dtype_to_descr(np.dtype(array.dtype)), "fortran_order": False}
                npy.write_array_header_1_0(member, kind | {"shape": array.shape})
                for piece in array.pieces:
                    member.write(piece.astype(array.dtype).tobytes())


@dataclass(frozen=True)
class Member:
    """Where an uncompressed array lies in its archive."""

    offset: int
    dtype: np.dtype
    shape: tuple[int, ...]

    def read(self, file: IO[bytes], start: int, stop: int) -> np.ndarray:
        size = self.dtype.itemsize * math.prod(self.shape[1:])
        file.seek(self.offset + start * size)
        data = file.read((stop - start) * size)
        return np.frombuffer(data, self.dtype).reshape(stop - start, *self.shape[1:])

    def mapped(self, path: Path) -> np.ndarray:
        """Read from the disk as it is used. Changes stay in memory."""
        return np.asarray(np.memmap(path, self.dtype, "c", self.offset, self.shape))


def members(path: Path) -> dict[str, Member]:
    """The arrays of numbers that can be read in place, once all checksums are found right."""
    found = {}
    with zipfile.ZipFile(path) as archive, path.open("rb") as file:
        if archive.testzip():
            raise zipfile.BadZipFile
        for entry in archive.infolist():
            if entry.compress_type != zipfile.ZIP_STORED:
                continue
            file.seek(entry.header_offset)
            start = file.seek(sum(_LENGTHS.unpack(file.read(_LENGTHS.size))), 1)
            if npy.read_magic(file) == (1, 0):
                shape, by_columns, dtype = npy.read_array_header_1_0(file)
                whole = file.tell() + math.prod(shape) * dtype.itemsize == start + entry.file_size
                if whole and dtype.kind in "biufV" and not dtype.hasobject and not by_columns:
                    found[entry.filename.removesuffix(".npy")] = Member(file.tell(), dtype, shape)
    return found


@contextmanager
def unpacking(path: Path, limit_gb: int) -> Iterator[Mapping[str, np.ndarray]]:
    """An archive's arrays, each loaded on use. Damage is a ValueError."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > limit_gb * 1e9:
                raise ValueError(f"it unpacks to more than the limit of {limit_gb} GB")
        with np.load(path, allow_pickle=False) as arrays:
            yield arrays
    except (zipfile.BadZipFile, zlib.error, EOFError, MemoryError, RuntimeError) as error:
        raise ValueError("it is damaged, or not a .npz archive") from error


def checked(
    arrays: Mapping[str, np.ndarray], key: str, dtype: type | None, shape: tuple[int | None, ...]
) -> np.ndarray:
    """One array. None in `shape` stands for any length, and as a `dtype` for its own."""
    if key not in arrays:
        raise KeyError(key)
    array = arrays[key]
    expected = tuple(array.size if length is None else length for length in shape)
    if array.shape != expected:
        raise ValueError(f"{key} has the shape {array.shape} and not {expected}")
    return array.astype(dtype or array.dtype, copy=False)
