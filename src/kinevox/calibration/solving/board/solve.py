"""A rig and its clocks from what each camera saw of a board."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from kinevox.calibration.solving import errors
from kinevox.calibration.solving.board.bundle_adjustment import (
    FOCAL,
    ROTATION,
    BoardSolution,
    BoardState,
    adjust_boards,
)
from kinevox.calibration.solving.board.description import Board
from kinevox.calibration.solving.board.pose_graph import initial_board_rig
from kinevox.calibration.solving.board.views import BoardView
from kinevox.calibration.solving.priors import Priors
from kinevox.calibration.solving.quality import Calibration, CameraQuality, Quality, rotation_sigmas
from kinevox.core.arrays import Floats, unit
from kinevox.core.rig import Rig

_ROUNDS = (True, True, False, False)  # whether each is rough. A new lag pairs other images.
# An image agrees if its corners are this close, as a share of the focal length: 6 mm at 3 m.
_AGREEING = 0.002
_LEAST_AGREEMENT = 0.75
_MOST_FOCAL_SIGMA, _MOST_ROTATION_SIGMA_DEGREES = 0.01, 2.5
# A board within this of level, and this close to the lowest that it ever is, lies on the floor.
_LEVEL, _LOWEST_M = np.cos(np.radians(12)), 0.05
_UPRIGHT_WEIGHT = 0.02  # of a camera's up against its level side, which is the surer


def solve_board(views: Sequence[BoardView], board: Board, priors: Priors) -> Calibration:
    points, free = board.corners, priors.usual_zoom is not None
    layout, clocks = initial_board_rig(views, points, priors)
    cameras, lag = [layout.camera(v, view.camera) for v, view in enumerate(views)], layout.lag
    for rough in _ROUNDS:
        solution = adjust_boards(views, points, cameras, lag, free, rough)
        cameras, lag = list(solution.state.cameras), solution.state.lag
    names = [camera.name for camera in cameras]
    agreements, degrees, focals = _checked(solution, names, free)
    transform, on_floor = _upright(solution.state, points)
    rig = Rig(
        tuple(camera.moved(transform) for camera in cameras),
        unknown=frozenset(() if on_floor else ("up",)),
    )
    measured = tuple(
        CameraQuality(
            name=camera.name,
            error_px=float(np.nanmedian(solution.error_px[:, view])),
            agreement=float(agreements[view]),
            rotation_sigma_degrees=float(degrees[view]),
            focal_px=float(camera.matrix[0, 0]),
            focal_sigma=float(focals[view]),
            offset_s=0.0 if clocks[view] == "assumed" else float(lag[view] * priors.tick_s),
            clock=clocks[view],
        )
        for view, camera in enumerate(cameras)
    )
    floor = (
        "The floor and the origin are where it lay."
        if on_floor
        else "It never lay on the floor, so Z is up only as far as the cameras are level, and zero "
        "is its lowest point. `kinevox run` finds the true up and floor from the people."
    )
    evidence = f"{len(solution.rows)} poses of a {board}"
    return Calibration(rig, Quality(measured, evidence, f"The scale comes from the board. {floor}"))


def _checked(
    solution: BoardSolution, names: list[str], free: bool
) -> tuple[Floats, Floats, Floats]:
    """Each view's agreement, and the standard deviations of its rotation and focal length."""
    cameras, covariance = solution.state.cameras, solution.covariance
    focals = np.sqrt(np.abs(np.diag(covariance[:, FOCAL, :, FOCAL]))) * free
    if (flat := ~(focals <= _MOST_FOCAL_SIGMA)).any():
        raise errors.flat_board(list(compress(names, flat)))
    present = solution.rows >= 0
    counted = present & (present.sum(1, keepdims=True) > min(len(names) - 1, 1))
    reach_px = _AGREEING * np.array([camera.matrix[0, 0] for camera in cameras])
    close = solution.unexplained_px < reach_px + 2 * solution.sigma_px
    agreements = (close & counted).sum(0) / np.maximum(counted.sum(0), 1)
    if (apart := agreements < _LEAST_AGREEMENT).any():
        raise errors.moved(list(compress(names, apart)))
    rotations = np.array([camera.rotation for camera in cameras])
    degrees = rotation_sigmas(covariance[:, ROTATION, :, ROTATION], rotations)
    if (uncertain := degrees > _MOST_ROTATION_SIGMA_DEGREES).any():
        raise errors.no_shared_board(list(compress(names, uncertain)))
    return agreements, degrees, focals


def _upright(state: BoardState, points: Floats) -> tuple[Floats, bool]:
    """A rigid transform (4, 4) to a world with Z up, and whether the board gave its floor."""
    right, down = np.array([camera.rotation[:2] for camera in state.cameras]).transpose(1, 0, 2)
    up = unit(
        np.linalg.solve(right.T @ right + _UPRIGHT_WEIGHT * len(right) * np.eye(3), -down.sum(0))
    )
    heights = (points @ state.rotation.transpose(0, 2, 1) + state.translation[:, None]) @ up
    facing = -state.rotation[:, :, 2] @ up  # negative if a two-sided board has its back up
    lying = (np.abs(facing) > _LEVEL) & (heights.min(1) < heights.min() + _LOWEST_M)
    if lying.any():
        # The middle one by height, as the board is also level while it is laid down or picked up.
        board = np.flatnonzero(lying)[np.argsort(heights[lying].mean(1))[lying.sum() // 2]]
        side = -np.sign(facing[board])
        axes, origin = (state.rotation[board] * [1, side, side]).T, state.translation[board]
    else:
        middle, x = state.translation.mean(0), unit(right[0] - up * (right[0] @ up))
        axes, origin = (
            np.array([x, np.cross(up, x), up]),
            middle + up * (heights.min() - middle @ up),
        )
    return np.block([[axes, -axes @ origin[:, None]], [np.eye(4)[3]]]), bool(lying.any())
