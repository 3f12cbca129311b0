"""The detectors by name."""

from importlib import import_module

from kinevox.core.errors import KinevoxError
from kinevox.core.rig import Rig
from kinevox.core.weights import Weights
from kinevox.detectors.interface import Detector

DEFAULT_DETECTOR = "blazepose"
# Each module has `open_detector(rig, weights)`, and is imported only when it is chosen.
DETECTORS = {
    "blazepose": "kinevox.detectors.blazepose",
    "rtmpose": "kinevox.detectors.rtmpose",
}


def open_detector(name: str, rig: Rig, weights: Weights | None = None) -> Detector:
    """A detector for the cameras of `rig`, in metres with Z up. It may download its networks."""
    if name not in DETECTORS:
        raise KinevoxError(f"There is no detector {name!r}. Choose from {', '.join(DETECTORS)}.")
    return import_module(DETECTORS[name]).open_detector(rig, weights or Weights.open())
