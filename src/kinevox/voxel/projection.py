"""The feature volume's three projections (FasterVoxelPose+, eq. 1-2), computed sparsely.

A decayed keypoint is a Gaussian along a ray, so only the voxels near each ray are visited.
`tests/networks/projection.py` is the plain dense version, and a test holds the two equal.
"""

from dataclasses import dataclass

import numpy as np

from kinevox.core.arrays import Floats, Ints
from kinevox.core.jit import kernel, long_kernel
from kinevox.core.rig import Rig
from kinevox.voxel.decay import DecayedRays, bell, fade
from kinevox.voxel.dense import project_heatmaps
from kinevox.voxel.volume import Volume

# A ray is cut off where it falls below this share of its peak.
FAINTEST = 0.02
_REACH = float(np.sqrt(-2 * np.log(FAINTEST)))  # in sigmas
# Every voxel that a ray touches gets this much, by which it is known to have been touched.
_EPSILON = 1e-9
_BITS = 10  # for each of a voxel's three indices, where they are packed into one number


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
    first, bounds = volume.first, volume.bounds
    cameras = _count_cameras(rig.frustums, views, first, volume.voxel_m, x, y, z)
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
    frustums: Floats, views: Ints, first: Floats, voxel: float, nx: int, ny: int, nz: int
) -> Ints:
    """How many cameras see each voxel. A frustum cuts one interval out of a column of voxels."""
    count = np.zeros((nx, ny, nz), np.int16)
    low, high = np.empty((nx, ny)), np.empty((nx, ny))
    seeing_all = 0
    for view in views:
        cut = False
        for side in frustums[view]:
            a, b, c = side[0], side[1], side[2]
            offset = (a * first[0] + b * first[1] + c * first[2] + side[3]) / voxel
            if offset + min(a * (nx - 1), 0) + min(b * (ny - 1), 0) + min(c * (nz - 1), 0) >= 0:
                continue
            if not cut:
                cut, low[:], high[:] = True, 0.0, nz - 1.0
            for i in range(nx):
                for j in range(ny):
                    base = a * i + b * j + offset
                    if c > 0:
                        low[i, j] = max(low[i, j], -base / c)
                    elif c < 0:
                        high[i, j] = min(high[i, j], -base / c)
                    elif base < 0:
                        high[i, j] = -1.0
        if not cut:
            seeing_all += 1
            continue
        for i in range(nx):
            for j in range(ny):
                if low[i, j] <= high[i, j]:
                    for k in range(np.uint32(np.ceil(low[i, j])), np.uint32(high[i, j] + 1)):
                        count[i, j, k] += 1
    count += seeing_all
    return count


@long_kernel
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
    """All lengths are in voxels, from the centre of the first.

    Indices are unsigned, which spares Numba's check for negative ones, and the innermost loop
    has no branch.
    """
    _, ny, nz = cameras.shape
    strides, places = (ny * nz, nz, 1), (1 << 2 * _BITS, 1 << _BITS, 1)
    # Within a view the strongest ray counts, and views add up. `stamp` says which joint and view
    # last wrote a voxel and `latest` what they gave, so those never need clearing.
    total, latest = np.zeros(cameras.size, np.float32), np.empty(cameras.size, np.float32)
    stamp = np.full(cameras.size, -1, np.int32)
    touched = np.empty(cameras.size + 1, np.uint32)
    views = view.max() + 1 if len(view) else 0
    for joint in range(direction.shape[1]):
        used = 0
        for s in range(len(view)):
            peak = weight[s, joint]
            if peak <= _EPSILON:
                continue
            mark = joint * views + view[s]
            ray, along, start = direction[s, joint], axis[s, joint], origin[s]
            centre, sharpness, narrowness = depth[s, joint], sigma[s, joint] ** -2, width[s] ** -2
            # March along the grid's axis `a` that is nearest to the ray, a slice at a time.
            a = 1 + (abs(ray[2]) > abs(ray[1]))
            a = 0 if abs(ray[0]) >= abs(ray[a]) else a
            b, c = (a + 1) % 3, (a + 2) % 3
            ra, rb, rc, sa, sb, sc = ray[a], ray[b], ray[c], along[a], along[b], along[c]
            stride_a, stride_b, stride_c = strides[a], strides[b], strides[c]
            place_a, place_b, place_c = places[a], places[b], places[c]
            from_a, from_b, from_c = start[a], start[b], start[c]
            # The ray is a cone, and a slice cuts it at a slant. This is how far the cut reaches
            # along `b` and `c`, for each sigma across and each voxel from the camera.
            opening = _REACH * width[s]
            slant = width[s] / max(abs(ra) - opening * np.sqrt(max(1 - ra * ra, 0)), 1e-3)
            out_b, out_c = slant * np.sqrt(ra * ra + rb * rb), slant * np.sqrt(ra * ra + rc * rc)
            deepening = _REACH * (out_b * abs(sb) + out_c * abs(sc))
            for i in range(bounds[0, a], bounds[1, a] + 1):
                da = i - from_a
                t = da / ra
                gap = max(abs(t * (ra * sa + rb * sb + rc * sc) - centre) - t * deepening, 0)
                left = fade(gap * gap * sharpness, tail)
                if t <= 0 or left <= FAINTEST:
                    continue
                reach = t * np.sqrt(2 * np.log(left / FAINTEST))
                at_b, at_c = from_b + t * rb, from_c + t * rc
                first_k = max(int(np.ceil(at_c - reach * out_c)), bounds[0, c])
                last_k = min(int(np.floor(at_c + reach * out_c)), bounds[1, c])
                layer, corner = i * stride_a, i * place_a
                for j in range(
                    max(int(np.ceil(at_b - reach * out_b)), bounds[0, b]),
                    min(int(np.floor(at_b + reach * out_b)), bounds[1, b]) + 1,
                ):
                    db = j - from_b
                    line, place = layer + j * stride_b, corner + j * place_b
                    for k in range(first_k, last_k + 1):
                        dc = k - from_c
                        ahead = max(da * ra + db * rb + dc * rc, 1e-9)
                        across = ((da * da + db * db + dc * dc) / ahead**2 - 1) * narrowness
                        off = (da * sa + db * sb + dc * sc - centre) ** 2 * sharpness
                        value = np.float32(peak * bell(across) * fade(off, tail) + _EPSILON)
                        voxel = np.uint32(line + k * stride_c)
                        before = latest[voxel] if stamp[voxel] == mark else np.float32(0)
                        touched[np.uint32(used)] = place + k * place_c
                        used += total[voxel] == 0
                        stamp[voxel], latest[voxel] = mark, max(value, before)
                        total[voxel] += max(value, before) - before
        _collect(touched[:used], total, cameras, xy[joint], xz[joint], yz[joint])


@kernel
def _collect(
    touched: Ints, total: Floats, cameras: Ints, xy: Floats, xz: Floats, yz: Floats
) -> None:
    """Move one joint's sums to the planes, as means over the cameras."""
    _, ny, nz = cameras.shape
    for place in touched:
        i, j = np.uint32(place >> 2 * _BITS), np.uint32(place >> _BITS & (1 << _BITS) - 1)
        k = np.uint32(place & (1 << _BITS) - 1)
        voxel = np.uint32((i * ny + j) * nz + k)
        mean, total[voxel] = total[voxel] / np.float32(max(cameras[i, j, k], 1)), 0
        xy[i, j] = max(xy[i, j], mean)
        xz[i, k] = max(xz[i, k], mean)
        yz[j, k] = max(yz[j, k], mean)
