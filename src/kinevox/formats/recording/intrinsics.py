"""The intrinsics of a calibration file, for cameras whose extrinsics are still unknown."""

from dataclasses import replace
from pathlib import Path

from kinevox.core.errors import KinevoxError, listed
from kinevox.core.rig import Rig
from kinevox.formats.calibrations import CalibrationFile, read_intrinsics
from kinevox.formats.calibrations.listing import Entry
from kinevox.formats.footage import Footage, pair
from kinevox.formats.recording.contents import Contents
from kinevox.formats.recording.default_cameras import UNKNOWN_TOGETHER, at_origin


def with_intrinsics(contents: Contents, path: Path) -> Contents:
    """Intrinsics pair with the footage by name. A file with one camera serves every camera."""
    entries = {entry.camera.name: entry for entry in read_intrinsics(path)}
    footage: dict[str, Footage[object]] = {**contents.images, **contents.keypoints}
    if len(entries) == 1:
        paired = dict.fromkeys(footage.values(), *entries)
    else:
        paired = {item: name for name, item in pair([*entries], [*footage.values()]).items()}
    if lacking := [name for name, item in footage.items() if item not in paired]:
        known = listed([*entries])
        raise KinevoxError(
            f"{path} has no intrinsics for camera {listed(lacking)}, only for {known}. "
            "Name the footage after those, or choose the cameras with --cameras."
        )
    unposed = {name: _unposed(name, entries[paired[footage[name]]]) for name in contents.names}
    cameras = tuple(entry.camera for entry in unposed.values())
    rig = Rig(cameras, unknown=UNKNOWN_TOGETHER - {"lenses"})
    return replace(contents, calibration=CalibrationFile(path, rig, unposed))


def _unposed(name: str, entry: Entry) -> Entry:
    camera = at_origin(replace(entry.camera, name=name))
    return replace(entry, camera=camera, posed=False, offset_s=0.0, assumed_fps=None)
