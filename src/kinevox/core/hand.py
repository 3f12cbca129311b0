"""The 21 points of a hand, in MediaPipe's order. Pairs of hands are left, then right."""

import numpy as np

FINGERS = ("thumb", "index", "middle", "ring", "little")
HAND_POINT_NAMES = (
    "wrist",
    *(f"thumb_{joint}" for joint in ("cmc", "mcp", "ip", "tip")),
    *(f"{finger}_{joint}" for finger in FINGERS[1:] for joint in ("mcp", "pip", "dip", "tip")),
)
HAND_POINTS = len(HAND_POINT_NAMES)
# (5, 4): each finger's points, from its base to its tip.
FINGER_POINTS = np.arange(1, HAND_POINTS).reshape(len(FINGERS), -1)
# The point before each one. The wrist is its own.
HAND_PARENTS = np.array([0, *(parent for own in FINGER_POINTS for parent in (0, *own[:-1]))])
# Pairs of points at a constant distance: each with its parent, and then across the knuckles.
HAND_BONES = np.array(
    [
        *zip(HAND_PARENTS[1:], FINGER_POINTS.flat, strict=True),
        *zip(FINGER_POINTS[1:-1, 0], FINGER_POINTS[2:, 0], strict=True),
    ]
)
