"""Gaussian priors on the cameras' focal lengths, time offsets and poses."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from kinevox.calibration.solving.rig_state import LAG, STEP, ZOOM, RigState
from kinevox.core.arrays import Floats

# What a lag comes from. One is assumed where the footage allows many, and the files suggest it.
Clock = Literal["sound", "motion", "assumed"]

# How far the logs of focal lengths stray from a phone's: all of a rig's together, and each apart.
_RIG_FOCAL_SIGMA, _OWN_FOCAL_SIGMA = 0.4, 0.35
# A rig's focal lengths are mostly this alike, but any of them may be quite another.
_LIKE_FOCAL_SIGMA = 0.08
# Sound takes 3 ms a metre to reach a camera, and phones align it with their images no better.
_SOUND_SIGMA_S = 0.02
# Keeps a clock near where it was matched, as the joints' velocities only reach so far.
_LAG_SIGMA_S = 0.5
_FIXED = 1e12  # the weight that holds an unknown still


@dataclass(frozen=True, eq=False)
class Priors:
    """Priors on a layout."""

    tick_s: float
    audio_lag: Floats  # (V,) from audio synchronisation, or NaN
    together: bool  # the files start and end together, so equal lags are the likeliest
    usual_zoom: Floats | None  # (V,) that of a phone; None if the intrinsics are known
    poses: RigState | None = None  # where the cameras stand, if that is known
    focal_sigma: Floats | float = _OWN_FOCAL_SIGMA
    clocks: tuple[Clock, ...] = ()  # for each view, once the pose graph is built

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
        return float(errors @ weights @ errors)

    def equations(self, layout: RigState) -> tuple[Floats, Floats]:
        """The matrix and the gradient over all the cameras' steps."""
        weights, errors = self._terms(layout)
        stiffness = np.zeros((len(layout), STEP))
        stiffness[:, LAG] = (self.tick_s / _LAG_SIGMA_S) ** 2
        stiffness[0, LAG] = _FIXED
        stiffness[:, ZOOM] = _FIXED * (self.usual_zoom is None)
        stiffness[:, :ZOOM] = _FIXED * (self.poses is not None)
        return weights + np.diag(stiffness.ravel()), weights @ errors

    def _terms(self, layout: RigState) -> tuple[Floats, Floats]:
        views = len(layout)
        weights, errors = np.zeros((views, STEP, views, STEP)), np.zeros((views, STEP))
        if self.usual_zoom is not None:
            errors[:, ZOOM] = np.log(layout.zoom / self.usual_zoom)
            covariance = self.focal_sigma**2 * np.eye(views) + _RIG_FOCAL_SIGMA**2
            weights[:, ZOOM, :, ZOOM] = np.linalg.inv(covariance)
        audio_lag = np.isfinite(self.audio_lag)
        if audio_lag.any():
            errors[audio_lag, LAG] = (layout.lag - self.audio_lag)[audio_lag]
            apart = np.diag(audio_lag) - np.outer(audio_lag, audio_lag) / audio_lag.sum()
            weights[:, LAG, :, LAG] = apart * (self.tick_s / _SOUND_SIGMA_S) ** 2
        return weights.reshape(views * STEP, -1), errors.ravel()
