"""A camera's keypoint files as sightings, on kinevox's skeleton."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from kinevox.core.arrays import Floats
from kinevox.core.errors import KinevoxError
from kinevox.core.skeleton import JOINTS
from kinevox.formats.keypoints.layouts import LAYOUTS, Layout, identify, layouts_with
from kinevox.formats.keypoints.source import KeypointSource

_SAMPLED_FRAMES = 40  # with people in them: enough to outvote a few false detections
_SURE = 0.3  # the confidence below which detectors put joints anywhere, also outside the picture
_LARGEST_FRACTION = 2  # coordinates that all stay below this are shares of the picture's size


@dataclass(frozen=True, eq=False)
class KeypointView:
    """One camera's keypoints, once their skeleton is known."""

    source: KeypointSource
    layout: Layout | None  # None if the camera never saw anybody
    sample_px: Floats  # (N, 2) sure keypoints from all over the recording

    def people(self, number: int) -> Floats | None:
        """(P, 23, 3): x, y and confidence. None if the camera has no data for that frame."""
        people = self.source.people(number)
        if people is None:
            return None
        if self.layout is None or not len(people):
            return np.zeros((0, JOINTS, 3))
        _require_points(self.source, number, people, self.layout.points)
        converted = self.layout.convert(people)
        return converted[converted[..., 2].any(1)]


def open_views(
    sources: Sequence[KeypointSource], named: Layout | None = None
) -> list[KeypointView]:
    """Settles each camera's skeleton. One whose own people leave it open follows the others."""
    samples = [_sample(source) for source in sources]
    layouts = [named or identify(sample) if len(sample) else None for sample in samples]
    settled = {layout for layout in layouts if layout}
    return [
        KeypointView(source, layout or _borrow(source, sample, settled), _sure_px(source, sample))
        for source, sample, layout in zip(sources, samples, layouts, strict=True)
    ]


def _sample(source: KeypointSource) -> Floats:
    """(P, K, 3). Frames come in a shuffled order, since people may be there only briefly."""
    order = np.random.default_rng(0).permutation(source.numbers).tolist()
    frames = ((number, source.people(number)) for number in order)
    peopled = ((n, people) for n, people in frames if people is not None and people.any())
    sample = dict(islice(peopled, _SAMPLED_FRAMES))
    if not sample:
        return np.zeros((0, 0, 3))
    points = int(np.bincount([people.shape[1] for people in sample.values()]).argmax())
    if not layouts_with(points):
        known = ", ".join(f"{layout.name} ({layout.points})" for layout in LAYOUTS)
        raise KinevoxError(
            f"{source.path} has {points} keypoints a person, which is no known skeleton. "
            f"Detect with one of: {known}."
        )
    for number, people in sample.items():
        _require_points(source, number, people, points)
    return np.concatenate(list(sample.values()))


def _require_points(source: KeypointSource, number: int, people: Floats, points: int) -> None:
    if people.shape[1] != points:
        raise KinevoxError(
            f"{source.path} has {people.shape[1]} keypoints a person in frame {number} and "
            f"{points} in others. Detect all of a camera's frames with one model."
        )


def _borrow(source: KeypointSource, sample: Floats, settled: set[Layout]) -> Layout | None:
    if not len(sample):
        return None
    candidates = layouts_with(sample.shape[1])
    shared = settled.intersection(candidates)
    if len(shared) != 1:
        names = " or ".join(layout.name for layout in candidates)
        raise KinevoxError(
            f"{source.path} could hold {names}, and its people's shapes do not tell which. "
            "Include frames that show a face or feet, and check that it is one of these skeletons."
        )
    return shared.pop()


def _sure_px(source: KeypointSource, sample: Floats) -> Floats:
    if len(sample) and np.abs(sample[..., :2]).max() < _LARGEST_FRACTION:
        raise KinevoxError(
            f"{source.path} has keypoints in shares of the picture, not in pixels. "
            "Export them in pixels (in OpenPose, with --keypoint_scale 0)."
        )
    return sample[sample[..., 2] > _SURE][:, :2]
