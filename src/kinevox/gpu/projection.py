"""Dense heatmaps to the three planes of many volumes, in one launch of `kinevox.gpu.kernel`.

A test holds it equal to the reference implementation, `tests/networks/projection.py`.
"""

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np
import torch
import triton
from torch import Tensor

from kinevox.gpu.kernel import project_bricks
from kinevox.voxel.dense import PackedRays, in_voxels, starts
from kinevox.voxel.features import FeatureVolume

# Voxels along each side of the brick that one program fills. A small one fits the registers, and
# falls within few people's boxes.
BRICK = 4
WARPS = 8


def project(volumes: Sequence[FeatureVolume], device: torch.device) -> list[Tensor]:
    """The xy (B, K, X, Y), xz and yz planes of volumes of one shape, with rays of one frame."""
    kwargs = arguments(volumes, device)
    bricks = prod(triton.cdiv(side, BRICK) for side in volumes[0].volume.shape)
    project_bricks[bricks, len(volumes)](**kwargs, num_warps=WARPS)
    return [kwargs[plane] for plane in ("xy", "xz", "yz")]


def arguments(volumes: Sequence[FeatureVolume], device: torch.device) -> dict[str, Any]:
    """The kernel's, by name. Each volume has at least one ray."""
    layouts = [PackedRays.of(each.rays, each.volume) for each in volumes]
    rays, (x, y, z) = volumes[0].rays, volumes[0].volume.shape
    joints = rays.depth.shape[1]
    # Each view's heatmaps are laid out once, however many volumes read them.
    pairs = [values for layout in layouts for values in layout.values]
    views = {id(values): torch.as_tensor(values).flatten() for values in pairs}
    first_cells = dict(zip(views, starts([len(cells) for cells in views.values()]), strict=False))

    def joined(name: str) -> np.ndarray:
        return np.concatenate([getattr(layout, name) for layout in layouts])

    integers = {
        "bounds": [each.volume.bounds for each in volumes],
        "first_cameras": starts([len(each.views) for each in volumes]),
        "first_pairs": starts([len(layout.values) for layout in layouts]),
        "first_cells": [first_cells[id(values)] for values in pairs],
        "first_rows": starts(joined("people")),
        **{name: joined(name) for name in ("sizes", "channels")},
    }
    floats = {
        "frustums": np.concatenate([in_voxels(v.rig.frustums[v.views], v.volume) for v in volumes]),
        **{name: joined(name) for name in ("local", "matrices", "boxes", "depths", "sharpness")},
    }
    tables = {
        name: torch.from_numpy(np.array(table, kind, order="C")).to(device, non_blocking=True)
        for kind, group in ((np.int32, integers), (np.float32, floats))
        for name, table in group.items()
    }
    planes = {
        name: torch.zeros(len(volumes), joints, *sides, device=device)
        for name, sides in (("xy", (x, y)), ("xz", (x, z)), ("yz", (y, z)))
    }
    return {
        "cells": torch.cat(list(views.values())).to(device, torch.float16),
        **tables,
        **planes,
        "tail": float(rays.tail),
        "ALONG_RAY": rays.along_ray,
        "X": x,
        "Y": y,
        "Z": z,
        "K": joints,
        "LANES": triton.next_power_of_2(joints),
        "BRICK": BRICK,
    }
