"""Finds and reads a data set's files. Call the readers inside `reading`, which names the file."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import loadmat

from kinevox.core.errors import KinevoxError
from kinevox.core.extras import needs_extra


def first_below(root: Path, pattern: str, depth: int = 1) -> Path | None:
    """A match in `root`, or else inside the folders that archives wrap their contents in."""
    matches = (sorted(root.glob("*/" * level + pattern)) for level in range(depth + 1))
    return next((found[0] for found in matches if found), None)


def present(root: Path, expected: Sequence[Path], what: str) -> list[Path]:
    """Those of a split's files or folders that exist. A partial split gets a warning."""
    exists = [path.exists() for path in expected]
    if not all(exists):
        example = expected[exists.index(False)]
        if not any(exists):
            raise KinevoxError(
                f"{root} has none of the {what}, such as {example}. Download and unpack them."
            )
        warnings.warn(
            f"{root} lacks {exists.count(False)} of the {len(expected)} {what}, such as {example}. "
            "They are left out, so scores will not compare with published ones.",
            stacklevel=2,
        )
    return [path for path, there in zip(expected, exists, strict=True) if there]


def read_mat(path: Path, name: str) -> Any:
    """A variable from MATLAB before 7.3, with structs as objects and no axes of length one."""
    with _decoding(path):
        variables = loadmat(path, variable_names=[name], squeeze_me=True, struct_as_record=False)
    return variables[name]


def read_hdf5(path: Path, name: str) -> np.ndarray:
    """A variable from MATLAB 7.3, with its axes in reverse order."""
    needs_extra("train", f"Reading {path}", "h5py")
    with _decoding(path):
        import h5py

        with h5py.File(path) as file:
            return np.asarray(file[name])


def read_cdf(path: Path, name: str) -> np.ndarray:
    """A variable in NASA's Common Data Format."""
    needs_extra("train", f"Reading {path}", "cdflib")
    with _decoding(path):
        import cdflib

        return np.asarray(cdflib.CDF(path).varget(name))


@contextmanager
def _decoding(path: Path) -> Iterator[None]:
    path.open("rb").close()  # so that a missing permission is not taken for damage
    try:
        yield
    except Exception as error:  # these libraries have no error type of their own for damage
        raise ValueError(f"it is cut short, damaged or of another format ({error})") from error
