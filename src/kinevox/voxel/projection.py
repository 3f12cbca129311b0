"""The feature volume's three projections (FasterVoxelPose+, eq. 1-2), computed sparsely.

A decayed keypoint is a Gaussian along a ray, so only the voxels near each ray are visited.
`kinevox.networks.projection` is the plain dense version, and a test holds the two equal.
"""

from dataclasses import dataclass

import numpy as np

from kinevox.core.arrays import Floats, Ints
from kinevox.core.jit import kernel
from kinevox.core.rig import Rig
from kinevox.voxel.decay import DecayedRays, bell, fade
from kinevox.voxel.dense import project_heatmaps
from kinevox.voxel.volume import Volume

# A ray is cut off where it falls below this share of its peak.
FAINTEST = 0.02
_REACH = float(np.sqrt(-2 * np.log(FAINTEST)))  # in sigmas


@dataclass(frozen=True, eq=False)
class Planes:
    """The largest value along each line of voxels, for each joint."""

    xy: Floats  # (K, X, Y)
    xz: Floats  # (K, X, Z)
    yz: Floats  # (K, Y, Z)


def project(rays: DecayedRays, volume: Volume, rig: Rig, views: Ints) -> Planes:
    """Average the rays over those of the rig's `views` that see each voxel."""
    joints, (x, y, z) = rays.direction.shape[1], volume.shape
    planes = [np.zeros((joints, *shape), np.float32) for shape in ((x, y), (x, z), (y, z))]
    first = volume.first
    bounds = np.array([[0, 0, 0], [x - 1, y - 1, z - 1]])
    if volume.box is not None:
        box = (volume.box.reshape(2, 2) - first[:2]) / volume.voxel_m
        bounds[0, :2] = np.maximum(np.ceil(box[0]), 0)
        bounds[1, :2] = np.minimum(np.floor(box[1]), bounds[1, :2])
    cameras = _count_cameras(rig.frustums[views], first, volume.voxel_m, x, y, z)
    if rays.heatmaps is not None:
        project_heatmaps(rays, volume, bounds, cameras, *planes)
        return Planes(*planes)
    _project(
        rays.view,
        (rays.origin - first) / volume.voxel_m,
        rays.direction,
        rays.width,
        rays.weight,
        rays.axis,
        rays.depth / volume.voxel_m,
        rays.sigma / volume.voxel_m,
        rays.tail,
        bounds,
        cameras,
        *planes,
    )
    return Planes(*planes)


@kernel
def _count_cameras(
    frustums: Floats, first: Floats, voxel: float, nx: int, ny: int, nz: int
) -> Ints:
    """How many cameras see each voxel. A frustum cuts one interval out of a column of voxels."""
    count = np.zeros((nx, ny, nz), np.int16)
    for view in range(len(frustums)):
        for i in range(nx):
            for j in range(ny):
                low, high = 0.0, nz - 1.0
                for side in range(4):
                    a, b, c = (
                        frustums[view, side, 0],
                        frustums[view, side, 1],
                        frustums[view, side, 2],
                    )
                    base = a * (first[0] + i * voxel) + b * (first[1] + j * voxel) + c * first[2]
                    base += frustums[view, side, 3]
                    if c > 0:
                        low = max(low, -base / (c * voxel))
                    elif c < 0:
                        high = min(high, -base / (c * voxel))
                    elif base < 0:
                        high = -1.0
                if low <= high:
                    for k in range(int(np.ceil(low)), int(high) + 1):
                        count[i, j, k] += 1
    return count


@kernel
def _project(
    view: Ints,
    origin: Floats,
    direction: Floats,
    width: Floats,
    weight: Floats,
    axis: Floats,
    depth: Floats,
    sigma: Floats,
    tail: float,
    bounds: Ints,
    cameras: Ints,
    xy: Floats,
    xz: Floats,
    yz: Floats,
) -> None:
    """All lengths are in voxels, from the centre of the first."""
    _, ny, nz = cameras.shape
    counts = cameras.ravel()
    strides = (ny * nz, nz, 1)
    # Within a view the strongest ray counts, and views add up. `stamp` says which joint and view
    # last wrote a voxel and `latest` what they gave, so nothing ever needs clearing.
    total, latest = np.empty(counts.size, np.float32), np.empty(counts.size, np.float32)
    stamp = np.full(counts.size, -1, np.int32)
    touched = np.empty(counts.size, np.uint32)
    views = view.max() + 1 if len(view) else 0
    for joint in range(direction.shape[1]):
        used = 0
        for s in range(len(view)):
            if weight[s, joint] <= 0:
                continue
            mark = joint * views + view[s]
            ray, along, start = direction[s, joint], axis[s, joint], origin[s]
            peak, middle, sharpness = weight[s, joint], depth[s, joint], 1 / sigma[s, joint] ** 2
            # March along the grid's axis `a` that is nearest to the ray, a slice at a time.
            a = (
                0
                if abs(ray[0]) >= max(abs(ray[1]), abs(ray[2]))
                else 1 + (abs(ray[2]) > abs(ray[1]))
            )
            b, c = (a + 1) % 3, (a + 2) % 3
            ra, rb, rc, sa, sb, sc = ray[a], ray[b], ray[c], along[a], along[b], along[c]
            # The ray is a cone, and a slice cuts it at a slant, further out on one side.
            opening = _REACH * width[s]
            slant = opening / max(abs(ra) - opening * np.sqrt(max(1 - ra * ra, 0)), 1e-3)
            for i in range(bounds[0, a], bounds[1, a] + 1):
                da = i - start[a]
                t = da / ra
                if t <= 0:
                    continue
                radius = t * slant
                gap = (
                    max(abs(t * (ra * sa + rb * sb + rc * sc) - middle) - radius, 0) ** 2
                    * sharpness
                )
                if fade(gap, tail) < FAINTEST:
                    continue
                at_b, at_c = start[b] + t * rb, start[c] + t * rc
                for j in range(
                    max(int(np.ceil(at_b - radius)), bounds[0, b]),
                    min(int(np.floor(at_b + radius)), bounds[1, b]) + 1,
                ):
                    db = j - start[b]
                    for k in range(
                        max(int(np.ceil(at_c - radius)), bounds[0, c]),
                        min(int(np.floor(at_c + radius)), bounds[1, c]) + 1,
                    ):
                        dc = k - start[c]
                        ahead = da * ra + db * rb + dc * rc
                        across = (da * da + db * db + dc * dc - ahead**2) / (ahead * width[s]) ** 2
                        if across > _REACH**2 or ahead <= 0:
                            continue
                        off = (da * sa + db * sb + dc * sc - middle) ** 2 * sharpness
                        value = peak * bell(across) * fade(off, tail)
                        voxel = np.uint32(i * strides[a] + j * strides[b] + k * strides[c])
                        if stamp[voxel] < joint * views:
                            touched[used] = voxel
                            used += 1
                            total[voxel] = 0
                        if stamp[voxel] != mark:
                            stamp[voxel], latest[voxel] = mark, 0
                        if value > latest[voxel]:
                            total[voxel] += value - latest[voxel]
                            latest[voxel] = value
        for voxel in touched[:used]:
            mean = total[voxel] / max(counts[voxel], 1)
            column, k = divmod(voxel, np.uint32(nz))
            i, j = divmod(column, np.uint32(ny))
            xy[joint, i, j] = max(xy[joint, i, j], mean)
            xz[joint, i, k] = max(xz[joint, i, k], mean)
            yz[joint, j, k] = max(yz[joint, j, k], mean)
