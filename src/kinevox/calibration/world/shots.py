"""Each shot of a lone camera that moves or cuts: its focal length, level world and travel."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from kinevox.calibration.sampling import spread, view_sightings
from kinevox.calibration.world import World, expected_size
from kinevox.calibration.world.levelling import estimate_tilt, levelled
from kinevox.calibration.world.single_view import MOST_SIGHTINGS, uncalibrated_world
from kinevox.core.arrays import Floats
from kinevox.core.camera import Camera
from kinevox.core.flow import FlowState
from kinevox.core.sighting import Sightings
from kinevox.core.skeleton import ANKLES
from kinevox.formats.results.sighting_log import SightingLog
from kinevox.geometry.lifting import MIN_CONFIDENCE, DepthModel
from kinevox.geometry.robust import geman_mcclure_weight
from kinevox.odometry.odometer import Odometer, Shot
from kinevox.odometry.self_calibration import SelfCalibration

# Travel needs a level world, and levelling needs the camera's rotations, so they take turns.
_TRAVEL_ROUNDS = 2
# People this far apart, as a standard deviation, level a floor better than any one of them can.
_WIDE_FIELD_M = 10.0
# A planted foot is sought in pairs of frames this far apart, which is less than a stance lasts.
_STANCE_S, _MOST_PAIRS = 0.2, 200
# An ankle's height, and the angle by which a detector misplaces it from one frame to another.
_ANKLE_M, _ANKLE_RADIANS = 0.08, 0.005
# The factors on the travel that are tried, and the sigma of their logarithm.
_STRETCHES, _STRETCH_SIGMA = 2 ** np.linspace(-1.5, 1.5, 121), 0.3


@dataclass(frozen=True, eq=False)
class Shots:
    """A take's, in order."""

    world: World  # the first one's
    shots: tuple[Shot, ...]
    # For each: the widest angle that it turns through, its zoom's range, and the metres it travels.
    extents: Floats


def find_shots(
    world: World,
    log: SightingLog,
    model: DepthModel,
    *,
    calibrated: bool,
    height: float | None,
    fps: float,
) -> Shots | None:
    """None if the camera stood still in one shot. `world` is the one that assumed so.

    A calibration is taken to be of the first frame.
    """
    if not np.isin(log.flow_states, (FlowState.MOVED, FlowState.CUT)).any():
        return None
    [assumed], extents = world.rig.upright().cameras, []
    shots: list[Shot] = []
    for frames in np.split(np.arange(len(log)), np.flatnonzero(log.flow_states == FlowState.CUT)):
        span, is_given = range(frames[0], frames[-1] + 1), calibrated and not shots
        shot, ratio = _self_calibrated(assumed, log, span)
        if not is_given:
            matrix = assumed.matrix @ np.diag([ratio, ratio, 1])
            shot = replace(shot, camera=replace(assumed, matrix=matrix))
            for _ in range(_TRAVEL_ROUNDS if shot.model == "travels" else 1):
                shot = _levelled(shot, log, span, model, expected_size(height))
        if shot.model == "travels":
            shot = replace(shot, stretch=_stretch(shot, log, span, max(round(_STANCE_S * fps), 1)))
        if not (shots or calibrated):
            first = uncalibrated_world(shot.camera, height, measured=ratio != 1)
            world = replace(first, caveat=world.caveat)
        shots.append(shot)
        extents.append(_extent(shot, log, span))
    return Shots(world, tuple(shots), np.array(extents))


def _self_calibrated(camera: Camera, log: SightingLog, span: range) -> tuple[Shot, float]:
    """With its motion model. Also its focal length against the `camera`'s."""
    moved = [index for index in span if log.flow_states[index] == FlowState.MOVED]
    if not moved:
        return Shot(camera, "turns"), 1.0
    lens = SelfCalibration(camera)
    for index in moved:
        lens.add(log.flow(index).features)
    model, ratio = lens.conclusion()
    return Shot(camera, model), ratio


def _cameras(shot: Shot, log: SightingLog, span: range, wanted: Sequence[int]) -> Iterator[Camera]:
    """Those of the `wanted` frames, which ascend. Like the `span`, they index the log."""
    odometer, camera, done = Odometer.of(shot), shot.camera, span.start
    for stop in wanted:
        for index in range(done, stop + 1):
            flow = log.flow(index)
            camera = odometer.follow(flow, briefly=index < stop) or camera
        done = stop + 1
        yield camera


def _levelled(shot: Shot, log: SightingLog, span: range, model: DepthModel, size: float) -> Shot:
    """By its people, each seen through their own frame's camera."""
    peopled = span.start + np.flatnonzero(log.counts[span.start : span.stop, 0])
    wanted = spread(peopled.tolist(), MOST_SIGHTINGS)
    numbers, sightings = view_sightings(log, 0, log.numbers[wanted].tolist())
    if not len(sightings):
        return shot
    rows = np.array(spread(range(len(sightings)), MOST_SIGHTINGS))
    seen_in, view = np.unique(numbers[rows], return_inverse=True)
    path = list(_cameras(shot, log, span, log.numbers.searchsorted(seen_in).tolist()))
    sightings = replace(sightings[rows], view=view)
    tilt = estimate_tilt(shot.camera, sightings, model, upright=True, path=path)
    camera = levelled(shot.camera, tilt.up, size * tilt.height)
    return replace(shot, camera=camera, level=tilt.spread_m > _WIDE_FIELD_M)


def _stretch(shot: Shot, log: SightingLog, span: range, apart: int) -> float:
    """The factor on the camera's travel that leaves the most feet where they stood."""
    firsts = spread(span[:-apart], _MOST_PAIRS)
    wanted = sorted({*firsts, *(index + apart for index in firsts)})
    cameras = dict(zip(wanted, _cameras(shot, log, span, wanted), strict=True))
    score = -((np.log(_STRETCHES) / _STRETCH_SIGMA) ** 2) / 2
    for pair in ((index, index + apart) for index in firsts):
        before, after = (_feet(cameras[index], log[int(log.numbers[index])]) for index in pair)
        if len(before) and len(after):
            start, end = (cameras[index].centre for index in pair)
            # A slip is judged by the angle that it makes, as the floor is seen at a slant.
            expected = before[:, None] - _STRETCHES[:, None, None, None] * (end - start)
            reach = np.linalg.norm(expected, axis=-1) * np.linalg.norm(after, axis=-1)
            angles = np.linalg.norm(np.cross(expected, after), axis=-1) / reach
            score += geman_mcclure_weight(angles.min(2) ** 2, 3 * _ANKLE_RADIANS).sum(1)
    return float(_STRETCHES[score.argmax()])


def _feet(camera: Camera, sightings: Sightings) -> Floats:
    """(N, 3): from the camera to each ankle that is seen, if its foot is on the floor."""
    seen = sightings.confidence[:, ANKLES] >= MIN_CONFIDENCE
    rays = camera.directions(sightings.keypoints[:, ANKLES][seen])
    rays = rays[rays[:, 2] < 0]
    return rays * (_ANKLE_M - camera.centre[2]) / rays[:, 2:]


def _extent(shot: Shot, log: SightingLog, span: range) -> tuple[float, float, float]:
    path = [shot.camera, *_cameras(shot, log, span, spread(span, MOST_SIGHTINGS))]
    axes = np.array([camera.directions(np.array(camera.size) / 2) for camera in path])
    focal = np.array([camera.matrix[0, 0] for camera in path])
    steps = np.diff([camera.centre for camera in path], axis=0)
    turn = np.degrees(np.arccos((axes @ axes.T).min().clip(-1, 1)))
    return turn, focal.max() / focal.min(), np.linalg.norm(steps, axis=1).sum()
