"""Spreads takes over a Ray cluster whose nodes share a file system."""

import logging
import os
import socket
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from kinevox.core.errors import KinevoxError
from kinevox.core.extras import needs_extra
from kinevox.runner.batch.report import TRIES, Report, announce, attempt, lost
from kinevox.runner.options import Take

# Ray itself goes on trying for minutes. A head that is there answers well within this.
_PROBE_S = 5
_REMEDY = "Give the HOST:PORT of a running cluster's head, or auto, on one of its nodes."


def run_on_cluster(
    takes: Sequence[Take], address: str, jobs: int | None
) -> Generator[Report, None, None]:
    """Each take's report as it ends. Ray starts a take again if its worker or its node dies."""
    with _joined(address) as ray:
        gpus = int(takes[0].device == "cuda")
        if not ray.cluster_resources().get(kind := "GPU" if gpus else "CPU"):
            logging.getLogger("kinevox").info("Waiting for a node with a %s to join.", kind)
        task = ray.remote(num_cpus=1, num_gpus=gpus, max_retries=TRIES - 1, max_calls=0)(_on_node)
        waiting = deque(takes)
        running: dict[Any, Take] = {}
        try:
            while waiting or running:
                while waiting and len(running) < (jobs or len(takes)):
                    take = waiting.popleft()
                    running[task.remote(take, _folder_for(take))] = take
                [answer], _ = ray.wait(list(running))
                yield _report(ray, answer, running.pop(answer))
        finally:
            for answer in running:
                ray.cancel(answer, force=True)


@contextmanager
def _joined(address: str) -> Iterator[Any]:
    needs_extra("cluster", "--ray", "ray")
    # Without this, Ray finds this machine's address by its route to a public name server. Despite
    # its name it holds on Linux too, and it does not keep a process from joining a real cluster.
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    import ray

    if ray.is_initialized():  # by a Python caller, whose connection it remains
        yield ray
        return
    try:
        address = (address == "auto" and os.environ.get("RAY_ADDRESS")) or address
        if address != "auto":
            _probe(address)
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
        raise KinevoxError(
            f"Cannot join the Ray cluster at {address}: {str(error).rstrip('.')}. {_REMEDY}"
        ) from error
    try:
        yield ray
    finally:
        ray.shutdown()


def _probe(address: str) -> None:
    """It also refuses `local`: a cluster that Ray starts by itself looks for a cloud provider."""
    host, _, port = address.rpartition(":")
    if not host or "/" in host or not port.isdecimal() or int(port) >= 2**16:
        raise ValueError("that is no host and port")
    socket.create_connection((host.strip("[]"), int(port)), _PROBE_S).close()


def _folder_for(take: Take) -> Path | None:
    """The current folder, if the take has paths that start from it."""
    paths = (take.opener.path, take.opener.calibration, take.weights, *take.outputs)
    return Path.cwd() if any(path and not path.is_absolute() for path in paths) else None


def _on_node(take: Take, folder: Path | None) -> tuple[Report, list[str]]:
    said: list[str] = []
    if folder and not folder.is_dir():
        return lost(take, _unshared(f"The node {socket.gethostname()} has no {folder}")), said
    os.chdir(folder or os.curdir)
    return attempt(take, lambda *_: None, said.append), said


def _report(ray: Any, answer: Any, take: Take) -> Report:
    try:
        report, said = ray.get(answer)
    except (ray.exceptions.WorkerCrashedError, ray.exceptions.NodeDiedError):
        return lost(take, f"Its worker or its node died {TRIES} times.")
    except ray.exceptions.RayError as error:
        cause = str(getattr(error, "cause", error)).strip().rpartition("\n")[2]
        return lost(take, f"Ray could not run it: {cause}. Has every node this kinevox?")
    for message in said:
        announce(report.recording, message)
    for path in report.outcome.outputs if report.outcome else ():
        # A listing, as a network file system may remember for a while that a file was missing.
        if not (path.exists() or (path.parent.is_dir() and path in path.parent.iterdir())):
            return lost(take, _unshared(f"A node wrote {path}, but not where this machine looks"))
    return report


def _unshared(finding: str) -> str:
    return f"{finding}. Every node needs the takes and the outputs' folder, under the same paths."
