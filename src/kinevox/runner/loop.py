"""The frame loop: one pass of a pipeline over a recording."""

from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace

import numpy as np

from kinevox.calibration.rig_check import RigCheck
from kinevox.calibration.sampling import Span, no_frames
from kinevox.core.frame import Frame
from kinevox.formats.names import LARGEST_FRAME_NUMBER
from kinevox.formats.recording import Recording
from kinevox.formats.results.sighting_log import SightingLog
from kinevox.pipeline import Pipeline
from kinevox.runner.context import RunContext
from kinevox.tracking.journal import Journal


@dataclass(frozen=True, eq=False)
class Pass:
    """What the loop leaves on disk. It is no result until the pipeline settles the journal."""

    recording: Recording
    check: RigCheck  # that it ran with
    pipeline: Pipeline
    journal: Journal
    sightings: SightingLog
    had_heatmaps: bool  # which are too large to store


def frame_loop(
    recording: Recording, check: RigCheck, run: RunContext, name: str, spans: Sequence[Span] = ()
) -> Pass:
    """Over the `spans`, or else the run's, with the check's world and usable cameras.

    It resumes the checkpoint's pass of that `name`.
    """
    pipeline, work = run.pipeline(check, recording), run.work
    journal, log = Journal(work, name), SightingLog(work, name, len(recording.rig))
    following, had_heatmaps = 0, False  # the first frame that is still to do
    if name in work.state:
        following, had_heatmaps, pipeline.memory = work.state[name]

    def update_state() -> None:
        journal.flush()
        log.flush()
        work.state[name] = following, had_heatmaps, pipeline.memory

    with (
        closing(_frames(recording, check, spans or run.spans, following)) as read,
        closing(pipeline.ahead(read)) as frames,
    ):
        for frame in frames:
            journal.add(pipeline.observe(frame))
            log.add(frame, pipeline.sightings, pipeline.flow)
            following = frame.number + 1
            had_heatmaps |= pipeline.sightings.heatmaps is not None
            if work.is_due:
                update_state()
                work.save()
            run.progress(len(journal))
    if not (len(journal) or spans):
        raise no_frames(recording)
    following = LARGEST_FRAME_NUMBER + 1
    update_state()
    return Pass(recording, check, pipeline, journal, log, had_heatmaps)


def _frames(
    recording: Recording, check: RigCheck, spans: Sequence[Span], first: int
) -> Generator[Frame, None, None]:
    for start, stop in spans if first <= LARGEST_FRAME_NUMBER else ():
        with closing(recording.frames(max(start or 0, first), stop)) as frames:
            yield from (without_views(frame, check.left_out(frame.number)) for frame in frames)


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
