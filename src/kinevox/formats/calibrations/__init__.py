"""Calibration files. A new format is a module here and a line in `FORMATS`."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from kinevox.core.camera import Camera
from kinevox.core.errors import KinevoxError
from kinevox.core.rig import Rig
from kinevox.formats.calibrations import panoptic, pose2sim, qualisys, voxelpose
from kinevox.formats.calibrations.calibration import CalibrationFormat, Entry, Listing
from kinevox.formats.names import natural_order
from kinevox.formats.reading import read_head, reading

# Where a folder holds the same cameras twice, the earlier format wins. Pose2Sim leaves its
# conversion beside a Qualisys file, and that conversion loses the lenses' distortion.
FORMATS = (
    qualisys.FORMAT,
    pose2sim.FORMAT,
    panoptic.FORMAT,
    voxelpose.FORMAT,
)
_FORMAT_NAMES = ", ".join(known.name for known in FORMATS)
_SAME_VALUE = 1e-4  # in metres, radians and pixels: what a conversion's rounding may change


class NoCalibration(KinevoxError):
    """A recording's folder holds no calibration."""


@dataclass(frozen=True, eq=False)
class Calibration:
    """Every camera that a file gives a place, in the natural order of their names."""

    path: Path
    rig: Rig
    entries: dict[str, Entry]  # by name


def read_calibration(path: Path) -> Calibration:
    """A calibration in any known format, which is told from the file's content."""
    listing = _listing(path)
    entries = {entry.camera.name: entry for entry in listing.entries if entry.posed}
    if not entries:
        raise KinevoxError(
            f"{path} has no extrinsics: it describes lenses, but not where the cameras stand. "
            "Give a full calibration, or pass this file to `kinevox calibrate --intrinsics`."
        )
    cameras = tuple(entry.camera for entry in entries.values())
    return Calibration(path, Rig(cameras, listing.to_upright, listing.unknown), entries)


def read_lenses(path: Path) -> tuple[Camera, ...]:
    """Every camera in a calibration, also those with no extrinsics, which stand at the origin."""
    return tuple(entry.camera for entry in _listing(Path(path)).entries)


def _listing(path: Path) -> Listing:
    known = _format_of(path, FORMATS)
    if known is None:
        raise KinevoxError(f"{path} is not a known calibration. Give one of: {_FORMAT_NAMES}.")
    with reading(path, f"a valid {known.name} calibration", "Correct it or export it again."):
        listing = known.read(path)
        if not listing.entries:
            raise ValueError("it lists no cameras in that format")
        [(name, uses)] = Counter(entry.camera.name for entry in listing.entries).most_common(1)
        if uses > 1:
            raise ValueError(f"{uses} cameras are named {name}")
    entries = sorted(listing.entries, key=lambda entry: natural_order(entry.camera.name))
    return replace(listing, entries=entries)


def find_calibration(folder: Path, entries: Iterable[Path]) -> Calibration:
    """The one calibration among a recording's files."""
    files = sorted(path for path in entries if path.is_file())
    found = [
        read_calibration(path)
        for known in FORMATS
        for path in files
        if path.suffix.lower() in known.suffixes and _format_of(path, [known])
    ]
    if not found:
        raise NoCalibration(
            f"{folder} holds no calibration, and one is needed. Put one in that folder or name it "
            f"with --calibration. Known formats: {_FORMAT_NAMES}."
        )
    if not all(_same_cameras(found[0].rig, other.rig) for other in found[1:]):
        paths = ", ".join(str(calibration.path) for calibration in found)
        raise KinevoxError(
            f"{folder} holds calibrations that differ: {paths}. Choose one with --calibration."
        )
    return found[0]


def _format_of(path: Path, formats: Iterable[CalibrationFormat]) -> CalibrationFormat | None:
    head = read_head(path)
    return next((known for known in formats if known.marker.search(head)), None)


def _same_cameras(first: Rig, second: Rig) -> bool:
    return len(first) == len(second) and all(
        np.allclose(getattr(one, part), getattr(other, part), atol=_SAME_VALUE)
        for one, other in zip(first.cameras, second.cameras, strict=True)
        for part in ("matrix", "rotation", "translation")
    )
