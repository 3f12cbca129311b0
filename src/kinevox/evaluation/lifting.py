"""Scores the limb depth model as its paper does: on a crop around each labelled person."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from kinevox.core.arrays import Floats
from kinevox.core.errors import KinevoxError
from kinevox.core.image_presets import LimbPreset
from kinevox.core.labelled import LabelledImage
from kinevox.core.skeleton import root
from kinevox.detectors.limb_crops import crop_axes, frameable, framing
from kinevox.detectors.limb_depth import Lifter
from kinevox.inference.weights import Model


@dataclass(frozen=True, eq=False)
class Liftings:
    """A row is one person. Poses are (N, 23, 3), in metres on their camera's axes."""

    truth: Floats
    lifted: Floats  # the lifting module's own
    # Its depths, put along the heatmaps' rays at the true root's depth, as in the paper's Table 1.
    along_rays: Floats
    actions: list[str]


def lift_all(model: Model[LimbPreset], images: Iterable[LabelledImage]) -> Liftings:
    lifter, rows, actions = Lifter(model), [], []
    for image in images:
        if image.joints is None or image.matrix is None:
            raise KinevoxError("That data set has only 2D labels. Name one with 3D poses.")
        people = np.flatnonzero(frameable(image.keypoints))
        crops = [framing(0, image.keypoints[person], lifter.size) for person in people]
        for truth, crop, found in zip(
            image.joints[people], crops, lifter.lift([image.read()], crops), strict=True
        ):
            lifted = found.joints @ crop_axes(crop, image.matrix)
            rays = np.linalg.solve(image.matrix, np.insert(found.keypoints, 2, 1, 1).T).T
            rows.append((truth, lifted, rays / rays[:, 2:] * (root(truth)[2] + lifted[:, 2:])))
            actions.append(image.action)
    if not rows:
        raise KinevoxError("Nobody in that data has enough labelled joints to be scored.")
    truths, lifted, along_rays = np.swapaxes(np.array(rows), 0, 1)
    return Liftings(truths, lifted, along_rays, actions)
