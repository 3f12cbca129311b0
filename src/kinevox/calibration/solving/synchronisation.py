"""Audio synchronisation, by generalised cross-correlation with a smoothed phase transform."""

from functools import cache

import numpy as np
from scipy import fft
from scipy.ndimage import uniform_filter1d

from kinevox.core.arrays import Floats
from kinevox.formats.recording import Recording
from kinevox.formats.video.audio import RATE_HZ, Audio

# Cameras' clocks drift by a few milliseconds in this long, and longer would only blur the peak.
_AUDIO_S = 180
_BAND_HZ = (150, 3500)  # above hum and handling, and below the resampler's edge
_LOUDNESS_S = 0.25  # over which a track is brought to one loudness
# Whitening each frequency by itself would hide that a sound repeats.
_WHITENING_HZ = 8
_PEAK_S = 0.002
# Echoes, and sources in other places, lie within this of the peak.
_ECHO_S = 0.15
# The peak's power against the highest elsewhere. Unrelated tracks give under 1.5, and so does a
# sound that repeats.
_CLEAR = 2.5


def audio_offsets(recording: Recording) -> Floats:
    """(V,) seconds that bring the views' times together. NaN where the sound cannot tell."""
    sounds = [source.audio(_AUDIO_S) if source else None for source in recording.image_sources]
    return align(sounds) - recording.offsets


def align(sounds: list[Audio | None]) -> Floats:
    """(V,) when each track's first image was filmed, for the largest group that sounds alike."""
    tracks = {view: sound for view, sound in enumerate(sounds) if sound and sound.samples.any()}

    @cache
    def delay(a: int, b: int) -> float:
        return _delay(tracks[a], tracks[b]) if a < b else -delay(b, a)

    best: dict[int, float] = {}
    for seed in tracks:
        group, queue = {seed: 0.0}, [] if seed in best else [seed]
        for known in queue:
            for view in tracks.keys() - group.keys():
                if np.isfinite(delay(known, view)):
                    group[view] = group[known] + delay(known, view)
                    queue.append(view)
        best = max(best, group, key=len)
    return np.array(
        [best.get(view, np.nan) if len(best) > 1 else np.nan for view in range(len(sounds))]
    )


def _delay(first: Audio, second: Audio) -> float:
    """When the second's first image was filmed on the first's clock, or NaN if unclear."""
    size = fft.next_fast_len(len(first.samples) + len(second.samples), real=True)
    cross = fft.rfft(_evened(first.samples), size) * fft.rfft(_evened(second.samples), size).conj()
    hertz = fft.rfftfreq(size, 1 / RATE_HZ)
    level = uniform_filter1d(np.abs(cross), max(round(_WHITENING_HZ * size / RATE_HZ), 1))
    cross *= ((_BAND_HZ[0] < hertz) & (hertz < _BAND_HZ[1])) / (np.abs(level) + 1e-20)
    lags = np.arange(size) - len(second.samples)
    power = uniform_filter1d(fft.irfft(cross, size)[lags] ** 2, round(_PEAK_S * RATE_HZ))
    peak = power.argmax()
    elsewhere = power[np.abs(lags - lags[peak]) > _ECHO_S * RATE_HZ].max(initial=0)
    if not power[peak] > _CLEAR * elsewhere > 0:
        return np.nan
    return float(lags[peak] / RATE_HZ + first.start_s - second.start_s)


def _evened(samples: Floats) -> Floats:
    """Otherwise a knock on one camera would match a knock on another, whenever they came."""
    changes = np.diff(samples, prepend=samples[0])
    power = np.maximum(uniform_filter1d(changes**2, round(_LOUDNESS_S * RATE_HZ)), 0)
    return changes / np.sqrt(power + 1e-4 * power.mean() + 1e-20)
