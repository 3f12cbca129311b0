"""What a track learns of a person's body: their size and their bones' lengths."""

from dataclasses import replace

import numpy as np

from kinevox.core.arrays import Floats
from kinevox.core.person import Person
from kinevox.core.skeleton import BONES, MIRROR, bone_lengths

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


class Body:
    """Running means that a wild measurement can move only a little."""

    def __init__(self) -> None:
        self.size = 1.0
        self._size_weight = _PRIOR_SIZE_SIGMA**-2
        self._measured = 0
        self._bones = np.zeros(len(BONES))
        self._bone_weight = np.zeros(len(BONES))

    @property
    def size_sigma(self) -> float:
        """As a share of the size."""
        frames = min(max(self._measured, 1), _FRAMES_PER_MEASUREMENT)
        return max((frames / self._size_weight) ** 0.5, _BEST_SIZE_SIGMA)

    @property
    def bones(self) -> Floats:
        """Lengths in metres, the same on both sides. NaN where not yet known."""
        weight = self._bone_weight + self._bone_weight[_TWINS]
        total = self._bones * self._bone_weight
        return (total + total[_TWINS]) / np.where(weight >= 2 * _BONE_EVIDENCE, weight, np.nan)

    def resized(self, person: Person) -> Person:
        """The person where they would have been placed, had today's size been known then."""
        return replace(
            person, joints=person.joints + person.per_size * (self.size - person.assumed_size)
        )

    def learn(self, person: Person) -> None:
        if np.isfinite(person.size_sigma):
            limit = 2 * self.size * np.hypot(person.size_sigma, 2 * self.size_sigma)
            weight = person.size_sigma**-2
            self._size_weight = min(self._size_weight + weight, _MOST_SIZE_WEIGHT)
            self.size += (
                min(max(person.size - self.size, -limit), limit) * weight / self._size_weight
            )
            self._measured += 1
        triangulated = person.views[BONES].min(1) >= 2
        change = bone_lengths(person.joints) - self._bones
        change = np.where(self._bone_weight > 2, change.clip(-_WILD_BONE_M, _WILD_BONE_M), change)
        self._bone_weight = np.minimum(self._bone_weight + triangulated, _BONE_MEMORY)
        self._bones += triangulated * change / np.maximum(self._bone_weight, 1)
