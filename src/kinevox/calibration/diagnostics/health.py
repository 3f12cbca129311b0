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
# Below these scores, with its best partner or with any, a camera's hypotheses are worth testing.
_LOW_BEST_SCORE, _LOW_SCORE = 0.42, 0.2


@dataclass(frozen=True)
class CameraResidual:
    """How far a camera's keypoints usually lie from the people as the other cameras have them."""

    metres: float
    pixels: float


@dataclass(frozen=True, eq=False)
class Health:
    """The faults, and the consistency of the cameras that are good or could be corrected."""

    faults: tuple[Fault, ...]
    consistency: Consistency
    residuals: dict[str, CameraResidual]  # of each camera that could be compared, as calibrated


def diagnose(rig: Rig, sample: Sample, model: DepthModel, fps: float | None = None) -> Health:
    """For a rig of two or more cameras. With `fps`, the sample's frames follow on each other.

    Without it, a camera with a time offset cannot be told from one that was moved, so only swaps
    and inversions are reported.
    """
    health = _diagnose(rig, sample, model, fps, sparse=True)
    # A camera may share its people only with one that it has not been compared with.
    if len(rig) > FEW_VIEWS and (health.faults or len(health.consistency.lifted) < len(rig)):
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

    def lifted(view: int, at: list[int]) -> LiftedView:
        return LiftedView.of(rig.cameras[view], ups[view], sample, view, at, model)

    @cache
    def throughout(view: int) -> LiftedView:
        reach = REACH_S * (fps or 0)
        near = np.searchsorted(frames, numbers - reach) < np.searchsorted(frames, numbers + reach)
        return lifted(view, numbers[near].tolist())

    sampled = {view: lifted(view, frames.tolist()) for view in range(len(rig))}
    consistency = Consistency(sampled, frames, sparse=sparse)
    residuals = {
        own.camera.name: CameraResidual(
            residual, float(residual * own.camera.matrix[0, 0] / np.median(own.ranges))
        )
        for view, own in consistency.lifted.items()
        if not np.isnan(residual := typical_residual(consistency, view))
    }
    accepted: list[Hypothesis] = []
    for _ in range(2 * len(rig)):
        scores = {view: consistency.scores(view).values() for view in consistency.lifted}
        weak = {view for view in scores if max(scores[view]) < _LOW_BEST_SCORE}
        hypothesis = None
        if (
            weak
            or min(map(min, scores.values())) < _LOW_SCORE
            or worst_camera(consistency) is not None
        ):
            hypothesis = best_hypothesis(consistency, pose_hypotheses(consistency))
        if not hypothesis and fps and len(frames) >= 2 * PART_FRAMES:
            untried = sorted(scores.keys() - {r.views[0] for r in accepted if r.fault.offset_s})
            suspects = [v for v in untried if v in weak or gains_by_a_shift(consistency, v, probe)]
            hypothesis = best_hypothesis(
                consistency, offset_hypotheses(consistency, suspects, throughout, fps)
            )
        if not hypothesis:
            break
        accepted.append(hypothesis)
        consistency = hypothesis.consistency
    found, good = isolate_faults(consistency)
    pair_disagrees = len(rig) == 2 and any(
        f.cause == "disagree" and f.seen_in == faults.ALWAYS for f in found
    )
    if pair_disagrees and (twist := best_hypothesis(consistency, twist_hypotheses(consistency))):
        found, good = [twist.fault], twist.consistency
    # A hypothesis that leaves its camera at fault was a coincidence.
    kept = [r.fault for r in accepted if all(view in good.lifted for view in r.views)]
    if fps:
        shifted = {f.cameras[0]: f.offset_s for f in kept if f.offset_s}
        offsets = dict.fromkeys(rig.names, 0.0) | shifted
        kept = [*(f for f in kept if not f.offset_s), *faults.sync_faults(offsets, fps), *found]
    return Health(tuple(kept), good, residuals)


def rough_up(rig: Rig, view: int, sample: Sample, model: DepthModel) -> Floats:
    """On the camera's own axes, and owing nothing to extrinsics that may be wrong."""
    own = in_one_view(sample, view, _SIGHTINGS_FOR_UP)
    return estimate_tilt(rig.cameras[view], own, model).up if len(own) else np.array([0.0, -1, 0])
