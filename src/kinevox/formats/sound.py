"""A video's sound, on the clock of its pictures."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from kinevox.core.arrays import Floats
from kinevox.formats.pictures.container import open_container

RATE_HZ = 8000  # holds speech, steps and claps


@dataclass(frozen=True, eq=False)
class Sound:
    samples: Floats  # (N,) one channel at `RATE_HZ`
    start_s: float  # of the first sample, after the first picture


def read_sound(path: Path, most_s: float) -> Sound | None:
    """The first `most_s` seconds, or up to where the track breaks off. None if there is none."""
    import av

    parts, count, start_s = [], 0, 0.0
    # Sound is a help and no need, and reading the pictures reports a broken file.
    with suppress(av.FFmpegError), open_container(str(path.absolute())) as file:
        if not file.streams.audio or not file.streams.video:
            return None
        pictures = file.streams.video[0]
        start_s = -float((pictures.start_time or 0) * (pictures.time_base or 0))
        resampler = av.AudioResampler("flt", "mono", RATE_HZ)
        for index, frame in enumerate(file.decode(audio=0)):
            if index == 0:
                start_s += frame.time or 0
            for part in resampler.resample(frame):
                parts.append(part.to_ndarray()[0])
                count += part.samples
            if count >= most_s * RATE_HZ:
                break
    return (
        Sound(np.nan_to_num(np.concatenate(parts), posinf=0, neginf=0), start_s) if parts else None
    )
