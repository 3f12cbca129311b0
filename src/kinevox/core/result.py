"""What a run gives: every person's skeleton over time."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from kinevox.core.arrays import Floats, Ints
from kinevox.core.rig import Rig

# Up to here float32 keeps half a millimetre. On a map's grid it would round to half a metre.
_FLOAT32_REACH_M = 16_384


def narrowed(joints: Floats) -> Floats:
    """Joints as float32, unless they lie so far from the origin that it would spoil them."""
    return joints if (np.abs(joints) > _FLOAT32_REACH_M).any() else joints.astype(np.float32)


@dataclass(frozen=True, eq=False)
class Metadata:
    """How a result was made."""

    fps: float
    fps_assumed: bool
    rig: Rig  # its `to_upright` also puts the floor at zero
    sources: dict[str, str]  # camera name to the file or folder that it was read from
    detector: str  # "keypoints" for a recording of keypoint files
    weights: str
    settings: dict[str, Any]
    camera_error_px: dict[str, float | None]  # median reprojection error; None if it saw nobody
    notes: tuple[str, ...] = ()  # what was concluded of the world, and what was found wrong
    fingerprint: str = ""  # of the inputs, settings, weights and kinevox of a run that wrote a file


@dataclass(frozen=True, eq=False)
class Result:
    """One row is one person in one frame. Rows are sorted by frame, then by track."""

    frame: Ints  # (N,) the source's own frame numbers
    time: Floats  # (N,) seconds
    track: Ints  # (N,)
    joints: (
        Floats  # (N, 23, 3) `narrowed` metres on the calibration's axes; NaN if not in the input
    )
    confidence: Floats  # (N, 23) float32
    views: Ints  # (N, 23) uint8: the cameras that support the joint; 0 marks an estimate
    error_px: Floats  # (N,) float32 median reprojection error; NaN in a filled gap
    processed_frames: Ints  # (F,)
    metadata: Metadata

    def __len__(self) -> int:
        return len(self.frame)
