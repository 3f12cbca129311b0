"""A pass's stored sightings as a recording, so that later passes need no detector.

The follower looks where the rig predicts people, but a sighting is what it then finds in that
image. So a wrong time offset or a moved camera costs some sightings, and biases none. A false one
is rejected by cross-view association, like any other detector's.
"""

from collections.abc import Generator, Sequence
from dataclasses import dataclass, fields

import numpy as np

from kinevox.calibration.refinement.corrections import CorrectedFrames, Correction
from kinevox.calibration.rig_check import RigCheck
from kinevox.calibration.sampling import Span, numbers_in
from kinevox.core.arrays import Mask
from kinevox.core.frame import Frame
from kinevox.formats.names import LARGEST_FRAME_NUMBER
from kinevox.formats.recording import Recording
from kinevox.formats.results.sighting_log import SightingLog, index_of
from kinevox.runner.context import RunContext
from kinevox.runner.loop import Pass, frame_loop


@dataclass(frozen=True, eq=False)
class _Stored(Recording):
    corrected: CorrectedFrames
    stored_joints: Mask
    detector_name: str
    log: SightingLog

    @property
    def joints(self) -> Mask:
        return self.stored_joints

    @property
    def detector(self) -> str:
        return self.detector_name

    def _sighted_frames(self, numbers: Sequence[int]) -> Generator[Frame, None, None]:
        for number in numbers:
            index = index_of(self.log.numbers, number) if len(self.rig) == 1 else None
            flow = None if index is None else self.log.flow(index)
            yield Frame(number, number / self.fps, (), *self.corrected.at(number), flow)


def from_stored(earlier: Pass, check: RigCheck, run: RunContext) -> Recording:
    """The earlier pass's sightings, with the check's corrections.

    At the edge of a range of frames, a time offset brings in frames that the pass never saw. The
    loop is run on those alone.
    """
    recording, logs = earlier.recording, [earlier.sightings]
    if unseen := _unseen(recording, check.corrections, run.spans):
        name = f"{earlier.journal.name}-edges"
        logs.append(frame_loop(recording, earlier.check, run, name, unseen).sightings)
    corrected = CorrectedFrames([*filter(len, logs)], recording.rig, check.corrections)
    kept = {field.name: getattr(recording, field.name) for field in fields(Recording)}
    return _Stored(
        **kept | {"numbers": corrected.numbers.tolist()},
        corrected=corrected,
        stored_joints=earlier.pipeline.memory.joints,
        detector_name=recording.detector or run.detector,
        log=earlier.sightings,
    )


def _unseen(
    recording: Recording, corrections: Sequence[Correction], spans: Sequence[Span]
) -> list[Span]:
    """The recording's frames outside the spans that the corrections shift into them."""
    ranges = [range(a or 0, LARGEST_FRAME_NUMBER + 1 if b is None else b) for a, b in spans]
    found: set[int] = set()
    for shift in {round(correction.lag) for correction in corrections} - {0}:
        for span in ranges:
            edge = span[:shift] if shift > 0 else span[shift:]
            found.update(numbers_in(recording, (max(edge.start - shift, 0), edge.stop - shift)))
    wanted = np.array(sorted(n for n in found if not any(n in span for span in ranges)), int)
    runs = np.split(wanted, np.flatnonzero(np.diff(wanted) > 1) + 1)
    return [(int(own[0]), int(own[-1]) + 1) for own in runs if len(own)]
