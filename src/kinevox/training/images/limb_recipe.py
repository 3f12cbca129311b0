"""The limb depth model, learned from crops."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import nn

from kinevox.core.image_presets import LimbPreset
from kinevox.core.skeleton import BODY, root
from kinevox.inference.weights import LIMB_DEPTH, Model
from kinevox.networks.limb_depth import LimbDepthNetwork
from kinevox.training.images.batches import Batch, labelled_joints, mixed, prepare
from kinevox.training.images.limb_targets import limb_loss
from kinevox.training.images.source import SampleSource
from kinevox.training.muon import Muon
from kinevox.training.recipe import Hyperparameters, TrainingTask

_COMPACT = Hyperparameters(32, 1.5e-3, 15_000, optimizer=Muon)
# The paper gives no batch size.
_PAPER_BATCH, _PAPER_RATE, _PAPER_EPOCHS, _PAPER_DROPS = 64, 1e-3, 20, (15, 17)
_VALIDATION_BATCHES, _VALIDATION_BATCH = 16, 16
# For a joint that no source has in 3D. It is so wide that the joint's depth goes unheeded.
_UNKNOWN_SIGMA_M = 1.0


@dataclass(frozen=True, eq=False)
class LimbRecipe:
    """A `TrainingRecipe`. Each joint's depth error is measured on the `held_out` crops."""

    preset: LimbPreset
    sources: Sequence[SampleSource]
    held_out: SampleSource
    pretrained: bool = True  # whether the trunk starts from ImageNet's weights

    kind = LIMB_DEPTH

    def describe_data(self) -> dict[str, Any]:
        return {"data": [source.name for source in self.sources], "imagenet": self.pretrained}

    def tasks(self, start: Model[LimbPreset] | None) -> Iterator[TrainingTask]:
        from_scratch = start is None or not self.is_compatible(self.kind.name, start.preset)
        network = LimbDepthNetwork(self.preset, pretrained=self.pretrained and from_scratch)
        loss = partial(limb_loss, self.preset)
        yield TrainingTask(
            self.kind.name, network, self._hyperparameters(), self._batch, loss, prepare
        )

    def is_compatible(self, network: str, preset: LimbPreset) -> bool:
        return (
            replace(preset, depth_maps=self.preset.depth_maps, heatmaps=self.preset.heatmaps)
            == self.preset
        )

    def validate(self, networks: Sequence[nn.Module]) -> dict[str, Any]:
        errors = []
        for seed in range(_VALIDATION_BATCHES):
            batch = self.held_out.crops(
                np.random.default_rng(seed), _VALIDATION_BATCH, self.preset.crop
            )
            with torch.inference_mode():
                lifted = networks[0](batch.make(torch.device("cpu")))[2].numpy()
            errors.append(lifted - batch.joints[:, 0] + root(batch.joints))
        known = np.ma.masked_invalid(np.concatenate(errors))
        sigma = np.sqrt((known[..., 2] ** 2).mean(0)).filled(_UNKNOWN_SIGMA_M)
        mpjpe = np.sqrt((known[:, BODY] ** 2).sum(-1)).mean()
        return {
            "data": self.held_out.name,
            "mpjpe_mm": round(1000 * mpjpe, 1),
            "depth_sigma_m": sigma.round(4).tolist(),
            "joints": labelled_joints(self.sources),
        }

    def _hyperparameters(self) -> Hyperparameters:
        if self.preset.name == "default":
            return _COMPACT
        # An epoch is one pass over the 3D data, with as many 2D samples beside it if there are any.
        samples_3d = sum(source.epoch for source in self.sources if source.has_depth)
        samples = samples_3d * len({source.has_depth for source in self.sources})
        drops = tuple(epoch / _PAPER_EPOCHS for epoch in _PAPER_DROPS)
        return Hyperparameters(
            _PAPER_BATCH, _PAPER_RATE, _PAPER_EPOCHS * samples // _PAPER_BATCH, drops
        )

    def _batch(self, rng: np.random.Generator, count: int) -> Batch:
        return mixed(
            rng, self.sources, count, lambda source, n: source.crops(rng, n, self.preset.crop)
        )
