"""The world and the health of a rig: from a sample before a run, and from all of it afterwards."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from kinevox.calibration.diagnostics.faults import ALWAYS, Fault
from kinevox.calibration.diagnostics.health import MOMENTS, CameraResidual, diagnose
from kinevox.calibration.refinement.corrections import CorrectedFrames, Correction, corrected_rig
from kinevox.calibration.refinement.findings import Change, Clocks, changes, findings
from kinevox.calibration.refinement.refine import refine
from kinevox.calibration.sampling import Sample, keypoints_only, shared_frames, spread
from kinevox.calibration.world import World
from kinevox.calibration.world.multi_view import multi_view_scale, multi_view_world
from kinevox.calibration.world.shots import Shots, find_shots
from kinevox.calibration.world.single_view import single_view_world
from kinevox.core.rig import Rig
from kinevox.formats.results.sighting_log import SightingLog
from kinevox.geometry.lifting import DepthModel

# A sample with people in this many frames settles a world. Fewer only confirm what is
# stated of several cameras.
_ENOUGH_FRAMES = 6
# Cameras in a room stand this high and this far apart, and are within this of level.
_USUAL_HEIGHTS_M, _USUAL_SPREAD_M, _USUAL_ROLL = (0.3, 8), (1, 30), np.radians(30)


@dataclass(frozen=True, eq=False)
class RigCheck:
    """What the people have told of a calibration so far."""

    stated: Rig
    world: World | None = None  # None until someone has been seen well enough
    faults: tuple[Fault, ...] = ()
    residuals: dict[str, CameraResidual] = field(default_factory=dict)
    corrections: tuple[Correction, ...] = ()
    changes: tuple[Change, ...] = ()  # the same, as they are reported
    remarks: tuple[str, ...] = ()  # on corrections too small to be faults
    shots: Shots | None = None  # of a lone camera that moves or cuts

    @property
    def rig(self) -> Rig:
        """The cameras to run with."""
        if not self.world:
            return corrected_rig(self.stated, self.corrections)
        return corrected_rig(self.world.rig, self.corrections, self.world.scale)

    @property
    def unusable(self) -> set[str]:
        """The cameras that are left out throughout."""
        return {
            name for f in self.faults if f.seen_in == ALWAYS and not f.usable for name in f.cameras
        }

    @property
    def is_usable(self) -> bool:
        """Whether two cameras are left once the faulty ones are out, or there never were two."""
        return len(self.stated) - len(self.unusable) >= min(2, len(self.stated))

    def changed(self, frame: int) -> frozenset[int]:
        """The views whose camera has been knocked, or has dropped frames, by that frame."""
        return frozenset(c.view for c in self.corrections if c.frames.start and frame in c.frames)

    def left_out(self, frame: int) -> frozenset[int]:
        """The views that must not be used in a frame."""
        wrong = [
            name for f in self.faults if frame in f.seen_in and not f.usable for name in f.cameras
        ]
        return frozenset(map(self.stated.names.index, wrong))


def check_before(
    rig: Rig, samples: Iterable[Sample], model: DepthModel, height: float | None
) -> RigCheck:
    """From the first of ever larger samples that tells enough."""
    check = RigCheck(rig)
    for sample in samples:
        check = _check_sample(rig, sample, model, height)
        views = min(len(rig), 2)
        peopled = sum(len(set(seen.view)) >= views for seen in sample.values())
        confirmed = views > 1 and check.world and check.world.as_stated and not check.faults
        if check.world and (confirmed or peopled >= _ENOUGH_FRAMES):
            break
    return check


def _check_sample(rig: Rig, sample: Sample, model: DepthModel, height: float | None) -> RigCheck:
    """Its frames lie far apart, so it cannot tell a time offset from a camera that was moved."""
    if len(rig) == 1:
        return RigCheck(rig, single_view_world(rig, sample, model, height))
    health = diagnose(rig, sample, model)
    world = multi_view_world(rig, health.consistency, height)
    return RigCheck(rig, world, _mix_ups(health.faults), health.residuals)


def check_after(
    so_far: RigCheck, log: SightingLog, model: DepthModel, height: float | None, clocks: Clocks
) -> RigCheck:
    """With a whole pass's sightings, in which `so_far`'s faulty cameras had no part."""
    rig = so_far.stated
    if len(rig) == 1:
        if not (world := so_far.world or single_view_world(rig, log, model, height)):
            return so_far
        given = "lenses" not in rig.unknown
        shots = find_shots(world, log, model, calibrated=given, height=height, fps=clocks.fps)
        return replace(so_far, world=shots.world if shots else world, shots=shots)
    health = diagnose(rig, log, model)
    left_out = RigCheck(rig, None, (*so_far.faults, *_mix_ups(health.faults))).unusable
    ups = {view: up for view, up in enumerate(health.ups) if rig.names[view] not in left_out}
    known = so_far.world
    scale = known.scale if known else multi_view_scale(rig, health.consistency, height)
    if corrections := refine(rig, ups, log, model, clocks.fps, scale, clocks.lags):
        frames = CorrectedFrames([log], rig, corrections)
        moments = spread(shared_frames(log), 2 * MOMENTS) + spread(frames.numbers.tolist(), MOMENTS)
        sample = {number: keypoints_only(frames.at(number)[0]) for number in moments}
        health = diagnose(corrected_rig(rig, corrections), sample, model)
        # A correction that leaves its camera at fault was a coincidence.
        lost = RigCheck(rig, None, health.faults).unusable
        corrections = tuple(own for own in corrections if rig.names[own.view] not in lost)
    world = multi_view_world(rig, health.consistency, height, so_far.world)
    if rig.unknown and not world:
        world = single_view_world(rig, log, model, height)
    changed = changes(rig, corrections, clocks, world.scale if world else scale)
    found, remarks = findings(changed, rig.names, clocks.fps)
    faults, residuals = (
        (*so_far.faults, *found, *health.faults),
        so_far.residuals | health.residuals,
    )
    return RigCheck(rig, world, faults, residuals, corrections, changed, remarks)


def _mix_ups(faults: Iterable[Fault]) -> tuple[Fault, ...]:
    return tuple(fault for fault in faults if fault.cause in ("swapped", "inverted"))


def looks_ordinary(rig: Rig) -> bool:
    """Whether the calibration states everything, and then has its cameras as a room would."""
    upright = rig.upright()
    heights, spread = upright.centres[:, 2], np.ptp(upright.centres, axis=0).max()
    rolls = [np.arctan2(c.rotation[0, 2], -c.rotation[1, 2]) for c in upright.cameras]
    return bool(
        not rig.unknown
        and _USUAL_HEIGHTS_M[0] < heights.min() <= heights.max() < _USUAL_HEIGHTS_M[1]
        and _USUAL_SPREAD_M[0] < spread < _USUAL_SPREAD_M[1]
        and np.abs(upright.centres).max() < _USUAL_SPREAD_M[1]
        and np.abs(rolls).max() < _USUAL_ROLL
    )
