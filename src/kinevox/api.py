"""Whole recordings, for Python callers and for the command line."""

from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Unpack

from kinevox.core.errors import KinevoxError
from kinevox.core.result import Result
from kinevox.formats.recording import Recording
from kinevox.formats.recording.opener import Opener as Opener
from kinevox.formats.results.npz import is_result, read_npz
from kinevox.runner.autocalibration import open_footage
from kinevox.runner.batch.cluster import run_on_cluster
from kinevox.runner.batch.local import Watcher, run_here
from kinevox.runner.batch.local import Workers as Workers
from kinevox.runner.batch.plan import plan as plan
from kinevox.runner.batch.report import Report as Report
from kinevox.runner.batch.subject import subject_of, with_subject
from kinevox.runner.batch.trials import Trials as Trials
from kinevox.runner.context import RunContext
from kinevox.runner.notes import say
from kinevox.runner.options import Options
from kinevox.runner.options import Take as Take
from kinevox.runner.passes import capture
from kinevox.runner.take import Outcome as Outcome
from kinevox.runner.take import run_take as run_take


def run(
    recording: Recording | Path | str,
    *,
    output: Path | str | None = None,
    subject: Path | str | None = None,
    progress: Callable[[int], None] = lambda _: None,
    **options: Unpack[Options],
) -> Result:
    """Every person's skeleton over a recording, or over its `frames` from one up to another.

    The options are those of `kinevox run`. `progress` is told how many frames are done. With an
    `output`, a `.npz` file, the run can be resumed, is not redone, and returns that file mapped.
    The `subject` is an earlier result, whose first person's body is kept for this one's.
    """
    opened = recording if isinstance(recording, Recording) else None
    path = recording.files[0] if isinstance(recording, Recording) else recording
    take = Take.of(path, *([] if output is None else [Path(output)]), **options)
    take = with_subject(take, subject_of(Path(subject))) if subject else take
    if opened and (misplaced := sorted(options.keys() & vars(take.opener).keys())):
        raise KinevoxError(f"The recording is open already. Give {misplaced[0]} to open_recording.")
    if output is None:
        opened, opener = (opened, None) if opened else open_footage(take.opener)
        return capture(opened, RunContext(take, say, progress), opener).result().load()
    if not is_result(Path(output)):
        raise KinevoxError(f"{output} is not a result's name. End it in .npz, and export that.")
    run_take(take, progress=lambda done, *_: progress(done), recording=opened)
    return load(output, mapped=True)


def run_many(
    recordings: Iterable[Path | str],
    outputs: Sequence[Path | str] | Path | str = (),
    *,
    jobs: int | None = None,
    ray: str | None = None,
    subject: Path | str | None = None,
    table: Path | str | None = None,
    finished: Callable[[Report], None] = lambda _: None,
    **options: Unpack[Options],
) -> list[Report]:
    """Run every take that is not yet finished, write its files, and report on each in order.

    `outputs` and the options are those of `kinevox run`. A bad take raises nothing: its report
    has the `error`. `finished` is given each report as its take ends.
    """
    inputs = [*map(Path, _several(recordings))]
    shared = (Path(path) if path else None for path in (subject, table))
    trials, reports = Trials.planned(inputs, _several(outputs), Take.of(**options), *shared), {}
    with closing(trials.run(lambda takes: run_takes(takes, jobs, ray))) as ending:
        for report in ending:
            reports[report.recording] = report
            finished(report)
    return [reports[take.opener.path] for take in trials.takes]


def run_takes(
    takes: Sequence[Take], jobs: int | None, ray: str | None, watch: Watcher = lambda *_: None
) -> Generator[Report, None, None]:
    """Each report as its take ends. `jobs` run at once: by default one here, or all that fit."""
    if jobs is not None and jobs < 1:
        raise KinevoxError(f"Cannot run {jobs} takes at once. Ask for 1 or more.")
    return run_here(takes, jobs or 1, watch) if ray is None else run_on_cluster(takes, ray, jobs)


def load(path: Path | str, *, mapped: bool = False) -> Result:
    """A result from its `.npz` file. If `mapped`, its arrays stay on disk until they are used."""
    return read_npz(Path(path), mapped=mapped)


def _several(paths: Iterable[Path | str] | Path | str) -> list[Path | str]:
    return [paths] if isinstance(paths, Path | str) else list(paths)
