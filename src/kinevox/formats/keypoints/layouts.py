"""Other detectors' skeletons, and how to tell which one a file holds."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kinevox.core.arrays import Floats, Ints, Mask
from kinevox.core.errors import KinevoxError
from kinevox.core.skeleton import BONES, FACE, FEET, JOINTS
from kinevox.formats.names import words

# The bones of the face and the feet. Read in a wrong order, they span the body instead.
_SHORT_BONES = BONES[np.isin(BONES[:, 1], [*FACE, *FEET])]
# A person speaks for a layout if those bones are this many times longer in any other.
_CLEAR_RATIO = 1.5
_CLEAR_SHARE = 0.6  # of the people who can be measured, that must speak for one layout


@dataclass(frozen=True)
class Layout:
    """A skeleton in a file."""

    name: str
    points: int
    order: tuple[int, ...]  # the file's index of each of kinevox's first joints

    @cached_property
    def joints(self) -> Mask:
        """(23,): the joints that this skeleton has."""
        return np.arange(JOINTS) < len(self.order)

    @cached_property
    def _index(self) -> Ints:
        return np.array(self.order)

    def convert(self, people: Floats) -> Floats:
        """(P, points, 3) to (P, 23, 3)."""
        converted = np.zeros((len(people), JOINTS, 3))
        converted[:, : len(self.order)] = people[:, self._index]
        return converted


_OPENPOSE_FEET = range(19, 25)
LAYOUTS = (
    Layout("COCO-17", 17, (*range(17),)),
    Layout("COCO-18", 18, (0, 15, 14, 17, 16, 5, 2, 6, 3, 7, 4, 11, 8, 12, 9, 13, 10)),
    Layout(
        "BODY_25", 25, (0, 16, 15, 18, 17, 5, 2, 6, 3, 7, 4, 12, 9, 13, 10, 14, 11, *_OPENPOSE_FEET)
    ),
    Layout("BODY_25B", 25, (*range(17), *_OPENPOSE_FEET)),
    Layout("Halpe-26", 26, (*range(17), 20, 22, 24, 21, 23, 25)),
    Layout("COCO-WholeBody", 133, (*range(23),)),
)


def layout_named(name: str) -> Layout:
    """The skeleton that a user means, whatever the case and the separators."""
    for layout in LAYOUTS:
        if words(layout.name) == words(name):
            return layout
    names = ", ".join(layout.name for layout in LAYOUTS)
    raise KinevoxError(f"{name!r} is no known skeleton. Give --skeleton one of: {names}.")


def layouts_with(points: int) -> list[Layout]:
    """The known skeletons with that many points."""
    return [layout for layout in LAYOUTS if layout.points == points]


def identify(people: Floats) -> Layout | None:
    """The layout of a sample of people (P, K, 3), or None if their shapes do not settle it."""
    candidates = layouts_with(people.shape[1])
    if len(candidates) == 1:
        return candidates[0]
    lengths = np.array([_short_bone_length(layout.convert(people)) for layout in candidates])
    lengths = lengths[:, (lengths > 0).all(0)]
    shortest, runner_up = np.sort(lengths, axis=0)[:2]
    clear = runner_up > _CLEAR_RATIO * shortest
    votes = np.bincount(lengths.argmin(0)[clear], minlength=len(candidates))
    return candidates[votes.argmax()] if votes.max() > _CLEAR_SHARE * len(clear) else None


def _short_bone_length(people: Floats) -> Floats:
    """(P, 23, 3) to the mean (P,) over the bones that were seen, or 0."""
    first, second = people[:, _SHORT_BONES[:, 0]], people[:, _SHORT_BONES[:, 1]]
    seen = (first[..., 2] > 0) & (second[..., 2] > 0)
    lengths = np.linalg.norm(first[..., :2] - second[..., :2], axis=-1)
    return (lengths * seen).sum(1) / np.maximum(seen.sum(1), 1)
