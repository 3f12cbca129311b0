"""The lenses of a calibration file, for cameras whose places are still to be found."""

from dataclasses import replace
from pathlib import Path

from kinevox.core.errors import KinevoxError
from kinevox.core.rig import Rig
from kinevox.formats.calibrations import CalibrationFile, read_intrinsics
from kinevox.formats.calibrations.listing import Entry
from kinevox.formats.footage import Footage, listed, pair
from kinevox.formats.recording.contents import Contents
from kinevox.formats.recording.default_cameras import UNKNOWN_TOGETHER, at_origin


def with_intrinsics(contents: Contents, path: Path) -> Contents:
    """Lenses pair with the footage by name. A file with only one serves every camera."""
    lenses = {entry.camera.name: entry for entry in read_intrinsics(path)}
    footage: dict[str, Footage[object]] = {**contents.images, **contents.keypoints}
    if len(lenses) == 1:
        paired = dict.fromkeys(footage.values(), *lenses)
    else:
        paired = {item: lens for lens, item in pair([*lenses], [*footage.values()]).items()}
    if lacking := [name for name, item in footage.items() if item not in paired]:
        raise KinevoxError(
            f"{path} has no lens for camera {listed(lacking)}, only for {listed([*lenses])}. "
            "Name the footage after those, or choose the cameras with --cameras."
        )
    entries = {name: _unplaced(name, lenses[paired[footage[name]]]) for name in contents.names}
    cameras = tuple(entry.camera for entry in entries.values())
    rig = Rig(cameras, unknown=UNKNOWN_TOGETHER - {"lenses"})
    return replace(contents, calibration=CalibrationFile(path, rig, entries))


def _unplaced(name: str, lens: Entry) -> Entry:
    camera = at_origin(replace(lens.camera, name=name))
    return replace(lens, camera=camera, posed=False, offset_s=0.0, assumed_fps=None)
