"""The trained networks that every run uses, ready to run."""

from collections.abc import Iterable, Sequence

import numpy as np

from kinevox.body.prior_network import PriorNetwork
from kinevox.core.arrays import Floats
from kinevox.core.threads import spread
from kinevox.geometry.lifting import BLOCK, FEATURES
from kinevox.inference.runtime import Network
from kinevox.inference.weights import MOTION, VOXEL, Weights
from kinevox.voxel.features import FeatureVolume


class Networks:
    """The three networks of the voxel stage and the motion prior, on the CPU."""

    def __init__(self, weights: Weights) -> None:
        model = weights.model(VOXEL)
        self.weights, self.preset = weights, model.preset
        self._depth = Network(model.path("depth"))
        self._detection = Network(model.path("detection"))
        self._localisation = Network(model.path("localisation"))
        motion = weights.model(MOTION).path("motion")
        self.prior = PriorNetwork(lambda shape: Network(motion, shape=shape).run)

    def depth(self, features: Floats) -> Sequence[Floats]:
        blocks = np.zeros((-(-len(features) // BLOCK), BLOCK, FEATURES), np.float32)
        blocks.reshape(-1, FEATURES)[: len(features)] = features
        outputs = zip(*map(self._depth.run, blocks), strict=True)
        return [np.concatenate(output)[: len(features)] for output in outputs]

    def detect(self, tiles: Iterable[FeatureVolume]) -> list[list[Floats]]:
        """Each tile's centre map (X, Y) and size map (4, X, Y)."""
        return spread(lambda tile: self._detection.run(tile.bird_eye_map()), tiles)

    def localise(self, cubes: Iterable[FeatureVolume]) -> list[Floats]:
        """The joints (23, 3) in each cube, from -0.5 to 0.5 across it."""
        return spread(lambda cube: self._localisation.run(cube.planes())[0], cubes)
