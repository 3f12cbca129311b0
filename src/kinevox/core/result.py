"""What a run gives: every person's skeleton over time."""

from dataclasses import dataclass
from typing import Any

from kinevox.core.arrays import Floats, Ints
from kinevox.core.rig import Rig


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


@dataclass(frozen=True, eq=False)
class Result:
    """One row is one person in one frame. Rows are sorted by frame, then by track."""

    frame: Ints  # (N,) the source's own frame numbers
    time: Floats  # (N,) seconds
    track: Ints  # (N,)
    joints: Floats  # (N, 23, 3) float32 metres on the calibration's axes; NaN if the input lacks it
    confidence: Floats  # (N, 23) float32
    views: Ints  # (N, 23) uint8: the cameras that support the joint; 0 marks an estimate
    error_px: Floats  # (N,) float32 median reprojection error; NaN in a filled gap
    processed_frames: Ints  # (F,)
    metadata: Metadata

    def __len__(self) -> int:
        return len(self.frame)
