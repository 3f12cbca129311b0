"""`kinevox train`."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from kinevox.cli.console import console, progress_bar
from kinevox.core.errors import KinevoxError
from kinevox.core.preset import PRESETS, DecayMode, with_decay, with_edn
from kinevox.core.weights import NETWORKS, Weights


def train(
    motions: Annotated[
        Path, Argument(help="A motion bank: a folder with motions.npz and clips.json.")
    ],
    output: Annotated[
        Path, Option("--output", "-o", help="A folder for the weights and checkpoints.")
    ],
    preset: Annotated[
        Literal["default", "paper"] | None, Option(show_default="that of --start, or default")
    ] = None,
    decay: Annotated[DecayMode | None, Option(help="How rays fade with depth.")] = None,
    sigma_mm: Annotated[float | None, Option(min=1, help="The root decay's sigma.")] = None,
    edn: Annotated[
        Literal["a", "b", "c", "d", "e", "f"] | None, Option(help="A row of the paper's Table 4.")
    ] = None,
    calibration: Annotated[
        Path | None, Option(help="Train for the rig in this file alone.")
    ] = None,
    steps: Annotated[
        str | None,
        Option(
            metavar="D,H,J",
            help="Steps for the depth, detection and localisation networks. 0 keeps one as it is.",
        ),
    ] = None,
    start: Annotated[
        str | None, Option(metavar="DIR", help="Go on from these weights, or from `shipped`.")
    ] = None,
    seed: Annotated[int, Option(min=0)] = 0,
    batch_scale: Annotated[
        int, Option(min=1, help="Times the usual batch sizes, to fill a GPU.")
    ] = 1,
    device: Annotated[Literal["auto", "cpu", "cuda"], Option()] = "auto",
    minutes: Annotated[
        float | None, Option(min=0, help="Stop after this long. The same command resumes.")
    ] = None,
) -> None:
    """Train the voxel stage's networks on synthetic scenes. The same command resumes."""
    if missing := [
        name for name in ("torch", "lightning", "onnx", "onnxscript") if not find_spec(name)
    ]:
        raise KinevoxError(
            f'Training needs {", ".join(missing)}. In the checkout, run: pip install ".[train]"'
        )
    from kinevox.training.train import Plan
    from kinevox.training.train import train as run_plan

    first = None if start is None else Weights.open(None if start == "shipped" else Path(start))
    chosen = first.preset if first and not preset else PRESETS[preset or "default"]
    chosen = with_edn(with_decay(chosen, decay, sigma_mm and sigma_mm / 1000), edn)
    rig = None
    if calibration:
        from kinevox.formats.calibrations import read_calibration

        rig = read_calibration(calibration).rig
    plan = Plan(motions, chosen, _steps(steps), first, rig, seed, batch_scale)
    with progress_bar(None, "Starting") as bar:
        weights = run_plan(
            plan,
            output,
            device=device,
            minutes=minutes,
            report=lambda at: bar(at.step, f"{at.network}, loss {at.loss:.3f}", at.steps),
        )
    if weights is None:
        console.print(f"Stopped after {minutes:g} minutes. Run the same command to go on.")
    else:
        console.print(f"Wrote {output}. Use it with: kinevox run RECORDING --weights {output}")


def _steps(text: str | None) -> dict[str, int]:
    if text is None:
        return {}
    parts = [part.strip() for part in text.split(",")]
    if len(parts) != len(NETWORKS) or not all(part.isdecimal() for part in parts):
        raise KinevoxError(f"--steps {text} is not three counts. Write it as 5000,2000,8000.")
    return dict(zip(NETWORKS, map(int, parts), strict=True))
