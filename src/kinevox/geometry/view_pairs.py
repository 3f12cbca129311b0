"""What the survey and the solver share in pairing two cameras' sightings."""

from collections.abc import Sequence
from itertools import combinations
from typing import TypeVar

import numpy as np
from numba.extending import register_jitable

from kinevox.core.arrays import Floats, Ints

FEW_VIEWS = 11  # up to this many, every pair costs no more than ten partners each

Values = TypeVar("Values", float, Floats)


def pairs_among(views: Sequence[int], *, sparse: bool) -> list[tuple[int, int]]:
    """All of them, or if `sparse` about ten for each view: neighbours, and ever further ones."""
    count, pairs = len(views), list(combinations(views, 2))
    if not sparse or count <= FEW_VIEWS:
        return pairs
    steps = np.geomspace(1, count // 2, FEW_VIEWS // 2).round().astype(int).tolist()
    kept = {(view, views[(at + step) % count]) for at, view in enumerate(views) for step in steps}
    return [pair for pair in pairs if pair in kept or pair[::-1] in kept]


def same_frame(first: Ints, second: Ints) -> tuple[Ints, Ints]:
    """Every pair of rows that share a frame number. The `second` numbers ascend."""
    start, stop = np.searchsorted(second, first), np.searchsorted(second, first, "right")
    rows = np.repeat(np.arange(len(first)), stop - start)
    return rows, start[rows] + np.arange(len(rows)) - np.searchsorted(rows, rows)


def least(values: Floats, groups: Ints, count: int | None = None) -> Floats:
    """The least value of each group, and infinity for a group with none."""
    lowest = np.full(groups.max(initial=0) + 1 if count is None else count, np.inf)
    np.minimum.at(lowest, groups, values)
    return lowest


@register_jitable
def triangulated_sizes(
    aa: Values, ab: Values, bb: Values, at: Values, bt: Values, alike: float
) -> tuple[Values, Values]:
    """The two sizes that bring a person's middles a and b together across the baseline t.

    It takes their dot products, in NumPy or in a kernel, and minimises the squared gap plus
    `alike` times the squared difference of the sizes.
    """
    aa, ab, bb = aa + alike, ab + alike, bb + alike
    determinant = aa * bb - ab * ab
    return (bb * at - ab * bt) / determinant, (ab * at - aa * bt) / determinant
