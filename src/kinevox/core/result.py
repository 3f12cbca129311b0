"""What a run gives: every person's skeleton over time."""

from bisect import bisect_left
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from kinevox.core.arrays import Floats, Ints
from kinevox.core.camera_path import CAMERA_PATH, camera_in
from kinevox.core.hand import HAND_POINTS
from kinevox.core.rig import Rig
from kinevox.core.skeleton import JOINTS, SEGMENTS

# Up to here float32 keeps half a millimetre. On a map's grid it would round to half a metre.
_FLOAT32_REACH_M = 16_384
# Each array with a row for one person in one frame: its type, and the shape of a row.
Columns = dict[str, tuple[type, tuple[int, ...]]]
COLUMNS: Columns = {
    "frame": (np.int64, ()),
    "time": (np.float64, ()),
    "track": (np.int64, ()),
    "joints": (np.float64, (JOINTS, 3)),
    "confidence": (np.float32, (JOINTS,)),
    "views": (np.uint8, (JOINTS,)),
    "error_px": (np.float32, ()),
    "rotations": (np.float32, (SEGMENTS, 4)),
    "contact": (np.float32, (4,)),
    "sigma_m": (np.float32, (JOINTS,)),
}
# Those of the fitted body, which format 1 lacks.
BODY_COLUMNS = ("rotations", "contact", "sigma_m")
POSITION_COLUMNS = ("joints", "hands")  # which are `narrowed`


def columns_with(hands: bool) -> Columns:
    return COLUMNS | ({"hands": (np.float64, (2, HAND_POINTS, 3))} if hands else {})


ROW, ROW_WITH_HANDS = (
    np.dtype([(key, *kind) for key, kind in columns_with(hands).items()]) for hands in (False, True)
)


def narrowed(joints: Floats) -> Floats:
    """Joints as float32, unless they lie so far from the origin that it would spoil them."""
    return joints if (np.abs(joints) > _FLOAT32_REACH_M).any() else joints.astype(np.float32)


def _no_rows() -> Floats:
    return np.empty(0, np.float32)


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
    # The fitted body's, float32.
    # (N, 21, 4) each segment's orientation on the axes of `joints`: x, y, z, w
    rotations: Floats = field(default_factory=_no_rows)
    # (N, 4) from 0 to 1: the left heel and toe, and then the right
    contact: Floats = field(default_factory=_no_rows)
    # (N, 23) each joint's expected error, from the mid-hip
    sigma_m: Floats = field(default_factory=_no_rows)
    # A `CAMERA_PATH` for each frame, on the axes of `joints`, if a lone camera moves or cuts.
    camera_path: np.ndarray = field(default_factory=lambda: np.zeros(0, CAMERA_PATH))
    # (N, 2, 21, 3) like `joints`, if the run looked for hands: left, then right. NaN where unseen.
    hands: Floats | None = None

    def __post_init__(self) -> None:
        """The body is NaN if it is not given, or if a caller chose rows of the rest alone."""
        for key in BODY_COLUMNS:
            given = getattr(self, key)
            if len(given) != len(self) or not len(given):
                unknown = np.broadcast_to(np.float32(np.nan), (len(self), *COLUMNS[key][1]))
                object.__setattr__(self, key, unknown)  # it takes no memory
        if self.hands is not None and len(self.hands) != len(self):
            object.__setattr__(self, "hands", None)

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def columns(self) -> Columns:
        """Its arrays that have a row for one person in one frame."""
        return columns_with(self.hands is not None)

    def rig_in(self, frame: int) -> Rig:
        """The cameras as they were in the frame of that number."""
        rig, path = self.metadata.rig, self.camera_path
        if not len(path):
            return rig
        record = path[min(bisect_left(path["frame"], frame), len(path) - 1)]
        return replace(rig, cameras=(camera_in(record, rig.cameras[0]),))
