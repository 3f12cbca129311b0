"""What every reader needs: a file's text, a folder's entries, and errors that name the file."""

import csv
import io
import json
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from kinevox.core.errors import KinevoxError

# Enough for the first camera of any calibration, after any preamble.
_HEAD_BYTES = 65_536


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
    require_size(path, limit_mb)
    return path.read_bytes()


def require_size(path: Path, limit_mb: int) -> None:
    """Refuses a file that is larger than the limit."""
    if path.stat().st_size > limit_mb * 1_000_000:
        raise ValueError(f"it is larger than the limit of {limit_mb} MB")


def read_text(path: Path, limit_mb: int) -> str:
    """The text of a file that is no larger than the limit."""
    return _decode(read_bytes(path, limit_mb))


def read_head(path: Path) -> str:
    """The start of a file's text, by which to tell its format."""
    with reading(path, "text"), path.open("rb") as file:
        return _decode(file.read(_HEAD_BYTES))


def parse_json(text: str) -> Any:
    """JSON, also as Python writes it: with NaN and Infinity, which become missing numbers."""
    import orjson  # here, as machines that only train read no keypoint files and lack it

    for word in ("NaN", "-Infinity", "Infinity"):
        text = text.replace(word, "null")
    return orjson.loads(text)


def parse_xml(text: str) -> ElementTree.Element:
    """XML without a DOCTYPE. Entities can only be declared there, so none is ever expanded."""
    if "<!DOCTYPE" in text:
        raise ValueError("it has a DOCTYPE, which its makers do not write")
    return ElementTree.fromstring(text.lstrip())


def read_table(path: Path, limit_mb: int) -> Iterator[list[str]]:
    """The rows of a CSV file that are not empty, also as a spreadsheet saved it.

    Where the columns are not parted by commas, a comma is taken for a decimal point.
    """
    text = read_text(path, limit_mb)
    delimiter = max(";\t,", key=text[:_HEAD_BYTES].count)
    if delimiter != ",":
        text = text.replace(",", ".")
    rows = csv.reader(text.splitlines(), delimiter=delimiter, skipinitialspace=True)
    return (cells for row in rows if any(cells := [cell.strip() for cell in row]))


def visible_entries(folder: Path) -> list[Path]:
    """What a folder holds, less hidden files such as `.DS_Store` and macOS's `._` twins."""
    with reading(folder, "a folder"):
        return [path for path in folder.iterdir() if not path.name.startswith(".")]


def _decode(data: bytes) -> str:
    return io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data), "replace").read()
