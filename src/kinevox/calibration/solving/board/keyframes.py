"""A bounded sample of the board's poses, and each camera's images of them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kinevox.calibration.sampling import spread
from kinevox.calibration.solving.board.views import BoardView
from kinevox.core.arrays import Floats, Ints, Mask
from kinevox.core.camera import Camera

_SHARED_POSES, _OWN_POSES = 60, 30  # for each camera
_CORNER_SIGMA_PX = 0.3
_INTERPOLATION = 0.05  # the error of a corner's place between images, as a share of its way


@dataclass(frozen=True, eq=False)
class BoardObservations:
    """One camera's images of some of the poses."""

    boards: Ints  # (S,) which poses
    seen: Mask  # (S, K)
    corners: Floats  # (S, K, 2)
    velocity: Floats
    acceleration: Floats
    sigma_px: Floats  # (S, K)
    whole_lag: int  # by which they were paired

    @classmethod
    def of(cls, view: BoardView, rows: Ints, lag: float, rough: bool) -> "BoardObservations":
        boards, motion = np.flatnonzero(rows >= 0), view.motion()
        own = rows[boards]
        ticks = (
            0.5
            if rough
            else abs(lag - round(lag)) * np.where(motion.smooth[own], _INTERPOLATION, 1)
        )
        return cls(
            boards,
            np.isfinite(view.corners[own, :, 0]),
            np.nan_to_num(view.corners[own]),
            motion.velocity[own],
            motion.acceleration[own],
            np.hypot(_CORNER_SIGMA_PX, ticks * motion.speed[own]),
            round(lag),
        )

    def at(self, lag: float) -> Floats:
        """The corners at the poses' own moments, which fall between this camera's images."""
        later = self.whole_lag - lag
        return self.corners + later * self.velocity + later**2 / 2 * self.acceleration


def choose_keyframes(views: Sequence[BoardView], lag: Floats) -> Ints:
    """(N, V) rows, or -1: for each camera, some moments that it shares and some of its own."""
    clocks = [view.tick + round(own_lag) for view, own_lag in zip(views, lag, strict=True)]
    moments = np.unique(np.concatenate(clocks))
    rows = np.full((len(moments), len(views)), -1)
    for view, clock in enumerate(clocks):
        rows[np.searchsorted(moments, clock), view] = np.arange(len(clock))
    shared, chosen = (rows >= 0).sum(1) > 1, set()
    for sees in (rows >= 0).T:
        chosen |= {*spread(np.flatnonzero(sees & shared).tolist(), _SHARED_POSES)}
        chosen |= {*spread(np.flatnonzero(sees & ~shared).tolist(), _OWN_POSES)}
    return rows[sorted(chosen)]


def first_poses(
    views: Sequence[BoardView], cameras: Sequence[Camera], rows: Ints
) -> tuple[Floats, Floats]:
    """Rotations (N, 3, 3) and places (N, 3), each from the camera that sees the most of it."""
    sizes, rotations, places = [], [], []
    for view, camera, own in zip(views, cameras, rows.T, strict=True):
        corners = np.isfinite(view.corners[own, :, 0]).sum(1) * (own >= 0)
        sizes.append(corners * camera.matrix[0, 0] / view.translation[own, 2])
        rotations.append(camera.rotation.T @ view.rotation[own])
        places.append((view.translation[own] - camera.translation) @ camera.rotation)
    best = np.argmax(sizes, axis=0), np.arange(len(rows))
    return np.array(rotations)[best], np.array(places)[best]
