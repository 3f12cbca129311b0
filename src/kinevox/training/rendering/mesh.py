"""The skinned mesh that `tools/bake_body.py` bakes from the Anny body model."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from kinevox.core.arrays import Floats, Ints

PATH = Path(__file__).with_name("body.npz")
# Rigid parts of the body, parents first.
SEGMENTS = (
    *("pelvis", "chest", "neck", "head"),
    *("upper_arm.L", "forearm.L", "upper_arm.R", "forearm.R"),
    *("thigh.L", "shin.L", "foot.L", "thigh.R", "shin.R", "foot.R"),
)


@dataclass(frozen=True, eq=False)
class Mesh:
    """Several bodies at rest, all of an average adult's size, with the mid-hip at the origin.

    They face -Y, with Z up and their left at +X.
    """

    vertices: Floats  # (bodies, V, 3) metres
    joints: Floats  # (bodies, 23, 3)
    centres: Floats  # (bodies, 23, 3) the same, but for the limbs' anatomical joint centres
    faces: Ints  # (F, 3), anticlockwise from outside
    skin: Floats  # (V, segments) weights that sum to one


@cache
def body_mesh() -> Mesh:
    with np.load(PATH) as baked:
        vertices, joints, centres, skin = (
            baked[key].astype(np.float32) for key in ("vertices", "joints", "centres", "skin")
        )
        faces = baked["faces"].astype(np.int64)
        return Mesh(vertices, joints, centres, faces, skin / skin.sum(1)[:, None])
