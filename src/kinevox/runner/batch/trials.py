"""Takes as one subject's trials: they share a body, and one table has them all."""

from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from kinevox.core.errors import KinevoxError
from kinevox.core.result import Result
from kinevox.formats.exports.overwriting import require_no_input, require_replaceable
from kinevox.formats.results.npz import is_result, read_npz
from kinevox.runner.batch.inputs import folded, names_for
from kinevox.runner.batch.plan import plan
from kinevox.runner.batch.report import Report, lost
from kinevox.runner.batch.subject import require_bodies, subject_of, with_subject
from kinevox.runner.options import Take

Reports = Generator[Report, None, None]


@dataclass(frozen=True)
class Trials:
    takes: list[Take]
    reference: Take | None = None  # one of them, in which the subject is to be measured first
    table: Path | None = None

    @classmethod
    def planned(
        cls,
        inputs: Sequence[Path],
        outputs: Sequence[Path | str],
        template: Take,
        subject: Path | None = None,
        table: Path | None = None,
    ) -> "Trials":
        """As `plan`. The `subject` is a result, or a take, which need not be among the inputs."""
        if subject:
            require_bodies(template)
        filmed = [subject] if subject and not is_result(subject) else []
        if filmed and not filmed[0].exists():
            raise KinevoxError(f"{subject} does not exist. The subject is a take, or a result.")
        inputs = [path for path in inputs if not (table and _is_same(path, table))]
        takes = plan([*inputs, *filmed], outputs, template, with_results=bool(filmed or table))
        if table:
            _check_table(table, takes)
        if subject is None:
            return cls(takes, None, table)
        for take in takes:
            if any(_is_same(subject, path) for path in (take.opener.path, *take.outputs)):
                return cls(takes, take, table)
        proportions = subject_of(subject)
        return cls([with_subject(take, proportions) for take in takes], None, table)

    def run(self, run: Callable[[Sequence[Take]], Reports]) -> Reports:
        """Each report as its take ends. After the last, the table is written."""
        reports = {}
        with closing(self._in_order(run)) as ending:
            for report in ending:
                reports[report.recording] = report
                yield report
        if self.table:
            # Here, as the analysis is slow to load.
            from kinevox.formats.exports.trials import write_trials

            require_replaceable(self.table, self.takes[0].overwrite)  # a file may have come since
            write_trials(self._results(reports), self.table)

    def _in_order(self, run: Callable[[Sequence[Take]], Reports]) -> Reports:
        if not self.reference:
            yield from run(self.takes)
            return
        [report] = run([self.reference])
        yield report
        others = [take for take in self.takes if take is not self.reference]
        try:
            proportions = subject_of(_result_path(report))
        except KinevoxError as error:
            cause = f"The subject could not be measured in {report.recording}: {error}"
            yield from (lost(take, cause) for take in others)
            return
        yield from run([with_subject(take, proportions) for take in others]) if others else ()

    def _results(self, reports: Mapping[Path, Report]) -> Iterator[tuple[str, Result | str]]:
        paths = [take.opener.path for take in self.takes]
        for name, path in zip(names_for(paths), paths, strict=True):
            try:
                yield name, read_npz(_result_path(reports[path]), mapped=True)
            except KinevoxError as error:
                yield name, str(error)


def _result_path(report: Report) -> Path:
    if not report.outcome:
        raise KinevoxError(report.error)
    return next(filter(is_result, report.outcome.outputs))


def _check_table(table: Path, takes: Sequence[Take]) -> None:
    if table.suffix.lower() != ".csv":
        raise KinevoxError(f"The table is a CSV file. End {table} in .csv.")
    for take in takes:
        if any(_is_same(table, path) for path in take.outputs):
            raise KinevoxError(
                f"{table} is an output of {take.opener.path}. Give the table another name."
            )
    require_no_input(table, [take.opener.path for take in takes])
    require_replaceable(table, takes[0].overwrite)


def _is_same(path: Path, other: Path) -> bool:
    return folded(str(path.resolve())) == folded(str(other.resolve()))
