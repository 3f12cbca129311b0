"""A person's finger and palm sizes, which both their hands share."""

from dataclasses import dataclass, field

import numpy as np

from kinevox.core.arrays import Floats
from kinevox.hands.fusion import Fused
from kinevox.hands.model import (
    BONE_HEADS,
    BONE_TAILS,
    INDEX_MCP,
    LITTLE_MCP,
    MIDDLE_MCP,
    PALM,
    REST_OFFSETS,
)

# The lengths that are measured: the 15 bones, and then the palm's width and its length.
_FROM, _TO = np.r_[BONE_HEADS, LITTLE_MCP, 0], np.r_[BONE_TAILS, INDEX_MCP, MIDDLE_MCP]
_REST_M = np.linalg.norm(
    [*REST_OFFSETS[0, BONE_TAILS], *(REST_OFFSETS[0, _TO[-2:]] - REST_OFFSETS[0, _FROM[-2:]])],
    axis=1,
)
# How far a hand's size can be from its arm's, and one length from its hand's, as shares.
_SIZE_RANGE, _PROPORTION_RANGE = 0.3, 0.15
_PRIOR_WEIGHT = 3.0  # in good sightings


@dataclass(eq=False)
class HandShape:
    """Running sums. A length counts by its precision, so hardly along a lone camera's ray."""

    weights: Floats = field(default_factory=lambda: np.zeros(len(_REST_M)))
    lengths: Floats = field(default_factory=lambda: np.zeros(len(_REST_M)))

    def add(self, fused: Fused) -> None:
        seen = fused[fused.information[:, 0, 0] > 0]
        vectors = seen.points[:, _TO] - seen.points[:, _FROM]
        squared = np.vecdot(vectors, vectors) + 1e-12
        weights = squared / (np.vecdot(vectors @ np.linalg.inv(seen.information), vectors) + 1e-12)
        self.weights = self.weights + weights.sum(0)
        self.lengths = self.lengths + (weights * np.sqrt(squared)).sum(0)

    def offsets(self, side: int, arm_size: float) -> Floats:
        """As `REST_OFFSETS[side]`."""
        size = _ratio(
            self.lengths.sum(), self.weights @ _REST_M, _REST_M.sum(), arm_size, _SIZE_RANGE
        )
        ratios = _ratio(self.lengths, self.weights * _REST_M, _REST_M, size, _PROPORTION_RANGE)
        offsets = REST_OFFSETS[side].copy()
        offsets[BONE_TAILS] *= ratios[:-2, None]
        offsets[PALM] *= ratios[[-2, -2, -1]]
        return offsets


def _ratio(
    measured: Floats, rest: Floats, one: Floats, prior: float | Floats, spread: float
) -> Floats:
    """Of two weighted sums, drawn towards the `prior`. One sighting adds `one` to `rest`."""
    ratio = (measured + _PRIOR_WEIGHT * one * prior) / (rest + _PRIOR_WEIGHT * one)
    return np.clip(ratio, prior * (1 - spread), prior * (1 + spread))
