"""`kinevox run`."""

import time
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from kinevox.cli.console import console, progress_bar
from kinevox.core.errors import KinevoxError
from kinevox.core.settings import DEFAULT_SMOOTH_HZ


def run(
    recording: Annotated[
        Path, Argument(help="A folder with a calibration and each camera's footage or keypoints.")
    ],
    output: Annotated[
        list[Path] | None,
        Option(
            "--output",
            "-o",
            help="A .npz result or an .mp4 preview. Repeat for both.",
            show_default="NAME.npz",
        ),
    ] = None,
    calibration: Annotated[
        Path | None, Option(help="Use this calibration, not the folder's.")
    ] = None,
    cameras: Annotated[str | None, Option(metavar="A,B", help="Use only these cameras.")] = None,
    frames: Annotated[
        str | None, Option(metavar="A:B", help="From frame A up to, but without, frame B.")
    ] = None,
    detector: Annotated[
        str | None, Option(help="blazepose or rtmpose.", show_default="blazepose")
    ] = None,
    weights: Annotated[Path | None, Option(help="A folder from `kinevox train`.")] = None,
    fps: Annotated[float | None, Option(help="The frame rate of input that has no clock.")] = None,
    people: Annotated[int | None, Option(help="Keep only this many people, the best seen.")] = None,
    smooth: Annotated[
        float, Option(metavar="HZ", help="The smoothing's cutoff. 0 turns it off.")
    ] = DEFAULT_SMOOTH_HZ,
    raw: Annotated[
        bool,
        Option("--raw", help="The networks' own output: no refinement, no help from other frames."),
    ] = False,
) -> None:
    """Find every person's 3D skeleton in a recording."""
    import kinevox
    from kinevox.cli.summary import summary
    from kinevox.outputs import check_output

    span = _span(frames)
    names = (
        None if cameras is None else [name.strip() for name in cameras.split(",") if name.strip()]
    )
    opened = kinevox.open_recording(
        recording,
        calibration=calibration,
        cameras=names,
        fps=fps,
        prefer_images=detector is not None,
    )
    # Results first, so that a preview that fails or is interrupted costs no work.
    outputs = sorted(
        output or [_free_name(recording)], key=lambda path: path.suffix.lower() != ".npz"
    )
    for path in outputs:
        check_output(path, opened)
    console.print(f"{recording}: cameras {', '.join(opened.rig.names)}.")
    if opened.fps_assumed:
        console.print(
            f"It has no clock, so {opened.fps:g} frames a second are assumed. Set that with --fps."
        )
    start = time.perf_counter()
    with progress_bar(opened.count(*span), "Frames") as progress:
        result = kinevox.run(
            opened,
            frames=span,
            detector=detector,
            weights=weights,
            people=people,
            smooth=smooth,
            raw=raw,
            progress=progress,
        )
    console.print(summary(result, time.perf_counter() - start))
    for path in outputs:
        with progress_bar(len(result.processed_frames), path.name) as progress:
            kinevox.save(result, path, opened, progress)
        console.print(f"Wrote {path}")


def _span(text: str | None) -> tuple[int | None, int | None]:
    try:
        start, stop = (int(part) if part.strip() else None for part in (text or ":").split(":"))
    except ValueError:
        start = stop = -1
    if min(start or 0, stop or 0) < 0:
        raise KinevoxError(f"--frames {text} is not a range. Write it as 100:200, 100: or :200.")
    return start, stop


def _free_name(recording: Path) -> Path:
    """A name that nobody asked for must not replace an earlier result."""
    name = recording.resolve().name
    path, number = Path(f"{name}.npz"), 1
    while path.exists():
        number += 1
        path = Path(f"{name}-{number}.npz")
    return path
