"""Gives people identities that last."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from kinevox.core.person import Person
from kinevox.core.prediction import Prediction
from kinevox.core.skeleton import root
from kinevox.tracking.track import Track, best_seen

# A track that has been unseen for this long is too vague to claim sightings. Its person must be
# found anew, and is then recognised by place and size until the track is given up.
_FOLLOWED_S = 0.21
_REMEMBERED_S = 3.0
# Their place's sigma is this, and a share of the prediction's spread, which allows for the worst.
_RECOGNISED_M, _SPREAD_SHARE = 0.2, 0.6
_RECOGNISED_SIGMAS = 2.0
_SAME_SIZE_SIGMA = 0.04
# A vetoed detection takes over an identity only if it is this near, and the track no vaguer.
_VAGUE_M = 0.5
# Any possible match beats none, and a believable track has the first pick.
_MATCH_REWARD, _BELIEVABLE_REWARD = 20.0, 5.0


class Tracker:
    """The tracks of one unbroken stretch of footage."""

    def __init__(self, numbers: Iterator[int]) -> None:
        """New tracks take their numbers from `numbers`."""
        self.frames = 0
        self._tracks: dict[int, Track] = {}
        self._numbers = numbers
        self._time = -np.inf

    def predict(self, time: float) -> list[Prediction]:
        """Where the people seen of late should be, the best seen first."""
        return [
            track.predict(time, just_seen=track.time == self._time)
            for track in best_seen(self._tracks.values())
            if time - track.time <= _FOLLOWED_S
        ]

    def update(self, time: float, people: Sequence[Person]) -> list[Track]:
        """Add a frame, and return each person's track."""
        self.frames, self._time = self.frames + 1, time
        self._tracks = {n: t for n, t in self._tracks.items() if time - t.time <= _REMEMBERED_S}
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
                number = next(self._numbers)
                self._tracks[number] = Track(number, time, person)
            else:
                self._tracks[number].add(time, person)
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
        if error > _RECOGNISED_SIGMAS**2 or (believable and person.vetoed and not near):
            return 0.0
        return float(error + 2 * np.log(spread) - _MATCH_REWARD - _BELIEVABLE_REWARD * believable)
