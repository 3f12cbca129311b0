"""What a calibration format gives: its cameras as the file lists them."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import TypeVar

import numpy as np

from kinevox.core.arrays import Floats
from kinevox.core.camera import Camera
from kinevox.core.rig import Unknown
from kinevox.formats.reading import read_head

_MAX_CAMERAS = 2000

Item = TypeVar("Item")


@dataclass(frozen=True, eq=False)
class Entry:
    """One camera as a file lists it."""

    camera: Camera
    posed: bool = True  # if not, the file gives only its intrinsics
    sized: bool = True  # if not, its size is a guess from its principal point
    offset_s: float = 0.0  # when its frame 0 was filmed, on the first camera's clock
    assumed_fps: float | None = None  # the rate of that clock, if the footage had none
    # The counter-clockwise quarter turns that make its images upright. Footage comes both ways.
    quarter_turns: int = 0
    windowed: bool = False  # smaller images are a centre crop of its sensor


@dataclass(frozen=True, eq=False)
class Listing:
    """A file's cameras, in metres if their unit is known."""

    entries: Sequence[Entry]
    unknown: frozenset[Unknown] = frozenset()
    to_upright: Floats = field(default_factory=lambda: np.eye(4))
    order: tuple[str, ...] = ()  # of the cameras' names, if the format gives it a meaning


@dataclass(frozen=True, eq=False)
class CalibrationFormat:
    """One kind of calibration file."""

    name: str
    suffixes: tuple[str, ...]  # of the files in a recording that are worth checking
    recognises: Callable[[Path], bool]
    read: Callable[[Path], Listing]  # from any one of its files, if it has several


def marked(marker: str) -> Callable[[Path], bool]:
    """Recognises a file by a pattern that is found near its start, and in no other format."""
    return lambda path: bool(re.search(marker, read_head(path), re.MULTILINE))


def capped(cameras: Iterable[Item]) -> list[Item]:
    """The cameras, unless there are more than any rig has."""
    first = list(islice(cameras, _MAX_CAMERAS + 1))
    if len(first) > _MAX_CAMERAS:
        raise ValueError(f"it lists more than the limit of {_MAX_CAMERAS:,} cameras")
    return first
