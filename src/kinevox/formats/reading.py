"""What every reader needs: a file's text, a folder's entries, and errors that name the file."""

import csv
import io
import json
import os
import struct
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, TextIO
from xml.etree import ElementTree

from kinevox.core.errors import KinevoxError

# Enough for the first camera of any calibration, after any preamble.
_HEAD_BYTES = 65_536
_SMALL_FILE_MB = 10  # the calibration of Panoptic's 521 cameras takes 0.3


@contextmanager
def reading(
    path: Path, kind: str, remedy: str = "Restore it or export it again."
) -> Iterator[None]:
    """Reports whatever goes wrong while taking `path` apart as the fault of that file."""
    try:
        yield
    except OSError as error:
        raise KinevoxError(
            f"{path} cannot be read: {error.strerror or error}. Check the path and its permissions."
        ) from error
    except KeyError as error:
        raise KinevoxError(f"{path} is not {kind}: {error} is missing. {remedy}") from error
    # The XML parser raises SyntaxError, and a value of the wrong type any of the others.
    except (
        ArithmeticError,
        AttributeError,
        IndexError,
        RecursionError,
        SyntaxError,
        TypeError,
        ValueError,
        csv.Error,
        struct.error,
    ) as error:
        raise KinevoxError(f"{path} is not {kind}: {error}. {remedy}") from error


def read_bytes(path: Path, limit_mb: int) -> bytes:
    """All of a file that is no larger than the limit."""
    with _open(path, limit_mb) as file:
        return file.readall()


def open_text(path: Path, limit_mb: int) -> TextIO:
    """A file that is no larger than the limit, to be read a piece at a time."""
    file = io.BufferedReader(_open(path, limit_mb))
    return _as_text(file, file.peek(4)[:4])


def read_text(path: Path, limit_mb: int = _SMALL_FILE_MB) -> str:
    """The text of a file that is no larger than the limit."""
    with open_text(path, limit_mb) as file:
        return file.read()


def read_head(path: Path) -> str:
    """The start of a file's text, by which to tell its format."""
    with reading(path, "text"), path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
        return _as_text(io.BytesIO(head), head).read()


def read_json(path: Path, limit_mb: int) -> Any:
    """JSON, also as Python writes it: with NaN and Infinity, which become missing numbers."""
    import orjson  # here, as machines that only train read no keypoint files and lack it

    try:  # standard JSON in UTF-8, as nearly all is, needs no decoding first
        return orjson.loads(read_bytes(path, limit_mb))
    except orjson.JSONDecodeError:
        return orjson.loads(without_nan(read_text(path, limit_mb)))


def without_nan(text: str) -> str:
    """Python's JSON as the standard's."""
    return text.replace("NaN", "null").replace("-Infinity", "null").replace("Infinity", "null")


def parse_xml(text: str) -> ElementTree.Element:
    """XML without a DOCTYPE. Entities can only be declared there, so none is ever expanded."""
    if "<!DOCTYPE" in text:
        raise ValueError("it has a DOCTYPE, which its makers do not write")
    return ElementTree.fromstring(text.lstrip())


def read_table(path: Path, limit_mb: int) -> Iterator[list[str]]:
    """The rows of a CSV file that are not empty, also as a spreadsheet saved it.

    Where the columns are not separated by commas, a comma is taken for a decimal point.
    """
    delimiter = max(";\t,", key=read_head(path).count)
    with open_text(path, limit_mb) as file:
        lines = file if delimiter == "," else (line.replace(",", ".") for line in file)
        for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True):
            if any(cells := [cell.strip() for cell in row]):
                yield cells


def visible_entries(folder: Path) -> list[Path]:
    """What a folder holds, less hidden files such as `.DS_Store` and macOS's `._` files."""
    with reading(folder, "a folder"):
        return [path for path in folder.iterdir() if not path.name.startswith(".")]


def entries_in(folder: Path, suffixes: Collection[str]) -> list[os.DirEntry[str]]:
    """The visible ones of some types, or none if `folder` is not one.

    For a folder with a file a frame, making their paths would take longer than listing them.
    """
    if not folder.is_dir():
        return []
    endings = tuple(suffixes)
    with reading(folder, "a folder"), os.scandir(folder) as entries:
        return [e for e in entries if e.name.lower().endswith(endings) and e.name[0] != "."]


def _open(path: Path, limit_mb: int) -> io.FileIO:
    file = io.FileIO(path)
    if os.fstat(file.fileno()).st_size > limit_mb * 1_000_000:
        file.close()
        raise ValueError(f"it is larger than the limit of {limit_mb} MB")
    return file


def _as_text(file: BinaryIO, head: bytes) -> TextIO:
    return io.TextIOWrapper(file, json.detect_encoding(head), "replace")
