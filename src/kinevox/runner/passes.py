"""A recording to its result: check the rig on a sample, run the frame loop, check on all it saw.

A fault that the second check finds is corrected by another pass, over the stored sightings. Only
the final pass is settled into a result.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from kinevox.calibration.diagnostics.empty_result import why_nobody
from kinevox.calibration.diagnostics.faults import ALWAYS, Fault, other_resolution
from kinevox.calibration.diagnostics.resolution import keypoint_scales
from kinevox.calibration.rig_check import RigCheck, check_after, looks_ordinary
from kinevox.calibration.sampling import Sampler, growing_samples, numbers_in
from kinevox.core.errors import KinevoxError
from kinevox.core.result import Metadata
from kinevox.formats.recording import Recording
from kinevox.formats.recording.opener import Opener
from kinevox.formats.results.npz import StoredResult
from kinevox.formats.results.sightings import Header, write_sightings
from kinevox.runner.autocalibration import calibrated, large_time_offsets, offsets_of
from kinevox.runner.context import RunContext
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
    """Without the recording's `opener`, a camera with a time offset can only be left out."""
    notes = Notes(run.say, can_reopen=bool(opener))
    recording = _prepared(recording, run, opener, notes)
    before = run.work.once("check-before", lambda: _check_sample(recording, run))
    if not before.is_usable:
        return Capture(recording, before)
    notes.announce(before)

    checked = frame_loop(recording, before, run, "first")
    after = found = _check_pass(checked, before, run)
    if opener and _unexplained(after):
        stored = from_stored(checked, recording, before, run)
        if far := run.work.once("offsets", lambda: large_time_offsets(stored, run)):
            second = _repeat(checked, _synchronised(recording, far, opener), before, run, "second")
            check = _check_pass(second, before, run)
            if _unexplained(check) < _unexplained(after):
                checked, after, found = second, check, replace(check, faults=(*far, *check.faults))

    recording, check = checked.recording, after
    if opener and any(fault.offset_s for fault in after.faults):
        recording = _synchronised(recording, after.faults, opener)
        check = replace(after, faults=tuple(f for f in after.faults if not f.offset_s))
    if not check.is_usable:
        return Capture(recording, found, None, checked)
    notes.announce(found)
    final = checked
    if not before.world and after.world and not (after.world.as_stated and len(after.rig) > 1):
        # The detector had the wrong unit or up for its crops, so its sightings are of no use.
        final = frame_loop(recording, check, run, "last")
    elif any(f.twist or not f.usable for f in after.faults[len(before.faults) :]):
        final = _repeat(checked, recording, check, run, "last")

    result = final.pipeline.settle(final.journal, recording.fps)
    if not len(result):
        notes.add(why_nobody(recording, final.sightings), warning=True)
    about = replace(_completed(result.metadata, recording, run), notes=tuple(notes.said))
    if check.world:  # whose floor has been announced
        about = replace(about, rig=replace(about.rig, to_upright=check.rig.to_upright))
    return Capture(recording, found, replace(result, metadata=about), checked)


def _prepared(
    recording: Recording, run: RunContext, opener: Opener | None, notes: Notes
) -> Recording:
    """Calibrated, and with any keypoints in the calibration's pixels."""
    if run.take.detector is not None and recording.joints is not None:
        raise KinevoxError(
            f"The detector {run.detector!r} needs images, but the recording is read from "
            "keypoint files. Name no detector, or add each camera's video."
        )
    recording = calibrated(recording, opener, run)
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


def _check_pass(own: Pass, before: RigCheck, run: RunContext) -> RigCheck:
    height, fps = run.take.settings.height, own.recording.fps
    return run.work.once(
        f"check-{own.journal.name}",
        lambda: check_after(before, own.sightings, run.networks.depth, height, fps),
    )


def _repeat(
    earlier: Pass, recording: Recording, check: RigCheck, run: RunContext, name: str
) -> Pass:
    """Only a detector with heatmaps runs again, as the voxel stage needs those."""
    source = recording if earlier.had_heatmaps else from_stored(earlier, recording, check, run)
    return replace(frame_loop(source, check, run, name), recording=recording)


def _unexplained(check: RigCheck) -> set[str]:
    """The cameras that match no others, for no cause that the diagnostics could correct."""
    causes = ("moved", "disagree", "apart")
    faults = [f for f in check.faults if f.cause in causes and f.seen_in == ALWAYS]
    return {name for fault in faults if not fault.twist for name in fault.cameras}


def _synchronised(recording: Recording, faults: Sequence[Fault], opener: Opener) -> Recording:
    offsets = offsets_of(recording)
    for fault in faults:
        offsets[fault.cameras[0]] += fault.offset_s
    return replace(opener(offsets=offsets).rescaled(recording.keypoint_scales), rig=recording.rig)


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
        | ({"keypoint_scales": scales} if {*scales.values()} - {1} else {}),
        fingerprint=run.fingerprint,
    )
