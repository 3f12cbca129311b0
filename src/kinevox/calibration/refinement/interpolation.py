"""One view's sightings between two of its frames."""

from dataclasses import replace

import numpy as np

from kinevox.core.sighting import Sightings
from kinevox.geometry.lifting import MIN_BODY_JOINTS, MIN_CONFIDENCE

# As shares of a sighting's extent: how far its joints may move on average between two frames, and
# how far any one of them, which is otherwise an outlier in one of the two.
_SAME_PERSON, _SAME_JOINT = 0.25, 0.3


def interpolated(nearest: Sightings, other: Sightings, share: float) -> Sightings:
    """`nearest`, with its keypoints that share of the way to the same people's in `other`.

    A person or a joint that `other` lacks stays in place.
    """
    if not (share and len(nearest) and len(other)):
        return nearest
    other = other.with_mirrors()  # a detector may exchange the sides from one frame to the next
    seen = nearest.confidence >= MIN_CONFIDENCE
    shown = np.where(seen[..., None], nearest.keypoints, np.nan)
    extent = np.fmax.reduce(np.fmax.reduce(shown, 1) - np.fmin.reduce(shown, 1), 1, initial=1)
    shared = seen[:, None] & (other.confidence >= MIN_CONFIDENCE)
    steps = other.keypoints - nearest.keypoints[:, None]
    lengths = np.linalg.norm(steps, axis=-1) / extent[:, None, None]
    costs = (lengths * shared).sum(-1) / np.maximum(shared.sum(-1), 1)
    costs[shared.sum(-1) < MIN_BODY_JOINTS] = np.inf
    pairs = np.arange(len(nearest)), costs.argmin(1)
    mutual = costs.argmin(0)[pairs[1]] == pairs[0]
    same = shared[pairs] & (lengths[pairs] < _SAME_JOINT)
    same &= (mutual & (costs[pairs] < _SAME_PERSON))[:, None]
    return replace(nearest, keypoints=nearest.keypoints + share * same[..., None] * steps[pairs])
