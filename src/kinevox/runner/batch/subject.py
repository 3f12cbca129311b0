"""A subject who is measured once, in one result, and whose body other takes then share."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from kinevox.body.recovery import recover_proportions
from kinevox.core.errors import KinevoxError
from kinevox.core.skeleton import TORSO
from kinevox.formats.results.npz import is_result, read_npz
from kinevox.runner.options import Take

# A few micrometres, so that a rounding error makes no other run of a finished take.
_DECIMALS = 5


def subject_of(path: Path) -> tuple[float, ...]:
    """The proportions of a result's first track."""
    if not is_result(path):
        raise KinevoxError(f"{path} is not a result. Run it first, and give its .npz as subject.")
    result = read_npz(path, mapped=True)
    rows = np.flatnonzero(result.track == result.track.min(initial=np.iinfo(np.int64).max))
    rows = rows[np.isfinite(result.joints[rows][:, TORSO]).all((1, 2))]
    if not len(rows):
        raise KinevoxError(f"{path} holds nobody to measure. Give another trial as the subject.")
    proportions = recover_proportions(result.joints[rows].astype(float), result.rotations[rows])
    return tuple(proportions.round(_DECIMALS).tolist())


def with_subject(take: Take, proportions: tuple[float, ...]) -> Take:
    require_bodies(take)
    return replace(take, settings=replace(take.settings, proportions=proportions))


def require_bodies(take: Take) -> None:
    if take.settings.raw:
        raise KinevoxError("Raw joints belong to no body. Leave out --raw, or --subject.")
