"""What a keypoint format gives for one camera."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import numpy as np

from kinevox.core.arrays import Floats
from kinevox.formats.clock import resample

_MOST_PEOPLE = 1000  # in one picture; a dense crowd has a few hundred
_FURTHEST_PX = 1e6  # beyond any picture: a value that stands for "missing"


class KeypointSource(Protocol):
    """One camera's keypoints, in the order of the detector's own skeleton."""

    path: Path
    numbers: Sequence[int]  # the frames that it lists, ascending

    def people(self, number: int) -> Floats | None:
        """(P, K, 3): x, y and confidence. None if the camera has no data for that frame."""


class Retimed:
    """A camera's keypoints, renumbered as the recording counts its frames."""

    def __init__(self, source: KeypointSource, own_fps: float, fps: float, offset_s: float) -> None:
        self.path = source.path
        self._source = source
        pace = own_fps / fps
        moments = ((own / pace + offset_s * fps, own) for own in source.numbers)
        self._own_numbers = dict(resample(moments))
        self.numbers: Sequence[int] = list(self._own_numbers)

    def people(self, number: int) -> Floats | None:
        own = self._own_numbers.get(number)
        return None if own is None else self._source.people(own)


def as_people(rows: Sequence[Sequence[float | None]]) -> Floats:
    """A flat list of x, y, confidence for each person to (P, K, 3), with unseen points all 0."""
    if not rows:
        return np.zeros((0, 0, 3))
    if len(rows) > _MOST_PEOPLE:
        raise ValueError(f"one frame holds more than the limit of {_MOST_PEOPLE} people")
    if len(set(map(len, rows))) > 1:
        raise ValueError("its people differ in their number of keypoints")
    values = np.array(rows, dtype=float)
    if values[0].size % 3 or not values.size:
        raise ValueError("its keypoints are not triples of x, y and confidence")
    people = values.reshape(len(rows), -1, 3)
    reach = np.maximum(np.abs(people[..., 0]), np.abs(people[..., 1]))
    seen = (reach > 0) & (reach < _FURTHEST_PX) & (people[..., 2] > 0)  # NaN fails each
    people[~seen] = 0
    np.minimum(people[..., 2], 1, out=people[..., 2])
    return people
