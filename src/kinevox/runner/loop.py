"""The two ways through a recording: a survey of a sample, and the loop over every frame."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from kinevox.calibration.rig_check import RigCheck, check_before, looks_ordinary
from kinevox.calibration.sampling import Sampler, Span, growing_samples, no_frames, numbers_in
from kinevox.core.frame import Frame
from kinevox.core.settings import Settings
from kinevox.detectors.registry import DEFAULT_DETECTOR
from kinevox.formats.names import LARGEST_FRAME_NUMBER
from kinevox.formats.recording import Recording
from kinevox.formats.results.npz import StoredResult
from kinevox.formats.results.sighting_log import SightingLog
from kinevox.inference.weights import Weights
from kinevox.pipeline import Pipeline, open_networks
from kinevox.runner.notes import Say
from kinevox.runner.replay import Replay
from kinevox.storage.checkpoint import Work
from kinevox.tracking.journal import Journal
from kinevox.voxel.networks import Networks

# A sample costs ten to thirty frames, so a clip this short with an ordinary calibration is
# run at once, and again if the survey afterwards finds that the calibration was not as it looked.
_SHORT_PICTURES, _SHORT_KEYPOINTS = 300, 1000


@dataclass(frozen=True, eq=False)
class Job:
    """What is asked of one run. `say` is given each note at once."""

    settings: Settings = field(default_factory=Settings)
    spans: Sequence[Span] = ((None, None),)
    detector: str | None = None
    weights: Path | None = None
    progress: Callable[[int], None] = lambda _: None
    say: Say = lambda *_: None
    device: str = "cpu"
    work: Work = field(default_factory=Work)
    fingerprint: str = ""

    @property
    def span(self) -> Span:
        return self.spans[0][0], self.spans[-1][1]

    @cached_property
    def networks(self) -> Networks:
        return open_networks(Weights.open(self.weights, self.device))


def check_ahead(recording: Recording, job: Job, name: str) -> RigCheck:
    """`name` is this step's own in the job's work."""
    pictures = recording.joints is None
    short = _SHORT_PICTURES if pictures else _SHORT_KEYPOINTS
    if len(numbers_in(recording, job.span)) <= short and looks_ordinary(recording.rig):
        return RigCheck(recording.rig)
    sampler, detector = None, job.detector or DEFAULT_DETECTOR
    if pictures:
        replay = Replay(job.work, name)
        sampler = Sampler(recording.rig, detector, job.networks.weights, replay.open_detector)
    samples = growing_samples(recording, job.span, sampler)
    return check_before(recording.rig, samples, job.networks.depth, job.settings.height)


def loop(
    recording: Recording, survey: RigCheck, job: Job, name: str
) -> tuple[StoredResult, SightingLog]:
    """The result with the survey's world and sound cameras, and every frame's sightings.

    It goes on from wherever the job's work has the loop of that `name`.
    """
    pipeline = Pipeline(
        survey.rig,
        job.settings,
        detector=job.detector or DEFAULT_DETECTOR,
        networks=job.networks,
        joints=recording.joints,
        floor=0.0 if survey.world and len(survey.rig) == 1 else None,
    )
    work = job.work
    journal, seen = Journal(work, name), SightingLog(work, name, len(recording.rig))
    following = 0  # the first frame that is still to do
    if name in work.state:
        following, pipeline.memory = work.state[name]

    def note_place() -> None:
        journal.flush()
        seen.flush()
        work.state[name] = following, pipeline.memory

    with (
        closing(_frames(recording, survey, job.spans, following)) as read,
        closing(pipeline.ahead(read)) as frames,
    ):
        for frame in frames:
            journal.add(pipeline.observe(frame))
            seen.add(frame, pipeline.sightings)
            following = frame.number + 1
            if work.is_due:
                note_place()
                work.save()
            job.progress(len(journal))
    if not len(journal):
        raise no_frames(recording)
    following = LARGEST_FRAME_NUMBER + 1
    note_place()
    return pipeline.settle(journal, recording.fps), seen


def _frames(
    recording: Recording, survey: RigCheck, spans: Sequence[Span], first: int
) -> Generator[Frame, None, None]:
    for start, stop in spans if first <= LARGEST_FRAME_NUMBER else ():
        with closing(recording.frames(max(start or 0, first), stop)) as frames:
            yield from (without_views(frame, survey.left_out(frame.number)) for frame in frames)


def without_views(frame: Frame, views: frozenset[int]) -> Frame:
    if not views:
        return frame
    seen = frame.sightings
    return replace(
        frame,
        images=tuple(None if view in views else image for view, image in enumerate(frame.images)),
        sightings=seen and seen[~np.isin(seen.view, list(views))],
        absent=frame.absent | views,
    )
