"""Where a known person is expected: the only thing that flows back along the pipeline."""

from dataclasses import dataclass, field

import numpy as np

from kinevox.core.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Prediction:
    """A tracked person, carried forward to the frame at hand, in the upright world."""

    track: int
    joints: Floats  # (23, 3), all finite
    # (V,): in each view, the row of the detector's latest sightings that was this person, or -1.
    sightings: Ints
    spread: float = 0.05  # metres by which the whole person may be off
    # (3, 3) of the root when they were last seen: long along the ray if one view saw them.
    covariance: Floats = field(default_factory=lambda: np.zeros((3, 3)))
    size: float = 1.0  # against an average adult
    size_sigma: float = 0.1  # as a share of the size
    believable: bool = False  # and so worth some effort when they are lost
    refuted: bool = False  # vetoed and not believable, and so not sought in further views
