"""`kinevox live`."""

import signal
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from kinevox.cli import options
from kinevox.cli.console import console, progress_bar, progress_bars
from kinevox.cli.startup import importing
from kinevox.core.settings import DEFAULT_SMOOTH_HZ

# Ctrl-C, `kill`, and a terminal that is closed.
_SIGNALS = [s for s in signal.Signals if s.name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")]


def live(
    sources: Annotated[
        list[str],
        Argument(
            metavar="SOURCE...",
            help="For each camera, a webcam's number, a stream's address or a video file: in the "
            "calibration's order, or as CAMERA=SOURCE.",
        ),
    ],
    calibration: Annotated[
        Path | None, Option(help="The cameras' calibration. One camera needs none.")
    ] = None,
    cameras: options.CamerasOption = None,
    websocket: Annotated[
        str, Option(metavar="[HOST:]PORT", help="Where to serve the skeletons as JSON, or off.")
    ] = "8765",
    allow_origin: Annotated[
        list[str] | None,
        Option(metavar="ORIGIN", help="Let pages from here connect, as in http://localhost:5173."),
    ] = None,
    osc: Annotated[
        list[str] | None, Option(metavar="[HOST:]PORT", help="Send the skeletons there as OSC.")
    ] = None,
    vmc: Annotated[
        list[str] | None,
        Option(
            metavar="[HOST:]PORT", help="Drive an avatar there by the VMC protocol, as in 39539."
        ),
    ] = None,
    output: Annotated[
        list[Path] | None,
        Option("--output", "-o", help="Record a result or an export. Repeat for several."),
    ] = None,
    overwrite: options.OverwriteOption = False,
    view: Annotated[bool, Option("--view", help="Show the skeletons in Rerun.")] = False,
    seconds: Annotated[float | None, Option(help="Stop after so long.")] = None,
    fps: Annotated[
        float | None, Option(help="Take this many frames a second.", show_default="the cameras'")
    ] = None,
    detector: options.DetectorOption = None,
    weights: options.WeightsOption = None,
    device: options.DeviceOption = "cpu",
    height: options.HeightOption = None,
    people: options.PeopleOption = None,
    smooth: options.SmoothOption = DEFAULT_SMOOTH_HZ,
    hands: options.HandsOption = False,
) -> None:
    """Stream every person's 3D skeleton from webcams or network cameras."""
    with importing():
        from kinevox.live.osc import OscSender, UdpSender
        from kinevox.live.recorder import recorded
        from kinevox.live.session import Live
        from kinevox.live.update import has_images
        from kinevox.live.viewing import Viewer
        from kinevox.live.vmc import VmcSender
        from kinevox.live.websocket import WebSocketServer

    session = Live(
        sources,
        calibration,
        cameras=options.camera_names(cameras),
        fps=fps,
        seconds=seconds,
        record=bool(output),
        detector=detector,
        weights=weights,
        device=device,
        people=people,
        smooth=smooth,
        height=height,
        hands=hands,
    )
    with ExitStack() as stack:
        # Outermost, so that no signal cuts the saving short.
        stop_with = stack.enter_context(_signals())
        stack.enter_context(recorded(session, output or [], overwrite))
        sinks: list[UdpSender | WebSocketServer | Viewer] = [
            *(stack.enter_context(OscSender(address)) for address in osc or []),
            *(stack.enter_context(VmcSender(address)) for address in vmc or []),
        ]
        if websocket.strip().lower() != "off":
            sinks.append(
                server := stack.enter_context(WebSocketServer(websocket, allow_origin or []))
            )
            console.print(f"Skeletons are served at {server.url}")
        if view:
            sinks.append(stack.enter_context(Viewer()))
        for name, label in session.sources.items():
            console.print(f"Camera {name}: {label}")
        with progress_bars():
            stack.enter_context(session)
        stop_with(session.stop)
        console.print(f"Running at up to {session.fps:.4g} frames a second. Ctrl-C stops it.")
        done = passed = 0
        with progress_bar(None, "Frames") as progress:
            for update in session:
                for sink in sinks:
                    sink.send(update)
                done, passed = done + has_images(update.frame), update.frame.number + 1
                progress(done, f"{len(update.poses)} in view, {passed - done} dropped, frames")
        console.print(f"{done} frames were processed and {passed - done} dropped.")


@contextmanager
def _signals() -> Iterator[Callable[[Callable[[], None]], None]]:
    """They interrupt, until the function that it yields is given something else to do."""
    before = {number: signal.getsignal(number) for number in _SIGNALS}
    # `nohup` asks for a hang-up to be ignored.
    heeded = [n for n in before if n.name != "SIGHUP" or before[n] != signal.SIG_IGN]

    def handle(handler: Callable[..., object]) -> None:
        for number in heeded:
            signal.signal(number, handler)

    handle(signal.default_int_handler)
    try:
        yield lambda stop: handle(lambda *_: stop())
    finally:
        for number in heeded:
            signal.signal(number, before[number])
