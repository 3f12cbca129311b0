"""Whole recordings, for Python callers and for the command line."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from kinevox.core.errors import KinevoxError
from kinevox.core.result import Result
from kinevox.core.settings import DEFAULT_SMOOTH_HZ, Settings
from kinevox.detectors.registry import DEFAULT_DETECTOR
from kinevox.formats.npz import read_npz
from kinevox.formats.recording import Recording, open_recording
from kinevox.pipeline import Pipeline


def run(
    recording: Recording | Path | str,
    *,
    frames: tuple[int | None, int | None] = (None, None),
    detector: str | None = None,
    weights: Path | str | None = None,
    people: int | None = None,
    smooth: float = DEFAULT_SMOOTH_HZ,
    raw: bool = False,
    progress: Callable[[int], None] = lambda _: None,
) -> Result:
    """Every person's skeleton over a recording, or over its `frames` from one up to another.

    The options are those of `kinevox run`. `progress` is told how many frames are done.
    """
    settings = Settings(people, smooth, raw)
    if not isinstance(recording, Recording):
        recording = open_recording(recording, prefer_images=detector is not None)
    if detector is not None and recording.joints is not None:
        raise KinevoxError(
            f"The detector {detector!r} needs pictures, but the recording is read from keypoint "
            "files. Name no detector, or add each camera's video."
        )
    pipeline = Pipeline(
        recording.rig,
        settings,
        detector=detector or DEFAULT_DETECTOR,
        weights=weights,
        joints=recording.joints,
    )
    moments = []
    with closing(recording.frames(*frames)) as stream:
        for frame in stream:
            moments.append(pipeline.observe(frame))
            progress(len(moments))
    if not moments:
        numbers = recording.numbers
        extent = f"run from {numbers[0]} to {numbers[-1]}" if numbers else "end sooner"
        raise KinevoxError(f"No frames were read: the recording's {extent}. Ask for some of those.")
    result = pipeline.result(moments, recording.fps)
    metadata = replace(
        result.metadata, fps_assumed=recording.fps_assumed, sources=recording.sources
    )
    return replace(result, metadata=metadata)


def load(path: Path | str) -> Result:
    """A result from its `.npz` file."""
    return read_npz(Path(path))
