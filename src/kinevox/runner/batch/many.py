"""Many takes, for Python callers and for the command line."""

from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from pathlib import Path

from kinevox.core.errors import KinevoxError
from kinevox.core.settings import DEFAULT_SMOOTH_HZ, Settings
from kinevox.formats.recording.opener import Opener
from kinevox.runner.batch.cluster import run_on_cluster
from kinevox.runner.batch.local import Watcher, run_here
from kinevox.runner.batch.plan import Planned, plan
from kinevox.runner.batch.report import Report as Report
from kinevox.runner.take import Take


def run_many(
    recordings: Iterable[Path | str],
    outputs: Sequence[Path | str] | Path | str = (),
    *,
    calibration: Path | str | None = None,
    cameras: Sequence[str] | None = None,
    fps: float | None = None,
    skeleton: str | None = None,
    take: str | None = None,
    frames: tuple[int | None, int | None] = (None, None),
    detector: str | None = None,
    weights: Path | str | None = None,
    device: str = "cpu",
    people: int | None = None,
    smooth: float = DEFAULT_SMOOTH_HZ,
    raw: bool = False,
    height: float | None = None,
    redo: bool = False,
    overwrite: bool = False,
    jobs: int | None = None,
    ray: str | None = None,
    finished: Callable[[Report], None] = lambda _: None,
) -> list[Report]:
    """Run every take that is not yet finished, write its files, and report on each in order.

    `outputs` and the options are those of `kinevox run`. A bad take raises nothing: its report
    has the `error`. `finished` is given each report as its take ends.
    """
    paths = [Path(path) for path in _several(recordings)]
    opener = Opener(Path(), _path(calibration), cameras, fps, detector is not None, skeleton, take)
    settings = Settings(people, smooth, raw, height)
    model = Take(
        opener,
        (),
        settings,
        frames,
        detector,
        _path(weights),
        device,
        redo=redo,
        overwrite=overwrite,
    )
    planned = plan(paths, _several(outputs), model)
    reports = {}
    with closing(run_planned(planned, jobs, ray)) as ending:
        for report in ending:
            reports[report.recording] = report
            finished(report)
    return [reports[each.take.opener.path] for each in planned]


def run_planned(
    takes: Sequence[Planned], jobs: int | None, ray: str | None, watch: Watcher = lambda *_: None
) -> Generator[Report, None, None]:
    """Each report as its take ends. `jobs` run at once: by default one here, or all that fit."""
    if jobs is not None and jobs < 1:
        raise KinevoxError(f"Cannot run {jobs} takes at once. Ask for 1 or more.")
    return run_here(takes, jobs or 1, watch) if ray is None else run_on_cluster(takes, ray, jobs)


def _several(paths: Iterable[Path | str] | Path | str) -> list[Path | str]:
    return [paths] if isinstance(paths, Path | str) else list(paths)


def _path(path: Path | str | None) -> Path | None:
    return Path(path) if path else None
