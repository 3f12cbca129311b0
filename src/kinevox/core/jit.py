"""What the Numba kernels share."""

import logging
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.extending import register_jitable

from kinevox.core.arrays import Floats
from kinevox.core.waits import waiting

Function = TypeVar("Function", bound=Callable[..., Any])
Values = TypeVar("Values", float, Floats)
_RELAXED = {"contract", "reassoc", "arcp", "nsz"}
_kernels: list[Any] = []


class _QuickCache(FunctionCache):
    """Numba's own cache sets up the whole compiler before each load, 0.3 s in all.

    Compiled code needs only the runtime, and a compilation sets up the rest for itself.
    """

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)
        return None


class _Compiling(event.Listener):
    """Reports the wait while kernels compile. Numba compiles one at a time, callees included."""

    def __init__(self) -> None:
        self._outermost, self._wait, self._has_explained = None, ExitStack(), False

    def on_start(self, start: Any) -> None:
        if self._outermost or (own := start.data["dispatcher"]) not in _kernels:
            return
        if not self._has_explained:
            self._has_explained = True
            logging.getLogger("kinevox").info("Compiling for this machine. Later runs skip this.")
        self._outermost, done = own, sum(bool(each.signatures) for each in _kernels)
        self._wait.enter_context(waiting("Compiling kernels", done, len(_kernels)))

    def on_end(self, end: Any) -> None:
        if end.data["dispatcher"] is self._outermost:
            self._outermost = None
            self._wait.close()


event.register("numba:compile", _Compiling())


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
    options: Any = {"fastmath": _RELAXED, "error_model": "numpy", "no_cfunc_wrapper": True}
    compiled: Any = numba.njit(nogil=nogil, **options)(function)
    with suppress(RuntimeError):  # neither the install nor the user's cache can be written
        compiled._cache = _QuickCache(function)
    _kernels.append(compiled)
    return cast(Function, compiled)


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
