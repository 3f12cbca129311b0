"""A recording to its result: check the rig on a sample, run the frame loop, check on all it saw.

A fault that the second check finds is corrected by another pass, over the stored sightings. Only
the final pass is settled into a result.
"""

from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np

from kinevox.calibration.diagnostics.empty_result import why_nobody
from kinevox.calibration.diagnostics.faults import ALWAYS, other_resolution
from kinevox.calibration.diagnostics.resolution import keypoint_scales
from kinevox.calibration.refinement.findings import Clocks
from kinevox.calibration.rig_check import RigCheck, check_after, looks_ordinary
from kinevox.calibration.sampling import Sampler, growing_samples, numbers_in
from kinevox.core.errors import KinevoxError
from kinevox.core.reliability import doubts
from kinevox.core.result import Metadata
from kinevox.formats.clock import SAME_RATE, nearest_frame
from kinevox.formats.recording import Recording
from kinevox.formats.recording.opener import Opener
from kinevox.formats.results.npz import StoredResult
from kinevox.formats.results.sightings import Header, write_sightings
from kinevox.runner.autocalibration import calibrated, large_lags, offsets_of
from kinevox.runner.backtracking import follow_back
from kinevox.runner.camera_notes import blind_spots, camera_notes
from kinevox.runner.context import RunContext
from kinevox.runner.hands import find_hands, hands_note, prepare_hands, with_hands
from kinevox.runner.loop import Pass, frame_loop
from kinevox.runner.notes import Notes
from kinevox.runner.replay import Replay
from kinevox.runner.stored import from_stored

# In frames. A sample costs as much as ten to thirty, so a clip this short with an ordinary
# calibration is run at once, and checked only afterwards.
_SHORT_IMAGES, _SHORT_KEYPOINTS = 300, 1000


@dataclass(frozen=True, eq=False)
class Capture:
    """A run's outcome."""

    recording: Recording  # with the time offsets that were found
    check: RigCheck
    stored: StoredResult | None = None  # None if too few cameras are usable
    # The pass that was checked, which still had the cameras that it showed to be at fault.
    checked_pass: Pass | None = None

    def result(self) -> StoredResult:
        """Raises if the cameras' faults have left none."""
        faults = [fault.message for fault in self.check.faults]
        if self.stored is None:
            raise KinevoxError(" ".join(["Too few cameras agree.", *faults]))
        if not len(self.stored) and any(fault.cause == "disagree" for fault in self.check.faults):
            raise KinevoxError(" ".join(["Nobody was found.", *faults]))
        return self.stored

    def save_sightings(self, path: Path, run: RunContext) -> None:
        if not (own := self.checked_pass):
            return
        recording = own.recording
        if lacking := sorted(run.work.state["check-before"].unusable):
            run.say(f"{path} has no sightings of {', '.join(lacking)}, which were left out.", True)
        about = _completed(own.pipeline.metadata(recording.fps), recording, run)
        rotations = [source.quarter_turns if source else 0 for source in recording.image_sources]
        filmed = zip(recording.rig.names, recording.image_sources, strict=True)
        sources = about.sources | {name: str(s.path.absolute()) for name, s in filmed if s}
        errors = self.stored.metadata.camera_error_px if self.stored is not None else {}
        about = replace(about, rig=recording.rig, sources=sources, camera_error_px=errors)
        header = Header(about, own.pipeline.memory.joints, recording.offsets, rotations)
        write_sightings(path, header, own.sightings)


def capture(recording: Recording, run: RunContext, opener: Opener | None = None) -> Capture:
    """The recording's `opener` serves to calibrate it, and to put its previews on the clock."""
    notes = Notes(run.say)
    recording = _prepared(recording, run, opener, notes)
    before = run.work.once("check-before", lambda: _check_sample(recording, run))
    if not before.is_usable:
        return Capture(recording, before)
    notes.announce(before)

    checked = frame_loop(recording, before, run, "first")
    check = _check_pass(checked, run)
    final = _corrected_pass(checked, check, run)
    recording = _synchronised(recording, check, opener)
    if final is None:
        return Capture(recording, check, None, checked)
    if check.shots and before.world:
        notes.withdraw(before.world, but=check.shots.world)
    notes.announce(check, blind_spots(check) if check.world else ())
    for note, warning in camera_notes(checked.sightings, check.shots):
        notes.add(note, warning=warning)

    if recording.joints is None and not (run.take.settings.raw or checked.had_heatmaps):
        follow_back(final, recording)
    result = final.pipeline.settle(final.journal, recording.fps)
    for note in result.metadata.notes:
        notes.add(note, warning=False)
    if not len(result):
        notes.add(why_nobody(recording, final.sightings), warning=True)
    if doubtful := doubts(result.rows.pieces()):
        notes.add(doubtful, warning=False)
    if run.take.hands:
        result = with_hands(result, find_hands(result, recording, check, run), run)
        note, warning = hands_note(result)
        notes.add(note, warning=warning)
    about = replace(_completed(result.metadata, recording, run), notes=tuple(notes.said))
    if changes := [*map(asdict, check.changes)]:
        about = replace(about, settings=about.settings | {"corrections": changes})
    if check.world:  # whose floor has been announced
        about = replace(about, rig=replace(about.rig, to_upright=check.rig.to_upright))
    return Capture(recording, check, replace(result, metadata=about), checked)


def _prepared(
    recording: Recording, run: RunContext, opener: Opener | None, notes: Notes
) -> Recording:
    """Calibrated, and with any keypoints in the calibration's pixels."""
    if run.take.detector is not None and recording.joints is not None:
        raise KinevoxError(
            f"The detector {run.detector!r} needs images, but the recording is read from "
            "keypoint files. Name no detector, or add each camera's video."
        )
    if run.take.hands:
        prepare_hands(recording, run)
    recording = calibrated(recording, opener, run, notes)
    if scales := keypoint_scales(recording, run.take.frames, run.networks.depth):
        notes.add(other_resolution(scales), warning=True)
        return recording.rescaled(scales)
    return recording


def _check_sample(recording: Recording, run: RunContext) -> RigCheck:
    rig, span, has_images = recording.rig, run.take.frames, recording.joints is None
    short = _SHORT_IMAGES if has_images else _SHORT_KEYPOINTS
    if len(numbers_in(recording, span)) <= short and looks_ordinary(rig):
        return RigCheck(rig)
    sampler = None
    if has_images:
        replay = Replay(run.work, "sample")
        sampler = Sampler(rig, run.detector, run.networks.weights, replay.open_detector)
    return run.check_rig(rig, growing_samples(recording, span, sampler))


def _check_pass(own: Pass, run: RunContext) -> RigCheck:
    def checked(name: str, clocks: Clocks) -> RigCheck:
        model, height = run.networks.depth, run.take.settings.height
        return run.work.once(
            name, lambda: check_after(own.check, own.sightings, model, height, clocks)
        )

    check = checked("check-after", clocks := _clocks(own.recording))
    if _unexplained(check):
        lags = run.work.once("lags", lambda: large_lags(from_stored(own, own.check, run), run))
        if lags.any():
            other = checked("check-lags", replace(clocks, lags=lags))
            return other if _unexplained(other) < _unexplained(check) else check
    return check


def _corrected_pass(first: Pass, check: RigCheck, run: RunContext) -> Pass | None:
    """The first pass itself if nothing has changed, and None if too few cameras are left."""
    if not check.is_usable:
        return None
    world, known = check.world, first.check.world
    other_world = not known and world and not (world.as_stated and len(check.rig) > 1)
    dropped = any(not fault.usable for fault in check.faults[len(first.check.faults) :])
    tilted = (
        world
        and known
        and not np.allclose(world.rig.to_upright[2, :3], known.rig.to_upright[2, :3])
    )
    # The sightings are of no use if their crops had the wrong unit or up, and they lack heatmaps.
    # But images can be shifted only by whole frames, and for a whole take.
    steady = not any(own.frames.start for own in check.corrections)
    detect = (other_world or first.had_heatmaps) and first.recording.joints is None and steady
    changes = [own for own in check.corrections if not detect or own.camera or round(own.lag)]
    if not (other_world or tilted or dropped or changes or check.shots):
        return first
    if detect:
        return frame_loop(_synchronised(first.recording, check, None), check, run, "last")
    return frame_loop(from_stored(first, check, run), check, run, "last")


def _unexplained(check: RigCheck) -> set[str]:
    """The cameras that match no others, for no cause that could be corrected."""
    causes = ("moved", "disagree", "apart")
    faults = [f for f in check.faults if f.cause in causes and f.seen_in == ALWAYS]
    return {name for fault in faults if not fault.corrected for name in fault.cameras}


def _clocks(recording: Recording) -> Clocks:
    frames = np.multiply(recording.offsets, recording.fps)
    # A video at another rate is resampled, which leaves no constant part of its offset over.
    rates = [recording.video_fps.get(name, recording.fps) for name in recording.rig.names]
    in_step = np.isclose(rates, recording.fps, rtol=SAME_RATE)
    return Clocks(recording.fps, in_step * (frames - [*map(nearest_frame, frames)]), 0 * frames)


def _synchronised(recording: Recording, check: RigCheck, opener: Opener | None) -> Recording:
    """With the time offsets that its cameras had at first."""
    offsets, rounding = list(recording.offsets), _clocks(recording).rounding
    for own in check.corrections:
        if own.lag and not own.frames.start:
            offsets[own.view] += float(own.lag - rounding[own.view]) / recording.fps
    if (*offsets,) == recording.offsets:
        return recording
    if not opener:
        return replace(recording, offsets=(*offsets,))
    reopened = opener(offsets=dict(zip(recording.rig.names, offsets, strict=True)))
    return replace(reopened.rescaled(recording.keypoint_scales), rig=recording.rig)


def _completed(about: Metadata, recording: Recording, run: RunContext) -> Metadata:
    """The pipeline's metadata, with what only the recording and the run know."""
    scales = recording.keypoint_scales
    return replace(
        about,
        fps_assumed=recording.fps_assumed,
        sources={name: str(Path(path).absolute()) for name, path in recording.sources.items()},
        detector=recording.detector or run.detector,
        settings=about.settings
        | {"time_offsets": offsets_of(recording), "video_fps": recording.video_fps}
        | ({"rotate": recording.rotate} if recording.rotate else {})
        | ({"keypoint_scales": scales} if {*scales.values()} - {1} else {}),
        fingerprint=run.fingerprint,
    )
