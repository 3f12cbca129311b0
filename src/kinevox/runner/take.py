"""One take from its files to its outputs, which the same call resumes if it was cut short."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Literal

from kinevox.calibration.sampling import Span
from kinevox.core.errors import KinevoxError
from kinevox.core.result import Result
from kinevox.core.settings import Settings
from kinevox.formats.exports.overwriting import require_replaceable
from kinevox.formats.recording import Recording
from kinevox.formats.recording.opener import Opener
from kinevox.formats.results.cache import has_fingerprint, is_export, lock_own_name, mark_export
from kinevox.formats.results.npz import is_result, read_npz
from kinevox.formats.results.sightings import is_sightings
from kinevox.inference.downloads import supplied_models
from kinevox.outputs import check_output, save
from kinevox.runner import notes
from kinevox.runner.autocalibration import open_footage
from kinevox.runner.fingerprint import digest, fingerprint
from kinevox.runner.loop import Job
from kinevox.runner.passes import capture_any
from kinevox.storage.checkpoint import Work, unfinished
from kinevox.storage.locks import empty, locked, variants, work_folder

Progress = Callable[[int, str, int | None], None]  # how much is done, of what, and of how much

_PREVIEWS = (".mp4", ".jpg", ".jpeg", ".png")


@dataclass(frozen=True)
class Take:
    """All that is asked for one recording. The options are those of `kinevox run`."""

    opener: Opener
    outputs: tuple[Path, ...]
    settings: Settings = field(default_factory=Settings)
    frames: Span = (None, None)
    detector: str | None = None
    weights: Path | None = None
    device: str = "cpu"
    named: bool = True  # if not, the outputs are only wishes, and no other file is replaced
    redo: bool = False  # run it even if it is finished
    overwrite: bool = False  # also replace files that are read-only, or not kinevox's own


@dataclass(frozen=True)
class Outcome:
    """What became of a take."""

    state: Literal["done", "resumed", "skipped"]
    outputs: tuple[Path, ...]
    frames: int
    people: int
    rows: int
    camera_error_px: dict[str, float | None]
    notes: tuple[str, ...]
    seconds: float
    new_frames: int  # that this call worked on, in those seconds


def run_take(
    take: Take,
    *,
    opened: Callable[[Recording], None] = lambda _: None,
    progress: Progress = lambda *_: None,
    say: notes.Say | None = None,
    recording: Recording | None = None,
) -> Outcome:
    """Run, resume or skip a take, and write its outputs. A `recording` stands in for its opener."""
    say = say or notes.say
    recording, opener = (recording, None) if recording else open_footage(take.opener)
    choices = _choices(take)
    mark = fingerprint(recording, choices, _own_models(take))
    command = digest((choices, [os.path.abspath(path) for path in recording.files]))  # noqa: PTH100
    with _claimed_outputs(take, recording, command, mark) as outputs:
        folder, start = work_folder(outputs[0]), time.perf_counter()
        home = outputs[0] if is_result(outputs[0]) else folder / "result.npz"
        own = [home, *filter(is_sightings, outputs)]
        finished = not take.redo and all(has_fingerprint(path, mark) for path in own)
        for path in outputs:
            stays = finished and (path in own or is_export(path, home))
            require_replaceable(path, take.overwrite or stays)
        opened(recording)
        state: Literal["done", "resumed", "skipped"] = "skipped" if home in outputs else "resumed"
        steps, total = 0, recording.count(*take.frames)

        def step(done: int) -> None:
            nonlocal steps
            steps += 1
            progress(done, "Frames", total)

        work = Work(folder, f"{command} {mark}")
        with _tidying(work, folder, home, say):
            shown = None  # so that previews look for the recording as the result has it
            if not finished:
                state = "resumed" if _take_up(work, folder, outputs[0], say) else "done"
                options = take.settings, [take.frames], take.detector, take.weights
                job = Job(*options, step, say, take.device, work, mark)
                shown = _run(recording, opener, job, outputs, home, take.overwrite)
                work.close()
                empty(folder, but=home)  # which makes room for the exports
            seconds = time.perf_counter() - start
            shown = shown or _as_run(recording, opener, home)
            exports = [path for path in outputs if path not in own]
            result = _exported(home, exports, shown, progress, take.overwrite)
            frames, about = len(result.processed_frames), result.metadata
            people, rows = int(result.track.max(initial=-1)) + 1, len(result)
            del result  # Windows cannot remove a file that is mapped
    rest = about.camera_error_px, about.notes, seconds, min(steps, frames)
    return Outcome(state, tuple(outputs), frames, people, rows, *rest)


def _run(
    recording: Recording,
    opener: Opener | None,
    job: Job,
    outputs: Sequence[Path],
    home: Path,
    overwrite: bool,
) -> Recording:
    """Write the result at its `home`, and the sightings. Returns the recording on its clock."""
    captured = capture_any(recording, opener, job, outputs[0].with_suffix(".toml"))
    for path in (home, *filter(is_sightings, outputs)):  # a file may have come during the run
        require_replaceable(path, overwrite)
    # Before anything is said of the calibration, as a wrong one is the reason to want them.
    for path in filter(is_sightings, outputs):
        captured.save_sightings(path, job)
    captured.checked().write(home)
    return captured.recording


def _as_run(recording: Recording, opener: Opener | None, home: Path) -> Recording:
    """The recording on the clock that an earlier run found."""
    offsets = read_npz(home, mapped=True).metadata.settings["time_offsets"]
    return (
        opener(offsets=offsets)
        if opener and (*offsets.values(),) != recording.offsets
        else recording
    )


def _exported(
    home: Path, paths: list[Path], recording: Recording, progress: Progress, overwrite: bool
) -> Result:
    result = read_npz(home, mapped=True)

    def told(name: str, done: int) -> None:
        progress(done, name, len(result.processed_frames))

    for path in paths:
        if not is_export(path, home):
            save(result, path, recording, partial(told, path.name), overwrite=overwrite)
            mark_export(path, home)
    return result


@contextmanager
def _claimed_outputs(
    take: Take, recording: Recording, command: str, mark: str
) -> Iterator[list[Path]]:
    """In the order of writing: previews last, so that one that fails costs no other output."""
    different = {os.path.normcase(p.parent.resolve() / p.name): p for p in take.outputs}
    first, *others = sorted(
        different.values(),
        key=lambda path: (path.suffix.lower() in _PREVIEWS, not is_result(path)),
    )
    with ExitStack() as stack:
        if not take.named:
            if recording.count() == 1 and take.opener.path.is_file():
                others.append(first.with_name(f"{first.stem}-preview.jpg"))
            first = lock_own_name(first, command, None if take.redo else mark, stack)
            others = [
                next(path for path in variants(wish) if not path.exists() or is_export(path, first))
                for wish in others
            ]
        for path in (first, *others):
            check_output(path, recording, overwrite=True)  # what is there is judged once claimed
        for path in (first, *others) if take.named else others:
            stack.enter_context(locked(path))
        yield [first, *others]


def _take_up(work: Work, folder: Path, output: Path, say: notes.Say) -> bool:
    if work.resume():
        say(f"Resuming the unfinished work on {output}.", False)
        return True
    if unfinished(folder) is not None:
        say(
            f"The unfinished work on {output} is of other inputs, settings or versions, or is "
            "damaged, so the run starts afresh.",
            False,
        )
    empty(folder)
    return False


@contextmanager
def _tidying(work: Work, folder: Path, home: Path, say: notes.Say) -> Iterator[None]:
    """The work goes, unless the run is cut short and there is some to go on from."""
    keep = False
    try:
        yield
    except BaseException as error:
        keep = unfinished(folder) is not None or (home.parent == folder and home.exists())
        if isinstance(error, KeyboardInterrupt):
            say("Interrupted. The same command goes on from here.", False)
        elif keep and isinstance(error, KinevoxError):
            say(f"The work so far is kept in {folder}.", False)
        raise
    finally:
        work.close()
        if not keep:
            empty(folder)


def _choices(take: Take) -> object:
    """All that shapes the result, but for the files."""
    numbers = [None if value is None else float(value) for value in vars(take.settings).values()]
    return numbers, tuple(take.frames), take.detector, take.device


def _own_models(take: Take) -> list[Path]:
    trained = [p for kind in ("*.onnx", "*.json") if take.weights for p in take.weights.glob(kind)]
    return [*trained, *supplied_models()]
