"""A calibration that kinevox made, and how far it can be trusted."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

import numpy as np

from kinevox.calibration.solving import errors
from kinevox.calibration.solving.people.bundle_adjustment import Solution
from kinevox.calibration.solving.priors import ClockSource, Priors
from kinevox.calibration.solving.rig_state import ROTATION, STEP, ZOOM
from kinevox.calibration.world import ADULT_HEIGHT_M
from kinevox.core.arrays import Floats
from kinevox.core.errors import listed
from kinevox.core.rig import Rig
from kinevox.formats.calibrations.pose2sim import ASSUMED_FPS_NOTE, write_calibration
from kinevox.formats.exports.overwriting import require_replaceable

# Beyond this share, a focal length's standard deviation is worth the user's attention.
_UNCERTAIN_FOCAL = 0.05
_UNCERTAIN_TILT_DEGREES = 1.0  # a standard deviation, which is 9 cm over 5 m of floor
_POOR_M = 0.03  # from here on, a calibration adds more to a joint's error than a detector does
# Half the height at which detectors read a person. A pixel is then over a centimetre.
_SMALL_PERSON_PX = 128
# Beyond this, a camera 5 m away could be off by a quarter of a metre.
_MOST_ROTATION_SIGMA_DEGREES = 3.0


@dataclass(frozen=True)
class CameraQuality:
    """A sigma is one standard deviation, from the fit. A detector's own bias adds to it."""

    name: str
    error_px: float  # the median distance from a reprojected point
    agreement: float  # from 0 to 1: how much of what it sees is matched by another camera
    rotation_sigma_degrees: float
    focal_px: float
    focal_sigma: float  # as a share; 0 if the intrinsics were given
    offset_s: float
    clock: ClockSource  # what the offset comes from


@dataclass(frozen=True)
class WorldSigmas:
    tilt_degrees: float
    joint_m: float  # by split-half validation


@dataclass(frozen=True)
class Quality:
    cameras: tuple[CameraQuality, ...]
    evidence: str  # what was calibrated from
    world: str  # where the scale and the floor come from
    caveats: tuple[str, ...] = ()  # why it may be worse than its fit
    joint_error_m: float | None = None  # that it adds to a joint, by split-half validation

    @property
    def warning(self) -> str | None:
        """If the calibration is poor."""
        if (self.joint_error_m or 0) < _POOR_M:
            return None
        return (
            "This calibration is poor: fitted to each half of the area, it puts joints about "
            f"{100 * (self.joint_error_m or 0):.0f} cm off. Film nearer and over more of each "
            "image, give --intrinsics, or use a board."
        )

    def describe(self) -> str:
        """A few lines for the user."""
        lines = [f"Calibrated from {self.evidence}."]
        for camera in self.cameras:
            focal = f"within {camera.focal_sigma:.1%}" if camera.focal_sigma else "as given"
            lines.append(
                f"  {camera.name}: error {camera.error_px:.1f} px, agreement "
                f"{camera.agreement:.0%}, rotation within {camera.rotation_sigma_degrees:.1f} "
                f"degrees, focal length {camera.focal_px:.0f} px {focal}, offset "
                f"{camera.offset_s:+.3f} s ({camera.clock})"
            )
        if self.joint_error_m is not None:
            error = f"Split-half error of a joint: {1000 * self.joint_error_m:.0f} mm."
            lines.append(self.warning or error)
        return "\n".join([*lines, self.world, *self.caveats])


@dataclass(frozen=True, eq=False)
class Calibration:
    rig: Rig  # in metres, with Z up and the floor at zero
    quality: Quality
    assumed_fps: float | None = None  # that the offsets count by, if the footage has no clock

    @property
    def offsets(self) -> tuple[float, ...]:
        """As `Recording.offsets`."""
        return tuple(camera.offset_s for camera in self.quality.cameras)

    def save(self, path: Path | str, *, overwrite: bool = False) -> None:
        """As Pose2Sim's TOML, with the offsets, and with the report in its metadata."""
        require_replaceable(Path(path), overwrite)
        notes: dict[str, object] = {"report": self.quality.describe().splitlines()}
        if self.assumed_fps:
            notes[ASSUMED_FPS_NOTE] = self.assumed_fps
        write_calibration(Path(path), self.rig, self.offsets, notes)


def assess(
    rig: Rig,
    solution: Solution,
    agreements: Floats,
    priors: Priors,
    height: float | None,
    sigmas: WorldSigmas,
) -> Quality:
    """Of a rig that was solved from people. One whose rotations are uncertain is refused."""
    views = len(rig)
    covariance = solution.equations.covariance()[: STEP * views, : STEP * views]
    covariance = covariance.reshape(views, STEP, views, STEP)
    degrees = rotation_sigmas(covariance[:, ROTATION, :, ROTATION], solution.layout.rotation)
    if (uncertain := degrees > _MOST_ROTATION_SIGMA_DEGREES).any():
        raise errors.uncertain_rotation(list(compress(rig.names, uncertain)), degrees.max())
    focals = np.sqrt(np.diag(covariance[:, ZOOM, :, ZOOM])) * (priors.usual_zoom is not None)
    cameras = tuple(
        CameraQuality(
            name=camera.name,
            error_px=float(np.median(solution.error_px[:, view][solution.seen[:, view]])),
            agreement=float(agreements[view]),
            rotation_sigma_degrees=float(degrees[view]),
            focal_px=float(camera.matrix[0, 0]),
            focal_sigma=float(focals[view]),
            offset_s=float(solution.layout.lag[view] * priors.tick_s),
            clock=priors.clocks[view],
        )
        for view, camera in enumerate(rig.cameras)
    )
    scale = (
        f"the tallest person being {height:g} m tall"
        if height
        else f"the average height of adults, {ADULT_HEIGHT_M} m (--height says otherwise)"
    )
    evidence = f"{len(solution.bundle)} poses that several cameras saw"
    caveats = tuple(_caveats(cameras, solution, sigmas.tilt_degrees))
    world = f"The scale comes from {scale}, and the floor from the lowest level that feet use."
    return Quality(cameras, evidence, world, caveats, sigmas.joint_m)


def _caveats(
    cameras: Sequence[CameraQuality], solution: Solution, tilt_sigma_degrees: float
) -> Iterator[str]:
    if tilt_sigma_degrees > _UNCERTAIN_TILT_DEGREES:
        yield (
            "The vertical is uncertain: the world may be tilted by "
            f"{np.ceil(2 * tilt_sigma_degrees):.0f} degrees (two standard deviations). Walking "
            "across the floor both ways settles it."
        )
    if any(camera.focal_sigma > _UNCERTAIN_FOCAL for camera in cameras):
        yield (
            "The focal lengths, and so the cameras' distances, are rough. Movement that covers "
            "more of each image settles them, and so does --intrinsics."
        )
    ranges = np.linalg.norm(solution.points.mean(1)[:, None] - solution.layout.centres, axis=-1)
    usual = np.nanmedian(np.where(solution.bundle.rows >= 0, ranges, np.nan), axis=0)
    tall_px = ADULT_HEIGHT_M * np.array([camera.focal_px for camera in cameras]) / usual
    if small := [camera.name for camera in compress(cameras, tall_px < _SMALL_PERSON_PX)]:
        yield (
            f"People are as little as {tall_px.min():.0f} px tall in camera {listed(small)}. A "
            f"pixel is then {100 * ADULT_HEIGHT_M / tall_px.min():.1f} cm, so the cameras' places "
            "are rough, and so is anyone outside the area that several cameras saw. Film nearer "
            "or with more pixels, or use a board."
        )


def rotation_sigmas(covariance: Floats, rotation: Floats) -> Floats:
    """(V,) degrees against the best known other camera, from a covariance (V, 3, V, 3)."""
    shared = np.einsum("aik,aibj,bjk->ab", rotation, covariance, rotation)
    between = np.diag(shared)[:, None] + np.diag(shared) - 2 * shared
    np.fill_diagonal(between, np.inf)
    return np.degrees(np.sqrt(np.nan_to_num(between.min(1), posinf=0).clip(0)))
