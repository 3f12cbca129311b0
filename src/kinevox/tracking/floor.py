"""The floor's height, learned from the people who stand on it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from kinevox.core.person import Person
from kinevox.core.rig import Rig

_MEMORY = 600  # people seen
# People may stand on things but never below the floor, so it is the lowest well-used level.
_LOW_PERCENTILE = 15
_LEVEL_M = 0.15
# One camera cannot tell a low floor from tall people. It believes the calibration's own zero
# if that gives the people sizes in this range, against the size that they were taken to have.
BELIEVABLE_SIZES = (0.45, 1.35)
# Once it has this many people, the height is worked out again only when a tenth of them are new.
_SETTLED = 20
# A floor this near a calibration's zero shows that the zero was set with care. A laboratory's may
# be on a treadmill or a force plate, with other people on the ground beside it, or the reverse.
AT_ZERO_M = 0.3


def upright_zero(floor: float) -> float:
    """The height that becomes zero in the upright world, given the estimated floor's.

    The estimate differs from trial to trial. The calibration's own zero does not, and is the one
    that a laboratory's other instruments share.
    """
    return 0.0 if abs(floor) < AT_ZERO_M else floor


@dataclass(eq=False)
class Floor:
    """`height` is in the upright world, and None until it is given or someone has been seen."""

    height: float | None = None
    _grounds: list[float] = field(default_factory=list)
    _new: int = 0

    def learn(self, people: Sequence[Person], rig: Rig) -> None:
        del self._grounds[:-_MEMORY]
        if len(rig) == 1:
            self._guess(people, rig.centres[0, 2])
            return
        grounds = [person.ground for person in people if len(person.sightings) > 1]
        self._grounds.extend(grounds)
        self._new += len(grounds)
        remembered = min(len(self._grounds), _MEMORY)
        if grounds and (remembered < _SETTLED or 10 * self._new > remembered):
            levels = np.array(self._grounds[-_MEMORY:])
            low = np.percentile(levels, _LOW_PERCENTILE, method="nearest")
            self.height, self._new = float(np.median(levels[np.abs(levels - low) < _LEVEL_M])), 0

    def _guess(self, people: Sequence[Person], camera: float) -> None:
        """Decide once, from the first people seen: any change would rescale everyone."""
        self._grounds.extend(person.ground for person in people)
        if self.height is None and self._grounds:
            ground = float(np.median(self._grounds))
            low, high = BELIEVABLE_SIZES
            if low * (camera - ground) < camera < high * (camera - ground):
                self.height = 0.0
            elif len(self._grounds) >= _SETTLED:
                self.height = ground
