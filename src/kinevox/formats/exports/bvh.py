"""Biovision's BVH: one person's bones, in centimetres with Y up."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from kinevox.core.arrays import Floats
from kinevox.core.result import Result
from kinevox.formats.exports.armature import Bone, armature_of
from kinevox.formats.exports.people import clock_of, motions
from kinevox.formats.exports.rotations import smooth_euler
from kinevox.formats.exports.table import rows_as_text, write_table
from kinevox.storage.signature import BLANK_DIGITS

_CM = 100
_GAP_BONE_M = np.array([0, 0, -0.02])


def write_bvh(result: Result, path: Path) -> None:
    """Every tick of the clock, since the format has no start time.

    Nor has it gaps. The pose is held in one, and an extra bone, `Gap`, is turned by one degree.
    """
    [person], clock = motions(result), clock_of(result)
    clock.warn_of_cuts()
    armature = armature_of(result, person)
    hips, ticks = armature.hips, np.arange(clock.count)
    held = (np.searchsorted(clock.ticks, ticks, "right") - 1).clip(0)
    away = clock.ticks[held] != ticks
    turns = {bone: bone.turns[held] for bone in hips.family()}
    if away.any():
        marks = Rotation.from_euler("X", 1.0 * away[:, None], degrees=True)
        turns[Bone("Gap", hips, _GAP_BONE_M, marks, _GAP_BONE_M)] = marks
    angles = {bone: smooth_euler(turns[bone]) for bone in hips.family()}
    values = np.hstack(
        [_CM * armature.positions[held], *(degrees for _, degrees in angles.values())]
    )
    header = [
        "HIERARCHY",
        *_hierarchy(hips, {bone: order for bone, (order, _) in angles.items()}),
        "MOTION",
        f"Frames: {clock.count}",
        f"Frame Time: {1 / clock.rate:.9f}{BLANK_DIGITS}",
    ]
    write_table(path, header, rows_as_text(" ".join(["%.4f"] * values.shape[1]), *values.T))


def _hierarchy(bone: Bone, orders: dict[Bone, str]) -> Iterator[str]:
    channels = [] if bone.parent else [f"{axis}position" for axis in "XYZ"]
    channels += [f"{axis}rotation" for axis in orders[bone]]
    # Readers differ on whether the root's position replaces its offset or adds to it.
    offset = bone.offset if bone.parent else np.zeros(3)
    inner = [_offset(offset), f"CHANNELS {len(channels)} {' '.join(channels)}"]
    inner += [line for child in bone.children for line in _hierarchy(child, orders)]
    if bone.end is not None:
        inner += ["End Site", "{", f"\t{_offset(bone.end)}", "}"]
    yield f"{'JOINT' if bone.parent else 'ROOT'} {bone.name}"
    yield from ("{", *(f"\t{line}" for line in inner), "}")


def _offset(metres: Floats) -> str:
    return "OFFSET " + " ".join(f"{_CM * part:z.4f}" for part in metres)
