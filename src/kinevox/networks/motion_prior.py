"""The motion prior's network: dilated temporal convolutions with gated units."""

import torch
from torch import Tensor, nn
from torch.nn.functional import pad, silu

from kinevox.body.prior import CONTACT, DILATIONS, FEATURES, GUESSED, KEYPOINTS, TARGETS, UP
from kinevox.core.preset import MotionPreset

_EXPORTED_FRAMES = 128


class MotionPriorNetwork(nn.Module):
    """`kinevox.body.prior` says what its inputs and outputs mean."""

    def __init__(self, preset: MotionPreset) -> None:
        super().__init__()
        self.input_shape = (_EXPORTED_FRAMES, FEATURES)
        self.entry = nn.Linear(FEATURES, preset.width)
        self.blocks = nn.ModuleList(_Block(preset.width, dilation) for dilation in DILATIONS)
        self.norm = nn.LayerNorm(preset.width)
        self.value = nn.Linear(preset.width, TARGETS)
        self.log_sigma = nn.Linear(preset.width, TARGETS)
        for head in (self.value, self.log_sigma):
            nn.init.zeros_(head.weight)
            nn.init.zeros_(head.bias)
        # Each output's usual size, so that one learning rate suits them all.
        scale = torch.full((TARGETS,), 0.2)
        scale[KEYPOINTS], scale[UP], scale[CONTACT] = 0.04, 0.03, 1.0
        self.scale = nn.Parameter(scale, requires_grad=False)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """(..., frames, FEATURES) to values and standard deviations, (..., frames, TARGETS)."""
        hidden, present = self.entry(2 * features), features[..., -1:]
        for block in self.blocks:
            hidden = hidden + block(hidden, present)
        hidden = self.norm(hidden)
        guess = pad(features[..., :GUESSED], (0, TARGETS - GUESSED))
        return guess + self.scale * self.value(hidden), self.scale * self.log_sigma(hidden).exp()


class _Block(nn.Module):
    """Reads a frame's channels, and half of them in two other frames."""

    def __init__(self, width: int, dilation: int) -> None:
        super().__init__()
        self.dilation, self.shared = dilation, width // 2
        self.norm = nn.LayerNorm(width)
        self.gate, self.content = (nn.Linear(width + 2 * self.shared, width) for _ in range(2))
        self.exit = nn.Linear(width, width)

    def forward(self, hidden: Tensor, present: Tensor) -> Tensor:
        hidden, reach = self.norm(hidden), self.dilation
        shared = hidden[..., : self.shared] * present
        others = (pad(shared, (0, 0, step, -step)) for step in (reach, -reach))
        hidden = torch.cat([hidden, *others], -1)
        return self.exit(silu(self.gate(hidden)) * self.content(hidden))
