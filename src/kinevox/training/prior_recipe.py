"""The motion prior, learned from synthetic sequences."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from torch import nn

from kinevox.body.model import coordinate_indices
from kinevox.body.prior import ANGLES, CONTACT, GUESSED, KEYPOINTS
from kinevox.core.preset import MotionPreset, Preset
from kinevox.core.skeleton import BODY, JOINTS
from kinevox.inference.weights import MOTION, Model
from kinevox.networks.depth import DepthNetwork
from kinevox.networks.loading import load_onnx
from kinevox.networks.motion_prior import MotionPriorNetwork
from kinevox.training import losses
from kinevox.training.motions import MotionBank
from kinevox.training.muon import Muon
from kinevox.training.prior_samples import PriorSamples
from kinevox.training.recipe import Hyperparameters, TrainingTask
from kinevox.training.voxel_recipe import run_network

_RECIPE = Hyperparameters(48, 3e-3, 12_000, optimizer=Muon)
_VALIDATION_SEQUENCES = 200


@dataclass(frozen=True, eq=False)
class PriorRecipe:
    """A `TrainingRecipe`. The prior follows the depth network of the `voxel` model."""

    preset: MotionPreset
    bank: MotionBank
    held_out: MotionBank
    voxel: Model[Preset]

    kind = MOTION

    def describe_data(self) -> dict[str, Any]:
        return {"data": [self.bank.name]}

    def tasks(self, start: Model[MotionPreset] | None) -> Iterator[TrainingTask]:
        samples = PriorSamples(self.bank, partial(run_network, self._depth))
        yield TrainingTask(
            "motion", MotionPriorNetwork(self.preset), _RECIPE, samples.batch, losses.prior_loss
        )

    def is_compatible(self, network: str, preset: MotionPreset) -> bool:
        return preset.width == self.preset.width

    def validate(self, networks: Sequence[nn.Module]) -> dict[str, Any]:
        samples = PriorSamples(self.held_out, partial(run_network, self._depth))
        rng = np.random.default_rng(0)
        sequences = (samples.sequence(rng) for _ in range(_VALIDATION_SEQUENCES))
        features, targets = map(np.array, zip(*sequences, strict=True))
        value = run_network(networks[0], features)[0]

        def joint_mm(found: np.ndarray) -> float:
            gaps = (found[..., KEYPOINTS] - targets[..., KEYPOINTS]).reshape(-1, JOINTS, 3)
            return round(1000 * float(np.linalg.norm(gaps[:, BODY], axis=-1).mean()), 1)

        knees = (value - targets)[..., ANGLES][..., coordinate_indices("shank_flexion")]
        right = (value[..., CONTACT] > 0) == (targets[..., CONTACT] > 0.5)
        return {
            "input_joint_mm": joint_mm(features[..., :GUESSED]),
            "joint_mm": joint_mm(value),
            "knee_degrees": round(float(np.degrees(np.abs(knees).mean())), 1),
            "contact_percent": round(100 * float(right.mean()), 1),
        }

    @cached_property
    def _depth(self) -> nn.Module:
        network = DepthNetwork(self.voxel.preset)
        load_onnx(network, self.voxel.path("depth"))
        return network.eval()
