"""The motion prior's trained network, ready to run on any number of frames."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from kinevox.body.prior import FEATURES, REACH_FRAMES
from kinevox.core.arrays import Floats
from kinevox.inference.runtime import Network
from kinevox.inference.weights import MOTION, Weights

# It is compiled for two lengths: a live frame's past, and a piece of a recording.
_SHORT_FRAMES, _LONG_FRAMES = 20, 160


class PriorNetwork:
    """A `PriorModel`. It runs on the CPU, as the fit that it serves does."""

    def __init__(self, weights: Weights) -> None:
        self._path = weights.model(MOTION).path("motion")

    def __call__(self, features: Floats) -> Sequence[Floats]:
        count = len(features)
        if count <= _SHORT_FRAMES:
            return [output[:count] for output in self._short.run(_padded(features, _SHORT_FRAMES))]
        # Pieces overlap by the network's reach, so that they leave no seam.
        pieces, done = [], 0
        while done < count:
            start = max(done - REACH_FRAMES, 0)
            stop = count if count <= start + _LONG_FRAMES else start + _LONG_FRAMES - REACH_FRAMES
            outputs = self._long.run(_padded(features[start : start + _LONG_FRAMES], _LONG_FRAMES))
            pieces.append([output[done - start : stop - start] for output in outputs])
            done = stop
        return [np.concatenate(output) for output in zip(*pieces, strict=True)]

    @cached_property
    def _short(self) -> Network:
        return Network(self._path, shape=(_SHORT_FRAMES, FEATURES))

    @cached_property
    def _long(self) -> Network:
        return Network(self._path, shape=(_LONG_FRAMES, FEATURES))


def _padded(features: Floats, frames: int) -> Floats:
    padded = np.zeros((frames, FEATURES), np.float32)
    padded[: len(features)] = features
    return padded
