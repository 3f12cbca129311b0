"""Sets up a virtual environment in the checkout, then runs the demo or all the checks.

python tasks.py demo
python tasks.py test [PYTEST OPTIONS]   # without options, it ends with `fresh`
python tasks.py fresh                   # a new base install on the newest Python runs the demo
"""

import os
import re
import subprocess
import sys
import venv
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parent
PROGRAMS = "Scripts" if sys.platform == "win32" else "bin"
# Prints the version of a released, ordinary CPython. Others often have no wheels.
PRINT_VERSION = """
import ensurepip, sys, sysconfig
assert sys.implementation.name == "cpython" and sys.version_info.releaselevel == "final"
assert not sysconfig.get_config_var("Py_GIL_DISABLED")
print(*sys.version_info[:2])
"""
CHECK_DEMO = """
import kinevox, sys
people = len(set(kinevox.load("kinevox-demo/lab.npz").track))
sys.exit(0 if people == 3 else f"The demo clip shows 3 people, but {people} were found.")
"""


def environment(name, *requirements):
    """The folder of an environment's programs. It is installed again when its needs change."""
    folder = ROOT / name
    programs = folder / PROGRAMS
    stamp = folder / "installed.txt"
    needs = "\n".join([*requirements, (ROOT / "pyproject.toml").read_text(encoding="utf-8")])
    if not stamp.exists() or stamp.read_text(encoding="utf-8") != needs:
        print(f"Installing into {folder}", flush=True)
        venv.create(folder, with_pip=True)
        run(programs / "python", "-m", "pip", "install", "--quiet", *requirements)
        stamp.write_text(needs, encoding="utf-8")
    return programs


def run(*command, cwd=ROOT):
    if status := subprocess.run(command, cwd=cwd, check=False).returncode:
        sys.exit(status)


def pythons():
    """Those on the PATH, and those beside this one, as pyenv, uv and python.org install them."""
    found = [path for folder in os.get_exec_path() for path in Path(folder).glob("python3*")]
    for program in ("bin/python3", "python.exe"):
        found += Path(sys.base_prefix).parent.glob(f"*3*/{program}")
    return [path for path in found if re.fullmatch(r"python(3(\.\d+)?)?(\.exe)?", path.name)]


def version_of(python):
    """Major and minor, or nothing if it does not run, as with a version manager's idle shim."""
    try:
        said = subprocess.run([python, "-c", PRINT_VERSION], capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return ()
    return tuple(map(int, said.stdout.split()))


def newest_python():
    """Its version and its path. That is this Python, unless another is newer."""
    others = [(version_of(python), python) for python in pythons()]
    return max([(sys.version_info[:2], sys.executable), *others], key=lambda each: each[0])


def fresh():
    """What a new user gets: the newest release of every library, which the tests may not have."""
    (major, minor), python = newest_python()
    if python == sys.executable:
        print("No newer Python was found, so this one is used.")
    print(f"Installing afresh on Python {major}.{minor} ({python})", flush=True)
    with TemporaryDirectory() as folder:
        programs = Path(folder, "venv", PROGRAMS)
        run(python, "-m", "venv", programs.parent)
        run(programs / "python", "-m", "pip", "install", "--quiet", "--no-compile", ROOT)
        run(programs / "kinevox", "demo", cwd=folder)
        run(programs / "python", "-c", CHECK_DEMO, cwd=folder)


def demo():
    run(environment(".venv", "--editable", ".") / "kinevox", "demo", cwd=Path.cwd())


def test(*options):
    programs = environment(".venv-test", "--editable", ".[dev]", "torch==2.14.1")
    run(programs / "ruff", "check")
    run(programs / "ruff", "format", "--check")
    run(programs / "mypy")
    run(programs / "lint-imports")
    run(programs / "pytest", *options)
    if not options:
        fresh()


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["demo"]:
            demo()
        case ["fresh"]:
            fresh()
        case ["test", *options]:
            test(*options)
        case _:
            sys.exit(__doc__)
