"""Bundle adjustment of intrinsics, extrinsics, time offsets and a board's poses (Cauchy loss)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from kinevox.calibration.solving.board.keyframes import (
    BoardObservations,
    choose_keyframes,
    first_poses,
)
from kinevox.calibration.solving.board.views import BoardView
from kinevox.calibration.solving.schur import NormalEquations, minimise
from kinevox.core.arrays import Floats, Ints
from kinevox.core.camera import Camera
from kinevox.geometry.robust import cauchy_loss, cauchy_weight

# A camera's step: rotation, translation, lag, then the logs of its focal length and of its pixels'
# aspect, its principal point in focal lengths, and five terms of distortion.
STEP, ROTATION, LAG, FOCAL = 16, slice(0, 3), 6, 7
_SHIFT, _INTRINSICS = slice(3, 6), slice(7, 16)
# How far real lenses stray from an ideal one, in the order of a step. These hold the corners of a
# image in shape where the board never went.
_PRIOR_SIGMAS = np.array([np.inf, 0.002, 0.02, 0.02, 0.3, 0.15, 0.002, 0.002, 0.05])
_LOSS_SCALE = 2.0  # of the Cauchy loss, in standard deviations
_DELTA, _FIXED = 1e-6, 1e14
_BEHIND_PX = 1e3  # the error of a corner that a step has put behind the camera
# A webcam's or a phone's frame is stored at the nearest tick to when it was exposed.
_JITTER_TICKS = 0.5


@dataclass(frozen=True, eq=False)
class BoardState:
    cameras: tuple[Camera, ...]
    lag: Floats  # (V,)
    rotation: Floats  # (N, 3, 3) from the board's axes to the world's
    translation: Floats  # (N, 3)


@dataclass(frozen=True, eq=False)
class BoardSolution:
    state: BoardState
    rows: Ints  # (N, V) of each view's images, or -1
    error_px: Floats  # (N, V) the median over an image's corners; NaN where there is none
    unexplained_px: Floats  # (N, V) the same, less what jitter in the image's time explains
    sigma_px: Floats  # (N, V) what was to be expected
    covariance: Floats  # (V, STEP, V, STEP)


def adjust_boards(
    views: Sequence[BoardView],
    points: Floats,
    cameras: Sequence[Camera],
    lag: Floats,
    free_intrinsics: bool,
    rough: bool,
) -> BoardSolution:
    """If `rough`, the lags may be off by a tick, and a fast corner is trusted no further."""
    rows = choose_keyframes(views, lag)
    images = [
        BoardObservations.of(view, own, own_lag, rough)
        for view, own, own_lag in zip(views, rows.T, lag, strict=True)
    ]
    problem = _Problem(images, points, len(rows), free_intrinsics)
    start = BoardState(tuple(cameras), lag, *first_poses(views, cameras, rows))
    state, equations = minimise(start, problem.cost, problem.linearise, problem.stepped, 15, 1e-3)
    medians = np.full((3, *rows.shape), np.nan)
    for view, own in enumerate(images):
        sigma = np.where(own.seen, own.sigma_px, np.nan)
        residuals = problem.residuals(state, view) * sigma[..., None]
        errors = np.linalg.norm([residuals, _without_jitter(residuals, own.velocity)], axis=-1)
        medians[:, own.boards, view] = np.nanmedian([*errors, sigma], axis=2)
    error_px, unexplained_px, sigma_px = medians
    covariance = equations.covariance().reshape(len(views), STEP, len(views), STEP)
    return BoardSolution(state, rows, error_px, unexplained_px, sigma_px, covariance)


def _without_jitter(residuals: Floats, velocity: Floats) -> Floats:
    """Residuals (S, K, 2), after the least-squares shift of each image in time."""
    along, squared = np.nansum([residuals * velocity, velocity**2], axis=(2, 3))
    ticks = np.clip(along / np.maximum(squared, 1e-12), -_JITTER_TICKS, _JITTER_TICKS)
    return residuals - ticks[:, None, None] * velocity


@dataclass(frozen=True, eq=False)
class _Problem:
    images: list[BoardObservations]
    points: Floats
    boards: int
    free_intrinsics: bool

    def residuals(self, state: BoardState, view: int) -> Floats:
        """(S, K, 2) in sigmas, and 0 where a corner is unseen."""
        own = self.images[view]
        world = (
            self.points @ state.rotation[own.boards].transpose(0, 2, 1)
            + state.translation[own.boards, None]
        )
        residuals = state.cameras[view].project(world) - own.at(state.lag[view])
        return np.nan_to_num(residuals, nan=_BEHIND_PX) * (own.seen / own.sigma_px)[..., None]

    def cost(self, state: BoardState) -> float:
        views = range(len(state.cameras))
        robust = sum(
            cauchy_loss((self.residuals(state, v) ** 2).sum(-1), _LOSS_SCALE).sum() for v in views
        )
        return float(
            robust + sum((self._prior_errors(camera) ** 2).sum() for camera in state.cameras)
        )

    def linearise(self, state: BoardState) -> NormalEquations:
        count, views = self.boards, len(self.images)
        shared, gradient = np.zeros((views, STEP, views, STEP)), np.zeros((views, STEP))
        blocks, gradients = np.zeros((count, 6, 6)), np.zeros((count, 6))
        coupling = np.zeros((count, 6, views, STEP))
        free = STEP if self.free_intrinsics else FOCAL
        # Finite differences step all the boards or cameras at once: a corner depends on only one.
        perturbed = [
            self.stepped(state, np.tile(delta[6:], views), np.tile(delta[:6], (count, 1)))
            for delta in _DELTA * np.eye(6 + free, 6 + STEP)
        ]
        for view, boards in enumerate(own.boards for own in self.images):
            residuals = self.residuals(state, view)
            root = np.sqrt(cauchy_weight((residuals**2).sum(-1, keepdims=True), _LOSS_SCALE))
            jacobian = np.zeros((*residuals.shape, 6 + STEP + 1))
            for index, other in enumerate(perturbed):
                jacobian[..., index] = (self.residuals(other, view) - residuals) / _DELTA
            jacobian[..., -1] = residuals
            jacobian = (jacobian * root[..., None]).reshape(len(boards), -1, jacobian.shape[-1])
            products = jacobian.transpose(0, 2, 1) @ jacobian
            blocks[boards] += products[:, :6, :6]
            gradients[boards] += products[:, :6, -1]
            coupling[boards, :, view] = products[:, :6, 6:-1]
            stiffness = np.zeros(STEP)
            stiffness[LAG] = 1  # the corners' velocities reach about a tick
            stiffness[_INTRINSICS] = _PRIOR_SIGMAS**-2 if self.free_intrinsics else _FIXED
            stiffness[:FOCAL] += _FIXED * (view == 0)
            shared[view, :, view] = products[:, 6:-1, 6:-1].sum(0) + np.diag(stiffness)
            gradient[view] = products[:, 6:-1, -1].sum(0)
            gradient[view, _INTRINSICS] += self._prior_errors(state.cameras[view]) / _PRIOR_SIGMAS
        touched = np.zeros((count, 0), int)
        matrix = shared.reshape(views * STEP, -1)
        couplings = coupling.reshape(count, 6, -1)
        return NormalEquations(matrix, gradient.ravel(), blocks, gradients, couplings, touched)

    def stepped(self, state: BoardState, shared: Floats, blocks: Floats) -> BoardState:
        steps = shared.reshape(-1, STEP)
        return BoardState(
            tuple(map(self._stepped_camera, state.cameras, steps)),
            state.lag + steps[:, LAG],
            Rotation.from_rotvec(blocks[:, :3]).as_matrix() @ state.rotation,
            state.translation + blocks[:, 3:],
        )

    def _stepped_camera(self, camera: Camera, step: Floats) -> Camera:
        rotation = Rotation.from_rotvec(step[ROTATION]).as_matrix()
        camera = replace(
            camera,
            rotation=rotation @ camera.rotation,
            translation=rotation @ camera.translation + step[_SHIFT],
        )
        if not self.free_intrinsics:
            return camera
        focal, aspect, x, y, *distortion = np.clip(step[_INTRINSICS], -1, 1)
        change = np.array([[np.exp(focal), 0, x], [0, np.exp(focal + aspect), y], [0, 0, 1]])
        return replace(
            camera, matrix=camera.matrix @ change, distortion=camera.distortion + distortion
        )

    def _prior_errors(self, camera: Camera) -> Floats:
        """In sigmas, how far each intrinsic parameter is from an ideal pinhole's."""
        if not self.free_intrinsics:
            return np.zeros(len(_PRIOR_SIGMAS))
        focals = np.diag(camera.matrix)[:2]
        off_centre = (camera.matrix[:2, 2] - np.subtract(camera.size, 1) / 2) / focals
        parts = [0, np.log(focals[1] / focals[0]), *off_centre, *camera.distortion]
        return np.array(parts) / _PRIOR_SIGMAS
