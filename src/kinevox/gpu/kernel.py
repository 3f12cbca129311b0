"""Depth-wise Projection Decay and the three max-poolings (FasterVoxelPose+, eq. 1-2), fused.

A program holds one brick of one volume in its registers, for every joint, and folds it into the
planes. Those take the largest value, so the order in which the programs finish changes nothing.
"""

import triton
import triton.language as tl

from kinevox.core.skeleton import JOINTS
from kinevox.voxel.decay import TAIL_WIDTH

_CELL = tl.constexpr(JOINTS)  # values in each cell of a view
_TAIL_SHARPNESS = tl.constexpr(TAIL_WIDTH**-2)


@triton.jit
def _affine(row: tl.tensor, i: tl.tensor, j: tl.tensor, k: tl.tensor) -> tl.tensor:
    return tl.load(row) * i + tl.load(row + 1) * j + tl.load(row + 2) * k + tl.load(row + 3)


@triton.jit
def _lerp(first: tl.tensor, step: tl.tensor, weight: tl.tensor, mask: tl.tensor) -> tl.tensor:
    near = tl.load(first, mask, 0.0).to(tl.float32)
    return near + weight * (tl.load(first + step, mask, 0.0).to(tl.float32) - near)


@triton.jit
def project_bricks(
    cells: tl.tensor,  # float16: all the views' heatmaps (H, W, 23), one after another
    bounds: tl.tensor,  # (B, 2, 3) each volume's first and last voxel
    first_cameras: tl.tensor,  # (B + 1,) its run of the frustums
    frustums: tl.tensor,  # (cameras, 4, 4) for a voxel's indices
    first_pairs: tl.tensor,  # (B + 1,) its run of the (volume, view) pairs
    first_cells: tl.tensor,  # (pairs,)
    first_rows: tl.tensor,  # (pairs + 1,) its run of the sightings
    sizes: tl.tensor,  # from here to `sharpness`, each volume's `PackedRays` in turn
    local: tl.tensor,
    matrices: tl.tensor,
    boxes: tl.tensor,
    channels: tl.tensor,
    depths: tl.tensor,
    sharpness: tl.tensor,
    xy: tl.tensor,  # (B, K, X, Y), zero
    xz: tl.tensor,
    yz: tl.tensor,
    tail: tl.tensor,
    ALONG_RAY: tl.constexpr,
    X: tl.constexpr,
    Y: tl.constexpr,
    Z: tl.constexpr,
    K: tl.constexpr,
    LANES: tl.constexpr,  # K, rounded up to a power of two
    BRICK: tl.constexpr,
) -> None:
    brick, volume = tl.program_id(0), tl.program_id(1)
    deep, high = (Y + BRICK - 1) // BRICK, (Z + BRICK - 1) // BRICK
    corner = bounds + 6 * volume
    left, last_i = tl.load(corner) + brick // (deep * high) * BRICK, tl.load(corner + 3)
    front, last_j = tl.load(corner + 1) + brick // high % deep * BRICK, tl.load(corner + 4)
    if (left > last_i) | (front > last_j):
        return
    # Triton 3.8 spreads the last axes over a warp. With the joints first, a thread has many joints
    # of few voxels, and projects only those voxels.
    joint = tl.arange(0, LANES)[:, None, None, None]
    i = left + tl.arange(0, BRICK)[None, :, None, None]
    j = front + tl.arange(0, BRICK)[None, None, :, None]
    k = brick % high * BRICK + tl.arange(0, BRICK)[None, None, None, :]
    within = (i <= last_i) & (j <= last_j) & (k < Z)

    total = tl.full((LANES, BRICK, BRICK, BRICK), 0.0, tl.float32)
    for pair in range(tl.load(first_pairs + volume), tl.load(first_pairs + volume + 1)):
        x = _affine(local + 12 * pair, i, j, k)
        y = _affine(local + 12 * pair + 4, i, j, k)
        z = _affine(local + 12 * pair + 8, i, j, k)
        intrinsics, inverse_z = matrices + 9 * pair, 1 / tl.maximum(z, 1e-6)
        u = (tl.load(intrinsics) * x + tl.load(intrinsics + 1) * y) * inverse_z + tl.load(
            intrinsics + 2
        )
        v = tl.load(intrinsics + 4) * y * inverse_z + tl.load(intrinsics + 5)
        width, height = tl.load(sizes + 2 * pair), tl.load(sizes + 2 * pair + 1)
        in_image = within & (z > 0) & (u >= 0) & (u < width - 1) & (v >= 0) & (v < height - 1)
        u, v = tl.where(in_image, u, 0.0), tl.where(in_image, v, 0.0)
        column, line = u.to(tl.int32), v.to(tl.int32)
        cell = tl.load(first_cells + pair) + (line * width + column) * _CELL
        depth = tl.sqrt(x * x + y * y + z * z) if ALONG_RAY else z

        largest = tl.full((LANES, BRICK, BRICK, BRICK), 0.0, tl.float32)
        for row in range(tl.load(first_rows + pair), tl.load(first_rows + pair + 1)):
            box = boxes + 4 * row
            inside = in_image & (u >= tl.load(box)) & (u <= tl.load(box + 2))
            inside = inside & (v >= tl.load(box + 1)) & (v <= tl.load(box + 3))
            if tl.max(inside.to(tl.int32)) > 0:
                own, wanted = row * K + tl.minimum(joint, K - 1), inside & (joint < K)
                first = cells + (cell + tl.load(channels + own))
                upper = _lerp(first, _CELL, u - column, wanted)
                lower = _lerp(first + width * _CELL, _CELL, u - column, wanted)
                residual = depth - tl.load(depths + own)
                exponent = -0.5 * residual * residual * tl.load(sharpness + own)
                decay = (1 - tail) * tl.exp(exponent) + tail * tl.exp(exponent * _TAIL_SHARPNESS)
                largest = tl.maximum(largest, (upper + (v - line) * (lower - upper)) * decay)
        total += largest

    cameras = tl.full((1, BRICK, BRICK, BRICK), 0.0, tl.float32)
    for camera in range(tl.load(first_cameras + volume), tl.load(first_cameras + volume + 1)):
        margin = _affine(frustums + 16 * camera, i, j, k)
        for side in tl.static_range(1, 4):
            margin = tl.minimum(margin, _affine(frustums + 16 * camera + 4 * side, i, j, k))
        cameras += (margin >= 0).to(tl.float32)
    mean = total * (1 / tl.maximum(cameras, 1.0))

    # Whatever lies outside the volume or its joints is still zero, and so is not written.
    plane = volume * K + joint
    top = tl.max(mean, 3, keep_dims=True)
    tl.atomic_max(xy + (plane * X + i) * Y + j, top, top > 0, sem="relaxed")
    top = tl.max(mean, 2, keep_dims=True)
    tl.atomic_max(xz + (plane * X + i) * Z + k, top, top > 0, sem="relaxed")
    top = tl.max(mean, 1, keep_dims=True)
    tl.atomic_max(yz + (plane * Y + j) * Z + k, top, top > 0, sem="relaxed")
