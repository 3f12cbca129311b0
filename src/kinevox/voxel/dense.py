"""The three projections of a volume that dense heatmaps fill (FasterVoxelPose+, eq. 1-2).

The volume itself is never built. `tests/networks/projection.py` is the plain version, and
`kinevox.gpu.projection` the one for a GPU.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from kinevox.core.arrays import Floats, Ints
from kinevox.core.heatmaps import Heatmaps
from kinevox.core.jit import long_kernel
from kinevox.voxel.decay import DecayedRays, fade
from kinevox.voxel.volume import Volume


@dataclass(frozen=True, eq=False)
class PackedRays:
    """Rays with heatmaps, as the kernels read them: S sightings in the V views that have any."""

    values: list[Any]  # (V,) as in `Heatmaps`
    sizes: Ints  # (V, 2) in cells
    local: Floats  # (V, 3, 4) from a voxel's indices to the camera's axes
    matrices: Floats  # (V, 3, 3)
    people: Ints  # (V,) how many of the rows each view has
    boxes: Floats  # (S, 4)
    channels: Ints  # (S, K)
    depths: Floats  # (S, K)
    sharpness: Floats  # (S, K) one over the square of sigma

    @classmethod
    def of(cls, rays: DecayedRays, volume: Volume) -> Self:
        """For at least one ray."""
        assert rays.heatmaps is not None
        rows: list[Heatmaps] = list(rays.heatmaps)
        _, firsts, people = np.unique(rays.view, return_index=True, return_counts=True)
        cameras = [rows[first].camera for first in firsts]
        rotations = np.array([camera.rotation for camera in cameras])
        translations = np.array([camera.translation for camera in cameras])
        return cls(
            [rows[first].values for first in firsts],
            np.array([camera.size for camera in cameras]),
            in_voxels(np.dstack([rotations, translations]), volume),
            np.array([camera.matrix for camera in cameras]),
            people,
            np.array([row.box for row in rows]),
            np.array([row.channels[rays.joints] for row in rows]),
            rays.depth,
            rays.sigma**-2,
        )


def in_voxels(affine: Floats, volume: Volume) -> Floats:
    """Rows (..., 4) that multiply a point in the world and 1, as ones for a voxel's indices."""
    from_voxels = np.diag([*[volume.voxel_m] * 3, 1.0])
    from_voxels[:3, 3] = volume.first
    return affine @ from_voxels


def starts(counts: Any) -> Ints:
    """(N + 1,): where each of N runs of those lengths begins, and where the last one ends."""
    return np.cumulative_sum(counts, include_initial=True)


def project_heatmaps(
    rays: DecayedRays,
    volume: Volume,
    bounds: Ints,
    cameras: Ints,
    xy: Floats,
    xz: Floats,
    yz: Floats,
) -> None:
    """Fill the planes from the voxels within `bounds`, which `cameras` (X, Y, Z) see."""
    if not len(rays.view):
        return
    layout = PackedRays.of(rays, volume)
    _project(
        np.concatenate([values.reshape(-1, values.shape[-1]) for values in layout.values]),
        layout.sizes,
        layout.local,
        layout.matrices,
        starts(layout.people),
        layout.boxes,
        layout.channels,
        layout.depths,
        layout.sharpness,
        rays.tail,
        rays.along_ray,
        bounds,
        cameras,
        xy,
        xz,
        yz,
    )


@long_kernel
def _project(
    cells: Floats,
    sizes: Ints,
    local: Floats,
    matrices: Floats,
    firsts: Ints,
    boxes: Floats,
    channels: Ints,
    depths: Floats,
    sharpness: Floats,
    tail: float,
    along_ray: bool,
    bounds: Ints,
    cameras: Ints,
    xy: Floats,
    xz: Floats,
    yz: Floats,
) -> None:
    """`cells` are all the views' heatmaps, row after row. A view's people begin at `firsts`."""
    joints = channels.shape[1]
    total, strongest = np.empty(joints), np.empty(joints)
    for i in range(bounds[0, 0], bounds[1, 0] + 1):
        for j in range(bounds[0, 1], bounds[1, 1] + 1):
            for k in range(bounds[0, 2], bounds[1, 2] + 1):
                total[:], start = 0, 0
                for view in range(len(sizes)):
                    width, height, to, matrix = (
                        sizes[view, 0],
                        sizes[view, 1],
                        local[view],
                        matrices[view],
                    )
                    first, start = start, start + width * height
                    x = to[0, 0] * i + to[0, 1] * j + to[0, 2] * k + to[0, 3]
                    y = to[1, 0] * i + to[1, 1] * j + to[1, 2] * k + to[1, 3]
                    z = to[2, 0] * i + to[2, 1] * j + to[2, 2] * k + to[2, 3]
                    u = (matrix[0, 0] * x + matrix[0, 1] * y) / z + matrix[0, 2]
                    v = matrix[1, 1] * y / z + matrix[1, 2]
                    if not (z > 0 and 0 <= u < width - 1 and 0 <= v < height - 1):
                        continue
                    depth = np.sqrt(x * x + y * y + z * z) if along_ray else z
                    cell, right, down = first + int(v) * width + int(u), u % 1, v % 1
                    strongest[:] = 0
                    for row in range(firsts[view], firsts[view + 1]):
                        if (
                            boxes[row, 0] <= u <= boxes[row, 2]
                            and boxes[row, 1] <= v <= boxes[row, 3]
                        ):
                            for joint in range(joints):
                                c = channels[row, joint]
                                upper = (1 - right) * cells[cell, c] + right * cells[cell + 1, c]
                                lower = (1 - right) * cells[cell + width, c]
                                lower += right * cells[cell + width + 1, c]
                                off = (depth - depths[row, joint]) ** 2 * sharpness[row, joint]
                                value = ((1 - down) * upper + down * lower) * fade(off, tail)
                                strongest[joint] = max(strongest[joint], value)
                    total += strongest
                for joint in range(joints):
                    mean = total[joint] / max(cameras[i, j, k], 1)
                    xy[joint, i, j] = max(xy[joint, i, j], mean)
                    xz[joint, i, k] = max(xz[joint, i, k], mean)
                    yz[joint, j, k] = max(yz[joint, j, k], mean)
