"""The Joint Localization Network (FasterVoxelPose+, section 3.6)."""

import torch
from torch import Tensor, nn

from kinevox.core.preset import Preset
from kinevox.core.skeleton import JOINTS
from kinevox.networks.edn import EncoderDecoder

# The axes of the xy, xz and yz planes.
PLANE_AXES = ((0, 1), (0, 2), (1, 2))


class LocalisationNetwork(nn.Module):
    """Finds one person's joints in the three projections of their cube.

    Positions run from -0.5 to 0.5 across the cube.
    """

    positions: Tensor

    def __init__(self, preset: Preset) -> None:
        super().__init__()
        side = preset.cube_voxels
        self.input_shape = (3, JOINTS, side, side)
        self.edn = EncoderDecoder(JOINTS, preset.localisation)
        self.head = nn.Conv2d(preset.localisation.widths[0], JOINTS, 1, bias=False)
        # A skip connection to the heatmaps, so that the EDN need only learn a residual.
        self.skip = nn.Parameter(torch.full((JOINTS, 1, 1), 12.0))
        # The scoring network reads each heatmap's profile along each of its two axes.
        self.scoring = nn.Sequential(nn.Conv1d(1, 8, 5, padding=2), nn.ReLU())
        self.score = nn.Linear(8, 1)
        self.register_buffer("positions", (torch.arange(side) + 0.5) / side - 0.5, persistent=False)

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        """(B, 3, K, N, N) to the joints (B, K, 3), and those of each plane (B, 3, K, 2)."""
        side = planes.shape[-1]
        flat = planes.flatten(0, 1)
        relative = flat / (flat.amax((2, 3), keepdim=True) + 0.02)
        # As a product, since CPU runtimes are slow to reorder a convolution's 23 channels. Its bias
        # would fall out of the softmax.
        logits = self.head.weight.flatten(1) @ self.edn(flat).flatten(2)
        logits = logits + (self.skip * relative).flatten(2)
        heatmaps = logits.softmax(-1).reshape(-1, 3, JOINTS, side, side)
        profiles = torch.stack([heatmaps.sum(-1), heatmaps.sum(-2)], dim=-2)
        in_plane = profiles @ self.positions  # soft-argmax, eq. 10-12
        scores = self.score(self.scoring(8 * profiles.reshape(-1, 1, side)).amax(-1))
        return _fuse(in_plane, scores.reshape(in_plane.shape)), in_plane


def _fuse(in_plane: Tensor, scores: Tensor) -> Tensor:
    """Each axis lies in two planes. Their estimates are weighted by a softmax of their scores."""
    axes = []
    for axis in range(3):
        slots = [(p, pair.index(axis)) for p, pair in enumerate(PLANE_AXES) if axis in pair]
        weights = torch.stack([scores[:, p, :, i] for p, i in slots], dim=-1).softmax(-1)
        axes.append(
            (weights * torch.stack([in_plane[:, p, :, i] for p, i in slots], dim=-1)).sum(-1)
        )
    return torch.stack(axes, dim=-1)
