"""`kinevox run`."""

import time
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from kinevox.cli import options
from kinevox.cli.console import console, progress_bar
from kinevox.core.settings import DEFAULT_SMOOTH_HZ, Settings

_PREVIEWS = (".mp4", ".jpg", ".jpeg", ".png")


def run(
    recording: Annotated[
        Path, Argument(help="A folder with each camera's footage or keypoints, a video or a photo.")
    ],
    output: Annotated[
        list[Path] | None,
        Option(
            "--output",
            "-o",
            help="A result, an export or a preview, by its extension. Repeat for several.",
            show_default="NAME.npz",
        ),
    ] = None,
    calibration: options.Calibration = None,
    cameras: options.Cameras = None,
    frames: options.Frames = None,
    detector: options.Detector = None,
    skeleton: options.Skeleton = None,
    take: options.Take = None,
    weights: options.Weights = None,
    device: options.Device = "cpu",
    fps: options.Fps = None,
    height: options.Height = None,
    people: Annotated[int | None, Option(help="Keep only this many people, the best seen.")] = None,
    smooth: Annotated[
        float, Option(metavar="HZ", help="The smoothing's cutoff. 0 turns it off.")
    ] = DEFAULT_SMOOTH_HZ,
    raw: Annotated[
        bool,
        Option("--raw", help="The networks' own output: no refinement, no help from other frames."),
    ] = False,
) -> None:
    """Find every person's 3D skeleton in a recording, a video or a photo."""
    from kinevox.api import run_job, say
    from kinevox.calibration.footage import open_footage
    from kinevox.calibration.passes import Job
    from kinevox.cli.summary import introduction, summary
    from kinevox.formats.recording import open_recording
    from kinevox.outputs import check_output, save

    span, settings = options.frame_span(frames), Settings(people, smooth, raw, height)
    opener = partial(
        open_recording,
        recording,
        calibration=calibration,
        cameras=options.camera_names(cameras),
        fps=fps,
        prefer_images=detector is not None,
        skeleton=skeleton,
        take=take,
    )
    opened, reopen = open_footage(opener)
    # Previews last, so that one that fails or is interrupted costs no work.
    outputs = sorted(
        output or _usual_outputs(recording, photo=recording.is_file() and opened.count() == 1),
        key=lambda path: (path.suffix.lower() in _PREVIEWS, path.suffix.lower() != ".npz"),
    )
    for path in outputs:
        check_output(path, opened)
    console.print(introduction(recording, opened))
    start = time.perf_counter()
    with progress_bar(opened.count(*span), "Frames") as progress:
        job = Job(settings, [span], detector, weights, progress, say, device)
        made = options.free_name(outputs[0].with_suffix(".toml"))
        result, opened = run_job(opened, reopen, job, made)
    console.print(summary(result, time.perf_counter() - start))
    for path in outputs:
        with progress_bar(len(result.processed_frames), path.name) as progress:
            save(result, path, opened, progress)
        console.print(f"Wrote {path}")


def _usual_outputs(recording: Path, *, photo: bool) -> list[Path]:
    name = options.short_name(recording)
    names = [f"{name}.npz", f"{name}-preview.jpg"] if photo else [f"{name}.npz"]
    return [options.free_name(Path(name)) for name in names]
