"""`kinevox export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from kinevox.cli.console import console, progress_bar
from kinevox.cli.options import FootageOption, OverwriteOption, ResultArgument
from kinevox.core.errors import KinevoxError

TrackOption = Annotated[
    list[int] | None, Option(metavar="ID", help="Only this person. Repeat for several.")
]
TrueFpsOption = Annotated[
    float | None, Option(help="The true frame rate, in place of the result's.")
]


def export(
    result: ResultArgument,
    output: Annotated[
        Path,
        Argument(
            help="A .c3d, .trc, .mot, .bvh, .glb, .csv, .json or .npz file; a preview as .mp4, "
            ".jpg, .png or .rrd; or joint angles as NAME-angles.csv or NAME-angles.png."
        ),
    ],
    track: TrackOption = None,
    fps: TrueFpsOption = None,
    recording: FootageOption = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Convert a result to the format that the output's name asks for."""
    convert(result, output, track, fps, recording, overwrite)
    console.print(f"Wrote {output}")


def convert(
    source: Path,
    output: Path,
    tracks: list[int] | None,
    fps: float | None,
    footage: Path | None,
    overwrite: bool = False,
) -> None:
    """The work of `export`, which `view` shares."""
    from kinevox.core.reliability import doubts
    from kinevox.formats.exports.origin import find_recording
    from kinevox.formats.exports.selection import at_rate, only_tracks, require_valid
    from kinevox.formats.results.npz import read_npz
    from kinevox.outputs import save

    result = read_npz(source)
    require_valid(result, source)
    if output.exists() and output.samefile(source):
        raise KinevoxError(f"{output} is the result itself. Give the output another name.")
    if tracks:
        result = only_tracks(result, tracks)
    if fps is not None:
        result = at_rate(result, fps)
    recording = find_recording(result, footage) if footage else None
    with progress_bar(len(result.processed_frames), output.name) as progress:
        save(result, output, recording, progress, overwrite=overwrite)
    if doubtful := doubts([vars(result)]):
        console.print(doubtful)
