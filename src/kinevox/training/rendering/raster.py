"""A z-buffer for batches of small triangles."""

from dataclasses import dataclass

import torch
from torch import Tensor

_NEAREST_M = 0.15
_DEPTH_STEPS_PER_M = 10_000
_EMPTY = torch.iinfo(torch.int64).max


@dataclass(frozen=True, eq=False)
class Fragments:
    """The pixels that a triangle covers, each with the nearest one."""

    pixel: Tensor  # (N,) into the flattened (images, height, width)
    triangle: Tensor  # (N,)
    weights: Tensor  # (N, 3) of the triangle's corners


def rasterise(corners: Tensor, image_index: Tensor, shape: tuple[int, int, int]) -> Fragments:
    """Triangles (T, 3, 3) as x and y in pixels and depth in metres, each in a `image_index` (T,).

    `shape` is images, height and width. Triangles that face away are left out.
    """
    count, height, width = shape
    a, b, c = corners.unbind(1)
    ab, ac = b - a, c - a
    area = ab[:, 0] * ac[:, 1] - ab[:, 1] * ac[:, 0]
    least = torch.minimum(torch.minimum(a, b), c)
    low = least[:, :2].ceil().clamp(min=0)
    high = torch.maximum(torch.maximum(a, b), c)[:, :2].floor()
    span = torch.minimum(high, high.new_tensor([width - 1, height - 1])) - low + 1
    drawn = (area < 0) & (least[:, 2] > _NEAREST_M) & (span[:, 0] > 0) & (span[:, 1] > 0)
    (kept,) = drawn.nonzero(as_tuple=True)
    a, ab, ac, area, low, span = (part[kept] for part in (a, ab, ac, area, low, span))

    # Every pixel of each triangle's bounding box is a candidate.
    sizes = (span[:, 0] * span[:, 1]).long()
    owner = torch.repeat_interleave(sizes)
    number = torch.arange(len(owner), device=owner.device) - (sizes.cumsum(0) - sizes)[owner]
    slopes = torch.stack([ac[:, 1], -ac[:, 0], -ab[:, 1], ab[:, 0]], 1) / area[:, None]
    table = torch.cat([span[:, :1], low - a[:, :2], slopes], 1).index_select(0, owner)
    columns, x, y, bx, by, cx, cy = table.unbind(1)
    row = ((number + 0.5) / columns).floor()
    column = number - row * columns
    x, y = x + column, y + row
    of_b, of_c = bx * x + by * y, cx * x + cy * y
    (inside,) = ((of_b >= 0) & (of_c >= 0) & (of_b + of_c <= 1)).nonzero(as_tuple=True)
    owner, of_b, of_c, row, column = (part[inside] for part in (owner, of_b, of_c, row, column))

    first = (image_index[kept] * height + low[:, 1].long()) * width + low[:, 0].long()
    pixel = first[owner] + (row * width + column).long()
    depth = a[:, 2][owner] + of_b * ab[:, 2][owner] + of_c * ac[:, 2][owner]
    # The candidate's number is packed below its depth, so the least key names it.
    keys = (depth * _DEPTH_STEPS_PER_M).long() << 32 | torch.arange(len(pixel), device=pixel.device)
    nearest = keys.new_full((count * height * width,), _EMPTY).scatter_reduce_(
        0, pixel, keys, "amin"
    )
    (won,) = (nearest[pixel] == keys).nonzero(as_tuple=True)
    of_b, of_c = of_b[won], of_c[won]
    return Fragments(pixel[won], kept[owner[won]], torch.stack([1 - of_b - of_c, of_b, of_c], 1))
