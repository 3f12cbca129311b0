"""What the Numba kernels share."""

import logging
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.extending import register_jitable

from kinevox.core.arrays import Floats

Function = TypeVar("Function", bound=Callable[..., Any])
Values = TypeVar("Values", float, Floats)
_RELAXED = {"contract", "reassoc", "arcp", "nsz"}


class _FirstRun(event.Listener):
    """Explains the pause while kernels compile."""

    said = False

    def on_start(self, _: event.Event) -> None:
        if not self.said:
            self.said = True
            logging.getLogger("kinevox").info("Compiling for this machine. Later runs skip this.")

    def on_end(self, _: event.Event) -> None:
        pass


event.register("numba:compile", _FirstRun())


def kernel(function: Function) -> Function:
    """Compile once and cache on disk. NaN and infinity keep their meaning, as in NumPy."""
    return _compiled(function, nogil=False)


def long_kernel(function: Function) -> Function:
    """A kernel that lets other threads run. A short one would lose more in taking the GIL back."""
    return _compiled(function, nogil=True)


def jitable(function: Function) -> Function:
    """A function that kernels can call, and that runs as plain NumPy everywhere else."""
    return register_jitable(fastmath=_RELAXED, error_model="numpy")(function)


def _compiled(function: Function, *, nogil: bool) -> Function:
    compiler = partial(numba.njit, nogil=nogil, fastmath=_RELAXED, error_model="numpy")
    try:
        return cast(Function, compiler(cache=True)(function))
    except RuntimeError:  # neither the install nor the user's cache can be written
        return cast(Function, compiler()(function))


@kernel
def solve3(matrix: Floats, x: float, y: float, z: float) -> tuple[float, float, float]:
    """Solve a symmetric (3, 3) system inside a kernel, without the overhead of LAPACK."""
    a, b, c = matrix[0, 0], matrix[0, 1], matrix[0, 2]
    d, e, f = matrix[1, 1], matrix[1, 2], matrix[2, 2]
    xx, xy, xz = d * f - e * e, c * e - b * f, b * e - c * d
    yy, yz, zz = a * f - c * c, b * c - a * e, a * d - b * b
    scale = 1 / (a * xx + b * xy + c * xz)
    return (
        scale * (xx * x + xy * y + xz * z),
        scale * (xy * x + yy * y + yz * z),
        scale * (xz * x + yz * y + zz * z),
    )


@kernel
def dot(a: Floats, b: Floats) -> float:
    """Of two vectors (3,), inside a kernel, without the overhead of BLAS."""
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@kernel
def distance(a: Floats, b: Floats) -> float:
    """Between two points (3,), inside a kernel, without making an array."""
    return np.sqrt((a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2 + (a[2] - b[2]) ** 2)
