"""The voxel stage's three networks, learned from synthetic scenes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import torch
from torch import nn

from kinevox.core.arrays import Floats
from kinevox.core.preset import Preset
from kinevox.inference.weights import VOXEL, Model
from kinevox.networks.depth import DepthNetwork
from kinevox.networks.detection import DetectionNetwork
from kinevox.networks.localisation import LocalisationNetwork
from kinevox.training import losses
from kinevox.training.muon import Muon
from kinevox.training.recipe import Hyperparameters, TrainingTask
from kinevox.training.samples import Samples
from kinevox.training.scenes import Scenes

_DEPTH = Hyperparameters(384, 1.2e-3, 30_000)
# Ten epochs of 10,000 generated scenes, in batches of 8 (section 4.1), at Faster VoxelPose's rate.
_AS_PUBLISHED = Hyperparameters(8, 1e-4, 12_500, drops=())
_DETECTION_AND_LOCALISATION = {
    "default": (Hyperparameters(16, 8e-3, 5_000), Hyperparameters(8, 6e-3, 20_000, optimizer=Muon)),
    "paper": (_AS_PUBLISHED, _AS_PUBLISHED),
}


@dataclass(frozen=True, eq=False)
class VoxelRecipe:
    """A `TrainingRecipe`."""

    preset: Preset
    scenes: Scenes

    kind = VOXEL

    def describe_data(self) -> dict[str, Any]:
        rig = self.scenes.rig
        data = {"data": [self.scenes.bank.name], "rig": rig and rig.frustums.round(4).tolist()}
        # A stored checkpoint resumes only on the same description, and older ones lack this key.
        heatmaps = self.scenes.heatmaps
        return data if heatmaps == Scenes.heatmaps else data | {"heatmaps": heatmaps}

    def tasks(self, start: Model[Preset] | None) -> Iterator[TrainingTask]:
        preset, samples, depth = (
            self.preset,
            Samples(self.scenes, self.preset),
            DepthNetwork(self.preset),
        )
        yield TrainingTask("depth", depth, _DEPTH, samples.depth, losses.depth_loss)
        samples = replace(samples, depth_model=partial(run_network, depth))
        first, second = _DETECTION_AND_LOCALISATION[preset.name]
        yield TrainingTask(
            "detection", DetectionNetwork(preset), first, samples.detection, losses.detection_loss
        )
        yield TrainingTask(
            "localisation",
            LocalisationNetwork(preset),
            second,
            samples.localisation,
            losses.localisation_loss,
        )

    def is_compatible(self, network: str, preset: Preset) -> bool:
        shape = "depth_width" if network == "depth" else network
        return bool(getattr(preset, shape) == getattr(self.preset, shape))

    def validate(self, networks: Sequence[nn.Module]) -> dict[str, Any]:
        """Nothing: they are scored as a whole pipeline, by `kinevox evaluate`."""
        return {}


def run_network(network: nn.Module, features: Floats) -> Sequence[Floats]:
    with torch.inference_mode():
        return [output.numpy() for output in network(torch.from_numpy(features))]
