"""Biovision's BVH: one person's bones, in centimetres with Y up."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from kinevox.core.arrays import Floats
from kinevox.core.result import Result
from kinevox.formats.exports.armature import armature_of
from kinevox.formats.exports.humanoid import HUMANOID
from kinevox.formats.exports.people import clock_of, motions
from kinevox.formats.exports.rotations import smooth_euler
from kinevox.formats.exports.table import rows_as_text, write_table
from kinevox.storage.signature import BLANK_DIGITS

_CM = 100
_GAP_BONE_M = np.array([0, 0, -0.02])


@dataclass(frozen=True, eq=False)
class _Joint:
    name: str
    offset: Floats
    order: str
    degrees: Floats  # (T, 3)
    children: list["_Joint"]
    end: Floats | None = None

    def family(self) -> list["_Joint"]:
        return [self, *(joint for child in self.children for joint in child.family())]


def write_bvh(result: Result, path: Path) -> None:
    """Every tick from the person's first to their last.

    The format has no gaps. The pose is held in one, and an extra bone, `Gap`, is turned by one
    degree. Readers differ on whether a position replaces a joint's offset or adds to it. So the
    hips, whose offset stands the rest pose on the floor, hang from a root that has none.
    """
    [person], clock = motions(result), clock_of(result)
    clock.warn_of_cuts()
    armature, held = armature_of(result, person.rows), clock.held_rows()
    rest = armature.rest

    def joint(bone: str) -> _Joint:
        order, degrees = smooth_euler(armature.local_turns(bone))
        children, name = [*map(joint, rest.children(bone))], HUMANOID[bone].mixamo
        return _Joint(name, rest.offsets[bone], order, degrees[held], children, rest.ends.get(bone))

    hips, away = joint("pelvis"), np.diff(held, prepend=-1) == 0
    if away.any():
        marks = smooth_euler(Rotation.from_euler("X", 1.0 * away[:, None], degrees=True))
        hips.children.append(_Joint("Gap", _GAP_BONE_M, *marks, [], _GAP_BONE_M))
    root = _Joint("Root", np.zeros(3), "ZXY", np.zeros((len(held), 3)), [hips])
    positions = _CM * (armature.positions[held] - hips.offset)
    channels = np.hstack([positions, *(each.degrees for each in root.family())])
    header = [
        "HIERARCHY",
        *_hierarchy(root, is_root=True),
        "MOTION",
        f"Frames: {len(held)}",
        f"Frame Time: {1 / clock.rate:.9f}{BLANK_DIGITS}",
    ]
    write_table(path, header, rows_as_text((channels, 4), separator=" "))


def _hierarchy(joint: _Joint, is_root: bool = False) -> Iterator[str]:
    channels = [f"{axis}position" for axis in "XYZ" if is_root]
    channels += [f"{axis}rotation" for axis in joint.order]
    inner = [_offset(joint.offset), f"CHANNELS {len(channels)} {' '.join(channels)}"]
    inner += [line for child in joint.children for line in _hierarchy(child)]
    if joint.end is not None:
        inner += ["End Site", "{", f"\t{_offset(joint.end)}", "}"]
    yield f"{'ROOT' if is_root else 'JOINT'} {joint.name}"
    yield from ("{", *(f"\t{line}" for line in inner), "}")


def _offset(metres: Floats) -> str:
    return "OFFSET " + " ".join(f"{_CM * part:z.4f}" for part in metres)
