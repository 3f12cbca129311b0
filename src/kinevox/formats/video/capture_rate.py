"""The rate at which a video was filmed, where slow motion or a time lapse stores it at another."""

import math
import re
import warnings
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from kinevox.formats.clock import SAME_RATE, common_rate
from kinevox.formats.video.source import ImageSource
from kinevox.formats.video.video_file import VideoFile

# It is the rate that was asked of the sensor, and ordinary videos carry it too.
_ANDROID_TAG = "com.android.capture.fps"
_MIN_FACTOR = 1.5  # a smaller difference is dropped frames, or 24 against 30
# In dim light a phone falls from an ordinary rate to as little as half, and still records audio.
_ORDINARY_FPS, _DIM_LIGHT_FACTOR = 61, 2.5
_WHOLE_FACTOR_TOLERANCE = 0.02  # relative: 240 fps stored at 29.9 was slowed by 8
_FASTEST_PERCENT = 5  # of the frames, which show the rate that a variable one reaches
# Sony's NonRealTimeMeta, in the file beside a clip.
_SONY_ENDING, _SONY_BYTES = "M01.XML", 2**16
_SONY_RATES = [re.compile(rb'\b%sFps="(\d+\.?\d*)' % kind) for kind in (b"capture", b"format")]


def tagged_slowdown(file: VideoFile) -> float:
    """How many times longer the file plays than it took to film, by its maker's tags."""
    return (_sony(file.path) or _android(file)) if file.fps else 1


def filmed_at(sources: Mapping[str, ImageSource], fps: float | None) -> dict[str, ImageSource]:
    """The sources, with the clocks of videos overridden by the user's rate."""
    rates = {name: source.fps for name, source in sources.items() if source.fps}
    fps = common_rate([], fps)  # refuses what is no rate
    if not fps or not rates:
        return dict(sources)
    factors = {name: _factor(fps, rate) for name, rate in rates.items()}
    # Cameras of one take film for about as long as each other. If they do by their own clocks,
    # their rates really differ, and must stay in proportion.
    frames = np.array([len(sources[name].numbers(rate) or ()) for name, rate in rates.items()])
    if frames.all() and np.ptp(np.log(frames / [*rates.values()])) < np.ptp(np.log(frames)) - 1e-6:
        usual = common_rate([*rates.values()], None) or fps
        factors = dict.fromkeys(rates, 1 if 1 in factors.values() else fps / usual)
    changed = {name: sources[name].sped_up(by) for name, by in factors.items() if by != 1}
    for name, source in changed.items():
        warnings.warn(
            f"{source.path} says that it was filmed at {rates[name]:g} fps. "
            f"By --fps, it is taken to be {source.fps:g}.",
            stacklevel=2,
        )
    return {**sources, **changed}


def _factor(true: float, stated: float) -> float:
    return 1 if math.isclose(true, stated, rel_tol=SAME_RATE) else true / stated


def _sony(path: Path) -> float | None:
    try:
        with path.with_name(path.stem + _SONY_ENDING).open("rb") as file:
            text = file.read(_SONY_BYTES)
    except OSError:
        return None
    captured, played = (float(m[1]) if (m := rate.search(text)) else 0 for rate in _SONY_RATES)
    return _factor(captured, played) if captured and played else None


def _android(file: VideoFile) -> float:
    try:
        captured = float(file.tags.get(_ANDROID_TAG, ""))
    except ValueError:
        return 1
    factor = captured / (file.fps or captured)
    if not 0 < factor < math.inf or max(factor, 1 / factor) < _MIN_FACTOR:
        return 1
    steps = np.diff(file.times()) if factor > 1 else ()
    if len(steps) and captured * np.percentile(steps, _FASTEST_PERCENT) < _MIN_FACTOR:
        return 1
    if file.has_audio and captured < _ORDINARY_FPS and factor < _DIM_LIGHT_FACTOR:
        warnings.warn(
            f"{file.path} runs at {file.fps:g} fps and is tagged as filmed at {captured:g}, as "
            f"after dim light or a conversion. If it does not play in real time, give --fps "
            f"{captured:g}.",
            stacklevel=2,
        )
        return 1
    whole = round(factor)
    return whole if math.isclose(factor, whole, rel_tol=_WHOLE_FACTOR_TOLERANCE) else factor
