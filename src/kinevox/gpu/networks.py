"""The voxel networks and the motion prior on the GPU, and the projection of dense heatmaps."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

import numpy as np
import torch

from kinevox.body.prior_network import PriorNetwork
from kinevox.core.arrays import Floats
from kinevox.core.threads import spread
from kinevox.gpu.device import open_device
from kinevox.gpu.modules import Batched, load
from kinevox.gpu.projection import project
from kinevox.inference.weights import MOTION, VOXEL, Weights
from kinevox.voxel.features import FeatureVolume
from kinevox.voxel.networks import Networks

_MAX_VOLUMES = 32  # in one batch, which bounds the GPU's memory in a crowd


class GpuNetworks(Networks):
    """Heatmaps go through projection and the networks without leaving the GPU.

    Keypoints touch few voxels, so the CPU projects those, and only their planes are uploaded.
    """

    def __init__(self, weights: Weights) -> None:
        model, self._device = weights.model(VOXEL), open_device()
        self.weights, self.preset = weights, model.preset
        self._batched = {
            name: Batched(load(model, name, self._device), self._device) for name in VOXEL.networks
        }
        self.prior = PriorNetwork(self._open_prior)

    def _open_prior(self, _: tuple[int, int]) -> Callable[[Floats], list[Floats]]:
        network = Batched(load(self.weights.model(MOTION), "motion", self._device), self._device)
        return lambda features: [each[0] for each in network(torch.from_numpy(features[None]))]

    def depth(self, features: Floats) -> Sequence[Floats]:
        return self._batched["depth"](torch.from_numpy(features))

    def detect(self, tiles: Iterable[FeatureVolume]) -> list[list[Floats]]:
        batches = self._inputs(tiles, FeatureVolume.bird_eye_map, lambda planes: planes[0])
        outputs = map(self._batched["detection"], batches)
        return [list(maps) for batch in outputs for maps in zip(*batch, strict=True)]

    def localise(self, cubes: Iterable[FeatureVolume]) -> list[Floats]:
        batches = self._inputs(cubes, FeatureVolume.planes, lambda planes: torch.stack(planes, 1))
        return [joints for batch in batches for joints in self._batched["localisation"](batch)[0]]

    def _inputs(
        self,
        volumes: Iterable[FeatureVolume],
        on_cpu: Callable[[FeatureVolume], Floats],
        from_planes: Callable[[list[torch.Tensor]], torch.Tensor],
    ) -> Iterator[torch.Tensor]:
        waiting = iter(volumes)
        while batch := list(islice(waiting, _MAX_VOLUMES)):
            if batch[0].rays.heatmaps is None:
                yield torch.from_numpy(np.array(spread(on_cpu, batch)))
            else:
                yield from_planes(project(batch, self._device))
