"""Whole recordings, for Python callers and for the command line."""

from collections.abc import Callable
from pathlib import Path

from kinevox.core.errors import KinevoxError
from kinevox.core.result import Result
from kinevox.core.settings import DEFAULT_SMOOTH_HZ, Settings
from kinevox.formats.recording import Recording
from kinevox.formats.recording.opener import Opener as Opener
from kinevox.formats.results.npz import is_result, read_npz
from kinevox.runner.autocalibration import open_footage
from kinevox.runner.loop import Job
from kinevox.runner.notes import say
from kinevox.runner.passes import capture_any
from kinevox.runner.take import Outcome as Outcome
from kinevox.runner.take import Take as Take
from kinevox.runner.take import run_take as run_take


def run(
    recording: Recording | Path | str,
    *,
    output: Path | str | None = None,
    frames: tuple[int | None, int | None] = (None, None),
    detector: str | None = None,
    weights: Path | str | None = None,
    device: str = "cpu",
    people: int | None = None,
    smooth: float = DEFAULT_SMOOTH_HZ,
    raw: bool = False,
    height: float | None = None,
    overwrite: bool = False,
    progress: Callable[[int], None] = lambda _: None,
) -> Result:
    """Every person's skeleton over a recording, or over its `frames` from one up to another.

    The options are those of `kinevox run`. `progress` is told how many frames are done. With an
    `output`, a `.npz` file, the run can be resumed, is not redone, and returns that file mapped.
    """
    settings, folder = Settings(people, smooth, raw, height), Path(weights) if weights else None
    opened = recording if isinstance(recording, Recording) else None
    path = recording.files[0] if isinstance(recording, Recording) else Path(recording)
    opener = Opener(path, prefer_images=detector is not None)
    if output is None:
        job = Job(settings, [frames], detector, folder, progress, say, device)
        opened, reopen = (opened, None) if opened else open_footage(opener)
        return capture_any(opened, reopen, job).checked().load()
    if not is_result(Path(output)):
        raise KinevoxError(f"{output} is not a result's name. End it in .npz, and export that.")
    take = Take(
        opener, (Path(output),), settings, frames, detector, folder, device, overwrite=overwrite
    )
    run_take(take, progress=lambda done, *_: progress(done), recording=opened)
    return load(output, mapped=True)


def load(path: Path | str, *, mapped: bool = False) -> Result:
    """A result from its `.npz` file. If `mapped`, its arrays stay on disk until they are used."""
    return read_npz(Path(path), mapped=mapped)
