"""One clock for cameras that each have their own."""

import math
import statistics
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

from kinevox.core.arrays import Ints
from kinevox.core.errors import KinevoxError

ASSUMED_FPS = 30.0
SAME_RATE = 0.002  # relative: people say 30 for 29.97
# How far from a frame's time, in frames, an image may lie. Above a half, so that an uneven
# clock leaves no gaps; below one, so that a dropped image is not replaced by its neighbour.
_TOLERANCE_FRAMES = 0.75
LARGEST_OFFSET_S = 86_400  # a day

Item = TypeVar("Item")


def common_rate(rates: Sequence[float], given: float | None) -> float | None:
    """The rate given, or else the one that most videos have (the slowest, in a tie)."""
    if given is not None and not 0 < given < math.inf:
        raise KinevoxError(f"{given} is no frame rate. Give --fps a positive number.")
    matching = [rate for rate in rates if not given or math.isclose(given, rate, rel_tol=SAME_RATE)]
    return min(statistics.multimode(matching), default=given)


def checked_offset(seconds: float, camera: str) -> float:
    """A camera's time offset, if it is within the limit."""
    if not abs(seconds) <= LARGEST_OFFSET_S:
        raise KinevoxError(
            f"Camera {camera} has a time offset of {seconds} s, and the limit is "
            f"{LARGEST_OFFSET_S:,} s. Give the seconds by which it started after the first camera."
        )
    return float(seconds)


def nearest_frame(position: float) -> int:
    """To a time that is counted in frames. Of two that are equally near, the earlier."""
    return math.ceil(position - 0.5)


def first_frame(position: float) -> int:
    """The frame at which a camera joins that started at `position`, counted in frames."""
    return max(nearest_frame(position), 0)


def shifted(numbers: Iterable[int], by_frames: float) -> dict[int, int]:
    """A camera's own frame for each of the recording's, given its time offset in frames."""
    shift = nearest_frame(by_frames)
    return {own + shift: own for own in numbers if own + shift >= 0}


def within(numbers: Ints, frames: range) -> list[int]:
    """Those of the ascending numbers that are among the frames."""
    start, stop = (bisect_left(numbers, edge, key=int) for edge in (frames.start, frames.stop))
    return numbers[start:stop].tolist()


def resample(timed: Iterable[tuple[float, Item]]) -> Iterator[tuple[int, Item]]:
    """From items at ascending times, counted in frames, the nearest to each whole frame."""
    items = iter(timed)
    current = next(items, None)
    number = first_frame(current[0]) if current else 0
    while current:
        (position, item), following = current, next(items, None)
        halfway = (position + following[0]) / 2 if following else position + 0.5
        number = max(number, math.ceil(position - _TOLERANCE_FRAMES))
        while number < min(halfway, position + _TOLERANCE_FRAMES):
            yield number, item
            number += 1
        current = following
