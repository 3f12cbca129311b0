"""Sets up a virtual environment in the checkout, then runs the demo or all the checks.

python tasks.py demo
python tasks.py test [PYTEST OPTIONS]
"""

import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent


def environment(name, *requirements):
    """The folder of an environment's programs. It is installed again when its needs change."""
    folder = ROOT / name
    programs = folder / ("Scripts" if sys.platform == "win32" else "bin")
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


def demo():
    run(environment(".venv", "--editable", ".") / "kinevox", "demo", cwd=Path.cwd())


def test(*options):
    programs = environment(".venv-test", "--editable", ".[dev]", "torch==2.14.1")
    run(programs / "ruff", "check")
    run(programs / "ruff", "format", "--check")
    run(programs / "mypy")
    run(programs / "lint-imports")
    run(programs / "pytest", *options)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["demo"]:
            demo()
        case ["test", *options]:
            test(*options)
        case _:
            sys.exit(__doc__)
