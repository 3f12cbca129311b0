"""Bundle adjustment of cameras, time offsets, joints and bone lengths, with a Cauchy loss."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from kinevox.calibration.solving.people import bones
from kinevox.calibration.solving.people.bundle import Bundle, stack_views
from kinevox.calibration.solving.people.lifting import LiftedPoses
from kinevox.calibration.solving.priors import Priors
from kinevox.calibration.solving.rig_state import (
    BARREL,
    LAG,
    ROTATION,
    SHIFT,
    STEP,
    ZOOM,
    RigState,
    distorted,
)
from kinevox.calibration.solving.schur import NormalEquations, minimise, summed
from kinevox.core.arrays import Floats, Mask
from kinevox.geometry.robust import cauchy_loss, cauchy_weight

_NEAREST_M = 0.1  # a point that strays behind a camera is held this far in front
_RANGE_SIGMA_M = 0.5  # of one view's idea of a joint, as a start for triangulation
_SETTLED = 2e-4  # a step that gains less than this share of the cost is the last


@dataclass(frozen=True, eq=False)
class Solution:
    """A layout, and the people of a bundle in its world."""

    layout: RigState
    bundle: Bundle
    points: Floats  # (N, 13, 3)
    seen: Mask  # (N, V, 13), of the joints that several views see
    error_px: Floats  # (N, V, 13)
    lengths: Floats  # (P, KINDS) each person's bones
    speed: Floats  # (V,) the joints' RMS across each image, in metres a tick
    equations: NormalEquations


@dataclass(frozen=True, eq=False)
class _State:
    layout: RigState
    points: Floats
    log_lengths: Floats


def adjust(
    views: Sequence[LiftedPoses], bundle: Bundle, layout: RigState, priors: Priors, iterations: int
) -> Solution:
    """The best fit near `layout`, for a bundle of at least one person."""
    problem = _Problem(views, bundle, layout, priors)
    state, equations = minimise(
        problem.start, problem.cost, problem.linearise, problem.stepped, iterations, _SETTLED
    )
    focal = np.array([view.camera.matrix[0, 0] for view in views])[:, None]
    residuals, local = problem.residuals(state)
    error_px = np.linalg.norm(residuals, axis=-1) * problem.sigma * focal
    squares = ((problem.velocity * local[..., 2:]) ** 2).sum(-1) * problem.seen
    speed = np.sqrt(squares.sum((0, 2)) / np.maximum(problem.seen.sum((0, 2)), 1))
    people = bundle, state.points, problem.seen, error_px, np.exp(state.log_lengths), speed
    return Solution(state.layout, *people, equations)


class _Problem:
    def __init__(
        self, views: Sequence[LiftedPoses], bundle: Bundle, layout: RigState, priors: Priors
    ) -> None:
        stacked = partial(stack_views, rows=bundle.rows)
        self.bundle, self.priors = bundle, priors
        present = bundle.rows >= 0
        seen = stacked([view.seen for view in views]) & present[..., None]
        self.seen = seen & (seen.sum(1, keepdims=True) > 1)
        self.weight = self.seen * bundle.weight[:, None, None]
        self.bone_weight = self.seen.any(1)[:, bones.ENDS].all(-1) * bundle.weight[:, None]
        points = stacked([view.points for view in views])
        lateral = stacked([view.lateral_sigma for view in views])
        self.sigma = lateral * np.linalg.norm(points, axis=-1) / points[..., 2] ** 2
        self.velocity = stacked([view.velocity for view in views])
        # Each view's joints are extrapolated to one moment: the mean of the views' times.
        filmed = stacked([view.tick for view in views]) + layout.lag
        early = (filmed * present).sum(1, keepdims=True) / present.sum(1, keepdims=True) - filmed
        self.slopes = (
            points[..., :2] / points[..., 2:] + self.velocity * (early * present)[..., None, None]
        )
        zoomed = stacked(list(map(LiftedPoses.zoomed, views, layout.zoom, layout.barrel)))
        start = _triangulate(zoomed @ layout.rotation, layout.centres, lateral, present)
        people = bundle.person.max() + 1
        self.start = _State(layout, start, self._usual_lengths(start, people))
        self.usual = bones.LOG_LENGTHS
        if priors.poses is not None:  # the scale is theirs, whatever size it gives the people
            self.usual = np.median(self.start.log_lengths, axis=0)
        self.centroids = np.einsum(
            "nv,ni->vi", present / np.maximum(present.sum(0), 1), start.mean(1)
        )
        own = STEP * len(views) + bones.KINDS * bundle.person[:, None] + np.arange(bones.KINDS)
        self.touched = np.hstack([np.tile(np.arange(STEP * len(views)), (len(bundle), 1)), own])

    def residuals(self, state: _State) -> tuple[Floats, Floats]:
        """Reprojection errors in sigmas (N, V, 13, 2), and the points on each camera's axes."""
        layout = state.layout
        local = layout.local(state.points)
        local[..., 2] = np.maximum(local[..., 2], _NEAREST_M)
        filmed = self.slopes - self.velocity * (layout.lag - self.start.layout.lag)[:, None, None]
        projected: Floats = layout.zoom[:, None, None] * local[..., :2] / local[..., 2:]
        if self.priors.distorting:
            projected = distorted(layout.barrel[:, None, None], projected)[0]
        return (projected - filmed) / self.sigma[..., None], local

    def cost(self, state: _State) -> float:
        residuals, bone_errors = self.residuals(state)[0], self._bone_errors(state)[0]
        build = state.log_lengths - self.usual
        robust = (self.weight * cauchy_loss((residuals**2).sum(-1))).sum()
        robust += (self.bone_weight * cauchy_loss(bone_errors**2)).sum()
        usual = (build @ bones.BUILD * build).sum() + self.priors.cost(state.layout)
        return float(robust + usual)

    def linearise(self, state: _State) -> NormalEquations:
        count, views, joints = self.weight.shape
        errors, by_point, by_camera = self._ray_terms(state)
        bone_errors, by_joints, by_length = self._bone_terms(state)
        # The two image axes of all views are stacked for a point, and of all points for a camera.
        of_point = by_point.transpose(0, 2, 4, 1, 3).reshape(count, joints, 3, -1)
        of_camera = by_camera.transpose(1, 4, 0, 2, 3).reshape(views, STEP, -1)
        blocks = (by_joints @ by_joints.transpose(0, 2, 1)).reshape(count, joints, 3, joints, 3)
        np.einsum("njajb->njab", blocks)[:] += of_point @ of_point.transpose(0, 1, 3, 2)
        gradients = of_point @ errors.transpose(0, 2, 1, 3).reshape(count, joints, -1, 1)
        coupling = (by_point.transpose(0, 1, 2, 4, 3) @ by_camera).transpose(0, 2, 3, 1, 4)
        cameras, size = STEP * views, STEP * views + state.log_lengths.size
        own = self.touched[:, cameras:]
        shared = summed(by_length.transpose(0, 2, 1) @ by_length, own, size)
        gradient = np.bincount(
            own.ravel(), (bone_errors[:, None] @ by_length).ravel(), size
        ).astype(float)
        shared[cameras:, cameras:] += np.kron(np.eye(len(state.log_lengths)), bones.BUILD)
        gradient[cameras:] += ((state.log_lengths - self.usual) @ bones.BUILD).ravel()
        priors = self.priors.equations(state.layout, self._pivots(state.layout))
        shared[:cameras, :cameras], gradient[:cameras] = priors
        for view, rows in enumerate(of_camera):
            part = slice(STEP * view, STEP * (view + 1))
            shared[part, part] += rows @ rows.T
            gradient[part] += rows @ errors[:, view].ravel()
        return NormalEquations(
            shared,
            gradient,
            blocks.reshape(count, 3 * joints, 3 * joints),
            gradients.reshape(count, -1) + (by_joints @ bone_errors[..., None])[..., 0],
            np.concatenate([coupling.reshape(count, 3 * joints, -1), by_joints @ by_length], 2),
            self.touched,
        )

    def stepped(self, state: _State, shared: Floats, blocks: Floats) -> _State:
        cameras, lengths = np.split(shared, [STEP * len(state.layout)])
        steps = cameras.reshape(-1, STEP)
        steps[:, BARREL] *= self.priors.distorting  # so that a pinhole stays exactly one
        return _State(
            state.layout.stepped(steps, self._pivots(state.layout)),
            state.points + blocks.reshape(state.points.shape),
            state.log_lengths + lengths.reshape(state.log_lengths.shape),
        )

    def _ray_terms(self, state: _State) -> tuple[Floats, Floats, Floats]:
        """Weighted residuals (N, V, 13, 2), and Jacobians by a point and by a camera's step."""
        layout, (residuals, local) = state.layout, self.residuals(state)
        root = np.sqrt(self.weight * cauchy_weight((residuals**2).sum(-1)))
        scale = (root / self.sigma)[..., None]
        gain, slopes = scale * layout.zoom[:, None, None], local[..., :2] / local[..., 2:]
        by_camera = np.zeros((*residuals.shape, STEP))
        by_local = by_camera[..., SHIFT]
        by_local[..., 0, 0] = by_local[..., 1, 1] = gain[..., 0] / local[..., 2]
        by_local[..., 2] = -gain * slopes / local[..., 2:]
        by_camera[..., ROTATION] = np.cross(
            (local - self._pivots(layout)[:, None])[..., None, :], by_local
        )
        by_camera[..., ZOOM], by_camera[..., LAG] = gain * slopes, scale * self.velocity
        if self.priors.distorting:
            zoomed = layout.zoom[:, None, None] * slopes
            _, by_slopes, by_barrel = distorted(layout.barrel[:, None, None], zoomed)
            by_camera[..., :LAG] = by_slopes @ by_camera[..., :LAG]
            by_camera[..., BARREL] = scale * by_barrel
        by_point = by_local.reshape(*residuals.shape[:2], -1, 3) @ layout.rotation
        return residuals * root[..., None], by_point.reshape(by_local.shape), by_camera

    def _bone_terms(self, state: _State) -> tuple[Floats, Floats, Floats]:
        """Weighted errors (N, 12), and Jacobians by joints (N, 39, 12) and lengths (N, 12, 7)."""
        bone_errors, along = self._bone_errors(state)
        root = np.sqrt(self.bone_weight * cauchy_weight(bone_errors**2))
        scale = (root / bones.SIGMA)[..., None]
        by_joints = bones.INCIDENCE.T[:, None] * (scale * along).transpose(0, 2, 1)[:, None]
        by_length = -scale * np.eye(bones.KINDS)[bones.KIND]
        return bone_errors * root, by_joints.reshape(len(root), -1, len(bones.KIND)), by_length

    def _bone_errors(self, state: _State) -> tuple[Floats, Floats]:
        """Each bone's error in sigmas (N, 12), and the gradient of its log length (N, 12, 3)."""
        vectors = bones.INCIDENCE @ state.points
        squares = (vectors**2).sum(-1) + 1e-6
        expected = state.log_lengths[self.bundle.person][:, bones.KIND]
        return (np.log(squares) / 2 - expected) / bones.SIGMA, vectors / squares[..., None]

    def _usual_lengths(self, points: Floats, people: int) -> Floats:
        lengths = np.linalg.norm(bones.INCIDENCE @ points, axis=-1) + 1e-3
        sizes = np.median(np.log(lengths) - bones.LOG_LENGTHS[bones.KIND], axis=1)
        means = np.bincount(self.bundle.person, sizes, people) / np.bincount(self.bundle.person)
        return bones.LOG_LENGTHS + means[:, None]

    def _pivots(self, layout: RigState) -> Floats:
        pivots = np.einsum("vij,vj->vi", layout.rotation, self.centroids) + layout.translation
        pivots[:, 2] = np.maximum(pivots[:, 2], _NEAREST_M)
        return pivots


def _triangulate(offsets: Floats, centres: Floats, lateral_sigma: Floats, present: Mask) -> Floats:
    """(N, 13, 3), from where each view alone puts the joints about its camera: (N, V, 13, 3)."""
    along = offsets[..., None] * offsets[..., None, :] / (offsets**2).sum(-1)[..., None, None]
    across = (np.eye(3) - along) / lateral_sigma[..., None, None] ** 2
    information = across + along / _RANGE_SIGMA_M**2
    information *= present[..., None, None, None]
    gradients = information @ (offsets + centres[:, None])[..., None]
    return np.linalg.solve(information.sum(1), gradients.sum(1))[..., 0]
