"""The lines that open and close a run."""

from pathlib import Path

import numpy as np

from kinevox.core.result import Result
from kinevox.formats.recording import Recording


def introduction(path: Path, recording: Recording) -> str:
    lines = [f"{path}: camera{'s' * (len(recording.rig) > 1)} {', '.join(recording.rig.names)}."]
    if recording.fps_assumed and recording.count() != 1:
        lines.append(
            f"It has no clock, so {recording.fps:g} frames a second are assumed. "
            "Set that with --fps."
        )
    return "\n".join(lines)


def summary(result: Result, seconds: float) -> str:
    rate = len(result.processed_frames) / seconds
    lines = [f"{head_count(result)} That took {seconds:.1f} s, or {rate:.1f} frames a second."]
    if len(result):
        lines.append("Median reprojection error:")
        errors = result.metadata.camera_error_px
        width = max(map(len, errors))
        lines += [f"  {name:<{width}}  {error_words(error)}" for name, error in errors.items()]
    return "\n".join(lines)


def head_count(result: Result) -> str:
    frames, people = len(result.processed_frames), len(np.unique(result.track))
    return (
        f"{people} {'person' if people == 1 else 'people'} in {frames} "
        f"frame{'' if frames == 1 else 's'}, {len(result) / frames:.1f} a frame."
    )


def error_words(pixels: float | None) -> str:
    return "matched nobody" if pixels is None else f"{pixels:.1f} px"
