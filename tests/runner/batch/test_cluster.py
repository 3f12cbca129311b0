import re
import socket
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from sealed import LOOPBACK, sealed, watches_native_code
from session import assert_same_results, write_takes

from kinevox import KinevoxError, run_many

# Left to itself, a Ray head asks cloud providers' metadata services where it runs, unless its home
# has a cluster file. It reports that usage reports are off, unless it has no address to report to.
# And every process finds its own address by the route to a public name server.
QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
}
# Ray's own limits on starting are too short for a busy machine.
PATIENT = {
    "RAY_worker_register_timeout_seconds": 300,
    "RAY_agent_register_timeout_ms": 300_000,
}
CLUSTER_FILE = "ray_bootstrap_config.yaml"
BROKEN = {"take03", "take11"}


@pytest.mark.skipif(sys.platform == "win32", reason="Ray's test cluster does not run there")
def test_twenty_takes_give_the_same_eighteen_results_here_and_on_ray(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = [*(f"take{number:02}" for number in range(19)), "killed-once"]
    takes = write_takes(Path("day"), names)
    Path("day/take03/cam0.json").write_text('[{"image_id": 0, "keypoints": [1, ')
    for camera in Path("day/take11").iterdir():
        camera.unlink()
    reports = run_many(takes, "here/{name}/r.npz", subject=takes[0], table="here.csv")
    assert {report.recording.name for report in reports if report.state != "done"} == BROKEN

    Path(CLUSTER_FILE).write_text("{}")
    Path("visits").mkdir()
    with TemporaryDirectory() as short:  # the path of a local socket may be only so long
        run = sealed(
            tmp_path,
            *(Path(__file__).with_name("on_two_nodes.py"), "run", *takes, "-o", "ray/{name}/r.npz"),
            *("--subject", takes[0], "--table", "ray.csv"),
            loopback=True,
            **QUIET | PATIENT,
            HOME=tmp_path,
            RAY_TMPDIR=short,
            IN_A_CELL="1" * watches_native_code(),
            TRAP_LOG=tmp_path / "traps.log",
            TRAP_VISITS=tmp_path / "visits",
        )

    assert set(re.findall(r"(?m)^day/(\S+) +failed", run.said)) == BROKEN, run.said
    assert (run.status, "second node was killed" in run.said) == (1, True)
    assert Path("traps.log").read_text() == "killed-once\n"
    for name in set(names) - BROKEN:
        assert_same_results(f"here/{name}/r.npz", f"ray/{name}/r.npz")
    assert Path("ray.csv").read_bytes() == Path("here.csv").read_bytes()
    assert run.reached and not run.outside
    assert run.listened <= LOOPBACK


def test_a_cluster_that_is_not_there_is_refused_at_once_and_none_is_started(tmp_path, monkeypatch):
    for name, value in QUIET.items():
        monkeypatch.setenv(name, value)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        for address in (f"127.0.0.1:{deaf.getsockname()[1]}", "local", "", "127.0.0.1:99999"):
            with pytest.raises(KinevoxError, match=r"Cannot join the Ray cluster.*HOST:PORT"):
                run_many([tmp_path / "a"], tmp_path, ray=address)
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(KinevoxError, match=r"pip install .*\[cluster\]"):
        run_many([tmp_path / "a"], tmp_path, ray="auto")
