"""Each network's loss. It takes the network's two outputs, then the rest of the batch."""

import torch
from torch import Tensor

from kinevox.core.skeleton import BODY, FACE, FEET, JOINTS
from kinevox.geometry.lifting import DEPTH_TARGETS, ROOT_TARGETS
from kinevox.networks.localisation import PLANE_AXES

# The face and the feet are half of the joints, and much less than half of a pose.
_JOINT_WEIGHTS = torch.ones(JOINTS)
_JOINT_WEIGHTS[[*FACE[1:], *FEET]] = 0.4


def depth_loss(value: Tensor, sigma: Tensor, target: Tensor) -> Tensor:
    """The negative log-likelihood under a Laplace distribution, which forgives rare wild cases.

    Plain likelihood spends the network on what is already certain, so each term is weighed by
    the root of its sigma (Seitzer et al. 2022).
    """
    terms = (2**0.5 * (value - target).abs() / sigma + sigma.log()) * sigma.detach().sqrt()
    return (
        terms.mean()
        + 0.25 * terms[:, ROOT_TARGETS].mean()
        + terms[:, DEPTH_TARGETS][:, BODY].mean()
    )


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
    return 100 * (errors * _JOINT_WEIGHTS.to(errors)).mean()
