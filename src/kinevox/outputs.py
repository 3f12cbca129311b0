"""Writes a result in the format that a file's extension names."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from kinevox.core.errors import KinevoxError
from kinevox.core.result import Result
from kinevox.formats.atomic import check_writable
from kinevox.formats.exports.guard import require_no_input
from kinevox.formats.npz import write_npz
from kinevox.formats.recording import Recording

Progress = Callable[[int], None]


def _npz(result: Result, path: Path, recording: Recording | None, progress: Progress) -> None:
    write_npz(result, path)


def _preview(result: Result, path: Path, recording: Recording | None, progress: Progress) -> None:
    from kinevox.display.preview import write_preview  # PyAV and OpenCV are slow to import

    if recording is None:
        raise KinevoxError(
            f"The preview {path} shows the footage. Pass the result's recording too."
        )
    first, last = result.processed_frames[[0, -1]].tolist()
    with closing(recording.frames(first, last + 1, images=True)) as frames:
        write_preview(result, frames, path, progress)


def _picture(result: Result, path: Path, recording: Recording | None, progress: Progress) -> None:
    from kinevox.display.preview import write_picture

    if recording is None:
        raise KinevoxError(
            f"The preview {path} shows the footage. Pass the result's recording too."
        )
    number = int((result.frame if len(result) else result.processed_frames)[0])
    with closing(recording.frames(number, number + 1, images=True)) as frames:
        write_picture(result, next(frames), path)


_WRITERS = {".npz": _npz, ".mp4": _preview, ".jpg": _picture, ".jpeg": _picture, ".png": _picture}


def save(
    result: Result,
    path: Path | str,
    recording: Recording | None = None,
    progress: Progress = lambda _: None,
) -> None:
    """Write `.npz`, or an `.mp4` preview, which needs the recording. Nothing is half replaced."""
    path = Path(path)
    check_output(path, recording)
    _WRITERS[path.suffix.lower()](result, path, recording, progress)


def check_output(path: Path, recording: Recording | None) -> None:
    """Refuse an output that could not be written, or that would replace footage."""
    if path.suffix.lower() not in _WRITERS:
        raise KinevoxError(f"{path} has no known extension. End it in {' or '.join(_WRITERS)}.")
    if recording:
        require_no_input(path, recording.sources, recording.videos)
    check_writable(path)
