"""Other detectors' skeletons, by the order of their points or by the points' names."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kinevox.core.arrays import Floats, Ints, Mask
from kinevox.core.errors import KinevoxError
from kinevox.core.skeleton import COCO_JOINTS, HALPE, JOINT_NAMES, JOINTS, TORSO

_NONE = -1


@dataclass(frozen=True)
class KeypointLayout:
    """A skeleton in a file."""

    name: str
    points: int
    order: tuple[int, ...]  # the file's index of each of kinevox's first joints, or -1
    aliases: tuple[str, ...] = ()
    normalised: bool = False  # its detector divides coordinates by the image's size

    @cached_property
    def joints(self) -> Mask:
        """(23,): the joints that this skeleton has."""
        return np.isin(np.arange(JOINTS), np.flatnonzero(np.array(self.order) != _NONE))

    @cached_property
    def _index(self) -> Ints:
        return np.array([*self.order, *[_NONE] * (JOINTS - len(self.order))])

    def convert(self, people: Floats) -> Floats:
        """(P, points, 3) to (P, 23, 3)."""
        return people.take(self._index, 1) * self.joints[:, None]


_COCO = tuple(range(COCO_JOINTS))
_OPENPOSE_FEET = range(19, 25)
_MEDIAPIPE = (0, 2, 5, 7, 8, *range(11, 17), *range(23, 29), 31, _NONE, 29, 32, _NONE, 30)
LAYOUTS = (
    KeypointLayout("COCO-17", 17, _COCO, ("COCO",)),
    KeypointLayout(
        "Human3.6M", 17, (9, *[_NONE] * 4, 11, 14, 12, 15, 13, 16, 4, 1, 5, 2, 6, 3), ("H36M",)
    ),
    KeypointLayout("COCO-18", 18, (0, 15, 14, 17, 16, 5, 2, 6, 3, 7, 4, 11, 8, 12, 9, 13, 10)),
    KeypointLayout(
        "BODY_25", 25, (0, 16, 15, 18, 17, 5, 2, 6, 3, 7, 4, 12, 9, 13, 10, 14, 11, *_OPENPOSE_FEET)
    ),
    KeypointLayout("BODY_25B", 25, (*_COCO, *_OPENPOSE_FEET)),
    KeypointLayout("Halpe-26", 26, HALPE),
    KeypointLayout("MediaPipe", 33, _MEDIAPIPE, ("BlazePose",), normalised=True),
    KeypointLayout("Halpe-68", 68, HALPE),
    KeypointLayout("COCO-WholeBody", 133, (*range(JOINTS),), ("WholeBody", "COCO-133")),
    KeypointLayout("Halpe-136", 136, HALPE),
)
_OTHER_WORDS = {"big_toe": ("foot_index", "toe"), "small_toe": ("little_toe",)}


def layout_named(name: str) -> KeypointLayout:
    """The skeleton that a user means, whatever the case and the separators."""
    for layout in LAYOUTS:
        if _plain(name) in map(_plain, (layout.name, *layout.aliases)):
            return layout
    names = ", ".join(layout.name for layout in LAYOUTS)
    raise KinevoxError(f"{name!r} is no known skeleton. Give --skeleton one of: {names}.")


def layouts_with(points: int) -> list[KeypointLayout]:
    """The known skeletons with that many points."""
    return [layout for layout in LAYOUTS if layout.points == points]


def layout_of_points(names: Sequence[str]) -> KeypointLayout | None:
    """The skeleton of points with these names, in any order. None if they lack a human's torso."""
    index = {_plain(name): at for at, name in enumerate(names)}
    order = tuple(
        next((index[name] for name in _spellings(joint) if name in index), _NONE)
        for joint in JOINT_NAMES
    )
    layout = KeypointLayout("named points", len(names), order, normalised="leftfootindex" in index)
    return layout if layout.joints[TORSO].all() else None


def _spellings(joint: str) -> list[str]:
    """`left_hip`, `LHip` and `hip_l` alike."""
    side, _, part = joint.partition("_")
    if not part:
        return [joint]
    parts = [_plain(word) for word in (part, *_OTHER_WORDS.get(part, ()))]
    return [
        name for word in parts for mark in (side, side[0]) for name in (mark + word, word + mark)
    ]


def _plain(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))
