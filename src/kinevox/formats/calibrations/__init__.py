"""Calibration files. A new format is a module here and a line in `FORMATS`."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from kinevox.core.errors import KinevoxError, listed
from kinevox.core.rig import Rig
from kinevox.formats.calibrations import (
    caliscope,
    colmap,
    easymocap,
    opencap,
    panoptic,
    pose2sim,
    qualisys,
    vicon,
    voxelpose,
)
from kinevox.formats.calibrations.listing import CalibrationFormat, Entry, Listing
from kinevox.formats.names import natural_order
from kinevox.formats.projects import calibration_files
from kinevox.formats.reading import read_head, reading

# Where a folder holds the same cameras twice, the earlier format wins. Pose2Sim leaves its
# conversion beside the original, and that conversion loses some distortion coefficients.
FORMATS = (
    qualisys.FORMAT,
    vicon.FORMAT,
    opencap.FORMAT,
    easymocap.FORMAT,
    colmap.FORMAT,
    caliscope.FORMAT,
    pose2sim.FORMAT,
    panoptic.FORMAT,
    voxelpose.FORMAT,
)
_FORMAT_NAMES = "; ".join(known.name for known in FORMATS)
# As a file's name can be. A terminal obeys control characters, and cannot print a lone surrogate.
_NAME = re.compile(r"[^\x00-\x1f\x7f-\x9f\ud800-\udfff]{1,255}")
_SAME_VALUE = 1e-4  # in metres, radians and pixels: what a conversion's rounding may change


class NoCalibration(KinevoxError):
    """A recording's folder holds no calibration."""


@dataclass(frozen=True, eq=False)
class CalibrationFile:
    """Every camera that has extrinsics in a file, in the natural order of their names."""

    path: Path
    rig: Rig
    entries: dict[str, Entry]  # by name
    order: tuple[str, ...] = ()  # as in `Listing`


def read_calibration(path: Path) -> CalibrationFile:
    """A calibration in any known format, which is detected from the content, or a folder's own."""
    if path.is_dir():
        return find_calibration(path, calibration_files(path))
    return _posed(path, _listing(path))


def read_intrinsics(path: Path) -> Sequence[Entry]:
    """Every camera in a calibration, also those with no extrinsics, which stand at the origin."""
    return _listing(path).entries


def find_calibration(folder: Path, entries: Iterable[Path]) -> CalibrationFile:
    """The one calibration among a recording's files."""
    files = sorted(entries, key=str)
    listings: dict[Path, Listing] = {}
    for known in FORMATS:
        for path in files:
            fresh = path not in listings and path.suffix.lower() in known.suffixes
            if fresh and path.is_file() and known.recognises(path):
                listings[path] = _read(path, known)
    if not listings:
        raise NoCalibration(
            f"{folder} holds no calibration, and one is needed. Put one in that folder, name it "
            f"with --calibration, or make one with `kinevox calibrate`. Known formats: "
            f"{_FORMAT_NAMES}."
        )
    posed = [path for path in listings if any(entry.posed for entry in listings[path].entries)]
    first, *others = (_posed(path, listings[path]) for path in posed or listings)
    if conflicts := [other.path for other in others if not _same_cameras(first, other)]:
        paths = [str(path) for path in (first.path, *conflicts)]
        raise KinevoxError(
            f"{folder} holds calibrations that differ: {listed(paths)}. "
            "Choose one with --calibration."
        )
    return first


def _listing(path: Path) -> Listing:
    empty = not read_head(path).strip()
    known = next((known for known in FORMATS if known.recognises(path)), None)
    if known is None:
        cause = "is empty" if empty else "is not a known calibration"
        raise KinevoxError(f"{path} {cause}. Give one of: {_FORMAT_NAMES}.")
    return _read(path, known)


def _read(path: Path, known: CalibrationFormat) -> Listing:
    with reading(path, f"a valid {known.name} calibration", "Correct it or export it again."):
        listing = known.read(path)
        if not listing.entries:
            raise ValueError("it lists no video cameras in that format")
        [(name, uses)] = Counter(entry.camera.name for entry in listing.entries).most_common(1)
        if uses > 1:
            raise ValueError(f"{uses} cameras are named {name}")
        if invalid := [
            e.camera.name for e in listing.entries if not _NAME.fullmatch(e.camera.name)
        ]:
            raise ValueError(f"{invalid[0]!r} cannot be a camera's name")
        entries = sorted(listing.entries, key=lambda entry: natural_order(entry.camera.name))
    return replace(listing, entries=entries)


def _posed(path: Path, listing: Listing) -> CalibrationFile:
    entries = {entry.camera.name: entry for entry in listing.entries if entry.posed}
    if not entries:
        raise KinevoxError(
            f"{path} has no extrinsics: it holds only intrinsics. "
            "Give a full calibration, or pass this file to `kinevox calibrate --intrinsics`."
        )
    cameras = tuple(entry.camera for entry in entries.values())
    order = tuple(name for name in listing.order if name in entries)
    return CalibrationFile(path, Rig(cameras, listing.to_upright, listing.unknown), entries, order)


def _same_cameras(first: CalibrationFile, second: CalibrationFile) -> bool:
    def values(entry: Entry) -> list[float]:
        camera = entry.camera
        return [*camera.matrix.flat, *camera.rotation.flat, *camera.translation, entry.offset_s]

    one, other = (list(map(values, each.entries.values())) for each in (first, second))
    return len(one) == len(other) and np.allclose(one, other, atol=_SAME_VALUE)
