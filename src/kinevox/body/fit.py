"""Fits the kinematic model to a person's keypoints over a window of frames.

It is iteratively reweighted Gauss-Newton on the terms of `terms`, from the motion prior's pose.
The subject's own parameters can be solved for too, by the Schur complement.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from kinevox.body import terms
from kinevox.body.evidence import Evidence
from kinevox.body.gauss_newton import Iteration
from kinevox.body.kinematics import Motion
from kinevox.body.model import CARRIERS, PATHS, POINTS
from kinevox.body.normal_equations import ROTATIONS, Factorisation
from kinevox.body.prior import Prior
from kinevox.body.subject import (
    GROUND,
    PARAMETERS,
    SHAPE,
    Subject,
    detector_basis,
    size_gradient,
)
from kinevox.core.arrays import Floats, Ints, Mask
from kinevox.core.skeleton import JOINTS, SEGMENTS, root

# How much wider the robust losses are in each iteration. Feet are planted from the second on.
SLACKS = (3.0, 3.0, 2.0, 1.4, 1.0, 1.0, 1.0)
# A detector's errors last about this long, so frames within it say no more of a subject than one.
_CORRELATION_S = 1.0
# On synthetic takes, these make it about the mean error, with 9 in 10 joints within twice that.
_ERROR_PER_SIGMA, _ERROR_POWER = 0.8, 0.09


@dataclass(frozen=True, eq=False)
class Window:
    """Some frames of one person, ready to be fitted."""

    evidence: Evidence
    prior: Prior
    labels: Ints  # (T, 23) the detector's of each joint, which differ where it mistook the sides
    size: float  # that the prior assumed
    smoothed: bool = True  # with frames on either side, which takes out jitter

    def __getitem__(self, frames: slice) -> "Window":
        parts = self.evidence[frames], self.prior[frames], self.labels[frames]
        return Window(*parts, self.size, self.smoothed)

    def grown(self, growth: float) -> "Window":
        """Of someone larger and further away by that factor, who looks the same to a camera."""
        evidence, prior = self.evidence, self.prior
        camera = evidence.viewpoint[:, None]
        evidence = replace(evidence, joints=camera + growth * (evidence.joints - camera))
        lengths = {name: growth * getattr(prior, name) for name in ("keypoints", "keypoint_sigma")}
        return replace(
            self, evidence=evidence, prior=replace(prior, **lengths), size=growth * self.size
        )

    @cached_property
    def gains(self) -> Floats:
        return terms.keypoint_gains(self.evidence, smoothed=self.smoothed)

    def expected_errors(self) -> Floats:
        """(T, 23) metres from the mid-hip: the prior's, less where the views agree well."""
        redundancy = (self.evidence.keypoint_views - 1).clip(0, 2) ** 2
        sigma = _ERROR_PER_SIGMA * np.linalg.norm(self.prior.keypoint_sigma, axis=-1)
        return sigma / self.gains ** (_ERROR_POWER * redundancy)

    @cached_property
    def running(self) -> Mask:
        return terms.running_unplanted(self.evidence, self.prior.contact)

    def start(self) -> Motion:
        return Motion(root(self.evidence.joints), self.prior.orientation, self.prior.angles)


def fit_motion(
    window: Window,
    subject: Subject,
    cutoff_hz: float,
    start: Motion | None = None,
    held: int = 0,
    slacks: Sequence[float] = SLACKS,
) -> Motion:
    """The first `held` frames stay as in `start`, so that the rest go on from them."""
    motion = start or window.start()
    for index, slack in enumerate(slacks):
        planted = cutoff_hz > 0 and (index > 0 or slack == 1)
        iteration = _linearised(window, subject, motion, cutoff_hz, slack, planted).iteration
        motion = iteration.solved(held)
    return motion


def fit_subject(window: Window, subject: Subject, slacks: Sequence[float] = SLACKS) -> Subject:
    """The estimate of the `subject` once the window is added to it.

    The motion is not smoothed. A smaller body nearer a lone camera has smaller accelerations, so
    their penalty would shrink a runner.
    """
    motion, known, time = window.start(), subject, window.evidence.time
    share = min((1 + (time[-1] - time[0]) / _CORRELATION_S) / len(time), 1)
    for index, slack in enumerate(slacks):
        at = _linearised(window, subject, motion, 0, slack, window.smoothed and index > 0)
        matrix, by_motion = at.iteration.factorised()
        border, information, gradient = _border(at, matrix, window, subject)
        halfway = matrix.forward(np.concatenate([border, by_motion[..., None]], -1))
        reduction = halfway[:, :-1].T @ halfway
        information = known.information + share * (information - reduction[:, :-1])
        gradient = known.information @ (subject.mean - known.mean) + share * (
            gradient - reduction[:, -1]
        )
        step = np.linalg.solve(information, -gradient)
        subject = replace(subject, mean=subject.mean + step, information=information)
        motion = at.iteration.advanced(matrix.back(-halfway @ np.append(step, 1)))
    return subject


@dataclass(frozen=True, eq=False)
class _Linearisation:
    iteration: Iteration
    prior_pull: Floats  # (T, 23, 3) the prior's share of the points' gradient
    heights: Floats  # (T, 27) above the ground
    height_weights: Floats


def _linearised(
    window: Window, subject: Subject, motion: Motion, cutoff_hz: float, slack: float, planted: bool
) -> _Linearisation:
    evidence, prior, iteration = window.evidence, window.prior, Iteration(motion, subject.vectors)
    system, points = iteration.system, iteration.points
    terms.add_prior(system, motion, points, prior, subject.size / window.size, slack)
    prior_pull = system.points.gradient[:, :JOINTS].copy()
    terms.add_keypoints(system, points, evidence, window.gains, subject.size, slack)
    terms.add_root(system, motion, evidence)
    terms.add_joint_limits(system, motion)
    ground = terms.add_ground(system, points, subject, prior.contact, window.running, slack)
    if cutoff_hz and len(motion) > 2:
        terms.add_smoothness(system, motion, points, evidence.time, window.gains, cutoff_hz)
    if planted and len(motion) > 2:
        terms.add_planted_feet(
            system, motion, points, evidence.time, prior.contact, window.gains, slack
        )
    return _Linearisation(iteration, prior_pull, *ground)


def _border(
    at: _Linearisation, matrix: Factorisation, window: Window, subject: Subject
) -> tuple[Floats, Floats, Floats]:
    """The subject's parameters: their columns (T, UNKNOWNS, G), own block (G, G) and gradient."""
    system, rotations, points = at.iteration.system, at.iteration.rotations, at.iteration.points
    count = len(points)
    # How the points move with the shape, in the world and against the prior's, which grow too.
    turned = rotations[:, CARRIERS] @ detector_basis(subject.detector).transpose(1, 2, 0)
    moved = (PATHS[SEGMENTS:] @ turned.reshape(count, len(PATHS), -1)).reshape(count, POINTS, 3, -1)
    growth = np.zeros(moved.shape)
    growth[:, :JOINTS] = (
        window.prior.keypoints[..., None] * size_gradient(subject.detector) / window.size
    )
    # How their heights change with the ground.
    sinking = -np.concatenate([points[..., :2] - subject.pivot, np.ones((count, POINTS, 1))], -1)
    weighted = at.height_weights[..., None] * sinking
    absolute = np.concatenate(
        [
            system.points.times(moved) + system.absolute @ moved,
            subject.up[:, None] * weighted[:, :, None],
        ],
        -1,
    )
    relative = system.relative @ (moved - growth)
    border = matrix.on_unknowns(absolute)
    border[:, ROTATIONS, SHAPE] += matrix.on_unknowns(relative)[:, ROTATIONS]
    information = np.empty((PARAMETERS, PARAMETERS))
    information[SHAPE] = np.tensordot(moved, absolute, ((0, 1, 2), (0, 1, 2)))
    information[SHAPE, SHAPE] += np.tensordot(moved - growth, relative, ((0, 1, 2), (0, 1, 2)))
    information[GROUND, SHAPE] = information[SHAPE, GROUND].T
    information[GROUND, GROUND] = np.tensordot(weighted, sinking, ((0, 1), (0, 1)))
    by_shape = np.tensordot(system.points.gradient, moved, 3)
    by_shape -= np.tensordot(at.prior_pull, growth[:, :JOINTS], 3)
    return border, information, np.append(by_shape, np.tensordot(at.heights, weighted, 2))
