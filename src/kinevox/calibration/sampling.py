"""Sightings from a few frames spread over a recording, taken before its world is known."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from typing import TypeAlias, TypeVar

import numpy as np

from kinevox.calibration.world.levelling import levelled
from kinevox.core.arrays import Ints
from kinevox.core.errors import KinevoxError
from kinevox.core.frame import Frame
from kinevox.core.rig import Rig
from kinevox.core.sighting import Sightings
from kinevox.detectors import registry
from kinevox.detectors.interface import Detector
from kinevox.formats.recording import Recording
from kinevox.formats.results.sighting_log import SightingLog
from kinevox.geometry.lifting import usable
from kinevox.inference.weights import Weights

# By frame number. A whole run's is read from disk, so `head_counts` tells which frames to ask for.
Sample: TypeAlias = Mapping[int, Sightings]
Span: TypeAlias = tuple[int | None, int | None]
DetectorOpener: TypeAlias = Callable[[str, Rig, Weights], Detector]
Item = TypeVar("Item")

# Frames in each round. An image must be searched whole, which costs as much as following people
# through three frames, so those start with one and keep a distance.
_KEYPOINT_ROUNDS, _IMAGE_ROUNDS = (32, 512), (1, 12, 48)
_IMAGES_APART_S = 0.25
# Three quarters of a search go to small people. They are sought in one image of this many, and in
# the others only for want of a large one.
_WHOLE_SEARCH_EVERY = 6
# A seek decodes from a key frame, so over a shorter way than this it saves nothing.
_WORTH_A_SEEK_S = 2.0
# A video that does not state its length is sampled as if it were this long.
_UNKNOWN_LENGTH_S = 60
# A check follows people through this many stretches, of this many frames each.
_STRETCHES, _KEYPOINT_STRETCH, _IMAGE_STRETCH = 6, 300, 100
# On a camera's axes: up as filmed, for a camera on either side, and upside down.
_ORIENTATIONS = np.array([[0, -1, 0], [1, 0, 0], [-1, 0, 0], [0, 1, 0.0]])


def growing_samples(
    recording: Recording, span: Span, sampler: "Sampler | None"
) -> Iterator[Sample]:
    """Ever larger samples, for as long as the caller wants more. The room may be empty in any.

    Images need a `sampler`.
    """
    numbers = numbers_in(recording, span)
    most = len(numbers)
    if sampler and numbers:
        most = 1 + int((numbers[-1] - numbers[0]) / recording.fps / _IMAGES_APART_S)
    sample: dict[int, Sightings] = {}
    for count in sorted({min(n, most) for n in (_IMAGE_ROUNDS if sampler else _KEYPOINT_ROUNDS)}):
        wanted = [number for number in spread(numbers, count) if number not in sample]
        for frame in _read(recording, wanted, _WORTH_A_SEEK_S * recording.fps if sampler else 1):
            found = sampler.find(frame) if sampler else frame.sightings
            sample[frame.number] = keypoints_only(found or Sightings.join([]))
        yield dict(sample)


def stretches(recording: Recording, span: Span) -> list[Span]:
    """Unbroken parts of a long span, from its start to its end, that are enough to check a rig."""
    numbers = numbers_in(recording, span)
    length = _IMAGE_STRETCH if recording.joints is None else _KEYPOINT_STRETCH
    if len(numbers) <= _STRETCHES * length:
        return [span]
    starts = spread(range(len(numbers) - length + 1), _STRETCHES)
    return [(numbers[start], numbers[start + length - 1] + 1) for start in starts]


def numbers_in(recording: Recording, span: Span) -> Sequence[int]:
    """The frames that the recording should have in the span."""
    start, stop = span[0] or 0, np.inf if span[1] is None else span[1]
    likely = range(start, start + round(_UNKNOWN_LENGTH_S * recording.fps))
    numbers = recording.numbers or likely
    return numbers[bisect_left(numbers, start) : bisect_left(numbers, stop)]


def no_frames(recording: Recording) -> KinevoxError:
    numbers = recording.numbers
    extent = f"run from {numbers[0]} to {numbers[-1]}" if numbers else "end sooner"
    return KinevoxError(f"No frames were read: the recording's {extent}. Ask for some of those.")


def spread(items: Sequence[Item], count: int) -> list[Item]:
    """At most `count` of the items, evenly from the first to the last."""
    places = np.linspace(0, len(items) - 1, min(count, len(items))).round()
    return [items[int(place)] for place in places]


def keypoints_only(sightings: Sightings) -> Sightings:
    """Only the keypoints, which are all that a rig check uses."""
    plain = Sightings.in_view(0, sightings.keypoints, sightings.confidence)
    return replace(plain, view=sightings.view)


def head_counts(sample: Sample) -> tuple[Ints, Ints]:
    """The frames' numbers (F,), ascending, and their sightings (F, V) in at least one view each."""
    if isinstance(sample, SightingLog):
        return sample.numbers, sample.counts
    numbers = sorted(sample)
    views = 1 + max((int(seen.view.max(initial=0)) for seen in sample.values()), default=0)
    counts = [np.bincount(sample[number].view, minlength=views) for number in numbers]
    return np.array(numbers, int), np.array(counts, int).reshape(-1, views)


def shared_frames(sample: Sample) -> list[int]:
    """The frames in which two or more cameras saw someone."""
    numbers, counts = head_counts(sample)
    return numbers[(counts > 0).sum(1) > 1].tolist()


def view_sightings(sample: Sample, view: int, frames: Sequence[int]) -> tuple[Ints, Sightings]:
    """One camera's `usable` sightings in those frames, and the frame of each."""
    if isinstance(sample, SightingLog):
        counts, joined = sample.in_view(view, frames)
    else:
        parts = [seen[seen.view == view] for seen in map(sample.__getitem__, frames)]
        counts, joined = np.array([*map(len, parts)], int), Sightings.join(parts)
    rows = usable(joined)
    return np.repeat(np.array(frames, int), counts)[rows], joined[rows]


def in_one_view(sample: Sample, view: int, most: int) -> Sightings:
    """Up to `most` of those, from all over the sample."""
    numbers, counts = head_counts(sample)
    frames = spread(numbers[counts[:, view : view + 1].any(1)].tolist(), most)
    own = view_sightings(sample, view, frames)[1]
    return own[np.array(spread(range(len(own)), most), int)]


def read_spans(recording: Recording, spans: Iterable[Span]) -> Iterator[Frame]:
    """Every frame of each span, with a seek between spans."""
    for span in spans:
        with closing(recording.frames(*span)) as frames:
            yield from frames


def _read(recording: Recording, wanted: Sequence[int], reach: float) -> Iterator[Frame]:
    runs = np.split(wanted, np.flatnonzero(np.diff(wanted) > reach) + 1) if wanted else ()
    frames = read_spans(recording, ((int(run[0]), int(run[-1]) + 1) for run in runs))
    return (frame for frame in frames if frame.number in wanted)


class Sampler:
    """Runs a detector on cameras that may be on their side, whatever the calibration says.

    A detector rotates its crops by the rig's up, so each camera is in a rig once per orientation.
    """

    def __init__(
        self,
        rig: Rig,
        detector: str,
        weights: Weights,
        open_detector: DetectorOpener = registry.open_detector,
    ) -> None:
        stand_ins = [
            levelled(camera, up)
            for camera in rig.upright().cameras
            for up in ([] if "up" in rig.unknown else [camera.rotation[:, 2]]) + [*_ORIENTATIONS]
        ]
        self._detector = open_detector(detector, Rig(tuple(stand_ins)), weights)
        self._orientations = len(stand_ins) // len(rig)
        self._found: dict[int, int] = {}  # by view: the orientation that showed someone
        self._frames = 0

    def find(self, frame: Frame) -> Sightings:
        """A view that has yet to show anyone is tried again, at another orientation each frame."""
        views = range(len(frame.images))
        people = 1 if self._frames % _WHOLE_SEARCH_EVERY else None
        first = self._detect(frame, {view: self._found.get(view, 0) for view in views}, people)
        other = 1 + self._frames % (self._orientations - 1)
        self._frames += 1
        others = {view: other for view in views if view not in self._found}
        return Sightings.join([first, self._detect(frame, others, people)])

    def _detect(self, frame: Frame, orientations: dict[int, int], people: int | None) -> Sightings:
        images = [
            image if orientations.get(view) == orientation else None
            for view, image in enumerate(frame.images)
            for orientation in range(self._orientations)
        ]
        self._detector.reset()
        seen = keypoints_only(self._detector.detect(images, [], people))
        seen = replace(seen, view=seen.view // self._orientations)
        self._found |= {view: orientations[view] for view in seen.view.tolist()}
        return seen
