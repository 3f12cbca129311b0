"""Skeletons over time, as the metrics compare them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from kinevox.core.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Skeletons:
    """One row is one person in one frame. A joint that is not known is NaN."""

    frame: Ints  # (N,)
    identity: Ints  # (N,)
    joints: Floats  # (N, K, 3) metres

    def __len__(self) -> int:
        return len(self.frame)


def errors_by_frame(truth: Skeletons, found: Skeletons) -> Iterator[tuple[Ints, Ints, Floats]]:
    """For each frame in order: the true rows, the found rows, and each pair's mean joint error.

    A joint counts if the truth has it, and one that was not found is infinitely far off.
    """
    frames = np.union1d(truth.frame, found.frame)
    for true_rows, found_rows in zip(_rows_in(truth, frames), _rows_in(found, frames), strict=True):
        true = truth.joints[true_rows, None]
        distance = np.nan_to_num(
            np.linalg.norm(true - found.joints[found_rows], axis=-1), nan=np.inf
        )
        known = np.isfinite(true).all(-1)
        yield true_rows, found_rows, np.where(known, distance, 0).sum(-1) / known.sum(-1)


def _rows_in(skeletons: Skeletons, frames: Ints) -> Sequence[Ints]:
    order = np.argsort(skeletons.frame, kind="stable")
    return np.split(order, np.searchsorted(skeletons.frame[order], frames, side="right"))[:-1]
