"""Which frames of a recording are looked at, so that hours cost no more than minutes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from kinevox.calibration.sampling import Span, no_frames, numbers_in, read_spans
from kinevox.core.arrays import Floats, Ints
from kinevox.core.frame import Frame
from kinevox.formats.recording import Recording

FrameProgress = Callable[[int, int], None]  # frames done, and their total

# Faster than this adds nothing to a calibration, and slower loses people between looks.
_FASTEST_HZ, _SLOWEST_HZ = 30.0, 10.0
# A long recording is looked at in stretches. Those of unknown offset must be long enough to
# overlap all the same, so they are few.
_STRETCHES, _AUDIO_STRETCHES = 2, 9


@dataclass(frozen=True)
class Budget:
    """Frames in each view. Beyond `enough` the rate falls, and beyond `most` there are gaps."""

    enough: int
    most: int


# An image costs a hundred times what its keypoints do. A board is moved slowly, and is shown to
# one camera after another, so that gaps would cost it more.
KEYPOINTS, IMAGES, BOARD = Budget(1800, 3600), Budget(450, 900), Budget(150, 1800)


@dataclass(frozen=True, eq=False)
class Schedule:
    """Time is counted in *ticks*: `step` frames each, from frame `first`."""

    recording: Recording
    first: int
    step: int
    stretches: list[Ints]  # each (V, 2): a view's first and last frame
    # The files start and end together, as those of synchronised cameras do.
    together: bool

    @property
    def tick_s(self) -> float:
        return self.step / self.recording.fps

    def frames(self, progress: FrameProgress) -> Iterator[tuple[int, Frame, list[int]]]:
        """Each tick in order, its frame, and the views to look at in it."""
        bounds = np.array(self.stretches)
        ends = [self.first - 1, *bounds[..., 1].max(1).tolist()]
        spans = [
            (max(int(stretch.min()), before + 1), last + 1)
            for stretch, (before, last) in zip(bounds, pairwise(ends), strict=True)
        ]
        total = sum(self.recording.count(*span) or span[1] - span[0] for span in spans)
        for done, frame in enumerate(read_spans(self.recording, spans), 1):
            tick, between = divmod(frame.number - self.first, self.step)
            if not between:
                inside = (bounds[..., 0] <= frame.number) & (frame.number <= bounds[..., 1])
                views = set(np.flatnonzero(inside.any(0)).tolist()) - frame.absent
                yield tick, frame, sorted(views)
            progress(done, total)


def plan_schedule(recording: Recording, span: Span, audio_s: Floats, budget: Budget) -> Schedule:
    """The frames to look at within a span. `audio_s` (V,) holds time offsets, or NaN."""
    numbers = np.array(numbers_in(recording, span), int)
    if not numbers.size:
        raise no_frames(recording)
    rate = np.clip(budget.enough * recording.fps / len(numbers), _SLOWEST_HZ, _FASTEST_HZ)
    spacing = int(np.gcd.reduce(np.diff(numbers), initial=0)) or 1
    step = spacing * max(int(recording.fps / rate / spacing + 0.05), 1)  # 29.97 counts as 30
    looked_at = numbers[(numbers - numbers[0]) % step == 0]
    ends, shifts = numbers[None, [0, -1]], np.zeros((len(audio_s), 1), int)
    if len(looked_at) > budget.most:
        count = _STRETCHES if np.isnan(audio_s).any() else _AUDIO_STRETCHES
        length, gap = budget.most // count, (len(looked_at) - budget.most) // (count + 1)
        ends = looked_at[gap + (gap + length) * np.arange(count)[:, None] + [0, length - 1]]
        if count == _AUDIO_STRETCHES:
            shifts[:, 0] = np.round((audio_s - np.median(audio_s)) * recording.fps)
    stretches = [np.clip(pair - shifts, numbers[0], numbers[-1]) for pair in ends]
    return Schedule(recording, int(numbers[0]), step, stretches, _together(recording))


def _together(recording: Recording) -> bool:
    if not recording.numbers:
        return False
    ends = recording.numbers[0], recording.numbers[-1]
    return not any(
        frame.absent for number in ends for frame in recording.frames(number, number + 1)
    )
