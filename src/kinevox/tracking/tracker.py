"""Gives people identities that last."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import linear_sum_assignment

from kinevox.core.person import Person
from kinevox.core.prediction import Prediction
from kinevox.core.skeleton import root
from kinevox.tracking.track import Track, best_seen

# A track that has been unseen for this long is too vague to claim sightings. Its person must be
# found anew, and is then recognised by place and size until the track is given up.
FOLLOWED_S = 0.21
REMEMBERED_S = 3.0
# After a jump in time this long, the people are no longer where any track expects them.
_CUT_S = 1.5
# Their place's sigma is this, and a share of the prediction's spread, which allows for the worst.
_RECOGNISED_M, _SPREAD_SHARE = 0.2, 0.6
_RECOGNISED_SIGMAS = 2.0
_SAME_SIZE_SIGMA = 0.04
# A vetoed detection takes over an identity only if it is this near, and the track no vaguer.
_VAGUE_M = 0.5
# Any possible match beats none, and a believable track has the first pick.
_MATCH_REWARD, _BELIEVABLE_REWARD = 20.0, 5.0


@dataclass(eq=False)
class Tracker:
    """`cuts` is false for a stream, in which a long wait for a frame is no cut but a slow frame."""

    cuts: bool = True
    frames: int = 0  # since the last cut
    _started: int = 0  # tracks
    _tracks: dict[int, Track] = field(default_factory=dict)
    _time: float = -math.inf

    def cut(self) -> None:
        """The next frame is of another shot."""
        self.frames, self._tracks = 0, {}

    def predict(self, time: float) -> list[Prediction]:
        """Where the people seen of late should be, the best seen first. A cut forgets them all."""
        elapsed = time - self._time
        if not elapsed > 0 or (self.cuts and elapsed > _CUT_S):
            self.cut()
        followed = FOLLOWED_S if self.cuts or elapsed > _CUT_S else max(FOLLOWED_S, elapsed)
        return [
            track.predict(
                time,
                just_seen=track.time == self._time,
                believable=track.is_believable(self.frames),
            )
            for track in best_seen(self._tracks.values())
            if time - track.time <= followed
        ]

    def elapsed(self, time: float) -> float:
        """Since the frame before. Zero in a stream, which more searching would slow further."""
        return time - self._time if self.cuts and self.frames else 0.0

    def update(self, time: float, people: Sequence[Person]) -> list[Track]:
        """Add the frame that was last predicted, and return each person's track."""
        before, self._time, self.frames = self._time, time, self.frames + 1
        self._tracks = {n: t for n, t in self._tracks.items() if time - t.time <= REMEMBERED_S}
        numbers = [person.track for person in people]
        lost = [track for number, track in self._tracks.items() if number not in numbers]
        new = [index for index, number in enumerate(numbers) if number is None]
        if lost and new:
            costs = np.array([[self._cost(track, people[i], time) for track in lost] for i in new])
            for i, j in zip(*linear_sum_assignment(np.minimum(costs, 0)), strict=True):
                if costs[i, j] < 0:
                    numbers[new[i]] = lost[j].number
        tracks = []
        for number, person in zip(numbers, people, strict=True):
            if number is None:
                number, self._started = self._started, self._started + 1
                self._tracks[number] = Track(number, time, person)
            else:
                track = self._tracks[number]
                track.add(time, person, consecutive=track.time == before)
            tracks.append(self._tracks[number])
        return tracks

    def _cost(self, track: Track, person: Person, time: float) -> float:
        """Below zero if the person may be the track's, and the lower the likelier."""
        expected = track.predict(time, just_seen=False)
        spread = _RECOGNISED_M + _SPREAD_SHARE * expected.spread
        covariance = spread**2 * np.eye(3) + 2 * (expected.covariance + person.root_covariance)
        offset = root(person.joints) - root(expected.joints)
        size_variance = person.size_sigma**2 + expected.size_sigma**2 + _SAME_SIZE_SIGMA**2
        error = offset @ np.linalg.solve(covariance, offset)
        error += np.log(person.size / expected.size) ** 2 / size_variance / 2
        believable = track.is_believable(self.frames)
        near = spread < _VAGUE_M and np.linalg.norm(offset) < _VAGUE_M
        contradicted = person.vetoed and not person.hidden
        if error > _RECOGNISED_SIGMAS**2 or (believable and contradicted and not near):
            return 0.0
        return float(error + 2 * np.log(spread) - _MATCH_REWARD - _BELIEVABLE_REWARD * believable)
