"""How the background of a lone camera's image has moved. It holds for any intrinsics."""

from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np

# Flow is measured in images whose longer side is this, and its tolerances are in their pixels.
TRACKING_PX = 480
# A flash or a blur that lasts no more frames than this loses none of the motion.
BRIEF_FRAMES = 2
# A patch of the background: its place in the keyframe, and in this frame, or NaN if it is hidden.
# Both are pixels as filmed. It keeps its `id` from one keyframe to the next, and ids ascend.
# `sharpness` whitens its error: the identity for a clear corner, and singular for an edge.
FEATURE = np.dtype(
    [("id", "i4"), ("keyframe", "f4", (2,)), ("pixel", "f4", (2,)), ("sharpness", "f2", (2, 2))]
)


class FlowState(IntEnum):
    UNSEEN = 0  # there was no image, or there are several cameras
    STILL = 1
    MOVED = 2
    LOST = 3  # too little of the background can be tracked
    CUT = 4  # the first frame of another shot


@dataclass(frozen=True, eq=False)
class Flow:
    """It has `features` only if it `MOVED`. A new keyframe is the last frame that did."""

    state: FlowState = FlowState.UNSEEN
    features: np.ndarray = field(default_factory=lambda: np.zeros(0, FEATURE))
