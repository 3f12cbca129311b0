"""What a keypoint format gives for one camera."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from kinevox.core.arrays import Floats
from kinevox.formats.names import LARGEST_FRAME_NUMBER, last_number

MAX_PEOPLE = 200  # in one image; detectors stop at 100
_MAX_COORDINATE_PX = 1e6  # beyond any image: a value that stands for "missing"


class KeypointSource(Protocol):
    """One camera's keypoints, in the order of the detector's own skeleton."""

    path: Path
    numbers: Sequence[int]  # the frames that it lists, ascending
    names: Sequence[str]  # of the points, if it states them

    def people(self, number: int) -> Floats | None:
        """(P, K, 3): x, y and confidence. None if the camera has no data for that frame."""


def frame_number(label: float | str) -> int:
    """A frame from its number, or from the name of its image."""
    try:
        number: float | None = (
            int(label) if isinstance(label, int) or str(label).isdecimal() else float(label)
        )
    except ValueError:
        number = last_number(str(label))
    if number is None or number % 1 or not 0 <= number <= LARGEST_FRAME_NUMBER:
        raise ValueError(f"{label!r} is not a frame number")
    return int(number)


def require_few_people(count: int) -> None:
    """Refuses more people than one image can show."""
    if count > MAX_PEOPLE:
        raise ValueError(f"one frame holds more than the limit of {MAX_PEOPLE} people")


def as_people(rows: Sequence[Sequence[Any]] | Floats) -> Floats:
    """Each person's x, y and confidence, flat or by point, to (P, K, 3). Unseen points are 0."""
    if not len(rows):
        return np.zeros((0, 0, 3))
    require_few_people(len(rows))
    if len(set(map(len, rows))) > 1:
        raise ValueError("its people differ in their number of keypoints")
    values = np.array(rows, dtype=float)
    if values[0].size % 3 or not values.size or values.shape[2:] not in ((), (3,)):
        raise ValueError("its keypoints are not triples of x, y and confidence")
    people = values.reshape(len(rows), -1, 3)
    x, y, confidence = people.T
    magnitude = np.maximum(np.abs(x), np.abs(y))
    # NaN fails each comparison.
    seen = (magnitude > 0) & (magnitude < _MAX_COORDINATE_PX) & (confidence > 0)
    np.minimum(confidence, 1, out=confidence)
    people[~seen.T] = 0
    return people
