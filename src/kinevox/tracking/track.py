"""One person over time."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from kinevox.core.arrays import Floats
from kinevox.core.jit import kernel, solve3
from kinevox.core.person import Person
from kinevox.core.prediction import Prediction
from kinevox.core.skeleton import HIPS, MIRROR
from kinevox.tracking.existence import Existence
from kinevox.tracking.size import Size

# How far a person may be from where they are expected: at once, and per second unseen.
_SPREAD_M = 0.03
_SPREAD_M_PER_S = 0.9
# Until a second sight of them, they may be running in any direction.
_FIRST_SPREAD_M_PER_S = 2.5
# Velocity is averaged over about this long, and trusted for about that long.
_VELOCITY_S = 0.1
_VAGUE_VELOCITY_S_PER_M = 2.0
_COASTING_S = 0.5
# If every view has disagreed with the track about left and right for this long, the track is wrong.
_MIRRORED_S = 0.15


@dataclass(eq=False)
class Track:
    """A person's latest state, and the evidence that they exist."""

    number: int
    time: float
    person: Person
    size: Size = field(default_factory=Size)
    evidence: float = 0.0  # summed confidence: how well and how long they have been seen
    existence: Existence = field(default_factory=Existence)
    _velocity: Floats | None = None
    _unmirrored_at: float = 0.0

    def __post_init__(self) -> None:
        self._unmirrored_at = self.time
        self._count(self.person, consecutive=False)

    def add(self, time: float, person: Person, *, consecutive: bool = True) -> None:
        if time > self.time:
            if self._velocity is None:
                self._velocity = np.zeros(3)
            noise = person.root_covariance + self.person.root_covariance
            step = person.joints - self.person.joints
            _learn_velocity(self._velocity, step, noise, float(time - self.time))
        self.time, self.person = time, person
        if not person.mirrored:
            self._unmirrored_at = time
        self._count(person, consecutive=consecutive)

    def predict(self, time: float, *, just_seen: bool, believable: bool = False) -> Prediction:
        elapsed = time - self.time
        joints = self.person.joints
        if self.time - self._unmirrored_at > _MIRRORED_S:
            joints = joints[MIRROR]
        if self._velocity is not None:
            joints = joints + self._velocity * (elapsed / (1 + elapsed / _COASTING_S / 2))
        speed = _FIRST_SPREAD_M_PER_S if self._velocity is None else _SPREAD_M_PER_S
        return Prediction(
            track=self.number,
            joints=joints,
            sightings=self.person.rows if just_seen else np.full_like(self.person.rows, -1),
            spread=_SPREAD_M + speed * elapsed,
            covariance=self.person.root_covariance,
            size=self.size.mean,
            size_sigma=self.size.sigma,
            believable=believable,
            refuted=self.person.vetoed and not believable,
        )

    def is_believable(self, frames: int) -> bool:
        """Whether this is a real person, in footage that has had `frames` frames since a cut."""
        return self.existence.is_likely(frames)

    def _count(self, person: Person, *, consecutive: bool) -> None:
        self.size.learn(person)
        confidence = person.sightings.confidence
        self.evidence += float(confidence.sum()) / confidence.shape[1]
        self.existence.add(person, consecutive=consecutive)


@kernel
def _learn_velocity(velocity: Floats, step: Floats, noise: Floats, elapsed: float) -> None:
    """Update the root's `velocity` (3,) by the joints' `step` (23, 3), of covariance `noise`."""
    # A root that one view places is noisy along its ray, and needs a longer average there alone.
    spread = math.sqrt(noise[0, 0] + noise[1, 1] + noise[2, 2])
    lag = _VAGUE_VELOCITY_S_PER_M * noise / spread + (elapsed + _VELOCITY_S) * np.eye(3)
    x, y, z = (step[HIPS[0]] + step[HIPS[1]]) / 2 - velocity * elapsed
    change = solve3(lag, x, y, z)
    for axis in range(3):
        velocity[axis] += change[axis]


def best_seen(tracks: Iterable[Track]) -> list[Track]:
    """Those with the most evidence first."""
    return sorted(tracks, key=lambda track: -track.evidence)
