"""Priors on the cameras' focal lengths, time offsets and poses."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from kinevox.calibration.solving.rig_state import (
    BARREL,
    LAG,
    ROTATION,
    SHIFT,
    STEP,
    ZOOM,
    RigState,
    cross_matrix,
    rotation_vectors,
)
from kinevox.core.arrays import Floats, Mask
from kinevox.geometry.robust import cauchy_loss, cauchy_weight

# What a lag comes from. One is assumed where the footage allows many, and the files suggest it.
ClockSource = Literal["sound", "motion", "assumed"]

# How far the logs of focal lengths stray from a phone's: all of a rig's together, and each apart.
_RIG_FOCAL_SIGMA, _OWN_FOCAL_SIGMA = 0.4, 0.35
# A rig's focal lengths are mostly this alike, but any of them may be quite another.
_LIKE_FOCAL_SIGMA = 0.08
# Of the division model's term: a rig's together, and each apart. An action camera's is near 0.4.
_RIG_BARREL_SIGMA, _OWN_BARREL_SIGMA = 0.7, 0.15
# Sound takes 3 ms a metre to reach a camera, and phones align it with their images no better.
_SOUND_SIGMA_S = 0.02
# Keeps a clock near where it was matched, as the joints' velocities only reach so far.
_LAG_SIGMA_S = 0.5
# A calibrated rotation is this good, unless its camera moved. So the prior on a pose is a Cauchy
# loss of this scale in sigmas, by which one camera takes a correction and the others stay.
_ROTATION_SIGMA, _POSE_LOSS_SCALE = np.radians(0.3), 2.0
_FIXED = 1e12  # the weight that holds an unknown still


@dataclass(frozen=True, eq=False)
class Priors:
    """Priors on a layout."""

    tick_s: float
    audio_lag: Floats  # (V,) from audio synchronisation, or NaN
    together: bool  # the files start and end together, so equal lags are the likeliest
    usual_zoom: Floats | None  # (V,) that of a phone; None if the intrinsics are known
    poses: RigState | None = None  # where the cameras stand, if that is known
    free: Mask | bool = False  # (V,) the cameras that may have left those poses
    centre_sigma_m: float = 0.02
    pose_weight: float = 1.0  # the factor by which the keypoints overstate what they tell of a pose
    focal_sigma: Floats | float = _OWN_FOCAL_SIGMA
    distorting: bool = False  # whether the lenses may have more distortion than they were read with
    clocks: tuple[ClockSource, ...] = ()  # for each view, once the pose graph is built

    def zoomed(self, zoom: Floats) -> "Priors":
        """For poses lifted again at this rough zoom. Outlying focal lengths stay free."""
        if self.usual_zoom is None:
            return self
        logs = np.log(zoom / self.usual_zoom)
        sigma = np.hypot(_LIKE_FOCAL_SIGMA, logs - np.median(logs))
        return replace(self, usual_zoom=self.usual_zoom / zoom, focal_sigma=sigma)

    def among(self, views: list[int]) -> "Priors":
        return replace(
            self,
            audio_lag=self.audio_lag[views],
            usual_zoom=None if self.usual_zoom is None else self.usual_zoom[views],
            poses=None if self.poses is None else self.poses[views],
        )

    def cost(self, layout: RigState) -> float:
        """In squared sigmas."""
        weights, errors = self._terms(layout)
        poses = cauchy_loss((self._pose_errors(layout) ** 2).sum(-1), _POSE_LOSS_SCALE)
        return float(errors @ weights @ errors + self.pose_weight * poses.sum())

    def equations(self, layout: RigState, pivots: Floats) -> tuple[Floats, Floats]:
        """The matrix and the gradient over all the cameras' steps about their pivots (V, 3)."""
        weights, errors = self._terms(layout)
        stiffness = np.zeros((len(layout), STEP))
        stiffness[:, LAG] = (self.tick_s / _LAG_SIGMA_S) ** 2
        stiffness[0, LAG] = _FIXED
        stiffness[:, ZOOM] = _FIXED * (self.usual_zoom is None)
        stiffness[:, BARREL] = _FIXED * (not self.distorting)
        matrix, gradient = weights.copy(), weights @ errors
        if self.poses is not None:
            stiffness[:, :ZOOM] = _FIXED * np.logical_not(self.free).reshape(-1, 1)
            off, jacobian = self._pose_errors(layout), np.zeros((len(layout), 2, 3, STEP))
            jacobian[:, 0, :, ROTATION] = np.eye(3) / _ROTATION_SIGMA
            jacobian[:, 1, :, ROTATION] = cross_matrix(pivots).mT / self.centre_sigma_m
            jacobian[:, 1, :, SHIFT] = -np.eye(3) / self.centre_sigma_m
            robust = self.pose_weight * cauchy_weight((off**2).sum(-1), _POSE_LOSS_SCALE)
            blocks = np.einsum("vavb->vab", matrix.reshape(len(layout), STEP, -1, STEP))
            blocks += np.einsum("vk,vkia,vkib->vab", robust, jacobian, jacobian)
            gradient += np.einsum("vk,vkia,vki->va", robust, jacobian, off).ravel()
        return matrix + np.diag(stiffness.ravel()), gradient

    def _pose_errors(self, layout: RigState) -> Floats:
        """(V, 2, 3): of each rotation and each centre, in sigmas on the camera's axes."""
        if self.poses is None:
            return np.zeros((len(layout), 2, 3))
        rotations = rotation_vectors(layout.rotation @ self.poses.rotation.mT)
        shifts = np.einsum("vij,vj->vi", layout.rotation, layout.centres - self.poses.centres)
        return np.stack([rotations / _ROTATION_SIGMA, shifts / self.centre_sigma_m], 1)

    def _terms(self, layout: RigState) -> tuple[Floats, Floats]:
        views = len(layout)
        weights, errors = np.zeros((views, STEP, views, STEP)), np.zeros((views, STEP))
        if self.usual_zoom is not None:
            errors[:, ZOOM] = np.log(layout.zoom / self.usual_zoom)
            covariance = self.focal_sigma**2 * np.eye(views) + _RIG_FOCAL_SIGMA**2
            weights[:, ZOOM, :, ZOOM] = np.linalg.inv(covariance)
        if self.distorting:
            errors[:, BARREL] = layout.barrel
            covariance = _OWN_BARREL_SIGMA**2 * np.eye(views) + _RIG_BARREL_SIGMA**2
            weights[:, BARREL, :, BARREL] = np.linalg.inv(covariance)
        audio_lag = np.isfinite(self.audio_lag)
        if audio_lag.any():
            errors[audio_lag, LAG] = (layout.lag - self.audio_lag)[audio_lag]
            apart = np.diag(audio_lag) - np.outer(audio_lag, audio_lag) / audio_lag.sum()
            weights[:, LAG, :, LAG] = apart * (self.tick_s / _SOUND_SIGMA_S) ** 2
        return weights.reshape(views * STEP, -1), errors.ravel()
