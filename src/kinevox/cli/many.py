"""What `kinevox run` shows of many takes: a line as each ends, and a table of them all."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from statistics import median

from rich.progress import TaskID
from typer import Exit

from kinevox.api import Report, Trials, run_takes
from kinevox.cli.console import aligned, console, printable, progress_bars

_INTERRUPTED = 130  # the shells' status for Ctrl-C
_HEADINGS = ("Take", "State", "People", "Frames", "Error", "Warnings", "Result")
_UNFINISHED = "unfinished"


def run_batch(trials: Trials, jobs: int | None, ray: str | None) -> None:
    """The exit status is 1 if any take failed."""
    reports: dict[Path, Report] = {}
    paths = [take.opener.path for take in trials.takes]
    try:
        _follow(trials, jobs, ray, reports)
    except KeyboardInterrupt:
        console.print(table(paths, reports), "Interrupted. The same command goes on.", sep="\n")
        raise Exit(_INTERRUPTED) from None
    console.print(table(paths, reports))
    if trials.table:
        console.print(printable(f"Wrote {trials.table}"))
    if any(report.outcome is None for report in reports.values()):
        raise Exit(1)


def table(paths: Sequence[Path], reports: Mapping[Path, Report]) -> str:
    """A line for each take, and the count of each state."""
    rows = [_HEADINGS, *(_row(path, reports.get(path)) for path in paths)]
    states = Counter(row[1] for row in rows[1:])
    counts = ", ".join(f"{count} {state}" for state, count in sorted(states.items()))
    return "\n".join(["", *aligned(rows), f"{len(paths)} take{'s' * (len(paths) > 1)}: {counts}."])


def _follow(trials: Trials, jobs: int | None, ray: str | None, reports: dict[Path, Report]) -> None:
    with progress_bars() as shown:
        whole = shown.add_task("Takes", total=len(trials.takes))
        running: dict[Path, TaskID] = {}

        def watch(path: Path, done: int, label: str, total: int | None) -> None:
            if path not in running:
                running[path] = shown.add_task("", total=total)
            shown.move(running[path], done, f"{path.name}: {label}", total)

        with closing(trials.run(lambda takes: run_takes(takes, jobs, ray, watch))) as ending:
            for report in ending:
                path = report.recording
                reports[path] = report
                if path in running:
                    shown.remove_task(running.pop(path))
                shown.move(whole, len(reports))
                for warning in report.warnings:
                    console.print(printable(f"{path}: Warning: {warning}"), style="yellow")
                line = printable(f"{len(reports)}/{len(trials.takes)} {path}: {report.state}", "")
                console.print(line, style=None if report.outcome else "red")


def _row(path: Path, report: Report | None) -> tuple[str, ...]:
    if report is None:
        return str(path), _UNFINISHED, "", "", "", "", ""
    warnings = str(len(report.warnings) or "")
    if not (outcome := report.outcome):
        cause = str(report.error).replace("\n", " ")
        return str(path), report.state, "", "", "", warnings, cause
    errors = [error for error in outcome.camera_error_px.values() if error is not None]
    error = f"{median(errors):.1f} px" if errors else ""
    counts = str(outcome.people), str(outcome.frames)
    return str(path), report.state, *counts, error, warnings, ", ".join(map(str, outcome.outputs))
