"""From a take's sightings to its cameras' corrections."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from kinevox.calibration.diagnostics.faults import ALWAYS
from kinevox.calibration.refinement.changes import Stretch, stretches
from kinevox.calibration.refinement.corrections import Correction
from kinevox.calibration.refinement.excerpt import SightedTake
from kinevox.calibration.sampling import Sample
from kinevox.calibration.solving.rig_state import RigState
from kinevox.calibration.world.levelling import levelled
from kinevox.core.arrays import Floats
from kinevox.core.camera import Camera
from kinevox.core.rig import Rig
from kinevox.geometry.lifting import DepthModel

# A larger rig is refined in interleaved groups, as the cost grows with the square of their size.
_MOST_TOGETHER = 12


def refine(
    rig: Rig,
    ups: Mapping[int, Floats],
    sample: Sample,
    model: DepthModel,
    fps: float,
    scale: float,
    lags: Floats,
) -> tuple[Correction, ...]:
    """Of the views in `ups`, which gives a rough up on each one's own axes.

    `scale` is about the metres in one of the rig's units, and `lags` (V,) are known beforehand.
    """
    found: list[Correction] = []
    groups = -(-len(ups) // _MOST_TOGETHER) if len(ups) > 1 else 0
    for views in (sorted(ups)[group::groups] for group in range(groups)):
        cameras = [rig.cameras[view] for view in views]
        level = [levelled(rig.cameras[view], ups[view]) for view in views]
        stated = RigState.of(cameras, lags[views])
        stated = replace(stated, translation=scale * stated.translation)
        parts = stretches(SightedTake(sample, views, level, model, fps), ALWAYS, stated)
        for index, view in enumerate(views):
            own = [*_pieces(parts, index, view, cameras[index], stated, scale)]
            found += own if own[1:] or own[0].lag or own[0].camera else []
    return tuple(found)


def _pieces(
    parts: Sequence[Stretch], index: int, view: int, camera: Camera, stated: RigState, scale: float
) -> Iterator[Correction]:
    """One for each stretch in which the camera at that `index` of the layouts was different."""
    starts, layouts = [0], [parts[0].layout[[index]]]
    for part in parts[1:]:
        old, new = layouts[-1], part.layout[[index]]
        if old.lag != new.lag or (old.rotation != new.rotation).any():
            starts.append(max(part.start - round(old.lag[0]), starts[-1] + 1))
            layouts.append(new)
    for (start, stop), own in zip(pairwise([*starts, ALWAYS.stop]), layouts, strict=True):
        posed = replace(camera, rotation=own.rotation[0], translation=own.translation[0] / scale)
        moved = not np.array_equal(own.rotation[0], stated.rotation[index])
        yield Correction(view, range(start, stop), float(own.lag[0]), posed if moved else None)
