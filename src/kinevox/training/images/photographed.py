"""Samples cut from a data set's real images."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial

import cv2
import numpy as np
import torch
from torch import Tensor

from kinevox.core.arrays import Floats, Image, Mask
from kinevox.core.errors import KinevoxError
from kinevox.core.image_presets import fitted
from kinevox.core.labelled import LabelledImage
from kinevox.core.skeleton import MIRROR
from kinevox.detectors.crop import Crop
from kinevox.detectors.limb_crops import crop_axes, cut_smoothly, frameable, framing
from kinevox.training.images.source import CropBatch, jittered, padded

_LOG_ZOOM = 0.15  # of a window
_INSPECTED = 200  # images, which tell what a set has labels for
_TRIES = 1000


@dataclass(frozen=True, eq=False)
class PhotoSource:
    """A `SampleSource`. Half of its samples are mirrored."""

    name: str
    images: Sequence[LabelledImage]

    @property
    def has_depth(self) -> bool:
        return self.images[0].joints is not None

    @property
    def epoch(self) -> int:
        return len(self.images)

    @cached_property
    def joints(self) -> Mask:
        some = self.images[:: max(len(self.images) // _INSPECTED, 1)]
        return np.isfinite(np.concatenate([image.keypoints for image in some])).any((0, 2))

    def crops(self, rng: np.random.Generator, count: int, size: tuple[int, int]) -> CropBatch:
        samples = []
        for _ in range(count):
            image, person = self._random_person(rng)
            crop = jittered(rng, framing(0, image.keypoints[person], size))
            joints, matrix = image.joints, image.matrix
            if joints is not None and matrix is not None:
                axes = crop_axes(crop, matrix)
                joints, matrix = joints[[person]] @ axes.T, matrix @ axes.T
            alone = image.keypoints[[person]], image.boxes[[person]], joints, matrix
            image = LabelledImage(image.read, *alone)
            samples.append(_cut(image, crop, size))
        return _stacked(samples)

    def windows(
        self, rng: np.random.Generator, count: int, size: tuple[int, int], whole: tuple[int, int]
    ) -> CropBatch:
        samples = []
        for _ in range(count):
            image, person = self._random_person(rng)
            shape = np.array(image.read().shape[1::-1])
            span = np.divide(
                size, fitted(tuple(shape), whole)[1] * np.exp(rng.normal(0, _LOG_ZOOM))
            )
            near = np.nanmean(image.keypoints[person], 0) + rng.uniform(-0.4, 0.4, 2) * span
            centre = np.clip(
                near, np.minimum(span, shape) / 2, np.maximum(shape - span / 2, shape / 2)
            )
            samples.append(_cut(image, Crop(0, centre, np.array([0, -span[1] / 2])), size))
        return _stacked(samples)

    def _random_person(self, rng: np.random.Generator) -> tuple[LabelledImage, int]:
        for index in rng.integers(len(self.images), size=_TRIES).tolist():
            image = self.images[index]
            if (people := np.flatnonzero(frameable(image.keypoints))).size:
                image = replace(image, read=cache(image.read))
                return _mirrored(image) if rng.random() < 0.5 else image, int(rng.choice(people))
        raise KinevoxError(
            f"Hardly anybody in {self.name} has enough labelled joints to learn from."
        )


def _mirrored(image: LabelledImage) -> LabelledImage:
    flipped = cv2.flip(image.read(), 1)
    flip = np.array([[-1, 0, flipped.shape[1] - 1], [0, 1, 0], [0, 0, 1]])
    joints, matrix = image.joints, image.matrix
    return LabelledImage(
        lambda: np.asarray(flipped, np.uint8),
        _transformed(flip, image.keypoints[:, MIRROR]),
        _transformed(flip, image.boxes[:, [[2, 1], [0, 3]]]).reshape(-1, 4),
        None if joints is None else joints[:, MIRROR] * [-1, 1, 1],
        None if matrix is None else flip @ matrix * [-1, 1, 1],
    )


def _cut(image: LabelledImage, crop: Crop, size: tuple[int, int]) -> LabelledImage:
    pixels, to_cut = cut_smoothly(crop, [image.read()], size), crop.from_image(size)
    return LabelledImage(
        lambda: pixels,
        _transformed(to_cut, image.keypoints),
        _transformed(to_cut, image.boxes.reshape(-1, 2, 2)).reshape(-1, 4),
        image.joints,
        None if image.matrix is None else to_cut @ image.matrix,
    )


def _transformed(matrix: Floats, points: Floats) -> Floats:
    return points @ matrix[:2, :2].T + matrix[:2, 2]


def _stacked(samples: Sequence[LabelledImage]) -> CropBatch:
    def unknown(*shape: int) -> Floats:
        return np.full(shape, np.nan)

    return CropBatch(
        partial(_upload, np.stack([sample.read() for sample in samples])),
        padded([sample.keypoints for sample in samples]),
        padded([sample.boxes for sample in samples]),
        padded(
            [unknown(*s.keypoints.shape[:2], 3) if s.joints is None else s.joints for s in samples]
        ),
        np.stack([unknown(3, 3) if sample.matrix is None else sample.matrix for sample in samples]),
    )


def _upload(images: Image, device: torch.device) -> Tensor:
    return torch.from_numpy(images).to(device).movedim(-1, 1) / 255
