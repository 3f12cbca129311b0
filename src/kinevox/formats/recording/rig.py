"""A recording's cameras and clocks, from its calibration and its footage."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from kinevox.core.rig import Rig
from kinevox.formats.clock import checked_offset
from kinevox.formats.keypoints.view import KeypointView
from kinevox.formats.recording.contents import Contents
from kinevox.formats.recording.default_cameras import UNKNOWN_ALONE, UNKNOWN_TOGETHER, assumed_entry
from kinevox.formats.recording.image_size import fit_to_footage
from kinevox.formats.video.source import ImageSource


def fitted_rig(
    path: Path,
    contents: Contents,
    names: Sequence[str],
    filmed: Mapping[str, ImageSource],
    views: Mapping[str, KeypointView],
    image_size: tuple[int, int] | None,
) -> tuple[Rig, tuple[KeypointView, ...]]:
    """The cameras of those names as they filmed, and the keypoints in their pixels."""
    calibration, fitted = contents.calibration, []
    for name in names:
        footage = filmed.get(name), views.get(name)
        entry = (
            calibration.entries[name] if calibration else assumed_entry(name, *footage, image_size)
        )
        fitted.append(fit_to_footage(entry, *footage))
    stand_in = Rig((), unknown=UNKNOWN_TOGETHER if path.is_dir() else UNKNOWN_ALONE)
    rig = replace(calibration.rig if calibration else stand_in, cameras=tuple(c for c, _ in fitted))
    return rig, tuple(view for _, view in fitted if view)


def time_offsets(contents: Contents, given: Mapping[str, float], fps: float) -> dict[str, float]:
    """Each camera's, in seconds: as `given`, or else as the calibration has them."""
    entries = contents.calibration.entries if contents.calibration else {}
    stated = {name: e.offset_s * ((e.assumed_fps or fps) / fps) for name, e in entries.items()}
    for name, seconds in given.items():
        stated[contents.resolve(name)] = checked_offset(seconds, name)
    return {name: stated.get(name, 0.0) for name in contents.names}
