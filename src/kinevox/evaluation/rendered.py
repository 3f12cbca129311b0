"""Held-out renders to score on. Unlike the rest of the package, it needs PyTorch."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import torch

from kinevox.core.frame import Frame
from kinevox.core.labelled import LabelledImage
from kinevox.core.skeleton import ANKLES, root
from kinevox.evaluation.synthetic_takes import SyntheticTake
from kinevox.training.images.rendered import TEST_TEXTURES, RenderSource
from kinevox.training.motions import MotionBank
from kinevox.training.rendering.filming import Studio, as_images

_IMAGE_SIZE = (192, 320)
_BATCH = 20
# A pose counts as low if its hips are nearer than this to its feet: sitting, crouching or lying.
_LOW_M = 0.6


def rendered_images(bank: MotionBank, count: int) -> Iterator[LabelledImage]:
    """About that many images of one labelled person each, some with a neighbour in the way."""
    source = RenderSource(bank, TEST_TEXTURES)
    for batch in range(-(-count // _BATCH)):
        crops = source.crops(np.random.default_rng(batch), _BATCH, _IMAGE_SIZE)
        images = as_images(crops.make(torch.device("cpu")))
        for image, keypoints, boxes, joints, matrix in zip(
            images, crops.keypoints, crops.boxes, crops.joints, crops.matrix, strict=True
        ):
            if np.isfinite(joints).all():
                legs = np.linalg.norm(root(joints) - joints[:, ANKLES].mean(1))
                action = "low" if legs < _LOW_M else "upright"
                yield LabelledImage(
                    partial(np.asarray, image), keypoints, boxes, joints, matrix, action
                )


def filmed(take: SyntheticTake, seed: int) -> SyntheticTake:
    """The take as images of dressed bodies, whose own joints are then the truth."""
    studio = Studio.random(
        np.random.default_rng(seed), take.rig, take.people.shape[1], TEST_TEXTURES
    )
    frames = (
        Frame(frame.number, frame.time, studio.film(poses))
        for frame, poses in zip(take.frames, take.people, strict=True)
    )
    return replace(take, frames=frames, people=np.array([studio.joints(p) for p in take.people]))
