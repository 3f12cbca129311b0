"""Finds the cameras that contradict the rest, and why."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from kinevox.calibration.consistency import FEW_VIEWS, Consistency
from kinevox.calibration.diagnostics import faults
from kinevox.calibration.diagnostics.faults import Fault
from kinevox.calibration.diagnostics.hypotheses import (
    REACH_S,
    Hypothesis,
    best_hypothesis,
    gains_by_a_shift,
    offset_hypotheses,
    pose_hypotheses,
    twist_hypotheses,
)
from kinevox.calibration.diagnostics.isolation import (
    PART_FRAMES,
    isolate_faults,
    typical_residual,
    worst_camera,
)
from kinevox.calibration.lifting import LiftedView
from kinevox.calibration.sampling import Sample, head_counts, in_one_view, shared_frames, spread
from kinevox.calibration.world.levelling import estimate_tilt
from kinevox.core.arrays import Floats
from kinevox.core.rig import Rig
from kinevox.geometry.lifting import DepthModel

# The cameras are compared at this many moments, and again this much later.
_MOMENTS, _PROBE_S = 32, 0.1
_SIGHTINGS_FOR_UP = 8
# Below these scores, with its best partner or with any, it is worth trying to repair a camera.
_LOW_BEST_SCORE, _LOW_SCORE = 0.42, 0.2


@dataclass(frozen=True)
class CameraResidual:
    """How far a camera's keypoints usually lie from the people as the other cameras have them."""

    metres: float
    pixels: float


@dataclass(frozen=True, eq=False)
class Health:
    """The faults, and the agreement of the cameras that are sound or could be put right."""

    faults: tuple[Fault, ...]
    agreement: Consistency
    misses: dict[str, CameraResidual]  # of each camera that could be compared, as it is calibrated


def diagnose(rig: Rig, sample: Sample, model: DepthModel, fps: float | None = None) -> Health:
    """For a rig of two or more cameras. With `fps`, the sample's frames follow on each other.

    Without it, a camera that is out of step cannot be told from one that was moved, so only swaps
    and inversions are reported.
    """
    health = _diagnose(rig, sample, model, fps, sparse=True)
    # A camera may share its people only with one that it has not been compared with.
    if len(rig) > FEW_VIEWS and (health.faults or len(health.agreement.figures) < len(rig)):
        return _diagnose(rig, sample, model, fps, sparse=False)
    return health


def _diagnose(
    rig: Rig, sample: Sample, model: DepthModel, fps: float | None, *, sparse: bool
) -> Health:
    probe = max(round(_PROBE_S * fps), 1) if fps else 0
    numbers, shared = head_counts(sample)[0], shared_frames(sample)
    moments = np.array(spread(shared, _MOMENTS), int)
    frames = np.intersect1d([moments, moments + probe], shared).astype(int)
    ups = [rough_up(rig, view, sample, model) for view in range(len(rig))]

    def figures(view: int, at: list[int]) -> LiftedView:
        return LiftedView.of(rig.cameras[view], ups[view], sample, view, at, model)

    @cache
    def throughout(view: int) -> LiftedView:
        reach = REACH_S * (fps or 0)
        near = np.searchsorted(frames, numbers - reach) < np.searchsorted(frames, numbers + reach)
        return figures(view, numbers[near].tolist())

    sampled = {view: figures(view, frames.tolist()) for view in range(len(rig))}
    agreement = Consistency(sampled, frames, sparse=sparse)
    misses = {
        own.camera.name: CameraResidual(
            miss, float(miss * own.camera.matrix[0, 0] / np.median(own.ranges))
        )
        for view, own in agreement.figures.items()
        if not np.isnan(miss := typical_residual(agreement, view))
    }
    repairs: list[Hypothesis] = []
    for _ in range(2 * len(rig)):
        scores = {view: agreement.scores(view).values() for view in agreement.figures}
        weak = {view for view in scores if max(scores[view]) < _LOW_BEST_SCORE}
        repair = None
        if (
            weak
            or min(map(min, scores.values())) < _LOW_SCORE
            or worst_camera(agreement) is not None
        ):
            repair = best_hypothesis(agreement, pose_hypotheses(agreement))
        if not repair and fps and len(frames) >= 2 * PART_FRAMES:
            untried = sorted(scores.keys() - {r.views[0] for r in repairs if r.fault.late_s})
            suspects = [v for v in untried if v in weak or gains_by_a_shift(agreement, v, probe)]
            repair = best_hypothesis(
                agreement, offset_hypotheses(agreement, suspects, throughout, fps)
            )
        if not repair:
            break
        repairs.append(repair)
        agreement = repair.agreement
    found, sound = isolate_faults(agreement)
    pair_disagrees = len(rig) == 2 and any(
        f.cause == "disagree" and f.seen_in == faults.ALWAYS for f in found
    )
    if pair_disagrees and (twist := best_hypothesis(agreement, twist_hypotheses(agreement))):
        found, sound = [twist.fault], twist.agreement
    # A repair that leaves its camera at fault was a coincidence.
    kept = [r.fault for r in repairs if all(view in sound.figures for view in r.views)]
    if fps:
        late = dict.fromkeys(rig.names, 0.0) | {f.cameras[0]: f.late_s for f in kept if f.late_s}
        kept = [*(f for f in kept if not f.late_s), *faults.sync_faults(late, fps), *found]
    return Health(tuple(kept), sound, misses)


def rough_up(rig: Rig, view: int, sample: Sample, model: DepthModel) -> Floats:
    """On the camera's own axes, and owing nothing to extrinsics that may be wrong."""
    own = in_one_view(sample, view, _SIGHTINGS_FOR_UP)
    return estimate_tilt(rig.cameras[view], own, model).up if len(own) else np.array([0.0, -1, 0])
