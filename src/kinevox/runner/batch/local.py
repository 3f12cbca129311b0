"""Runs takes in processes of their own on this machine, where a crash can harm no other take."""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from pathlib import Path

from kinevox.runner.batch.report import TRIES, Report, announce, lost
from kinevox.runner.options import Take

# A take's path, then the frames done, what is being done with them, and how many there are.
Watcher = Callable[[Path, int, str, int | None], None]

_COMMAND = (sys.executable, "-P", "-m", "kinevox.runner.batch.worker")


def run_here(takes: Sequence[Take], jobs: int, watch: Watcher) -> Generator[Report, None, None]:
    """Each take's report as it ends. Closing the generator stops the work, ready to be resumed."""
    workers, threads = Workers(watch), ThreadPoolExecutor(jobs)
    try:
        for future in as_completed([threads.submit(workers.run, take) for take in takes]):
            yield future.result()
    finally:
        workers.stop()
        threads.shutdown(cancel_futures=True)
        workers.close()


class Workers:
    """A process for each thread that asks, which is kept for the thread's next take."""

    def __init__(self, watch: Watcher, say: Callable[[Path, str], None] = announce) -> None:
        self._watch, self._say, self._lock, self._stopped = watch, say, threading.Lock(), False
        self._processes: dict[int, subprocess.Popen[bytes]] = {}

    def run(self, take: Take) -> Report:
        status = None
        for _ in range(TRIES):
            if not (process := self._own_process()):
                break
            with suppress(EOFError, OSError, pickle.UnpicklingError):
                return self._exchange(process, take)
            status = _end(process)
        return lost(take, f"Its process crashed {TRIES} times, last with status {status}.")

    def stop(self) -> None:
        """At once, from any thread. The takes can be resumed."""
        with self._lock:
            self._stopped = True
        for process in self._processes.values():
            process.kill()

    def close(self) -> None:
        """Once no thread reads from them any more."""
        for process in self._processes.values():
            _end(process)

    def _own_process(self) -> subprocess.Popen[bytes] | None:
        thread = threading.get_ident()
        with self._lock:
            if self._stopped:
                return None
            if thread not in self._processes or self._processes[thread].poll() is not None:
                # The caller's own search path, so that both import the same kinevox.
                environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
                self._processes[thread] = subprocess.Popen(
                    _COMMAND, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment
                )
            return self._processes[thread]

    def _exchange(self, process: subprocess.Popen[bytes], take: Take) -> Report:
        assert process.stdin and process.stdout
        pickle.dump(take, process.stdin)
        process.stdin.flush()
        while not isinstance(message := pickle.load(process.stdout), Report):
            if isinstance(message, str):
                self._say(take.opener.path, message)
            else:
                self._watch(take.opener.path, *message)
        return message


def _end(process: subprocess.Popen[bytes]) -> int:
    process.kill()
    with suppress(OSError), process:  # which closes its pipes, of which one may be broken
        pass
    return process.returncode
