"""Batches from several sources at once."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from kinevox.core.skeleton import JOINT_NAMES
from kinevox.training.images.augment import augment
from kinevox.training.images.source import CropBatch, SampleSource, padded

Batch = tuple[list[CropBatch], int]  # and a seed for the augmentation
# A smaller 2D data set has less of each batch, or the network would learn it by heart.
_ENOUGH_PHOTOS = 10_000


def mixed(
    rng: np.random.Generator,
    sources: Sequence[SampleSource],
    count: int,
    draw: Callable[[SampleSource, int], CropBatch],
) -> Batch:
    """Sources with depth share half of the batch, and large ones without it the other half."""
    with_depth = np.array([source.has_depth for source in sources])
    enough = np.sqrt([min(source.epoch / _ENOUGH_PHOTOS, 1) for source in sources])
    weights = np.where(
        with_depth, 1 / max(with_depth.sum(), 1), enough / max((~with_depth).sum(), 1)
    ).cumsum()
    counts = np.diff((count * (weights / weights[-1]) + rng.random()).astype(int), prepend=0)
    parts = [draw(source, int(n)) for source, n in zip(sources, counts, strict=True) if n]
    return parts, int(rng.integers(2**63))


def prepare(batch: Batch, device: torch.device) -> list[Tensor]:
    """The augmented images, and then their `people`."""
    parts, seed = batch
    images = torch.cat([part.make(device) for part in parts])
    return [augment(np.random.default_rng(seed), images), *people(parts, device)]


def people(parts: Sequence[CropBatch], device: torch.device) -> list[Tensor]:
    """The keypoints, boxes, joints and matrices of all the parts' images."""
    fields = zip(
        *((part.keypoints, part.boxes, part.joints, part.matrix) for part in parts), strict=True
    )
    joined = (padded([row for part in field for row in part]) for field in fields)
    return [torch.as_tensor(field, dtype=torch.float32, device=device) for field in joined]


def labelled_joints(sources: Sequence[SampleSource]) -> list[str]:
    """The joints that any of the sources has labels for."""
    labelled = np.any([source.joints for source in sources], axis=0)
    return [name for name, has in zip(JOINT_NAMES, labelled, strict=True) if has]
