"""One take from its files to its outputs, which the same call resumes if it was cut short."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np

from kinevox.core.errors import KinevoxError
from kinevox.core.result import Result
from kinevox.formats.exports.overwriting import require_replaceable
from kinevox.formats.recording import Recording
from kinevox.formats.recording.opener import Opener
from kinevox.formats.results.cache import has_fingerprint, is_export, lock_own_name, mark_export
from kinevox.formats.results.npz import is_result, read_npz
from kinevox.formats.results.sightings import is_sightings
from kinevox.outputs import check_output, save
from kinevox.runner import notes
from kinevox.runner.autocalibration import open_footage
from kinevox.runner.context import RunContext
from kinevox.runner.fingerprint import command_digest, fingerprint
from kinevox.runner.options import Take
from kinevox.runner.passes import Capture, capture
from kinevox.storage.checkpoint import Work, unfinished
from kinevox.storage.locks import empty, locked, variants, work_folder

TakeProgress = Callable[[int, str, int | None], None]  # how much is done, of what, and of how much

_PREVIEWS = (".mp4", ".jpg", ".jpeg", ".png")


@dataclass(frozen=True)
class TrackSpan:
    """When one person is in a result."""

    first_s: float
    last_s: float
    frames: int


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
    tracks: tuple[TrackSpan, ...]  # by number


def run_take(
    take: Take,
    *,
    opened: Callable[[Recording], None] = lambda _: None,
    progress: TakeProgress = lambda *_: None,
    say: notes.Say | None = None,
    recording: Recording | None = None,
) -> Outcome:
    """Run, resume or skip a take, and write its outputs. A `recording` stands in for its opener."""
    _require_own_results(take)
    say = say or notes.say
    recording, opener = (recording, None) if recording else open_footage(take.opener)
    mark, command = fingerprint(recording, take), command_digest(recording, take)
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
        with _cleaning_up(work, folder, home, say):
            shown = None  # so that previews look for the recording as the result has it
            if not finished:
                state = "resumed" if _resume(work, folder, outputs[0], say) else "done"
                run = RunContext(replace(take, outputs=(*outputs,)), say, step, work, mark)
                captured = capture(recording, run, opener)
                _write(captured, run, home)
                shown = captured.recording
                del captured  # and with it the detector, before the exports need the memory
                work.close()
                empty(folder, but=home)  # which makes room for the exports
            seconds = time.perf_counter() - start
            shown = shown or _as_run(recording, opener, home)
            exports = [path for path in outputs if path not in own]
            result = _exported(home, exports, shown, progress, take)
            frames, about = len(result.processed_frames), result.metadata
            tracks, rows = _spans(result), len(result)
            del result  # Windows cannot remove a file that is mapped
    rest = about.camera_error_px, about.notes, seconds, min(steps, frames)
    return Outcome(state, tuple(outputs), frames, len(tracks), rows, *rest, tracks)


def _spans(result: Result) -> tuple[TrackSpan, ...]:
    frames = np.bincount(result.track)
    first, last = np.full(len(frames), np.inf), np.full(len(frames), -np.inf)
    np.minimum.at(first, result.track, result.time)
    np.maximum.at(last, result.track, result.time)
    return tuple(map(TrackSpan, first.tolist(), last.tolist(), frames.tolist()))


def _write(captured: Capture, run: RunContext, home: Path) -> None:
    """The result at its `home`, and the sightings."""
    sightings = [*filter(is_sightings, run.take.outputs)]
    for path in (home, *sightings):  # a file may have come during the run
        require_replaceable(path, run.take.overwrite)
    # Before anything is said of the calibration, as a wrong one is the reason to want them.
    for path in sightings:
        captured.save_sightings(path, run)
    captured.result().write(home)


def _as_run(recording: Recording, opener: Opener | None, home: Path) -> Recording:
    """The recording on the clock that an earlier run found."""
    offsets = read_npz(home, mapped=True).metadata.settings["time_offsets"]
    return (
        opener(offsets=offsets)
        if opener and (*offsets.values(),) != recording.offsets
        else recording
    )


def _exported(
    home: Path, paths: list[Path], recording: Recording, progress: TakeProgress, take: Take
) -> Result:
    result = read_npz(home, mapped=True)

    def report(name: str, done: int) -> None:
        progress(done, name, len(result.processed_frames))

    for path in paths:
        if not is_export(path, home):
            done, like = partial(report, path.name), take.derived.get(path)
            save(result, path, recording, done, overwrite=take.overwrite, like=like)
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
                next(path for path in variants(name) if not path.exists() or is_export(path, first))
                for name in others
            ]
        for path in (first, *others):
            # What is there is judged once claimed.
            check_output(path, recording, overwrite=True, like=take.derived.get(path))
        for path in (first, *others) if take.named else others:
            stack.enter_context(locked(path))
        yield [first, *others]


def _resume(work: Work, folder: Path, output: Path, say: notes.Say) -> bool:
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
def _cleaning_up(work: Work, folder: Path, home: Path, say: notes.Say) -> Iterator[None]:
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


def _require_own_results(take: Take) -> None:
    """Refuse to replace the result of another take of the same name."""
    own = take.opener.path
    for path in () if take.redo or take.overwrite else take.derived:
        if not (is_result(path) and path.is_file()):
            continue
        try:
            sources = map(Path, read_npz(path, mapped=True).metadata.sources.values())
        except KinevoxError:  # a damaged result is made again
            continue
        if others := [s for s in sources if s.exists() and not _lies_in(s, own)]:
            raise KinevoxError(
                f"{path} is the result of other footage, {others[0]}. Give {own} another "
                "folder for its results, or replace this one with --redo."
            )


def _lies_in(source: Path, take: Path) -> bool:
    """Footage may be a link to elsewhere, and so may the take's folder."""
    return any(place.resolve() == take.resolve() for place in (source, *source.parents))
