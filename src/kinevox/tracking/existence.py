"""Whether a track is a person: a track score, the sum of each frame's log-likelihood ratio.

Its unit is one clear frame in one camera.
"""

import math
from dataclasses import dataclass

import numpy as np

from kinevox.core.person import Person
from kinevox.core.skeleton import SHOULDERS, root

# Cameras seldom agree by chance, and one with a clear view seldom misses someone.
_AGREED, _CONTRADICTED = 40.0, -4.0
# A second pose that is read into someone's body never leaves it. A person behind them does.
_HIDDEN = -0.3
# Clutter that passes for a person has about this mean confidence, and a clear view this much more.
_CLUTTER_CONFIDENCE, _CLEAR_MARGIN = 0.32, 0.25
# Clutter seldom has the size of someone who stands on the floor, and points any way. So a pose
# needs this much more confidence if it is off the floor, and this much if it is upside down.
_OFF_THE_FLOOR, _UPSIDE_DOWN = 0.06, 0.2
# Any score takes this many consecutive frames to count, and agreement this many frames.
_FEWEST_FRAMES = 3
# Longer footage holds more flukes, so the score must exceed this times the logarithm of its frames.
_SCORE_PER_LOG_FRAMES, _MOST_NEEDED = 0.4, 2.9
_CLUTTER_PER_FRAME = -0.15  # a mean score below this leaves no doubt


@dataclass(eq=False)
class Existence:
    """The evidence for and against one track."""

    _score: float = 0.0  # of the frames without agreement
    _frames: int = 0
    _agreed: int = 0  # frames
    _run: int = 0  # consecutive frames without a veto
    _longest_run: int = 0

    def add(self, person: Person, *, consecutive: bool) -> None:
        self._frames += 1
        self._run = 0 if person.vetoed else self._run * consecutive + 1
        self._longest_run = max(self._longest_run, self._run)
        if person.vetoed:
            self._score += _HIDDEN if person.hidden else _CONTRADICTED
        elif len(person.sightings) > 1:
            self._agreed += 1
        else:
            self._score += lone_score(person)

    def is_likely(self, frames: int) -> bool:
        """In footage that has had `frames` frames since a cut."""
        fewest = min(_FEWEST_FRAMES, (frames + 1) // 2)
        # A few frames' agreement may be chance, and counts as a lone view does.
        agreed = _AGREED if self._agreed >= min(_FEWEST_FRAMES, frames) else 1
        needed = min(_SCORE_PER_LOG_FRAMES * math.log(max(frames, 1)), _MOST_NEEDED)
        return self._longest_run >= fewest and self._score + agreed * self._agreed > needed

    @property
    def is_promising(self) -> bool:
        """Whether it may be a faint or short part of someone's track."""
        return self._score + self._agreed > _CLUTTER_PER_FRAME * self._frames


def lone_score(person: Person) -> float:
    """From -1 for clutter to 1 for a clear view, with no regard to agreement between cameras."""
    confidence = person.sightings.confidence
    trunk = person.joints[SHOULDERS].mean(0) - root(person.joints)
    inverted = (1 - trunk[2] / np.linalg.norm(trunk)) / 2
    needed = _CLUTTER_CONFIDENCE + _UPSIDE_DOWN * inverted
    needed += _OFF_THE_FLOOR * math.isinf(person.size_sigma)
    return float(np.clip((confidence[confidence > 0].mean() - needed) / _CLEAR_MARGIN, -1, 1))
