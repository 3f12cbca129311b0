"""Calibration and synchronisation from footage.

    recording = open_recording(folder, uncalibrated=True)
    calibration = calibrate(recording)  # .rig, .offsets and .quality.describe()
    calibration.save("calibration.toml")

`find_offsets` does the same for the clocks alone. Footage that leaves the answer open raises
`NotCalibrated`, a KinevoxError that names the cameras and says what to film.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np

from kinevox.calibration.sampling import DetectorOpener, Span
from kinevox.calibration.solving.board.description import Board
from kinevox.calibration.solving.errors import NotCalibrated
from kinevox.calibration.solving.people.detection import ViewSightings, detect_views
from kinevox.calibration.solving.people.solve import solve_lags, solve_rig
from kinevox.calibration.solving.priors import Priors
from kinevox.calibration.solving.quality import Calibration, CameraQuality, Quality
from kinevox.calibration.solving.rig_state import RigState
from kinevox.calibration.solving.schedule import (
    BOARD,
    IMAGES,
    KEYPOINTS,
    FrameProgress,
    Schedule,
    plan_schedule,
)
from kinevox.calibration.solving.synchronisation import audio_offsets
from kinevox.core.arrays import Floats
from kinevox.core.errors import KinevoxError
from kinevox.core.settings import Settings
from kinevox.detectors import registry
from kinevox.formats.recording import Recording
from kinevox.geometry.lifting import DepthModel
from kinevox.inference.weights import Weights
from kinevox.voxel.networks import Networks

__all__ = [
    "Board",
    "Calibration",
    "CameraQuality",
    "NotCalibrated",
    "Quality",
    "calibrate",
    "calibrate_from_board",
    "find_offsets",
]

_MOST_CAMERAS = 32  # every pair is compared


def calibrate(
    recording: Recording,
    *,
    height: float | None = None,
    frames: Span = (None, None),
    detector: str | None = None,
    weights: Path | str | None = None,
    device: str = "cpu",
    open_detector: DetectorOpener = registry.open_detector,
    progress: FrameProgress = lambda *_: None,
) -> Calibration:
    """The rig and the time offsets, from the people. The recording's own poses are ignored.

    Focal lengths are found too, unless the recording was opened with its `lenses`.
    `height` is the tallest person's, in metres. `progress` is told the frames done and their total.
    `open_detector` may wrap the registry's, whose detectors are always called in the same order.
    """
    Settings(height=height)  # refuses a height that nobody has
    schedule, priors, detected, depth = _detect(
        recording, frames, detector, weights, device, open_detector, progress
    )
    return _timed(solve_rig(detected, recording.rig.cameras, priors, depth, height), schedule)


def calibrate_from_board(
    recording: Recording,
    board: Board,
    *,
    frames: Span = (None, None),
    progress: FrameProgress = lambda *_: None,
) -> Calibration:
    """As `calibrate`, from images of a board. Principal points and distortion are found too."""
    from kinevox.calibration.solving.board.solve import solve_board
    from kinevox.calibration.solving.board.views import detect_board  # OpenCV is slow to import

    _require_cameras(recording, 1)
    if recording.joints is not None:
        raise KinevoxError(
            "A board needs images, but the recording is read from keypoint files. Add each "
            "camera's video, or leave --board out to calibrate from the people."
        )
    audio_s = audio_offsets(recording)
    schedule = plan_schedule(recording, frames, audio_s, BOARD)
    board, views = detect_board(schedule, board, progress)
    return _timed(solve_board(views, board, _priors(schedule, audio_s)), schedule)


def find_offsets(
    recording: Recording,
    *,
    frames: Span = (None, None),
    detector: str | None = None,
    weights: Path | str | None = None,
    device: str = "cpu",
    open_detector: DetectorOpener = registry.open_detector,
    progress: FrameProgress = lambda *_: None,
) -> tuple[float, ...]:
    """What `Recording.offsets` should be, for a recording that has a calibration.

    The cameras' places are held as they are, unless the calibration leaves its unit or up open.
    """
    schedule, priors, detected, depth = _detect(
        recording, frames, detector, weights, device, open_detector, progress
    )
    cameras = recording.rig.upright().cameras
    if not recording.rig.unknown:
        priors = replace(priors, poses=RigState.of(list(cameras), np.zeros(len(cameras))))
    return _offsets(solve_lags(detected, cameras, priors, depth) * schedule.tick_s, schedule)


def _detect(
    recording: Recording,
    frames: Span,
    detector: str | None,
    weights: Path | str | None,
    device: str,
    open_detector: DetectorOpener,
    progress: FrameProgress,
) -> tuple[Schedule, Priors, list[ViewSightings], DepthModel]:
    _require_cameras(recording, 2)
    opened = Weights.open(None if weights is None else Path(weights), device)
    depth, audio_s = Networks(opened).depth, audio_offsets(recording)
    schedule = plan_schedule(
        recording, frames, audio_s, IMAGES if recording.joints is None else KEYPOINTS
    )
    name = detector or registry.DEFAULT_DETECTOR
    detected = detect_views(schedule, lambda rig: open_detector(name, rig, opened), depth, progress)
    return schedule, _priors(schedule, audio_s), detected, depth


def _require_cameras(recording: Recording, fewest: int) -> None:
    if not fewest <= len(recording.rig) <= _MOST_CAMERAS:
        raise KinevoxError(
            f"The recording has {len(recording.rig)} camera(s), and calibrating takes {fewest} to "
            f"{_MOST_CAMERAS}. Give a folder with each camera's footage, or choose some with "
            "--cameras."
        )


def _priors(schedule: Schedule, audio_s: Floats) -> Priors:
    rig = schedule.recording.rig
    zoom = np.ones(len(rig)) if "lenses" in rig.unknown else None
    return Priors(schedule.tick_s, audio_s / schedule.tick_s, schedule.together, zoom)


def _offsets(found_s: Floats, schedule: Schedule) -> tuple[float, ...]:
    """With those that the recording had. Files that start together and agree are left so."""
    in_sync = schedule.together & (np.abs(found_s) * schedule.recording.fps < 0.5)
    return tuple(
        (np.round(np.where(in_sync, 0, found_s) + schedule.recording.offsets, 4) + 0).tolist()
    )


def _timed(calibration: Calibration, schedule: Schedule) -> Calibration:
    offsets = _offsets(np.array(calibration.offsets), schedule)
    cameras = tuple(
        replace(camera, offset_s=offset)
        for camera, offset in zip(calibration.quality.cameras, offsets, strict=True)
    )
    assumed = schedule.recording.fps if schedule.recording.fps_assumed else None
    return Calibration(calibration.rig, replace(calibration.quality, cameras=cameras), assumed)
