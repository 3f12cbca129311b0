"""A checked run: a survey, the loop, a survey of all it saw, and the loop again if need be."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from kinevox.calibration.faults import ALWAYS, Fault
from kinevox.calibration.footage import Opener, far_out_of_step, offsets_of
from kinevox.calibration.nobody import why_nobody
from kinevox.calibration.passes import Job, look_ahead, loop
from kinevox.calibration.sample import Sample
from kinevox.calibration.survey import Survey, survey_behind
from kinevox.core.errors import KinevoxError
from kinevox.core.result import Result
from kinevox.formats.recording import Recording


@dataclass(frozen=True, eq=False)
class Capture:
    """A run's outcome."""

    recording: Recording  # with the time offsets that were found
    survey: Survey
    result: Result | None  # None if the survey left too few cameras


@dataclass(frozen=True, eq=False)
class _Trial:
    """A first loop, by what the sample said, and the survey of what it saw."""

    recording: Recording
    ahead: Survey
    behind: Survey
    result: Result | None
    seen: Sample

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


class _Notes:
    """Says each thing once, and keeps it for the result."""

    def __init__(self, job: Job, *, can_reopen: bool) -> None:
        self.said: list[str] = []
        self._say, self._can_reopen = job.say, can_reopen

    def add(self, text: str, *, warning: bool) -> None:
        if text not in self.said:
            self.said.append(text)
            self._say(text, warning)

    def announce(self, survey: Survey) -> None:
        if survey.world:
            self.add(survey.world.conclusion, warning=False)
        for fault in survey.faults:
            self.add(fault.message + _consequence(fault, can_reopen=self._can_reopen), warning=True)


def capture(recording: Recording, job: Job, opener: Opener | None = None) -> Capture:
    """Without the recording's `opener`, a camera that is out of step can only be left out."""
    if job.detector is not None and recording.joints is not None:
        raise KinevoxError(
            f"The detector {job.detector!r} needs pictures, but the recording is read from "
            "keypoint files. Name no detector, or add each camera's video."
        )
    notes = _Notes(job, can_reopen=bool(opener))
    trial = _try(recording, job, notes)
    found = trial.behind
    if opener and trial.strays and (far := far_out_of_step(recording, job)):
        second = _try(_in_step(recording, far, opener), job, notes)
        if second.strays < trial.strays:
            trial, found = second, replace(second.behind, faults=(*far, *second.behind.faults))
    recording, survey, result, seen = trial.recording, trial.behind, trial.result, trial.seen
    if opener and any(fault.late_s for fault in survey.faults):
        recording = _in_step(recording, survey.faults, opener)
        survey = replace(survey, faults=tuple(f for f in survey.faults if not f.late_s))
    if result is None or not survey.is_usable:
        return Capture(recording, found, None)
    notes.announce(found)
    if not trial.is_final:
        result, seen = loop(recording, survey, job)
    if not len(result):
        notes.add(why_nobody(recording, seen), warning=True)
    metadata = replace(
        result.metadata,
        fps_assumed=recording.fps_assumed,
        sources=recording.sources,
        settings=result.metadata.settings | {"time_offsets": offsets_of(recording)},
        notes=tuple(notes.said),
    )
    return Capture(recording, found, replace(result, metadata=metadata))


def _try(recording: Recording, job: Job, notes: _Notes) -> _Trial:
    ahead = look_ahead(recording, job)
    if not ahead.is_usable:
        return _Trial(recording, ahead, ahead, None, {})
    notes.announce(ahead)
    result, seen = loop(recording, ahead, job)
    behind = survey_behind(ahead, seen, job.networks.depth, job.settings.height, recording.fps)
    return _Trial(recording, ahead, behind, result, seen)


def _in_step(recording: Recording, faults: Sequence[Fault], opener: Opener) -> Recording:
    offsets = offsets_of(recording)
    for fault in faults:
        offsets[fault.cameras[0]] += fault.late_s
    return replace(opener(offsets=offsets), rig=recording.rig)


def _consequence(fault: Fault, *, can_reopen: bool) -> str:
    if fault.late_s and can_reopen:
        return " This run has put it in step."
    if fault.twist:
        return " This run turns each by half of that, so places may be off but poses hold."
    if fault.usable:
        return ""
    return f" This run leaves that footage out{'' if fault.seen_in == ALWAYS else ' there'}."
