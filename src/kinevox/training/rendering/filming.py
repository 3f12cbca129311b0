"""Films moving people through a rig, with the exact truth of what it shows."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from kinevox.core.arrays import Floats, Image
from kinevox.core.rig import Rig
from kinevox.training.rendering.appearance import Appearance, random_appearance
from kinevox.training.rendering.posing import pose_bodies
from kinevox.training.rendering.shading import Environment, RenderBatch, render

# A background is as coarse in a view of any size: its shorter side spans about this many texels.
_TEXELS_ACROSS = 512


@dataclass(frozen=True, eq=False)
class Studio:
    """Pinhole cameras, each with its light and background, and people who keep their appearance."""

    rig: Rig
    environments: tuple[Environment, ...]
    appearance: Appearance

    @classmethod
    def random(cls, rng: np.random.Generator, rig: Rig, people: int, texture_seed: int) -> "Studio":
        environments = tuple(
            Environment.random(rng, 1, texture_seed, min(camera.size) / _TEXELS_ACROSS)
            for camera in rig.cameras
        )
        return cls(rig, environments, random_appearance(rng, people))

    def joints(self, skeletons: Floats) -> Floats:
        """Where the joints (P, 23, 3) are of the bodies that take the skeletons' poses."""
        return pose_bodies(self.appearance.shape, skeletons).joints

    def film(self, skeletons: Floats) -> tuple[Image, ...]:
        """Each camera's image of people in the poses (P, 23, 3)."""
        transforms, images = pose_bodies(self.appearance.shape, skeletons).transforms, []
        for camera, environment in zip(self.rig.cameras, self.environments, strict=True):
            projection = camera.matrix @ np.column_stack([camera.rotation, camera.translation])
            in_first = np.zeros(len(skeletons), int)
            batch = RenderBatch(
                camera.size, projection[None], in_first, transforms, self.appearance, environment
            )
            images += as_images(render(batch, torch.device("cpu")))
        return tuple(images)


def as_images(images: Tensor) -> list[Image]:
    """From (B, 3, H, W) on the CPU."""
    return list((255 * images).round().byte().movedim(1, -1).contiguous().numpy())
