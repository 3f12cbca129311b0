"""The two ways through a recording: a survey of a sample, and the loop over every frame."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from kinevox.calibration.sample import Sample, Span, bare, growing_samples, numbers_in
from kinevox.calibration.survey import Survey, looks_ordinary, survey_ahead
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


@dataclass(frozen=True, eq=False)
class Job:
    """What is asked of a run. `say` is given each note at once, and whether it is a warning."""

    settings: Settings = field(default_factory=Settings)
    spans: Sequence[Span] = ((None, None),)
    detector: str | None = None
    weights: Path | None = None
    progress: Callable[[int], None] = lambda _: None
    say: Callable[[str, bool], None] = lambda *_: None
    device: str = "cpu"

    @property
    def span(self) -> Span:
        return self.spans[0][0], self.spans[-1][1]

    @cached_property
    def networks(self) -> Networks:
        return Networks(Weights.open(self.weights, self.device))


def look_ahead(recording: Recording, job: Job) -> Survey:
    short = recording.joints is None and len(numbers_in(recording, job.span)) <= _SHORT_CLIP_FRAMES
    if short and looks_ordinary(recording.rig):
        return Survey(recording.rig)
    detector, weights = job.detector or DEFAULT_DETECTOR, job.networks.weights
    samples = growing_samples(recording, job.span, detector, weights)
    return survey_ahead(recording.rig, samples, job.networks.depth, job.settings.height)


def loop(recording: Recording, survey: Survey, job: Job) -> tuple[Result, Sample]:
    """The result with the survey's world and sound cameras, and every frame's sightings."""
    pipeline = Pipeline(
        survey.rig,
        job.settings,
        detector=job.detector or DEFAULT_DETECTOR,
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
