"""Runs, one at a time and each in a process of its own. They outlast the page and the app."""

import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any, Literal

from pydantic import TypeAdapter

from kinevox.api import Outcome, Report, Take, Workers
from kinevox.app.folder import Folder
from kinevox.core.errors import KinevoxError
from kinevox.formats.reading import reading
from kinevox.runner.batch.inputs import short_name
from kinevox.storage.locks import variants, work_folder

_KIND = "runs"
_FIRST_ESTIMATE_S = 1.5  # of work, before which the rate says little
_NOT_INHERITED = (
    "A calibration outside the app's folder is not read. If it is this take's, copy it in, or "
    "start the app in a folder that holds it."
)


@dataclass(frozen=True)
class RunOptions:
    """Those of `kinevox run` that the page offers."""

    height: float | None = None
    people: int | None = None
    fps: float | None = None
    rotate: int = 0
    hands: bool = False


@dataclass
class RunRecord:
    """A take's latest run. Paths are as the page names them."""

    take: str
    result: str
    options: RunOptions
    state: Literal["queued", "running", "stopped", "failed", "done"] = "queued"
    said: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    ending: str = ""  # the summary, or else the refusal

    @property
    def is_active(self) -> bool:
        return self.state in ("queued", "running")


class _Progress:
    """Of the pass at hand. Going back starts the rate afresh."""

    def __init__(self) -> None:
        self.done, self._start = 0, (0, 0.0)
        self.total: int | None = None
        self.passes = 0
        self.seconds_left: float | None = None

    def move(self, _take: Path, done: int, _label: str, total: int | None) -> None:
        if done < self.done or not self.passes:
            self._start, self.passes = (done, time.monotonic()), self.passes + 1
        frames, seconds = done - self._start[0], time.monotonic() - self._start[1]
        self.done, self.total, self.seconds_left = done, total, None
        if total and frames and seconds > _FIRST_ESTIMATE_S:
            self.seconds_left = max(total - done, 0) * seconds / frames


@dataclass(frozen=True)
class _Job:
    workers: Workers
    progress: _Progress


class Runs:
    """Those that the last app left unfinished go on at once. `summary` words an outcome."""

    def __init__(self, folder: Folder, summary: Callable[[Outcome], str]) -> None:
        self._folder, self._summary = folder, summary
        self._lock, self._queue = threading.RLock(), ThreadPoolExecutor(1)
        self._jobs: dict[str, _Job] = {}
        with reading(folder.own(_KIND), "the app's records", "Delete it."):
            records = TypeAdapter(list[RunRecord]).validate_python(folder.records(_KIND))
        self.records = {record.take: record for record in records}
        for record in filter(lambda record: record.is_active, records):
            record.state = "stopped"
            with suppress(KinevoxError):  # its footage is gone, as its page will say
                self.start(record.take, record.options)

    def status(self, name: str) -> dict[str, Any]:
        """The state is "new" if there has been no run, or its result is gone."""
        with self._lock:
            record, job = self.records.get(name), self._jobs.get(name)
            if not record or (record.state == "done" and not self._exists(record.result)):
                return {"state": "new"}
            progress = vars(job.progress) if job else {}
            return asdict(record) | {key: v for key, v in progress.items() if key[0] != "_"}

    def take(self, name: str, options: RunOptions, *outputs: Path) -> Take:
        """Which reads nothing outside the folder."""
        path = self._folder.sealed(self._folder.find(name))
        take = Take.of(path, *outputs, **asdict(options))
        confined = replace(take.opener, uncalibrated=self._folder.inherits_from_outside(path))
        return replace(take, opener=confined)

    def start(self, name: str, options: RunOptions) -> None:
        """An unfinished run is resumed. A finished one keeps its result, and this gets another."""
        with self._lock:
            if name in self._jobs:
                return
            output = self._free_output(name)
            take = self.take(name, options, output)
            record = RunRecord(name, self._folder.name(output), options)
            record.warnings += [_NOT_INHERITED] * take.opener.uncalibrated
            self._save(record)
            progress = _Progress()
            workers = Workers(progress.move, lambda _, text: self._hear(record, text))
            self._jobs[name] = job = _Job(workers, progress)
            self._queue.submit(self._run, record, job, take)

    def stop(self, name: str) -> None:
        with self._lock:
            if job := self._jobs.pop(name, None):
                job.workers.stop()
                self._save(replace(self.records[name], state="stopped"))

    def close(self) -> None:
        """The records stay as they are, so that the next app resumes the work."""
        with self._lock:
            while self._jobs:
                self._jobs.popitem()[1].workers.stop()
        self._queue.shutdown()

    def _free_output(self, name: str) -> Path:
        """At the top of the folder, where it replaces nothing."""
        stem = short_name(self._folder.find(name)) or "take"
        taken = {record.result for record in self.records.values() if record.take != name}
        own = [self._folder.root / self.records[name].result] if name in self.records else []
        names = chain(own, variants(self._folder.root / f"{stem}.npz"))
        free = next(path for path in names if path.name not in taken and not os.path.lexists(path))
        self._folder.require(work_folder(self._folder.require(free)))
        return free

    def _exists(self, name: str) -> bool:
        return os.path.lexists(self._folder.root / name)

    def _hear(self, record: RunRecord, text: str) -> None:
        with self._lock:
            record.said.append(self._folder.shortened(text))

    def _run(self, record: RunRecord, job: _Job, take: Take) -> None:
        record.state = "running"
        try:
            report = job.workers.run(take)
        except OSError as error:
            report = Report(take.opener.path, error=f"The run could not start: {error}.")
        finally:
            job.workers.close()
        with self._lock:
            if self._jobs.get(record.take) is not job:  # it was stopped
                return
            del self._jobs[record.take]
            ending = self._summary(report.outcome) if report.outcome else str(report.error)
            record.state = "done" if report.outcome else "failed"
            record.ending = self._folder.shortened(ending)
            record.warnings += map(self._folder.shortened, report.warnings)
            self._save(record)

    def _save(self, record: RunRecord) -> None:
        self._folder.remember(_KIND, record.take, asdict(record))
        self.records[record.take] = record
