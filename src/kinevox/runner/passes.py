"""A checked run: a survey, the loop, a survey of all it saw, and the loop again if need be."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from kinevox.calibration.diagnostics.empty_result import why_nobody
from kinevox.calibration.diagnostics.faults import ALWAYS, Fault, other_resolution
from kinevox.calibration.diagnostics.resolution import keypoint_scales
from kinevox.calibration.rig_check import RigCheck, check_after
from kinevox.core.errors import KinevoxError
from kinevox.core.result import Metadata, Result
from kinevox.formats.recording import Recording
from kinevox.formats.recording.opener import Opener
from kinevox.formats.results.npz import StoredResult
from kinevox.formats.results.sighting_log import SightingLog
from kinevox.formats.results.sightings import Header, write_sightings
from kinevox.runner import autocalibration
from kinevox.runner.loop import Job, check_ahead, loop
from kinevox.runner.notes import Notes


@dataclass(frozen=True, eq=False)
class _Trial:
    """A first loop, by what the sample said, and the survey of what it saw."""

    recording: Recording
    ahead: RigCheck
    behind: RigCheck
    looped: tuple[StoredResult, SightingLog] | None  # None if the sample left too few cameras

    @property
    def strays(self) -> set[str]:
        """The cameras that match no others, for no reason that a repair has shown."""
        unexplained = ("moved", "disagree", "apart")
        faults = [f for f in self.behind.faults if f.cause in unexplained and f.seen_in == ALWAYS]
        return {name for fault in faults if not fault.twist for name in fault.cameras}

    @property
    def is_final(self) -> bool:
        """Whether the survey afterwards gives no cause to run again."""
        world = None if self.ahead.world else self.behind.world
        faults = self.behind.faults[len(self.ahead.faults) :]
        same_world = not world or (world.as_claimed and len(world.rig) > 1)
        return same_world and all(fault.usable and not fault.twist for fault in faults)


@dataclass(frozen=True, eq=False)
class Capture:
    """A run's outcome."""

    recording: Recording  # with the time offsets that were found
    survey: RigCheck
    stored: StoredResult | None  # None if the survey left too few cameras
    _trial: _Trial

    @cached_property
    def result(self) -> Result | None:
        return None if self.stored is None else self.stored.load()

    def checked(self) -> StoredResult:
        """The result, unless the cameras' faults have left none."""
        faults = [fault.message for fault in self.survey.faults]
        if self.stored is None:
            raise KinevoxError(" ".join(["Too few cameras agree.", *faults]))
        if not len(self.stored) and any(fault.cause == "disagree" for fault in self.survey.faults):
            raise KinevoxError(" ".join(["Nobody was found.", *faults]))
        return self.stored

    def save_sightings(self, path: Path, job: Job) -> None:
        """Those of the first loop, which still had the cameras that it found to be at fault."""
        recording, looped = self._trial.recording, self._trial.looped
        if looped is None:
            return
        if lacking := sorted(self._trial.ahead.unusable):
            job.say(f"{path} has no sightings of {', '.join(lacking)}, which were left out.", True)
        about, seen = _about(looped[0], recording, job), looped[1]
        turns = [source.quarter_turns if source else 0 for source in recording.image_sources]
        filmed = zip(recording.rig.names, recording.image_sources, strict=True)
        sources = about.sources | {name: str(s.path.absolute()) for name, s in filmed if s}
        about = replace(about, rig=recording.rig, sources=sources)
        write_sightings(path, Header(about, looped[0].joints, recording.offsets, turns), seen)


def capture_any(
    recording: Recording, opener: Opener | None, job: Job, calibration: Path | None = None
) -> Capture:
    """As `capture`, of footage that may need calibrating first. That is saved as `calibration`."""
    if autocalibration.needs_calibrating(recording):
        if opener is None:
            raise KinevoxError(
                "The recording was opened without a calibration. Pass its folder instead, or "
                "make one with `kinevox calibrate`."
            )
        recording = autocalibration.calibrated(recording, opener, job, calibration)
    return capture(recording, job, opener)


def capture(recording: Recording, job: Job, opener: Opener | None = None) -> Capture:
    """Without the recording's `opener`, a camera that is out of step can only be left out."""
    if job.detector is not None and recording.joints is not None:
        raise KinevoxError(
            f"The detector {job.detector!r} needs pictures, but the recording is read from "
            "keypoint files. Name no detector, or add each camera's video."
        )
    notes = Notes(job.say, can_reopen=bool(opener))
    if scales := keypoint_scales(recording, job.span, job.networks.depth):
        notes.add(other_resolution(scales), warning=True)
        recording = recording.rescaled(scales)
    trial = _try(recording, job, notes, "first")
    found = trial.behind
    if opener and trial.strays:
        far = job.work.once("offsets", lambda: autocalibration.large_time_offsets(recording, job))
        second = _try(_in_step(recording, far, opener), job, notes, "second") if far else trial
        if second.strays < trial.strays:
            trial, found = second, replace(second.behind, faults=(*far, *second.behind.faults))
    recording, survey = trial.recording, trial.behind
    if opener and any(fault.late_s for fault in survey.faults):
        recording = _in_step(recording, survey.faults, opener)
        survey = replace(survey, faults=tuple(f for f in survey.faults if not f.late_s))
    if trial.looped is None or not survey.is_usable:
        return Capture(recording, found, None, trial)
    notes.announce(found)
    result, seen = trial.looped if trial.is_final else loop(recording, survey, job, "last")
    if not len(result):
        notes.add(why_nobody(recording, seen), warning=True)
    about = replace(_about(result, recording, job), notes=tuple(notes.said))
    if survey.world:  # whose floor has been announced
        about = replace(about, rig=replace(about.rig, to_upright=survey.rig.to_upright))
    return Capture(recording, found, replace(result, metadata=about), trial)


def _try(recording: Recording, job: Job, notes: Notes, name: str) -> _Trial:
    ahead = job.work.once(f"{name}-ahead", lambda: check_ahead(recording, job, f"{name}-ahead"))
    if not ahead.is_usable:
        return _Trial(recording, ahead, ahead, None)
    notes.announce(ahead)
    result, seen = loop(recording, ahead, job, name)
    behind = job.work.once(
        f"{name}-behind",
        lambda: check_after(ahead, seen, job.networks.depth, job.settings.height, recording.fps),
    )
    return _Trial(recording, ahead, behind, (result, seen))


def _about(result: StoredResult, recording: Recording, job: Job) -> Metadata:
    scales = recording.keypoint_scales
    return replace(
        result.metadata,
        fps_assumed=recording.fps_assumed,
        sources={name: str(Path(path).absolute()) for name, path in recording.sources.items()},
        detector=recording.detector or result.metadata.detector,
        settings=result.metadata.settings
        | {"time_offsets": autocalibration.offsets_of(recording), "video_fps": recording.video_fps}
        | ({"keypoint_scales": scales} if {*scales.values()} - {1} else {}),
        fingerprint=job.fingerprint,
    )


def _in_step(recording: Recording, faults: Sequence[Fault], opener: Opener) -> Recording:
    offsets = autocalibration.offsets_of(recording)
    for fault in faults:
        offsets[fault.cameras[0]] += fault.late_s
    return replace(opener(offsets=offsets).rescaled(recording.keypoint_scales), rig=recording.rig)
