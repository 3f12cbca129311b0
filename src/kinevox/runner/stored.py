"""A pass's stored sightings as a recording, so that later passes need no detector.

The follower looks where the rig predicts people, but a sighting is what it then finds in that
image. So a wrong time offset or a moved camera costs some sightings, and biases none. A false one
is rejected by cross-view association, like any other detector's.
"""

from collections.abc import Generator, Sequence
from dataclasses import dataclass

import numpy as np

from kinevox.calibration.rig_check import RigCheck
from kinevox.calibration.sampling import Span
from kinevox.core.arrays import Mask
from kinevox.core.frame import Frame
from kinevox.formats.names import LARGEST_FRAME_NUMBER
from kinevox.formats.recording import Recording
from kinevox.formats.recording.from_sightings import shifted_frame
from kinevox.formats.results.sighting_log import SightingLog
from kinevox.runner.context import RunContext
from kinevox.runner.loop import Pass, frame_loop


@dataclass(frozen=True, eq=False)
class _Stored(Recording):
    earlier: Pass
    shifts: Sequence[int]  # how much higher each view's frames are numbered now than then
    edges: SightingLog | None  # whole frames, as they are numbered now
    detector_name: str

    @property
    def joints(self) -> Mask:
        return self.earlier.pipeline.memory.joints

    @property
    def detector(self) -> str:
        return self.detector_name

    def _sighted_frames(self, numbers: Sequence[int]) -> Generator[Frame, None, None]:
        views = range(len(self.rig))
        for number in numbers:
            log, shifts = self.earlier.sightings, self.shifts
            if self.edges and number in self.edges:
                log, shifts = self.edges, [0] * len(views)
            yield shifted_frame(log.at, number, self.fps, views, shifts)


def from_stored(earlier: Pass, recording: Recording, check: RigCheck, run: RunContext) -> Recording:
    """The `recording`, with the earlier pass's sightings in place of its images.

    Its time offsets may differ from that pass's, by whole frames. At the edge of a range of frames,
    that brings in images that the pass never saw. The detector is run on those frames alone.
    """
    if recording.detector:  # its frames hold sightings already
        return recording
    offsets = np.subtract(recording.offsets, earlier.recording.offsets)
    shifts = np.rint(offsets * recording.fps).astype(int).tolist()
    log, edges = earlier.sightings, None
    numbers = [log.numbers[~log.absent[:, view]] + shift for view, shift in enumerate(shifts)]
    if unseen := _unseen(recording, shifts, run.spans):
        name = f"{earlier.journal.name}-edges"
        edges = frame_loop(recording, check, run, name, unseen).sightings
        numbers.append(edges.numbers)
    every = np.unique(np.concatenate(numbers))
    return _Stored(
        **vars(recording) | {"numbers": every[every >= 0].tolist()},
        earlier=earlier,
        shifts=shifts,
        edges=edges,
        detector_name=run.detector,
    )


def _unseen(recording: Recording, shifts: Sequence[int], spans: Sequence[Span]) -> list[Span]:
    """The frames of the spans that have an image which lay outside them before the shifts."""
    found: set[int] = set()
    for source, offset, shift in zip(
        recording.image_sources, recording.offsets, shifts, strict=True
    ):
        filmed = source.numbers(recording.fps, offset) if source else ()
        for start, stop in spans:
            span = range(start or 0, LARGEST_FRAME_NUMBER + 1 if stop is None else stop)
            if shift > 0 or (shift < 0 and stop is not None):
                edge = span[:shift] if shift > 0 else span[shift:]
                found.update(number for number in edge if filmed is None or number in filmed)
    starts = sorted(number for number in found if number - 1 not in found)
    stops = sorted(number + 1 for number in found if number + 1 not in found)
    return list(zip(starts, stops, strict=True))
