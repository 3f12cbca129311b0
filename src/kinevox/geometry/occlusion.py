"""Whether one sighting lies on the body of another in the same image."""

import numpy as np

from kinevox.core.arrays import Floats
from kinevox.core.jit import kernel
from kinevox.core.skeleton import BODY, BONES, NOSE, SHOULDERS

_PARTS = np.array([*BONES, *((NOSE, shoulder) for shoulder in SHOULDERS)])
# A body reaches this share of its longest bone from its bones: about 15 cm.
_THICKNESS = 0.3
_COVERED_SHARE = 0.75  # of a sighting's confidence


@kernel
def lies_on(keypoints: Floats, confidence: Floats, other: Floats, other_confidence: Floats) -> bool:
    """Whether most of the keypoints (23, 2) are within capsules around the other's seen bones."""
    gaps, longest = np.full(len(BODY), np.inf), 0.0
    for a, b in _PARTS:
        if other_confidence[a] > 0 and other_confidence[b] > 0:
            dx, dy = other[b, 0] - other[a, 0], other[b, 1] - other[a, 1]
            longest = max(longest, np.hypot(dx, dy))
            for i, k in enumerate(BODY):
                x, y = keypoints[k, 0] - other[a, 0], keypoints[k, 1] - other[a, 1]
                along = min(max((x * dx + y * dy) / (dx * dx + dy * dy + 1e-9), 0), 1)
                gaps[i] = min(gaps[i], np.hypot(x - along * dx, y - along * dy))
    weights = confidence[BODY]
    return weights[gaps < _THICKNESS * longest].sum() > _COVERED_SHARE * weights.sum()
