"""The choices that a user makes for a run."""

import math
from dataclasses import dataclass

from kinevox.core.errors import KinevoxError

# Biomechanists' usual cutoff for everyday movement.
DEFAULT_SMOOTH_HZ = 6.0
# Below this the smoother's equations are too stiff to solve, and no movement would be left.
_LOWEST_SMOOTH_HZ = 0.5
_HEIGHTS_M = (0.5, 2.6)  # from a toddler to the tallest


@dataclass(frozen=True)
class Settings:
    """`people` keeps only the likeliest subjects. `smooth` is a cutoff in Hz, or 0 for none.

    `raw` gives the networks' own single-frame output: no refinement, no help from other frames.
    `height` is the tallest person's, in metres, for a calibration that does not give the scale.
    `proportions` are those of track 0's body in a recording, if it was measured in another.
    """

    people: int | None = None
    smooth: float = DEFAULT_SMOOTH_HZ
    raw: bool = False
    height: float | None = None
    proportions: tuple[float, ...] | None = None

    def __post_init__(self) -> None:
        if self.people is not None and self.people < 1:
            raise KinevoxError(f"Cannot follow {self.people} people. Ask for 1 or more.")
        if self.height is not None and not _HEIGHTS_M[0] <= self.height <= _HEIGHTS_M[1]:
            raise KinevoxError(
                f"Nobody is {self.height:g} m tall. Give the height in metres, such as 1.75."
            )
        if self.smooth != 0 and not _LOWEST_SMOOTH_HZ <= self.smooth < math.inf:
            raise KinevoxError(
                f"Cannot smooth at {self.smooth} Hz. Give a cutoff of {_LOWEST_SMOOTH_HZ} Hz or "
                "more, or 0 for no smoothing."
            )

    @property
    def cutoff_hz(self) -> float:
        """The smoothing to apply: none for raw output."""
        return 0 if self.raw else self.smooth
