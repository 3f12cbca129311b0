"""The detectors by name."""

from importlib import import_module

from kinevox.core.errors import KinevoxError
from kinevox.core.rig import Rig
from kinevox.detectors.interface import Detector
from kinevox.inference.weights import MOTION, VOXEL, Weights

DEFAULT_DETECTOR = "blazepose"
# Each module has `open_detector(rig, weights)`, and is imported only when it is chosen.
DETECTORS = {
    "blazepose": "kinevox.detectors.blazepose",
    "rtmpose": "kinevox.detectors.rtmpose",
    "limb-depth": "kinevox.detectors.limb_depth",
    "backbone": "kinevox.detectors.backbone",
}
# The modules that --device cuda takes in their place.
_ON_GPU = {"backbone": "kinevox.gpu.backbone"}


def open_detector(name: str, rig: Rig, weights: Weights | None = None) -> Detector:
    """A detector for the cameras of `rig`, in metres with Z up. It may download its networks."""
    if name not in DETECTORS:
        raise KinevoxError(f"There is no detector {name!r}. Choose from {', '.join(DETECTORS)}.")
    weights = weights or Weights.open()
    if not {VOXEL.name, MOTION.name, name} & set(weights.own):
        trained = next(iter(weights.own))
        raise KinevoxError(
            f"{weights.folder} holds a {trained} model, which the detector {name} would leave "
            f"unused. Add --detector {trained}."
        )
    modules = DETECTORS | _ON_GPU if weights.device == "cuda" else DETECTORS
    return import_module(modules[name]).open_detector(rig, weights)
