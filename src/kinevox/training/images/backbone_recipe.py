"""FasterVoxelPose+'s backbone and Depth Estimator, learned from whole views or parts of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import nn

from kinevox.core.image_presets import BackbonePreset, Extractor
from kinevox.inference.weights import BACKBONE, LIMB_DEPTH, Model
from kinevox.networks.backbone import BackboneNetwork, DepthEstimator
from kinevox.networks.loading import load_onnx
from kinevox.training.images.backbone_targets import backbone_loss, depth_errors, estimator_loss
from kinevox.training.images.batches import Batch, labelled_joints, mixed, people, prepare
from kinevox.training.images.source import SampleSource
from kinevox.training.muon import Muon
from kinevox.training.recipe import Hyperparameters, TrainingTask

_COMPACT = (
    Hyperparameters(24, 3e-3, 5_000, optimizer=Muon),
    Hyperparameters(24, 2e-3, 600, optimizer=Muon),
)
# Section 4.1. It gives the Depth Estimator only its epochs.
_PAPER_BATCH, _PAPER_RATE, _PAPER_EPOCHS = 16, 1e-4, (40, 20)
_VALIDATION_IMAGES = 48
_SHARED_PARTS = tuple(
    f"extractor.{part}." for part in ("trunk", "decoder.finest", "decoder.sides", "decoder.merges")
)


@dataclass(frozen=True, eq=False)
class BackboneRecipe:
    """A `TrainingRecipe`. `held_out` gives the images that the depths' error is measured on."""

    preset: BackbonePreset
    sources: Sequence[SampleSource]
    held_out: SampleSource
    pretrained: bool = True  # whether the trunks start from pretrained weights
    # A limb depth model. A trunk of the same shape starts from it rather than from ImageNet.
    sibling: Model[Any] | None = None

    kind = BACKBONE

    def describe_data(self) -> dict[str, Any]:
        return {"data": [source.name for source in self.sources], "imagenet": self.pretrained}

    def tasks(self, start: Model[BackbonePreset] | None) -> Iterator[TrainingTask]:
        with_depth = [source for source in self.sources if source.has_depth]
        parts: tuple[Any, ...] = (
            (
                BackboneNetwork,
                self.preset.backbone,
                self.sources,
                partial(backbone_loss, self.preset),
            ),
            (DepthEstimator, self.preset.estimator, with_depth, estimator_loss),
        )
        previous: Any = None
        for index, (build, shape, sources, loss) in enumerate(parts):
            name = self.kind.networks[index]
            from_pretrained = self.pretrained and (
                start is None or not self.is_compatible(name, start.preset)
            )
            network = self._network(build, shape) if from_pretrained else build(self.preset)
            if from_pretrained and index and shape == self.preset.backbone:
                for part in ("extractor.trunk", "extractor.decoder"):  # of the trained backbone
                    state = previous.get_submodule(part).state_dict()
                    network.get_submodule(part).load_state_dict(state)
            previous = network
            steps = _PAPER_EPOCHS[index] * sum(source.epoch for source in sources) // _PAPER_BATCH
            as_published = Hyperparameters(_PAPER_BATCH, _PAPER_RATE, steps, drops=())
            hyperparameters = _COMPACT[index] if self.preset.name == "default" else as_published
            yield TrainingTask(
                name, network, hyperparameters, partial(self._batch, sources), loss, prepare
            )

    def is_compatible(self, network: str, preset: BackbonePreset) -> bool:
        shape = "backbone" if network == "backbone" else "estimator"
        return bool(getattr(preset, shape) == getattr(self.preset, shape))

    def validate(self, networks: Sequence[nn.Module]) -> dict[str, Any]:
        cpu, errors = torch.device("cpu"), []
        whole = self.preset.picture
        for seed in range(_VALIDATION_IMAGES):
            batch = self.held_out.windows(np.random.default_rng(seed), 1, whole, whole)
            keypoints, _, joints, matrix = people([batch], cpu)
            with torch.inference_mode():
                estimated, true = depth_errors(
                    networks[1](batch.make(cpu))[0], keypoints, joints, matrix
                )
            errors.append((estimated / true).log())
        sigma = round(float(torch.cat(errors).square().mean().sqrt()), 4)
        return {
            "data": self.held_out.name,
            "root_depth_sigma": sigma,
            "joints": labelled_joints(self.sources),
        }

    def _network(
        self, build: type[BackboneNetwork] | type[DepthEstimator], shape: Extractor
    ) -> nn.Module:
        alike = replace(shape, attention=0, context=())
        if self.sibling is None or replace(self.sibling.preset.extractor, attention=0) != alike:
            return build(self.preset, pretrained=True)
        network = build(self.preset)
        load_onnx(network, self.sibling.path(LIMB_DEPTH.name), _SHARED_PARTS)
        return network

    def _batch(
        self, sources: Sequence[SampleSource], rng: np.random.Generator, count: int
    ) -> Batch:
        window, whole = self.preset.window, self.preset.picture
        return mixed(rng, sources, count, lambda source, n: source.windows(rng, n, window, whole))
