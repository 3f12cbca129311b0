"""The motion prior's trained network, ready to run on any number of frames."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from kinevox.body.prior import FEATURES, REACH_FRAMES, PriorModel
from kinevox.core.arrays import Floats

# It is compiled for two lengths: a live frame's past, and a piece of a recording.
_SHORT_FRAMES, _LONG_FRAMES = 20, 160


class PriorNetwork:
    """A `PriorModel`, from a runtime that compiles the network for one shape of input."""

    def __init__(self, compiled: Callable[[tuple[int, int]], PriorModel]) -> None:
        self._compiled = cache(compiled)

    def __call__(self, features: Floats) -> Sequence[Floats]:
        count = len(features)
        if count <= _SHORT_FRAMES:
            return [output[:count] for output in self._run(features, _SHORT_FRAMES)]
        # Pieces overlap by the network's reach, so that they leave no seam.
        pieces, done = [], 0
        while done < count:
            start = max(done - REACH_FRAMES, 0)
            stop = count if count <= start + _LONG_FRAMES else start + _LONG_FRAMES - REACH_FRAMES
            outputs = self._run(features[start : start + _LONG_FRAMES], _LONG_FRAMES)
            pieces.append([output[done - start : stop - start] for output in outputs])
            done = stop
        return [np.concatenate(output) for output in zip(*pieces, strict=True)]

    def _run(self, features: Floats, frames: int) -> Sequence[Floats]:
        padded = np.zeros((frames, FEATURES), np.float32)
        padded[: len(features)] = features
        return self._compiled((frames, FEATURES))(padded)
