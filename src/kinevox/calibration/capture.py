"""A checked run: a survey, the loop, a survey of all it saw, and the loop again if need be."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from kinevox.calibration.faults import ALWAYS, Fault
from kinevox.calibration.nobody import why_nobody
from kinevox.calibration.sample import Sample, Span, bare, growing_samples, numbers_in
from kinevox.calibration.survey import Survey, looks_ordinary, survey_ahead, survey_behind
from kinevox.core.errors import KinevoxError
from kinevox.core.frame import Frame
from kinevox.core.result import Result
from kinevox.core.settings import Settings
from kinevox.core.weights import Weights
from kinevox.detectors.registry import DEFAULT_DETECTOR
from kinevox.formats.recording import Recording
from kinevox.pipeline import Pipeline
from kinevox.voxel.networks import Networks

# A sample of pictures costs about ten frames, so a clip this short with an ordinary calibration is
# run at once, and again if the survey afterwards finds that the calibration was not as it looked.
_SHORT_CLIP_FRAMES = 300

Reopen = Callable[[dict[str, float]], Recording]  # the same recording, with these time offsets


@dataclass(frozen=True, eq=False)
class Job:
    """What is asked of a run. `say` is given each note at once, and whether it is a warning."""

    settings: Settings = field(default_factory=Settings)
    spans: Sequence[Span] = ((None, None),)
    detector: str | None = None
    weights: Path | None = None
    progress: Callable[[int], None] = lambda _: None
    say: Callable[[str, bool], None] = lambda *_: None

    @cached_property
    def networks(self) -> Networks:
        return Networks(Weights.open(self.weights))


@dataclass(frozen=True, eq=False)
class Capture:
    """A run's outcome."""

    recording: Recording  # with the time offsets that were found
    survey: Survey
    result: Result | None  # None if the survey left too few cameras


def capture(recording: Recording, job: Job, reopen: Reopen | None = None) -> Capture:
    """Without `reopen`, a camera that is out of step can only be left out."""
    if job.detector is not None and recording.joints is not None:
        raise KinevoxError(
            f"The detector {job.detector!r} needs pictures, but the recording is read from "
            "keypoint files. Name no detector, or add each camera's video."
        )
    notes: dict[str, bool] = {}

    def note(text: str, warning: bool) -> None:
        if text not in notes:
            notes[text] = warning
            job.say(text, warning)

    def announce(survey: Survey) -> None:
        if survey.world:
            note(survey.world.conclusion, False)
        for fault in survey.faults:
            note(fault.message + _consequence(fault, can_reopen=bool(reopen)), True)

    ahead = _ahead(recording, job)
    if not ahead.is_usable:
        return Capture(recording, ahead, None)
    announce(ahead)
    result, seen = _loop(recording, ahead, job)
    found = survey_behind(ahead, seen, job.networks.depth, job.settings.height, recording.fps)
    survey, late = found, {f.cameras[0]: f.late_s for f in found.faults if f.late_s}
    if late and reopen:
        offsets = zip(recording.rig.names, recording.offsets, strict=True)
        recording = reopen({name: offset + late.get(name, 0) for name, offset in offsets})
        survey = replace(found, faults=tuple(f for f in found.faults if not f.late_s))
    if not survey.is_usable:
        return Capture(recording, found, None)
    announce(found)
    new_world = (
        survey.world and not ahead.world and not (survey.world.as_claimed and len(survey.rig) > 1)
    )
    if new_world or any(f.twist or not f.usable for f in found.faults[len(ahead.faults) :]):
        result, seen = _loop(recording, survey, job)
    if not len(result):
        note(why_nobody(recording, seen), True)
    metadata = replace(
        result.metadata,
        fps_assumed=recording.fps_assumed,
        sources=recording.sources,
        notes=tuple(notes),
    )
    return Capture(recording, found, replace(result, metadata=metadata))


def _ahead(recording: Recording, job: Job) -> Survey:
    span = job.spans[0][0], job.spans[-1][1]
    short = recording.joints is None and len(numbers_in(recording, span)) <= _SHORT_CLIP_FRAMES
    if short and looks_ordinary(recording.rig):
        return Survey(recording.rig)
    detector, weights = job.detector or DEFAULT_DETECTOR, Weights.open(job.weights)
    samples = growing_samples(recording, span, detector, weights)
    return survey_ahead(recording.rig, samples, job.networks.depth, job.settings.height)


def _loop(recording: Recording, survey: Survey, job: Job) -> tuple[Result, Sample]:
    pipeline = Pipeline(
        survey.rig,
        job.settings,
        detector=job.detector or DEFAULT_DETECTOR,
        weights=job.weights,
        networks=job.networks,
        joints=recording.joints,
        floor=0.0 if survey.world and len(survey.rig) == 1 else None,
    )
    moments, seen = [], {}
    for span in job.spans:
        with closing(recording.frames(*span)) as frames:
            for frame in frames:
                moments.append(pipeline.observe(_without(frame, survey.left_out(frame.number))))
                seen[frame.number] = bare(pipeline.sightings)
                job.progress(len(moments))
    if not moments:
        numbers = recording.numbers
        extent = f"run from {numbers[0]} to {numbers[-1]}" if numbers else "end sooner"
        raise KinevoxError(f"No frames were read: the recording's {extent}. Ask for some of those.")
    return pipeline.result(moments, recording.fps), seen


def _without(frame: Frame, views: frozenset[int]) -> Frame:
    if not views:
        return frame
    seen = frame.sightings
    return replace(
        frame,
        images=tuple(None if view in views else image for view, image in enumerate(frame.images)),
        sightings=seen and seen[~np.isin(seen.view, list(views))],
        absent=frame.absent | views,
    )


def _consequence(fault: Fault, *, can_reopen: bool) -> str:
    if fault.late_s and can_reopen:
        return " This run has put it in step."
    if fault.twist:
        return " This run turns each by half of that, so places may be off but poses hold."
    if fault.usable:
        return ""
    return f" This run leaves that footage out{'' if fault.seen_in == ALWAYS else ' there'}."
