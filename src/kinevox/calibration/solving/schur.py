"""Levenberg-Marquardt for a few shared unknowns and many small blocks, by the Schur complement."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from kinevox.core.arrays import Floats, Ints

State = TypeVar("State")

_FIRST_DAMPING, _LEAST_DAMPING, _MOST_DAMPING = 1e-4, 1e-9, 1e4
_RIDGE = 1e-6  # holds unknowns that nothing measures, such as the place of the whole world
_ROUNDING = 1e-12  # a damping that keeps a block positive definite in floating point


@dataclass(frozen=True, eq=False)
class NormalEquations:
    """Gauss-Newton's normal equations for G shared unknowns and N blocks of B."""

    shared: Floats  # (G, G)
    shared_gradient: Floats  # (G,)
    blocks: Floats  # (N, B, B)
    block_gradient: Floats  # (N, B)
    # (N, B, C + K): with the first C of the shared unknowns, and with K more that differ by block.
    coupling: Floats
    touched: Ints  # (N, K) which those are

    def step(self, damping: float) -> tuple[Floats, Floats]:
        """For the shared unknowns (G,) and for the blocks (N, B)."""
        matrix, gradient, whitening, sides = self._reduced(damping)
        shared = -np.linalg.solve(matrix, gradient)
        whitened = sides[..., -1] + np.matvec(sides[..., :-1], shared[self._columns])
        return shared, -np.vecmat(whitened, whitening)

    def covariance(self) -> Floats:
        """(G, G). It means something only for what does not change as the whole world moves."""
        return np.linalg.inv(self._reduced(0)[0])

    @cached_property
    def _columns(self) -> Ints:
        """(N, C + K): the shared unknown of each column of the `coupling`."""
        common = np.arange(self.coupling.shape[2] - self.touched.shape[1])
        return np.hstack([np.tile(common, (len(self.touched), 1)), self.touched])

    def _reduced(self, damping: float) -> tuple[Floats, Floats, Floats, Floats]:
        """The reduced system. Also each block's whitening, and its coupling and gradient by it."""
        whitening = _inverse_factors(_damped(self.blocks, max(damping, _ROUNDING)))
        sides = whitening @ np.dstack([self.coupling, self.block_gradient])
        size, common = len(self.shared), self.coupling.shape[2] - self.touched.shape[1]
        # What all the blocks touch is summed by one product, and only the rest is scattered.
        rows = sides.reshape(-1, sides.shape[2])[:, :common]
        own = sides[..., common:-1].mT @ sides[..., :-1]
        taken = summed(own, self.touched, self._columns, size)
        taken[:common] = taken[:, :common].T
        taken[:common, :common] = rows.T @ rows
        pulls = sides[..., -1:].mT @ sides[..., :-1]
        gradient = self.shared_gradient - np.bincount(self._columns.ravel(), pulls.ravel(), size)
        return _damped(self.shared, damping) - taken, gradient, whitening, sides


def summed(parts: Floats, rows: Ints, columns: Ints, size: int) -> Floats:
    """Matrices (N, R, C) over the unknowns (N, R) and (N, C), added into one (size, size)."""
    cells = rows[:, :, None] * size + columns[:, None]
    return np.bincount(cells.ravel(), parts.ravel(), size * size).reshape(size, size).astype(float)


def minimise(
    state: State,
    cost: Callable[[State], float],
    linearise: Callable[[State], NormalEquations],
    stepped: Callable[[State, Floats, Floats], State],
    iterations: int,
    tolerance: float,
) -> tuple[State, NormalEquations]:
    """Steps until one gains less than the share `tolerance`. Also gives the last equations."""
    damping, lowest = _FIRST_DAMPING, cost(state)
    for _ in range(iterations):
        equations, before = linearise(state), lowest
        while lowest == before and damping < _MOST_DAMPING:
            tried = stepped(state, *equations.step(damping))
            if (reached := cost(tried)) < lowest:
                state, lowest, damping = tried, reached, max(damping / 10, _LEAST_DAMPING)
            else:
                damping *= 30
        if before - lowest <= tolerance * before:
            break
    return state, equations


def _inverse_factors(matrices: Floats) -> Floats:
    """Overwrites C-ordered doubles with the inverses of their lower Cholesky factors.

    That takes less than half as long as NumPy's batched inverse.
    """
    for matrix in matrices.mT:  # which LAPACK takes without a copy
        dtrtri(dpotrf(matrix, overwrite_a=True)[0], overwrite_c=True)
    return matrices


def _damped(matrices: Floats, damping: float) -> Floats:
    damped = np.array(matrices, float, order="C")
    diagonal = np.einsum("...ii->...i", damped)
    diagonal += damping * diagonal + _RIDGE
    return damped
