import ast
import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
import tarfile
import tomllib
import zipfile
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from hatchling.builders.sdist import SdistBuilder
from hatchling.builders.wheel import WheelBuilder
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from kinevox import KinevoxError
from kinevox.core.extras import needs_extra

ROOT = Path(__file__).resolve().parents[1]
SOURCE = ROOT / "src"
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
# Modules and functions that Windows or macOS lacks, and places that only some systems have.
UNPORTABLE = re.compile(
    r"\b(import|from) (fcntl|grp|pty|pwd|resource|termios|tty)\b|"
    r"\bos\.(fork|getuid|killpg|mkfifo|nice|pread|pwrite|posix_\w+|sched_\w+|fdatasync|rename)\(|"
    r"\bsignal\.(SIGKILL|SIGHUP|SIGALRM|SIGUSR\d|SIGPIPE|alarm)\b|add_signal_handler|AF_UNIX|"
    r"[\"']fork[\"']|[\"']/(tmp|proc|sys)\b|symlink_to|\.(read_text\(\)|rename\()"
)


def modules():
    return sorted(SOURCE.rglob("*.py"))


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The wheel, unpacked outside the checkout."""
    folder = tmp_path_factory.mktemp("site")
    [wheel] = WheelBuilder(str(ROOT)).build(directory=str(folder), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder)
    return folder


def run_in(site, code, folder, **variables):
    """What Python prints, with that kinevox."""
    environment = os.environ | {"PYTHONPATH": str(site)} | variables
    environment.pop("NUMBA_CACHE_DIR", None)
    run = subprocess.run(
        [sys.executable, "-c", code], cwd=folder, env=environment, capture_output=True, text=True
    )
    return run.stdout + run.stderr


def test_the_wheel_holds_every_file_of_the_package_and_no_cache(installed):
    def files(folder):
        found = (path for path in (folder / "kinevox").rglob("*") if path.is_file())
        return {path.relative_to(folder) for path in found if "__pycache__" not in path.parts}

    assert files(installed) == files(SOURCE)
    assert {".onnx", ".json", ".npz", ".typed"} <= {path.suffix for path in files(installed)}
    [wheel] = installed.glob("*-py3-none-any.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert not [name for name in archive.namelist() if "__pycache__" in name]
        assert [name for name in archive.namelist() if name.endswith("/LICENSE")]


def test_the_sdist_holds_the_source_and_nothing_that_a_run_leaves(tmp_path):
    checkout = tmp_path / "checkout"
    left = ["take.npz", "kinevox-demo/lab.mp4", "my-take/cam1.mp4", "src/__pycache__/a.nbi"]
    for name in (*left, ".venv/a.py", "src/kinevox/__init__.py"):
        (checkout / name).parent.mkdir(parents=True, exist_ok=True)
        (checkout / name).touch()
    kept = [".gitignore", "LICENSE", "README.md", "pyproject.toml"]
    for name in kept:
        shutil.copy(ROOT / name, checkout)
    [sdist] = SdistBuilder(str(checkout)).build(directory=str(tmp_path))
    with tarfile.open(sdist) as archive:
        names = {name.partition("/")[2] for name in archive.getnames()}
    assert names == {*kept, "PKG-INFO", "src/kinevox/__init__.py"}


def test_every_library_that_is_imported_is_declared():
    wanted = [*PROJECT["dependencies"]]
    for extra, requirements in PROJECT["optional-dependencies"].items():
        wanted += requirements * (extra != "dev")
    declared = {canonicalize_name(Requirement(each).name) for each in wanted}
    homes = packages_distributions() | {"onnxruntime": ["onnxruntime-gpu"]}
    nodes = [node for path in modules() for node in ast.walk(ast.parse(path.read_bytes()))]
    names = [n.module for n in nodes if isinstance(n, ast.ImportFrom)]
    names += [alias.name for n in nodes if isinstance(n, ast.Import) for alias in n.names]
    libraries = {name.partition(".")[0] for name in names} - sys.stdlib_module_names
    assert not {
        name
        for name in libraries
        if not declared & {*map(canonicalize_name, homes.get(name, [name]))}
    }


def test_no_library_is_capped_as_that_shuts_out_new_pythons():
    bounds = [bound for each in PROJECT["dependencies"] for bound in Requirement(each).specifier]
    assert {bound.operator for bound in bounds} <= {">=", "!="}


@pytest.mark.skipif(os.name == "nt", reason="the stand-in Pythons are shell scripts")
def test_the_fresh_install_takes_the_newest_python_that_runs(tmp_path, monkeypatch):
    def add(name, script):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
        return tmp_path / name

    newest = runpy.run_path(str(ROOT / "tasks.py"))["newest_python"]
    monkeypatch.setenv("PATH", str(tmp_path / "path"))
    monkeypatch.setattr(sys, "base_prefix", str(tmp_path / "versions" / "3.11.0"))
    add("path/python3.9", "echo 3 9")
    add("path/python3.200", "exit 127")
    assert newest() == (sys.version_info[:2], sys.executable)
    on_path = add("path/python3.99", "echo 3 99")
    assert newest() == ((3, 99), on_path)
    beside = add("versions/3.100.0/bin/python3", "echo 3 100")
    assert newest() == ((3, 100), beside)


def test_a_missing_extra_is_installed_by_name_with_the_python_that_has_kinevox(installed, tmp_path):
    code = "from kinevox.core.extras import needs_extra; needs_extra('view', 'It', 'not_there')"
    command = run_in(installed, code, tmp_path).rpartition("Install it with: ")[2]
    words = [word.strip('"') for word in shlex.split(command, posix=os.name != "nt")]
    assert words == [sys.executable, "-m", "pip", "install", "kinevox[view]"]
    with pytest.raises(KinevoxError, match=rf"install -e .?{re.escape(str(ROOT))}\[view\]"):
        needs_extra("view", "It", "not_there")


@pytest.mark.skipif(sys.platform != "linux", reason="only there can the user's cache be moved")
def test_kernels_are_cached_for_the_user_if_the_install_is_read_only_or_else_not_at_all(
    installed, tmp_path
):
    # A file where the folder would go stops root too, as permissions would not.
    blocked = installed / "kinevox" / "core" / "__pycache__"
    shutil.rmtree(blocked, ignore_errors=True)
    blocked.touch()
    code = (
        "import numpy as np; from kinevox.core.jit import solve3; "
        "print(solve3(np.eye(3), 1., 2., 3.), len(solve3.stats.cache_hits))"
    )
    caches = [tmp_path, tmp_path, blocked]
    said = [run_in(installed, code, tmp_path, XDG_CACHE_HOME=str(cache)) for cache in caches]
    blocked.unlink()
    assert said == [f"(1.0, 2.0, 3.0) {hits}\n" for hits in (0, 1, 0)]


def test_the_source_uses_nothing_that_only_some_systems_have():
    found = {
        f"{path.relative_to(SOURCE)}: {match[0]}"
        for path in modules()
        for match in UNPORTABLE.finditer(path.read_text("utf-8"))
    }
    assert not found
