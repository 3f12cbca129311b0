"""What each camera saw of a board: its corners, initial intrinsics, and its poses by PnP."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from kinevox.calibration.sampling import spread
from kinevox.calibration.solving import errors
from kinevox.calibration.solving.board.corners import CornerFinder
from kinevox.calibration.solving.board.description import Board
from kinevox.calibration.solving.schedule import FrameProgress, Schedule
from kinevox.core.arrays import Floats, Image, Ints, Mask
from kinevox.core.camera import Camera

_INTRINSIC_IMAGES, _FEWEST_INTRINSIC_IMAGES = 25, 4
# The initial intrinsics are a focal length and one distortion term. The adjustment finds the rest.
_INITIAL_FLAGS = (
    cv2.CALIB_USE_INTRINSIC_GUESS
    | cv2.CALIB_FIX_PRINCIPAL_POINT
    | cv2.CALIB_FIX_ASPECT_RATIO
    | cv2.CALIB_ZERO_TANGENT_DIST
    | cv2.CALIB_FIX_K2
    | cv2.CALIB_FIX_K3
)
# Images that are kept while it is not yet known what the board looks like, to be tried again.
_KEPT_IMAGES = 24


@dataclass(frozen=True, eq=False)
class BoardView:
    """A row is one image that shows the board."""

    camera: Camera  # at the origin, on its own axes
    tick: Ints  # (S,) ascending
    corners: Floats  # (S, K, 2) pixels, NaN where unseen
    rotation: Floats  # (S, 3, 3) from the board's axes to the camera's
    translation: Floats  # (S, 3)

    def placed(self, points: Floats) -> Floats:
        """The board's points (K, 3) on the camera's axes: (S, K, 3)."""
        return points @ self.rotation.transpose(0, 2, 1) + self.translation[:, None]

    def motion(self) -> "CornerMotion":
        adjacent = (np.diff(self.tick) == 1)[:, None, None]
        steps = np.where(adjacent, np.diff(self.corners, axis=0), np.nan)
        unknown = np.full((1, *steps.shape[1:]), np.nan)
        before, after = np.concatenate([unknown, steps]), np.concatenate([steps, unknown])
        velocity, acceleration = (after + before) / 2, after - before
        known = np.isfinite(velocity[..., 0])
        # Photos of a board are no path: it turns back as far as it goes on.
        smooth = (
            known & (np.nansum(np.abs(acceleration) - np.abs(velocity), axis=(1, 2)) < 0)[:, None]
        )
        speed = np.fmin(*np.linalg.norm([before, after], axis=-1))
        usual = np.nanmedian(speed) if np.isfinite(speed).any() else 0
        velocity, acceleration = (
            np.where(smooth[..., None], part, 0) for part in (velocity, acceleration)
        )
        return CornerMotion(velocity, acceleration, smooth, np.nan_to_num(speed, nan=usual))


@dataclass(frozen=True, eq=False)
class CornerMotion:
    """How corners move about each image, in pixels and ticks."""

    velocity: Floats  # (S, K, 2)
    acceleration: Floats  # (S, K, 2)
    smooth: Mask  # (S, K) where those two are known. They are zero elsewhere.
    speed: Floats  # (S, K) a guess at it, everywhere


def detect_board(
    schedule: Schedule, board: Board, progress: FrameProgress
) -> tuple[Board, list[BoardView]]:
    """The board as it turned out to be, and one view for each camera."""
    rig, finder = schedule.recording.rig, CornerFinder(board)
    found: list[dict[int, Floats]] = [{} for _ in rig.cameras]
    kept: list[tuple[int, int, Image]] = []
    for tick, frame, views in schedule.frames(progress):
        for view in views:
            image = np.asarray(frame.images[view])
            kept = [*kept[-_KEPT_IMAGES:], (view, tick, image)]
            if not finder.settled:
                finder.find(image)
            if finder.settled:
                for own, when, earlier in kept:
                    if (corners := finder.find(earlier)) is not None:
                        found[own][when] = corners
                kept = []
    fewest = _FEWEST_INTRINSIC_IMAGES if "lenses" in rig.unknown else 1
    if blind := [name for name, own in zip(rig.names, found, strict=True) if len(own) < fewest]:
        raise errors.no_board(blind, str(board))
    points, guess = finder.board.corners, "lenses" in rig.unknown
    return finder.board, [
        _view(*pair, points, guess) for pair in zip(rig.cameras, found, strict=True)
    ]


def _view(camera: Camera, found: dict[int, Floats], points: Floats, estimate: bool) -> BoardView:
    corners = np.array(list(found.values()))
    seen = np.isfinite(corners[..., 0])
    camera = replace(camera, rotation=np.eye(3), translation=np.zeros(3))
    if estimate:
        rows = spread(range(len(corners)), _INTRINSIC_IMAGES)
        _, matrix, distortion, *_ = cv2.calibrateCamera(
            [points[seen[row]].astype(np.float32) for row in rows],
            [corners[row, seen[row]].astype(np.float32) for row in rows],
            camera.size,
            camera.matrix.copy(),
            np.zeros(5),
            flags=_INITIAL_FLAGS,
        )
        camera = replace(
            camera, matrix=matrix.astype(float), distortion=distortion.ravel().astype(float)
        )
    poses = []
    for pixels, own in zip(corners, seen, strict=True):
        rays = camera.directions(pixels[own])
        _, axis_angle, shift = cv2.solvePnP(
            points[own], rays[:, :2] / rays[:, 2:], np.eye(3), np.zeros(5), flags=cv2.SOLVEPNP_SQPNP
        )
        poses.append((cv2.Rodrigues(axis_angle)[0], shift.ravel()))
    rotation, translation = map(np.array, zip(*poses, strict=True))
    return BoardView(camera, np.array(list(found)), corners, rotation, translation)
