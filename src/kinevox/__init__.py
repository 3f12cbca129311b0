"""Markerless motion capture: footage from calibrated cameras in, every person's 3D skeleton out."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kinevox.analysis.gait import Gait as Gait
    from kinevox.analysis.gait import analyse_gait as analyse_gait
    from kinevox.analysis.mass import centre_of_mass as centre_of_mass
    from kinevox.analysis.repetitions import Repetitions as Repetitions
    from kinevox.analysis.repetitions import find_repetitions as find_repetitions
    from kinevox.api import Report as Report
    from kinevox.api import load as load
    from kinevox.api import run as run
    from kinevox.api import run_many as run_many
    from kinevox.core.camera import Camera as Camera
    from kinevox.core.errors import KinevoxError as KinevoxError
    from kinevox.core.frame import Frame as Frame
    from kinevox.core.pose import Pose as Pose
    from kinevox.core.result import Result as Result
    from kinevox.core.rig import Rig as Rig
    from kinevox.core.settings import Settings as Settings
    from kinevox.core.sighting import Sightings as Sightings
    from kinevox.core.skeleton import JOINT_NAMES as JOINT_NAMES
    from kinevox.core.skeleton import SEGMENT_NAMES as SEGMENT_NAMES
    from kinevox.formats.exports.mirroring import swap_sides as swap_sides
    from kinevox.formats.exports.resampling import resample as resample
    from kinevox.formats.exports.selection import drop_tracks as drop_tracks
    from kinevox.formats.exports.selection import in_place as in_place
    from kinevox.formats.exports.selection import join_tracks as join_tracks
    from kinevox.formats.exports.selection import only_tracks as only_tracks
    from kinevox.formats.exports.selection import trim as trim
    from kinevox.formats.recording import open_recording as open_recording
    from kinevox.live.session import Live as Live
    from kinevox.outputs import save as save
    from kinevox.pipeline import Pipeline as Pipeline

# Each name is imported on first use, so that help and training load only what they need.
_HOMES = {
    "JOINT_NAMES": "core.skeleton",
    "SEGMENT_NAMES": "core.skeleton",
    "Camera": "core.camera",
    "Frame": "core.frame",
    "Gait": "analysis.gait",
    "KinevoxError": "core.errors",
    "Live": "live.session",
    "Pipeline": "pipeline",
    "Pose": "core.pose",
    "Repetitions": "analysis.repetitions",
    "Report": "api",
    "Result": "core.result",
    "Rig": "core.rig",
    "Settings": "core.settings",
    "Sightings": "core.sighting",
    "analyse_gait": "analysis.gait",
    "centre_of_mass": "analysis.mass",
    "drop_tracks": "formats.exports.selection",
    "find_repetitions": "analysis.repetitions",
    "in_place": "formats.exports.selection",
    "join_tracks": "formats.exports.selection",
    "load": "api",
    "only_tracks": "formats.exports.selection",
    "open_recording": "formats.recording",
    "resample": "formats.exports.resampling",
    "run": "api",
    "run_many": "api",
    "save": "outputs",
    "swap_sides": "formats.exports.mirroring",
    "trim": "formats.exports.selection",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'kinevox' has no attribute {name!r}")
    return getattr(import_module(f"kinevox.{_HOMES[name]}"), name)
