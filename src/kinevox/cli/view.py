"""`kinevox view`."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from typer import Option

from kinevox.cli.export import Edits, TrackOption, TrueFpsOption, convert, export
from kinevox.cli.options import FootageOption, OverwriteOption, ResultArgument
from kinevox.core.errors import KinevoxError


def view(
    result: ResultArgument,
    output: Annotated[
        Path | None,
        Option("--output", "-o", "--save", help="Save an .rrd file, and open no window."),
    ] = None,
    track: TrackOption = None,
    fps: TrueFpsOption = None,
    recording: FootageOption = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Look at a result in Rerun: the 3D scene, the footage with skeletons, and joint angles."""
    from kinevox.display.viewer import require_screen, show
    from kinevox.outputs import check_output

    if output:
        if output.suffix.lower() != ".rrd":
            raise KinevoxError(f"{output} is not for Rerun. End it in .rrd, or use `export`.")
        export(result, output, track, fps, recording, overwrite)
        return
    with TemporaryDirectory() as folder:
        scene = Path(folder, f"{result.stem}.rrd")
        check_output(scene, None)
        require_screen()
        convert(result, scene, Edits(fps, tracks=track), recording)
        show(scene)
