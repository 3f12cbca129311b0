"""The Gauss-Newton system of a fit: a banded matrix, with a border for what all frames share.

Every term is stated on the model's points or on its coordinates. The points' Jacobian then carries
them to the unknowns, which are ordered by frame. Each frame is tied to two on either side.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from kinevox.body import banded
from kinevox.body.model import CARRIERS, COORDINATE_NAMES, COORDINATE_SEGMENTS, PATHS, POINTS
from kinevox.core.arrays import Floats
from kinevox.core.jit import long_kernel
from kinevox.core.skeleton import SEGMENTS

# The hands and the forearms' twist move no point, so the prior alone decides them.
FITTED = np.array(
    [i for i, name in enumerate(COORDINATE_NAMES) if "hand" not in name and "pronation" not in name]
)
# A frame's unknowns: the pelvis's shift, its rotation about its own axes, and those coordinates.
SHIFT, ROTATIONS, UNKNOWNS = slice(3), slice(3, None), 6 + len(FITTED)
_SEGMENT_OF = np.concatenate([np.zeros(6, int), COORDINATE_SEGMENTS[FITTED]])
# For each point, the unknowns that move it, and how many those are.
_MOVES = PATHS[CARRIERS[SEGMENTS:]][:, _SEGMENT_OF] > 0
_CHAINS, _LENGTHS = np.argsort(~_MOVES, axis=1, kind="stable"), _MOVES.sum(1)
_LONGEST = int(_LENGTHS.max())


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The blocks are so small that BLAS's own threads would double a fit's time.

    The limit is the whole process's, so it goes around work that is spread, and not inside it.
    """
    with _thread_pools().limit(limits=1, user_api="blas"):
        yield


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController  # here, as training does without it

    return ThreadpoolController()


@dataclass(frozen=True, eq=False)
class Quadratic:
    """A cost's gradient and Gauss-Newton Hessian in T frames of K values, which terms add to."""

    gradient: Floats  # (T, K, ...)
    bands: Floats  # (3, T, K): each value's weight with itself 0, 1 and 2 frames later

    @classmethod
    def zeros(cls, *shape: int) -> "Quadratic":
        return cls(np.zeros(shape), np.zeros((3, *shape[:2])))

    def add_difference(self, stencil: Floats, weight: Floats, residual: Floats) -> None:
        """A penalty (T', K) on a finite difference (2 or 3, T') whose value is the `residual`."""
        count = len(weight)
        pull = residual * weight.reshape(*weight.shape, *[1] * (residual.ndim - 2))
        for i, own in enumerate(stencil):
            self.gradient[i : i + count] += own.reshape(-1, *[1] * (pull.ndim - 1)) * pull
            for lag, other in enumerate(stencil[i:]):
                self.bands[lag, i : i + count] += (own * other)[:, None] * weight

    def times(self, values: Floats) -> Floats:
        """The Hessian's bands times values (T, K, 3, G)."""
        bands = self.bands[..., None, None]
        product = bands[0] * values
        for lag in (1, 2):
            product[:-lag] += bands[lag, :-lag] * values[lag:]
            product[lag:] += bands[lag, :-lag] * values[:-lag]
        return product


@dataclass(frozen=True, eq=False)
class System:
    """All the terms of one iteration."""

    points: Quadratic  # (T, 27, 3)
    absolute: Floats  # (T, 27, 3, 3) information on each point's place in the world
    relative: Floats  # (T, 27, 3, 3) and on its place from the pelvis
    unknowns: Quadratic  # (T, UNKNOWNS)

    @classmethod
    def zeros(cls, frames: int) -> "System":
        absolute, relative = np.zeros((2, frames, POINTS, 3, 3))
        points, unknowns = Quadratic.zeros(frames, POINTS, 3), Quadratic.zeros(frames, UNKNOWNS)
        return cls(points, absolute, relative, unknowns)


@dataclass(frozen=True, eq=False)
class Factorisation:
    """The Cholesky factor of a system's matrix."""

    jacobian: Floats  # (T, 27, 3, longest chain)
    factor: Floats

    @classmethod
    def of(cls, system: System, places: Floats, axes: Floats) -> "Factorisation":
        """`places` (T, 48, 3) as from `from_pelvis`, and the `axes` (T, UNKNOWNS - 3, 3)."""
        jacobian = np.empty((len(places), POINTS, 3, _LONGEST))
        matrix = np.zeros((len(places) * UNKNOWNS, min(len(places), 3) * UNKNOWNS))
        _differentiate(places, axes, jacobian)
        weights = system.absolute, system.relative, system.points.bands, system.unknowns.bands
        _assemble(jacobian, *weights, matrix)
        banded.factorise(matrix)
        return cls(jacobian, matrix)

    def on_unknowns(self, values: Floats) -> Floats:
        """The transposed Jacobian times values (T, 27, 3, G): (T, UNKNOWNS, G)."""
        product = np.zeros((len(values), UNKNOWNS, values.shape[-1]))
        _transposed_product(self.jacobian, np.ascontiguousarray(values), product)
        return product

    def forward(self, values: Floats) -> Floats:
        """Forward substitution of values (T, UNKNOWNS, G): (T * UNKNOWNS, G)."""
        flat = values.reshape(-1, values.shape[-1])
        return banded.substitute(self.factor, flat, transposed=False)

    def back(self, column: Floats) -> Floats:
        """Back substitution of one such column, which completes its solution (T, UNKNOWNS)."""
        solved = banded.substitute(self.factor, column[:, None], transposed=True)
        return solved.reshape(-1, UNKNOWNS)


@long_kernel
def _differentiate(places: Floats, axes: Floats, jacobian: Floats) -> None:
    for t in range(len(places)):
        for p in range(POINTS):
            for i in range(3):
                for j in range(3):
                    jacobian[t, p, i, j] = i == j
            for link in range(3, _LENGTHS[p]):
                unknown = _CHAINS[p, link]
                point, centre = places[t, SEGMENTS + p], places[t, _SEGMENT_OF[unknown]]
                for i in range(3):
                    j, k = (i + 1) % 3, (i + 2) % 3
                    jacobian[t, p, i, link] = axes[t, unknown - 3, j] * (
                        point[k] - centre[k]
                    ) - axes[t, unknown - 3, k] * (point[j] - centre[j])


@long_kernel
def _assemble(
    jacobian: Floats,
    absolute: Floats,
    relative: Floats,
    point_bands: Floats,
    bands: Floats,
    matrix: Floats,  # a row for each unknown: its column of the matrix, from the diagonal down
) -> None:
    count, weighted = len(jacobian), np.empty(3)
    for t in range(count):
        for lag in range(min(3, count - t)):
            for unknown in range(UNKNOWNS):
                matrix[t * UNKNOWNS + unknown, lag * UNKNOWNS] += bands[lag, t, unknown]
            for p in range(POINTS):
                if lag and point_bands[lag, t, p] == 0:
                    continue
                own, later = jacobian[t, p], jacobian[t + lag, p]
                for a in range(_LENGTHS[p]):
                    for i in range(3):
                        weighted[i] = point_bands[lag, t, p] * own[i, a]
                        for j in range(0 if lag else 3):
                            weight = absolute[t, p, i, j] + (a >= 3) * relative[t, p, i, j]
                            weighted[i] += weight * own[j, a]
                    x, y, z = weighted[0], weighted[1], weighted[2]
                    row, start = t * UNKNOWNS + _CHAINS[p, a], lag * UNKNOWNS - _CHAINS[p, a]
                    for b in range(0 if lag else a, _LENGTHS[p]):
                        value = x * later[0, b] + y * later[1, b] + z * later[2, b]
                        matrix[row, np.uint64(start + _CHAINS[p, b])] += value


@long_kernel
def _transposed_product(jacobian: Floats, values: Floats, product: Floats) -> None:
    for t in range(len(jacobian)):
        for p in range(POINTS):
            for link in range(_LENGTHS[p]):
                for i in range(3):
                    for g in range(values.shape[3]):
                        product[t, _CHAINS[p, link], g] += (
                            jacobian[t, p, i, link] * values[t, p, i, g]
                        )
