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
    cross_matrix,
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
    # What the cost and the linearisation both start from.
    local: Floats  # (N, V, 13, 3) the points on each camera's axes
    residuals: Floats  # (N, V, 13, 2) reprojection errors, in sigmas
    squares: Floats  # (N, V, 13) of those
    bone_errors: Floats  # (N, 12) in sigmas
    along_bones: Floats  # (N, 12, 3) the gradient of each one's log length


def adjust(
    views: Sequence[LiftedPoses], bundle: Bundle, layout: RigState, priors: Priors, iterations: int
) -> Solution:
    """The best fit near `layout`, for a bundle of at least one person."""
    problem = _Problem(views, bundle, layout, priors)
    state, equations = minimise(
        problem.start, problem.cost, problem.linearise, problem.stepped, iterations, _SETTLED
    )
    focal = np.array([view.camera.matrix[0, 0] for view in views])[:, None]
    error_px = np.sqrt(state.squares) * problem.sigma * focal
    squares = _squares(problem.velocity) * state.local[..., 2] ** 2 * problem.seen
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
        self.first_lag, self.builds = layout.lag, np.kron(np.eye(people), bones.BUILD)
        self.start = self._state(layout, start, self._usual_lengths(start, people))
        self.usual = bones.LOG_LENGTHS
        if priors.poses is not None:  # the scale is theirs, whatever size it gives the people
            self.usual = np.median(self.start.log_lengths, axis=0)
        self.centroids = np.einsum(
            "nv,ni->vi", present / np.maximum(present.sum(0), 1), start.mean(1)
        )
        first = STEP * len(views) + bones.KINDS * bundle.person[:, None]
        self.touched = first + np.arange(bones.KINDS)

    def _state(self, layout: RigState, points: Floats, log_lengths: Floats) -> _State:
        local = layout.local(points)
        local[..., 2] = np.maximum(local[..., 2], _NEAREST_M)
        filmed = self.slopes - self.velocity * (layout.lag - self.first_lag)[:, None, None]
        projected: Floats = local[..., :2] * (layout.zoom[:, None] / local[..., 2])[..., None]
        if self.priors.distorting:
            projected = distorted(layout.barrel[:, None, None], projected)[0]
        residuals = (projected - filmed) / self.sigma[..., None]
        vectors = bones.INCIDENCE @ points
        squares, expected = _squares(vectors) + 1e-6, log_lengths[self.bundle.person][:, bones.KIND]
        of_bones = (np.log(squares) / 2 - expected) / bones.SIGMA, vectors / squares[..., None]
        return _State(layout, points, log_lengths, local, residuals, _squares(residuals), *of_bones)

    def cost(self, state: _State) -> float:
        build = state.log_lengths - self.usual
        robust = (self.weight * cauchy_loss(state.squares)).sum()
        robust += (self.bone_weight * cauchy_loss(state.bone_errors**2)).sum()
        usual = (build @ bones.BUILD * build).sum() + self.priors.cost(state.layout)
        return float(robust + usual)

    def linearise(self, state: _State) -> NormalEquations:
        count, views, joints = self.weight.shape
        cameras, size = STEP * views, STEP * views + state.log_lengths.size
        pivots = self._pivots(state.layout)
        errors, by_point, by_camera = self._ray_terms(state, pivots)
        bone_errors, by_joints, by_length = self._bone_terms(state)
        # The two image axes of all views are stacked for a point, and of all points for a camera.
        of_point = by_point.transpose(0, 2, 4, 1, 3).reshape(count, joints, 3, -1)
        of_camera = by_camera.swapaxes(0, 1).reshape(views, -1, STEP)
        blocks = (by_joints @ by_joints.mT.copy()).reshape(count, joints, 3, joints, 3)
        np.einsum("njajb->njab", blocks)[:] += of_point @ of_point.mT.copy()
        gradients = np.matvec(of_point, errors.swapaxes(1, 2).reshape(count, joints, -1))
        coupling = np.empty((count, 3 * joints, cameras + bones.KINDS))
        with_cameras = coupling[..., :cameras].reshape(count, joints, 3, views, STEP, copy=False)
        np.matmul(by_point.mT, by_camera, out=with_cameras.transpose(0, 3, 1, 2, 4))
        np.matmul(by_joints, by_length, out=coupling[..., cameras:])
        shared = summed(by_length.mT @ by_length, self.touched, self.touched, size)
        gradient = np.zeros(size)
        np.add.at(gradient, self.touched, np.vecmat(bone_errors, by_length))
        shared[cameras:, cameras:] += self.builds
        gradient[cameras:] += ((state.log_lengths - self.usual) @ bones.BUILD).ravel()
        shared[:cameras, :cameras], gradient[:cameras] = self.priors.equations(state.layout, pivots)
        for view, rows in enumerate(of_camera):
            part = slice(STEP * view, STEP * (view + 1))
            shared[part, part] += rows.T @ rows
            gradient[part] += errors[:, view].ravel() @ rows
        return NormalEquations(
            shared,
            gradient,
            blocks.reshape(count, 3 * joints, 3 * joints),
            gradients.reshape(count, -1) + np.matvec(by_joints, bone_errors),
            coupling,
            self.touched,
        )

    def stepped(self, state: _State, shared: Floats, blocks: Floats) -> _State:
        cameras, lengths = np.split(shared, [STEP * len(state.layout)])
        steps = cameras.reshape(-1, STEP)
        steps[:, BARREL] *= self.priors.distorting  # so that a pinhole stays exactly one
        return self._state(
            state.layout.stepped(steps, self._pivots(state.layout)),
            state.points + blocks.reshape(state.points.shape),
            state.log_lengths + lengths.reshape(state.log_lengths.shape),
        )

    def _ray_terms(self, state: _State, pivots: Floats) -> tuple[Floats, Floats, Floats]:
        """Weighted residuals (N, V, 13, 2), and Jacobians by a point and by a camera's step."""
        layout, residuals, local = state.layout, state.residuals, state.local
        root = np.sqrt(self.weight * cauchy_weight(state.squares))
        scale = (root / self.sigma)[..., None]
        slopes = local[..., :2] / local[..., 2:]
        by_camera = np.zeros((*residuals.shape, STEP))
        by_local, gain = by_camera[..., SHIFT], scale * layout.zoom[:, None, None]
        by_camera[..., ZOOM], by_camera[..., LAG] = gain * slopes, scale * self.velocity
        by_local[..., 0, 0] = by_local[..., 1, 1] = gain[..., 0] / local[..., 2]
        by_local[..., 2] = by_camera[..., ZOOM] / -local[..., 2:]
        np.matmul(by_local, cross_matrix(pivots[:, None] - local), out=by_camera[..., ROTATION])
        if self.priors.distorting:
            zoomed = layout.zoom[:, None, None] * slopes
            _, by_slopes, by_barrel = distorted(layout.barrel[:, None, None], zoomed)
            by_camera[..., :LAG] = by_slopes @ by_camera[..., :LAG]
            by_camera[..., BARREL] = scale * by_barrel
        by_point = by_local.reshape(*residuals.shape[:2], -1, 3) @ layout.rotation
        return residuals * root[..., None], by_point.reshape(by_local.shape), by_camera

    def _bone_terms(self, state: _State) -> tuple[Floats, Floats, Floats]:
        """Weighted errors (N, 12), and Jacobians by joints (N, 39, 12) and lengths (N, 12, 7)."""
        root = np.sqrt(self.bone_weight * cauchy_weight(state.bone_errors**2))
        scale = (root / bones.SIGMA)[..., None]
        by_joints = np.zeros((len(root), bones.INCIDENCE.shape[1], 3, len(bones.KIND)))
        each, along = np.arange(len(bones.KIND)), (scale * state.along_bones).swapaxes(0, 1)
        by_joints[:, bones.ENDS[:, 0], :, each] = along
        by_joints[:, bones.ENDS[:, 1], :, each] = -along
        by_length = -scale * np.eye(bones.KINDS)[bones.KIND]
        return state.bone_errors * root, by_joints.reshape(len(root), -1, len(each)), by_length

    def _usual_lengths(self, points: Floats, people: int) -> Floats:
        lengths = np.linalg.norm(bones.INCIDENCE @ points, axis=-1) + 1e-3
        sizes = np.median(np.log(lengths) - bones.LOG_LENGTHS[bones.KIND], axis=1)
        means = np.bincount(self.bundle.person, sizes, people) / np.bincount(self.bundle.person)
        return bones.LOG_LENGTHS + means[:, None]

    def _pivots(self, layout: RigState) -> Floats:
        pivots = np.einsum("vij,vj->vi", layout.rotation, self.centroids) + layout.translation
        pivots[:, 2] = np.maximum(pivots[:, 2], _NEAREST_M)
        return pivots


def _squares(vectors: Floats) -> Floats:
    return np.einsum("...i,...i", vectors, vectors)


def _triangulate(offsets: Floats, centres: Floats, lateral_sigma: Floats, present: Mask) -> Floats:
    """(N, 13, 3), from where each view alone puts the joints about its camera: (N, V, 13, 3)."""
    along = offsets[..., None] * offsets[..., None, :] / (offsets**2).sum(-1)[..., None, None]
    across = (np.eye(3) - along) / lateral_sigma[..., None, None] ** 2
    information = across + along / _RANGE_SIGMA_M**2
    information *= present[..., None, None, None]
    gradients = information @ (offsets + centres[:, None])[..., None]
    return np.linalg.solve(information.sum(1), gradients.sum(1))[..., 0]
