"""Each network's loss. It takes the network's two outputs, then the rest of the batch."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from kinevox.body.model import COORDINATE_SEGMENTS, segment_indices
from kinevox.body.prior import ANGLES, CONTACT, KEYPOINTS, PELVIS, UP
from kinevox.core.skeleton import BODY, FACE, FEET, JOINTS
from kinevox.geometry.lifting import DEPTH_TARGETS, ROOT_TARGETS
from kinevox.networks.localisation import PLANE_AXES

# The face and the feet are half of the joints, and much less than half of a pose.
JOINT_WEIGHTS = torch.ones(JOINTS)
JOINT_WEIGHTS[[*FACE[1:], *FEET]] = 0.4
# Keypoints show nothing of the hands, and little of the toes and the head.
_PRIOR_WEIGHTS = torch.ones(CONTACT.start)
_PRIOR_WEIGHTS[KEYPOINTS] = JOINT_WEIGHTS.repeat_interleave(3)
_PRIOR_WEIGHTS[UP], _PRIOR_WEIGHTS[PELVIS] = 2, 1.5
for _parts, _weight in (
    (("hand", "toes"), 0.1),
    (("clavicle", "upper_arm", "forearm", "neck", "head"), 0.3),
):
    _own = np.isin(COORDINATE_SEGMENTS, segment_indices(*_parts))
    _PRIOR_WEIGHTS[ANGLES][_own.tolist()] = _weight
_PRIOR_WEIGHTS /= _PRIOR_WEIGHTS.sum()
_CONTACT_WEIGHT = 0.08


def _laplace(value: Tensor, sigma: Tensor, target: Tensor) -> Tensor:
    """The negative log-likelihood under a Laplace distribution, which is robust to outliers.

    Plain likelihood spends the network on what is already certain, so each term is weighted by
    the root of its sigma (beta-NLL, Seitzer et al. 2022).
    """
    return (2**0.5 * (value - target).abs() / sigma + sigma.log()) * sigma.detach().sqrt()


def depth_loss(value: Tensor, sigma: Tensor, target: Tensor) -> Tensor:
    terms = _laplace(value, sigma, target)
    return (
        terms.mean()
        + 0.25 * terms[:, ROOT_TARGETS].mean()
        + terms[:, DEPTH_TARGETS][:, BODY].mean()
    )


def prior_loss(value: Tensor, sigma: Tensor, target: Tensor, present: Tensor) -> Tensor:
    """Over the frames that are `present`, with cross-entropy for the contacts."""
    measured = slice(CONTACT.start)
    terms = _laplace(value[..., measured], sigma[..., measured], target[..., measured])
    contact = binary_cross_entropy_with_logits(
        value[..., CONTACT], target[..., CONTACT], reduction="none"
    )
    by_frame = terms @ _PRIOR_WEIGHTS.to(terms) + _CONTACT_WEIGHT * contact.mean(-1)
    return (by_frame * present).mean()


def detection_loss(
    centre: Tensor, size: Tensor, true_centre: Tensor, true_size: Tensor, size_weight: Tensor
) -> Tensor:
    """FasterVoxelPose+, eq. 8 (squared) and eq. 9."""
    size_error = ((size - true_size).abs().sum(1) * size_weight).sum((1, 2))
    return ((centre - true_centre).square().sum((1, 2)) + size_error).mean()


def localisation_loss(joints: Tensor, in_plane: Tensor, truth: Tensor) -> Tensor:
    """FasterVoxelPose+, eq. 13 and eq. 14."""
    true_in_plane = torch.stack([truth[..., list(axes)] for axes in PLANE_AXES], dim=1)
    errors = (in_plane - true_in_plane).abs().mean((0, 1, 3)) + 2 * (joints - truth).abs().mean(
        (0, 2)
    )
    return 100 * (errors * JOINT_WEIGHTS.to(errors)).mean()
