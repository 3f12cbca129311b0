"""Levenberg-Marquardt for a few shared unknowns and many small blocks, by the Schur complement."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from kinevox.core.arrays import Floats, Ints

State = TypeVar("State")

_FIRST_DAMPING, _LEAST_DAMPING, _MOST_DAMPING = 1e-4, 1e-9, 1e4
_RIDGE = 1e-6  # holds unknowns that nothing measures, such as the place of the whole world


@dataclass(frozen=True, eq=False)
class NormalEquations:
    """Gauss-Newton's normal equations for G shared unknowns and N blocks of B."""

    shared: Floats  # (G, G)
    shared_gradient: Floats  # (G,)
    blocks: Floats  # (N, B, B)
    block_gradient: Floats  # (N, B)
    coupling: Floats  # (N, B, C) between a block and the shared unknowns that it touches
    touched: Ints  # (N, C) which those are

    def step(self, damping: float) -> tuple[Floats, Floats]:
        """For the shared unknowns (G,) and for the blocks (N, B)."""
        matrix, gradient, solved = self._reduced(damping)
        shared = -np.linalg.solve(matrix, gradient)
        return shared, -solved[..., -1] - (solved[..., :-1] @ shared[self.touched, None])[..., 0]

    def covariance(self) -> Floats:
        """(G, G). It means something only for what does not change as the whole world moves."""
        return np.linalg.inv(self._reduced(0)[0])

    def _reduced(self, damping: float) -> tuple[Floats, Floats, Floats]:
        sides = np.concatenate([self.coupling, self.block_gradient[..., None]], axis=2)
        solved = np.linalg.inv(_damped(self.blocks, damping)) @ sides
        taken = self.coupling.transpose(0, 2, 1) @ solved
        size = len(self.shared)
        matrix = _damped(self.shared, damping) - summed(taken[..., :-1], self.touched, size)
        gradient = np.bincount(self.touched.ravel(), taken[..., -1].ravel(), size)
        return matrix, self.shared_gradient - gradient, solved


def summed(parts: Floats, touched: Ints, size: int) -> Floats:
    """Matrices (N, C, C) over the unknowns `touched` (N, C), added into one (size, size)."""
    cells = touched[:, :, None] * size + touched[:, None]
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


def _damped(matrices: Floats, damping: float) -> Floats:
    damped = matrices.copy()
    diagonal = np.einsum("...ii->...i", damped)
    diagonal += damping * diagonal + _RIDGE
    return damped
