"""A video's audio, on the clock of its images."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from kinevox.core.arrays import Floats
from kinevox.formats.video.container import open_container

if TYPE_CHECKING:
    from av.container import InputContainer

RATE_HZ = 8000  # holds speech, steps and claps


@dataclass(frozen=True, eq=False)
class Audio:
    samples: Floats  # (N,) one channel at `RATE_HZ`
    start_s: float  # of the first sample, after the first image


def read_audio(path: Path, max_s: float, slowdown: float = 1) -> Audio | None:
    """The first `max_s` seconds, or up to where the track is truncated. None if there is none.

    The images play `slowdown` times longer than they took to film. The audio is in real time.
    """
    import av

    parts, count, start_s, rate_hz = [], 0, 0.0, RATE_HZ
    # Audio is optional, and reading the images reports a broken file.
    with suppress(av.FFmpegError), open_container(str(path.absolute())) as file:
        if not file.streams.audio or not file.streams.video:
            return None
        video = file.streams.video[0]
        slowdown = slowdown if _is_slowed(file, slowdown) else 1
        start_s = -float((video.start_time or 0) * (video.time_base or 0))
        rate_hz = math.ceil(RATE_HZ / slowdown)
        resampler = av.AudioResampler("flt", "mono", rate_hz)
        for index, frame in enumerate(file.decode(audio=0)):
            if index == 0:
                start_s += frame.time or 0
            for part in resampler.resample(frame):
                parts.append(part.to_ndarray()[0])
                count += part.samples
            if count >= max_s * RATE_HZ:
                break
    if not parts:
        return None
    samples = np.nan_to_num(np.concatenate(parts), posinf=0, neginf=0)
    if (step := rate_hz * slowdown / RATE_HZ) != 1:  # the resampler takes only whole rates
        samples = np.interp(np.arange(0, count, step), np.arange(count), samples)
    return Audio(samples, start_s / slowdown)


def joined(tracks: Sequence[Audio]) -> Audio:
    """Successive tracks as one. Each is placed by its own start, as encoders pad their ends."""
    samples, start_s = tracks[0].samples, tracks[0].start_s
    for track in tracks[1:]:
        at = max(round((track.start_s - start_s) * RATE_HZ), 0)
        samples = np.concatenate([samples[:at], np.zeros(max(at - len(samples), 0)), track.samples])
    return Audio(samples, start_s)


def _is_slowed(file: "InputContainer", slowdown: float) -> bool:
    """Audio that was slowed with the images lasts as long as they play, not as they took."""
    audio_s, played_s = (
        float((streams[0].duration or 0) * (streams[0].time_base or 0))
        for streams in (file.streams.audio, file.streams.video)
    )
    if not audio_s or not played_s:
        return True
    return abs(math.log(audio_s / played_s)) < abs(math.log(audio_s / played_s * slowdown))
