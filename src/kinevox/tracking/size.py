"""What a track learns of a person's size."""

import math
from dataclasses import dataclass

from kinevox.core.person import Person

# Someone new is taken for an adult, but so loosely that one measurement can make them a child.
_PRIOR_SIGMA = 0.12
# Errors last for several frames, so frames add less certainty than independent ones would.
_FRAMES_PER_MEASUREMENT = 4
_BEST_SIGMA = 0.01
# Ten seconds of triangulated sizes. With more, the mean could never change again.
_MOST_WEIGHT = 300 / 0.03**2


@dataclass(eq=False)
class Size:
    """A running mean that an outlier can move only a little."""

    mean: float = 1.0  # against an average adult
    _weight: float = _PRIOR_SIGMA**-2
    _measured: int = 0

    @property
    def sigma(self) -> float:
        """As a share of the size."""
        frames = min(max(self._measured, 1), _FRAMES_PER_MEASUREMENT)
        return max((frames / self._weight) ** 0.5, _BEST_SIGMA)

    def learn(self, person: Person) -> None:
        if math.isfinite(person.size_sigma):
            limit = 2 * self.mean * math.hypot(person.size_sigma, 2 * self.sigma)
            weight = person.size_sigma**-2
            self._weight = min(self._weight + weight, _MOST_WEIGHT)
            self.mean += min(max(person.size - self.mean, -limit), limit) * weight / self._weight
            self._measured += 1
