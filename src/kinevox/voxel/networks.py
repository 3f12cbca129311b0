"""The three trained networks, ready to run."""

from collections.abc import Sequence

import numpy as np

from kinevox.core.arrays import Floats
from kinevox.core.runtime import Network
from kinevox.core.weights import VOXEL, Weights
from kinevox.voxel.depth import BLOCK, FEATURES, TARGETS


class Networks:
    """They run in full precision: bf16 would round a position in a 2 m cube by 4 mm."""

    def __init__(self, weights: Weights) -> None:
        model = weights.model(VOXEL)
        self.weights, self.preset = weights, model.preset
        self._depth = Network(model.path("depth"), exact=True)
        self.detection = Network(model.path("detection"), exact=True)
        self.localisation = Network(model.path("localisation"), exact=True)

    def depth(self, features: Floats) -> Sequence[Floats]:
        blocks = np.zeros((-(-len(features) // BLOCK), BLOCK, FEATURES), np.float32)
        blocks.reshape(-1, FEATURES)[: len(features)] = features
        return [output.reshape(-1, TARGETS)[: len(features)] for output in self._depth(blocks)]
