"""LAPACK's banded Cholesky factorisation, without the GIL, so that people are fitted in parallel.

SciPy's own wrappers of these routines hold it.
"""

import ctypes
from collections.abc import Callable
from functools import cache

import numpy as np
from numba.extending import get_cython_function_address

from kinevox.core.arrays import Floats


def factorise(matrix: Floats) -> None:
    """In place. Each of the rows (N, width) is a column of the matrix, from the diagonal down."""
    count, width = matrix.shape
    _call("dpbtrf", b"L", count, width - 1, matrix, width)


def substitute(factor: Floats, values: Floats, *, transposed: bool) -> Floats:
    """The inverse of that lower factor, or of its transpose, times values (N, G)."""
    (count, width), columns = factor.shape, np.array(values.T, float, order="C")
    sizes, direction = (count, width - 1, len(columns)), b"T" if transposed else b"N"
    _call("dtbtrs", b"L", direction, b"N", *sizes, factor, width, columns, count)
    return columns.T


def _call(name: str, *arguments: bytes | int | Floats) -> None:
    """Fortran takes everything by reference, and the status last."""
    status = np.zeros(1, np.intc)
    arrays = [np.array(a, np.intc if isinstance(a, int) else None, copy=None) for a in arguments]
    assert all(array.flags.c_contiguous for array in arrays)
    _routine(name, len(arrays) + 1)(*(array.ctypes.data for array in [*arrays, status]))
    if status[0]:
        raise np.linalg.LinAlgError(f"{name} failed with status {status[0]}")


@cache
def _routine(name: str, arguments: int) -> Callable[..., None]:
    address = get_cython_function_address("scipy.linalg.cython_lapack", name)
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * arguments)(address)
