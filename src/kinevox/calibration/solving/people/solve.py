"""A rig and its clocks from what each camera saw of the people."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kinevox.calibration.sampling import spread
from kinevox.calibration.solving import errors
from kinevox.calibration.solving.people.bundle_adjustment import Solution, adjust
from kinevox.calibration.solving.people.detection import ViewSightings
from kinevox.calibration.solving.people.lifting import LiftedPoses, lift, movement_m
from kinevox.calibration.solving.people.pose_graph import agreements, initial_rig, refine
from kinevox.calibration.solving.people.validation import split_half_error
from kinevox.calibration.solving.people.world_alignment import align_to_floor
from kinevox.calibration.solving.priors import Priors
from kinevox.calibration.solving.quality import Calibration, WorldSigmas, assess
from kinevox.calibration.solving.rig_state import RigState
from kinevox.calibration.world.levelling import estimate_tilt, levelled
from kinevox.core.arrays import Floats, unit
from kinevox.core.camera import Camera
from kinevox.core.rig import Rig
from kinevox.geometry.lifting import DepthModel

_LEAST_SEEN_S = 0.5
_LEAST_MOVEMENT_M = 0.08  # a treadmill gives 0.2, and a poor detector 0.05 for someone at rest
_TILT_SIGHTINGS = 64
# Metres of error that each round of matching allows for, from the spanning tree to the last.
_ROUGH_SLACKS_M, _FINE_SLACKS_M = (0.15, 0.05), (0.02, 0.0)
# Distortion is kept if it brings the median reprojection error below this share of a pinhole's.
_DISTORTION_GAIN, _ITERATIONS = 0.95, 12
# Poses are lifted through the latest lenses until no more distortion than this is left in them.
_MOST_LIFTS, _SETTLED_BARREL = 4, 0.05


def solve_rig(
    detected: Sequence[ViewSightings],
    initial: Sequence[Camera],
    priors: Priors,
    depth: DepthModel,
    height: float | None = None,
) -> Calibration:
    """The intrinsics of `initial` are first guesses, unless the priors say that they are known."""
    views = _lift_views(detected, initial, priors, depth)
    layout, priors = initial_rig(views, priors)
    solution, cameras = refine(views, layout, priors, _ROUGH_SLACKS_M), list(initial)
    for _ in range(_MOST_LIFTS):
        # Told the true tilts and intrinsics, the depth network gives better poses to match.
        layout = _grounded(views, solution, height)[0]
        cameras = _cameras(layout, cameras)
        views = [lift(*pair, depth, priors.tick_s) for pair in zip(detected, cameras, strict=True)]
        priors = priors.zoomed(layout.zoom)
        solution = refine(views, RigState.of(cameras, layout.lag), priors, _FINE_SLACKS_M)
        if priors.usual_zoom is not None and not priors.distorting:
            solution, priors = _with_any_distortion(views, solution, priors)
        if np.abs(solution.layout.barrel).max() < _SETTLED_BARREL:
            break
    layout, tilt_sigma = _grounded(views, solution, height)
    rig, agreed = Rig(tuple(_cameras(layout, cameras))), agreements(views, layout)
    sigmas = WorldSigmas(tilt_sigma, split_half_error(views, solution, priors))
    return Calibration(rig, assess(rig, solution, agreed, priors, height, sigmas))


def _with_any_distortion(
    views: Sequence[LiftedPoses], pinhole: Solution, priors: Priors
) -> tuple[Solution, Priors]:
    """The lenses stay pinholes unless distortion fits clearly better."""
    distorting = replace(priors, distorting=True)
    found = adjust(views, pinhole.bundle, pinhole.layout, distorting, _ITERATIONS)
    before, after = (np.median(each.error_px[each.seen]) for each in (pinhole, found))
    return (found, distorting) if after < _DISTORTION_GAIN * before else (pinhole, priors)


def _cameras(layout: RigState, initial: Sequence[Camera]) -> list[Camera]:
    try:
        return [layout.camera(*pair) for pair in enumerate(initial)]
    except ValueError as error:
        raise errors.unknown_lens([camera.name for camera in initial]) from error


def solve_lags(
    detected: Sequence[ViewSightings], cameras: Sequence[Camera], priors: Priors, depth: DepthModel
) -> Floats:
    """(V,) in ticks. The cameras' places are used if the priors hold them."""
    views = _lift_views(detected, cameras, priors, depth)
    layout, priors = initial_rig(views, priors)
    return refine(views, layout, priors, (*_ROUGH_SLACKS_M, 0.0)).layout.lag


def _lift_views(
    detected: Sequence[ViewSightings], cameras: Sequence[Camera], priors: Priors, depth: DepthModel
) -> list[LiftedPoses]:
    named = list(zip(detected, cameras, strict=True))
    least = _LEAST_SEEN_S / priors.tick_s
    if blind := [camera.name for own, camera in named if len(np.unique(own.tick)) < least]:
        raise errors.nobody(blind)
    views = []
    for own, camera in named:
        if priors.poses is None:
            some = own.sightings[np.array(spread(range(len(own.tick)), _TILT_SIGHTINGS))]
            camera = levelled(camera, estimate_tilt(camera, some, depth).up)
        views.append(lift(own, camera, depth, priors.tick_s))
    # One camera may see little of a movement that another sees well, as from before a treadmill.
    if max(movement_m(view, priors.tick_s) for view in views) < _LEAST_MOVEMENT_M:
        raise errors.no_movement([camera.name for camera in cameras])
    return views


def _grounded(
    views: Sequence[LiftedPoses], solution: Solution, height: float | None
) -> tuple[RigState, float]:
    ups = np.array([view.camera.rotation[:, 2] for view in views])
    return align_to_floor(
        solution, unit(np.einsum("vi,vij->j", ups, solution.layout.rotation)), height
    )
