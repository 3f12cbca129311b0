"""The lines that open and close a run."""

from pathlib import Path

import numpy as np

from kinevox.api import Outcome
from kinevox.cli.console import aligned
from kinevox.core.result import Result
from kinevox.formats.recording import Recording

_LISTED_TRACKS = 10


def introduction(path: Path, recording: Recording) -> str:
    lines = [f"{path}: camera{'s' * (len(recording.rig) > 1)} {', '.join(recording.rig.names)}."]
    if recording.fps_assumed and recording.count() != 1:
        lines.append(
            f"It has no clock, so {recording.fps:g} frames a second are assumed. "
            "Set that with --fps."
        )
    return "\n".join(lines)


def summary(outcome: Outcome) -> str:
    lines = [f"{_counted(outcome.people, outcome.frames, outcome.rows)} {_effort(outcome)}"]
    if outcome.rows:
        lines += _tracks(outcome)
        lines.append("Median reprojection error:")
        errors = outcome.camera_error_px.items()
        lines += aligned([("", name, error_words(error)) for name, error in errors])
    verb = "Up to date:" if outcome.state == "skipped" else "Wrote"
    return "\n".join([*lines, *(f"{verb} {path}" for path in outcome.outputs)])


def _tracks(outcome: Outcome) -> list[str]:
    if outcome.frames == 1:
        return []
    rows = [
        ("", f"Track {number}", f"{own.first_s:.1f} to {own.last_s:.1f} s", f"{own.frames} frames")
        for number, own in enumerate(outcome.tracks[:_LISTED_TRACKS])
    ]
    unlisted = len(outcome.tracks) - len(rows)
    return [*aligned(rows), *[f"  and {unlisted} more"] * (unlisted > 0)]


def head_count(result: Result) -> str:
    return _counted(len(np.unique(result.track)), len(result.processed_frames), len(result))


def _counted(people: int, frames: int, rows: int) -> str:
    return (
        f"{people} {'person' if people == 1 else 'people'} in {frames} "
        f"frame{'' if frames == 1 else 's'}, {rows / frames:.1f} a frame."
    )


def _effort(outcome: Outcome) -> str:
    if outcome.state == "skipped":
        return "It was finished before, and nothing has changed. --redo runs it again."
    rate = outcome.new_frames / outcome.seconds
    part = "The rest of it" if outcome.state == "resumed" else "That"
    return f"{part} took {outcome.seconds:.1f} s, or {rate:.1f} frames a second."


def error_words(pixels: float | None) -> str:
    return "matched nobody" if pixels is None else f"{pixels:.1f} px"
