"""A skinned human mesh, fitted to a person's rest pose.

`tools/bake_mannequin.py` makes it from Anny (NAVER, Apache-2.0; MakeHuman's assets, CC0).
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from kinevox.body.model import NEUTRAL
from kinevox.core.arrays import Floats, Ints, unit
from kinevox.core.skeleton import SEGMENTS
from kinevox.formats.exports.armature import RestPose, rest_pose
from kinevox.formats.exports.humanoid import HUMANOID
from kinevox.hands.model import REST_OFFSETS

PATH = Path(__file__).with_name("mannequin.npz")
CREDIT = "Mesh from Anny (NAVER, Apache-2.0), with MakeHuman's assets (CC0)"
ADULT = rest_pose(NEUTRAL, 1, REST_OFFSETS)
_INFLUENCES, _FULL_WEIGHT = 4, 255
# On an axis along which a bone reaches less far than this, its skin grows with the person's size.
_SHORT_M = 0.01
_WIDTHS = {"lumbar": ("left_thigh", "left_upper_arm"), "thorax": ("left_upper_arm",)}
_INDEX = {name: index for index, name in enumerate(HUMANOID)}


@dataclass(frozen=True, eq=False)
class Mannequin:
    """An adult's, in the T-pose."""

    rest: RestPose
    vertices: Floats  # (V, 3)
    faces: Ints  # (F, 3) uint16
    bones: Ints  # (V, 4) uint8, in the order of the rest pose's
    weights: Ints  # (V, 4) uint8, which add up to 255

    def fitted(self, rest: RestPose) -> Floats:
        """The vertices (V, 3) for another person. Each bone's skin is scaled along the axes."""
        own, other = (np.array([*pose.heads().values()]) for pose in (self.rest, rest))
        scales = np.array([self._scale(bone, rest) for bone in rest.offsets])
        # The spine's bones say nothing of the trunk's width, which is that of the joints beside it.
        for bone, beside in _WIDTHS.items():
            joints = [_INDEX[name] for name in beside]
            scales[_INDEX[bone], 0] = other[joints, 0].sum() / own[joints, 0].sum()
        moved = other[self.bones] + scales[self.bones] * (self.vertices[:, None] - own[self.bones])
        return np.einsum("vi,vij->vj", self.weights / _FULL_WEIGHT, moved)

    def normals(self, vertices: Floats) -> Floats:
        first, second, third = vertices[self.faces.T]
        sums = np.zeros_like(vertices)
        np.add.at(sums, self.faces, np.cross(second - first, third - first)[:, None])
        return unit(sums)

    def _scale(self, bone: str, rest: RestPose) -> Floats:
        """(3,) by ridge regression, which takes the bone's tails to the other person's."""
        own, other = (
            np.array([pose.offsets[child] for child in pose.children(bone)] or [pose.ends[bone]])
            for pose in (self.rest, rest)
        )
        return ((own * other).sum(0) + _SHORT_M**2 * rest.size) / ((own**2).sum(0) + _SHORT_M**2)


@cache
def mannequin(fingers: bool) -> Mannequin:
    """Without bones for `fingers`, the hands are relaxed and rigid."""
    with np.load(PATH) as baked:
        vertices = baked["vertices" if fingers else "relaxed"].astype(float)
        faces, skin = baked["faces"], baked["skin"].astype(float)
    if not fingers:
        for name in reversed(list(HUMANOID)[SEGMENTS:]):
            skin[:, _INDEX[str(HUMANOID[name].parent)]] += skin[:, _INDEX[name]]
        skin = skin[:, :SEGMENTS]
    bones = np.argsort(-skin, axis=1)[:, :_INFLUENCES]
    running = np.take_along_axis(skin, bones, 1).cumsum(1)
    weights = np.diff((_FULL_WEIGHT * running / running[:, -1:]).round(), prepend=0)
    return Mannequin(
        ADULT if fingers else rest_pose(NEUTRAL, 1, None),
        vertices,
        faces,
        (bones * (weights > 0)).astype(np.uint8),
        weights.astype(np.uint8),
    )
