"""The keypoint depth network: depths and their uncertainty from one sighting's keypoints."""

from torch import Tensor, nn

from kinevox.core.preset import Preset
from kinevox.geometry.lifting import BLOCK, FEATURES, TARGETS

_RESIDUAL_BLOCKS = 2


class DepthNetwork(nn.Module):
    """A residual MLP. `kinevox.geometry.lifting` says what its inputs and outputs mean."""

    def __init__(self, preset: Preset) -> None:
        super().__init__()
        width = preset.depth_width
        self.input_shape = (BLOCK, FEATURES)
        self.entry = nn.Linear(FEATURES, width)
        self.blocks = nn.ModuleList(
            nn.Sequential(
                nn.LayerNorm(width), nn.Linear(width, width), nn.SiLU(), nn.Linear(width, width)
            )
            for _ in range(_RESIDUAL_BLOCKS)
        )
        self.norm = nn.LayerNorm(width)
        self.value = nn.Linear(width, TARGETS)
        self.log_sigma = nn.Linear(width, TARGETS)
        for head in (self.value, self.log_sigma):
            nn.init.zeros_(head.weight)
            nn.init.zeros_(head.bias)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """(..., FEATURES) to values and their standard deviations, each (..., TARGETS)."""
        hidden = self.entry(features)
        for block in self.blocks:
            hidden = hidden + block(hidden)
        hidden = self.norm(hidden)
        return 0.25 * self.value(hidden), (self.log_sigma(hidden) - 2).exp()
