"""What a track learns of a person's body: their size and their bones' lengths."""

import math
from dataclasses import dataclass, field

import numpy as np

from kinevox.core.arrays import Floats, Ints
from kinevox.core.jit import kernel
from kinevox.core.person import Person
from kinevox.core.skeleton import BONES, MIRROR

# Each bone's twin on the other side, or the bone itself.
_TWINS = np.array(
    [[{*b} for b in BONES.tolist()].index({*MIRROR[bone].tolist()}) for bone in BONES]
)
# Someone new is taken for an adult, but so loosely that one measurement can make them a child.
_PRIOR_SIZE_SIGMA = 0.12
# Errors last for several frames, so frames add less certainty than independent ones would.
_FRAMES_PER_MEASUREMENT = 4
_BEST_SIZE_SIGMA = 0.01
# Ten seconds of triangulated sizes. With more, the mean could never change again.
_MOST_SIZE_WEIGHT = 300 / 0.03**2
# Measurements that a bone needs before it is trusted, and how many are remembered.
_BONE_EVIDENCE = 6
_BONE_MEMORY = 300
_WILD_BONE_M = 0.04


@dataclass(eq=False)
class Body:
    """Running means that a wild measurement can move only a little."""

    size: float = 1.0
    # Lengths in metres, the same on both sides. NaN where not yet known.
    bones: Floats = field(default_factory=lambda: np.full(len(BONES), np.nan))
    _size_weight: float = _PRIOR_SIZE_SIGMA**-2
    _measured: int = 0
    _bone_means: Floats = field(default_factory=lambda: np.zeros(len(BONES)))
    _bone_weights: Floats = field(default_factory=lambda: np.zeros(len(BONES)))

    @property
    def size_sigma(self) -> float:
        """As a share of the size."""
        frames = min(max(self._measured, 1), _FRAMES_PER_MEASUREMENT)
        return max((frames / self._size_weight) ** 0.5, _BEST_SIZE_SIGMA)

    def learn(self, person: Person) -> None:
        if math.isfinite(person.size_sigma):
            limit = 2 * self.size * math.hypot(person.size_sigma, 2 * self.size_sigma)
            weight = person.size_sigma**-2
            self._size_weight = min(self._size_weight + weight, _MOST_SIZE_WEIGHT)
            self.size += (
                min(max(person.size - self.size, -limit), limit) * weight / self._size_weight
            )
            self._measured += 1
        self.bones = np.empty(len(BONES))  # earlier predictions still hold the last one
        _learn_bones(person.joints, person.views, self._bone_means, self._bone_weights, self.bones)


@kernel
def _learn_bones(
    joints: Floats, views: Ints, means: Floats, weights: Floats, known: Floats
) -> None:
    """Add the bones whose ends are both triangulated to the `means`, and fill in `known`."""
    for bone in range(len(BONES)):
        a, b = BONES[bone, 0], BONES[bone, 1]
        if min(views[a], views[b]) >= 2:
            squared = 0.0
            for axis in range(3):
                squared += (joints[a, axis] - joints[b, axis]) ** 2
            change = math.sqrt(squared) - means[bone]
            if weights[bone] > 2:
                change = min(max(change, -_WILD_BONE_M), _WILD_BONE_M)
            weights[bone] = min(weights[bone] + 1, _BONE_MEMORY)
            means[bone] += change / weights[bone]
    for bone in range(len(BONES)):
        twin = _TWINS[bone]
        weight = weights[bone] + weights[twin]
        total = means[bone] * weights[bone] + means[twin] * weights[twin]
        known[bone] = total / weight if weight >= 2 * _BONE_EVIDENCE else np.nan
