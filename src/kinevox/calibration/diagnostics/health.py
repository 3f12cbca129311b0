"""Finds the cameras that contradict the rest, and why."""

from dataclasses import dataclass

import numpy as np

from kinevox.calibration.consistency import FEW_VIEWS, Consistency
from kinevox.calibration.diagnostics.faults import Fault
from kinevox.calibration.diagnostics.hypotheses import Hypothesis, best_hypothesis, pose_hypotheses
from kinevox.calibration.diagnostics.isolation import isolate_faults, typical_residual, worst_camera
from kinevox.calibration.lifting import LiftedView
from kinevox.calibration.sampling import Sample, in_one_view, shared_frames, spread
from kinevox.calibration.world.levelling import estimate_tilt
from kinevox.core.arrays import Floats
from kinevox.core.rig import Rig
from kinevox.geometry.lifting import DepthModel

MOMENTS = 48  # at which the cameras are compared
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
    ups: list[Floats]  # each camera's `rough_up`


def diagnose(rig: Rig, sample: Sample, model: DepthModel) -> Health:
    """For a rig of two or more cameras. One with a time offset passes for one that was moved."""
    health = _diagnose(rig, sample, model, sparse=True)
    # A camera may share its people only with one that it has not been compared with.
    if len(rig) > FEW_VIEWS and (health.faults or len(health.consistency.lifted) < len(rig)):
        return _diagnose(rig, sample, model, sparse=False)
    return health


def _diagnose(rig: Rig, sample: Sample, model: DepthModel, *, sparse: bool) -> Health:
    moments = spread(shared_frames(sample), MOMENTS)
    frames, ups = np.array(moments, int), [rough_up(rig, v, sample, model) for v in range(len(rig))]
    sampled = {
        view: LiftedView.of(camera, ups[view], sample, view, moments, model)
        for view, camera in enumerate(rig.cameras)
    }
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
        if not hypothesis:
            break
        accepted.append(hypothesis)
        consistency = hypothesis.consistency
    found, good = isolate_faults(consistency)
    # A hypothesis that leaves its camera at fault was a coincidence.
    kept = [r.fault for r in accepted if all(view in good.lifted for view in r.views)]
    return Health((*kept, *found), good, residuals, ups)


def rough_up(rig: Rig, view: int, sample: Sample, model: DepthModel) -> Floats:
    """On the camera's own axes, and owing nothing to extrinsics that may be wrong."""
    own = in_one_view(sample, view, _SIGHTINGS_FOR_UP)
    return estimate_tilt(rig.cameras[view], own, model).up if len(own) else np.array([0.0, -1, 0])
