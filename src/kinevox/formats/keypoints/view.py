"""A camera's keypoint files as sightings, on kinevox's skeleton."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Self

import numpy as np

from kinevox.core.arrays import Floats
from kinevox.core.errors import KinevoxError, listed
from kinevox.core.skeleton import JOINTS
from kinevox.formats.keypoints import layouts
from kinevox.formats.keypoints.layouts import KeypointLayout
from kinevox.formats.keypoints.shapes import MIN_CONFIDENCE, identify
from kinevox.formats.keypoints.source import KeypointSource

NOBODY = np.zeros((0, JOINTS, 3))
_SAMPLED_FRAMES = 40  # with people in them: enough to outvote a few false detections
_MAX_NORMALISED = 2  # coordinates that mostly stay below this are normalised


@dataclass(frozen=True, eq=False)
class KeypointView:
    """One camera's keypoints, once their skeleton is known."""

    source: KeypointSource
    layout: KeypointLayout | None  # None if the camera never saw anybody
    sample: Floats  # (P, 23, 3) people from all over the recording
    to_pixels: Floats | None = None  # (2, 3) affine, if the file has other coordinates
    scale: float = 1.0  # of the file's coordinates, which `to_pixels` includes
    # The camera's size, if that is only a guess, before it was grown to hold the keypoints.
    guessed_size: tuple[int, int] | None = None

    @property
    def sample_px(self) -> Floats:
        """The sample's confident keypoints: (N, 2)."""
        return self.sample[self.sample[..., 2] > MIN_CONFIDENCE][:, :2]

    @property
    def normalised(self) -> bool:
        """Whether the points are normalised by the image's width and height."""
        seen = self.sample[self.sample[..., 2] > 0][:, :2]
        return bool(len(seen) and np.median(np.abs(seen).max(1)) < _MAX_NORMALISED)

    def mapped(self, affine: Floats) -> Self:
        """The same keypoints, after a further affine map (2, 3)."""
        total = affine if self.to_pixels is None else affine @ [*self.to_pixels, (0, 0, 1)]
        return replace(self, sample=_mapped(self.sample, affine), to_pixels=total)

    @property
    def origin_px(self) -> Floats:
        """(2,): where the file's (0, 0) lies."""
        return np.zeros(2) if self.to_pixels is None else self.to_pixels[:, 2]

    def rescaled(self, scale: float) -> Self:
        """The keypoints with the file's coordinates multiplied by that, in place of its own."""
        factor = scale / self.scale
        zoom = np.column_stack([factor * np.eye(2), (1 - factor) * self.origin_px])
        return replace(self.mapped(zoom), scale=scale)

    def people(self, number: int) -> Floats | None:
        """(P, 23, 3): x, y and confidence. None if the camera has no data for that frame."""
        people = self.source.people(number)
        if people is None:
            return None
        if self.layout is None or not np.count_nonzero(people):
            return NOBODY
        _require_points(self.source, number, people, self.layout.points)
        converted = self.layout.convert(people)
        converted = converted[converted[..., 2].any(1)]
        return converted if self.to_pixels is None else _mapped(converted, self.to_pixels)


def open_views(
    sources: Sequence[KeypointSource], named: KeypointLayout | None = None
) -> list[KeypointView]:
    """Identifies each camera's skeleton. Where it is ambiguous, the other cameras' is used."""
    samples = [_sample(source) for source in sources]
    found = [
        _layout(source, sample, named) for source, sample in zip(sources, samples, strict=True)
    ]
    settled = {layout for layout in found if layout}
    views = []
    for source, sample, own in zip(sources, samples, found, strict=True):
        layout = own or _shared_layout(source, sample, settled)
        people = layout.convert(sample) if layout and len(sample) else NOBODY
        views.append(KeypointView(source, layout, people))
    return views


def _mapped(people: Floats, to_pixels: Floats) -> Floats:
    points = people[..., :2] @ to_pixels[:, :2].T + to_pixels[:, 2]
    return np.concatenate([points, people[..., 2:]], axis=-1)


def _sample(source: KeypointSource) -> Floats:
    """(P, K, 3). Frames come in a shuffled order, since people may be there only briefly."""
    order = np.random.default_rng(0).permutation(source.numbers).tolist()
    frames = ((number, source.people(number)) for number in order)
    peopled = ((n, people) for n, people in frames if people is not None and people.any())
    sample = dict(islice(peopled, _SAMPLED_FRAMES))
    if not sample:
        return np.zeros((0, 0, 3))
    points = int(np.bincount([people.shape[1] for people in sample.values()]).argmax())
    for number, people in sample.items():
        _require_points(source, number, people, points)
    return np.concatenate(list(sample.values()))


def _layout(
    source: KeypointSource, sample: Floats, named: KeypointLayout | None
) -> KeypointLayout | None:
    """From the file's own names for its points, the user's choice, or the people's shapes."""
    if not len(sample):
        return None
    points = sample.shape[1]
    labelled = len(source.names) == points
    if labelled and (layout := layouts.layout_of_points(source.names)):
        return layout
    if named and named.points != points:
        raise KinevoxError(
            f"{source.path} has {points} keypoints a person, and {named.name} has {named.points}. "
            "Correct --skeleton or leave it out."
        )
    if labelled and not named:
        raise KinevoxError(
            f"{source.path} holds no human skeleton: its points are {listed(source.names)}. Name "
            "them like left_shoulder and right_hip, or, if they are a person's in a usual order, "
            "give --skeleton."
        )
    if not layouts.layouts_with(points):
        known = ", ".join(f"{layout.name} ({layout.points})" for layout in layouts.LAYOUTS)
        raise KinevoxError(
            f"{source.path} has {points} keypoints a person, which is no known skeleton. "
            f"Detect with one of: {known}."
        )
    return named or identify(sample)


def _require_points(source: KeypointSource, number: int, people: Floats, points: int) -> None:
    if people.shape[1] != points:
        raise KinevoxError(
            f"{source.path} has {people.shape[1]} keypoints a person in frame {number} and "
            f"{points} in others. Detect all of a camera's frames with one model."
        )


def _shared_layout(
    source: KeypointSource, sample: Floats, settled: set[KeypointLayout]
) -> KeypointLayout | None:
    if not len(sample):
        return None
    candidates = layouts.layouts_with(sample.shape[1])
    shared = settled.intersection(candidates)
    if len(shared) != 1:
        names = " or ".join(layout.name for layout in candidates)
        raise KinevoxError(
            f"{source.path} has as many points as {names}, but its people's shapes do not "
            "settle their order. Name the skeleton with --skeleton."
        )
    return shared.pop()
