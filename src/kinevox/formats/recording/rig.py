"""A recording's cameras and time offsets, from its calibration and its footage."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from kinevox.core.rig import Rig
from kinevox.formats.clock import checked_offset
from kinevox.formats.keypoints.view import KeypointView
from kinevox.formats.recording.contents import Contents
from kinevox.formats.recording.default_cameras import assumed_entry, default_rig
from kinevox.formats.recording.image_size import fit_to_footage
from kinevox.formats.video.source import ImageSource


def fitted_rig(
    path: Path,
    contents: Contents,
    names: Sequence[str],
    sources: Mapping[str, ImageSource],
    views: Mapping[str, KeypointView],
    image_size: tuple[int, int] | None,
) -> tuple[Rig, tuple[KeypointView, ...]]:
    """The cameras of those names fitted to their footage, and the keypoints in their pixels."""
    calibration, fitted = contents.calibration, []
    for name in names:
        footage = sources.get(name), views.get(name)
        entry = (
            calibration.entries[name] if calibration else assumed_entry(name, *footage, image_size)
        )
        fitted.append(fit_to_footage(entry, *footage))
    rig = calibration.rig if calibration else default_rig(alone=not path.is_dir())
    rig = replace(rig, cameras=tuple(camera for camera, _ in fitted))
    return rig, tuple(view for _, view in fitted if view)


def time_offsets(contents: Contents, given: Mapping[str, float], fps: float) -> dict[str, float]:
    """Each camera's, in seconds: as `given`, or else as the calibration has them."""
    entries = contents.calibration.entries if contents.calibration else {}
    stated = {name: e.offset_s * ((e.assumed_fps or fps) / fps) for name, e in entries.items()}
    for name, seconds in given.items():
        stated[contents.resolve(name)] = checked_offset(seconds, name)
    return {name: stated.get(name, 0.0) for name in contents.names}
