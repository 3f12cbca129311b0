"""`kinevox export`."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from kinevox.cli.console import console, progress_bar
from kinevox.cli.options import FootageOption, OverwriteOption, ResultArgument
from kinevox.cli.startup import importing
from kinevox.core.errors import KinevoxError

if TYPE_CHECKING:
    from kinevox.core.result import Result

TrackOption = Annotated[
    list[int] | None, Option(metavar="ID", help="Only this person. Repeat for several.")
]
TrueFpsOption = Annotated[
    float | None, Option(help="The true frame rate, in place of the result's.")
]


@dataclass(frozen=True)
class Edits:
    """The options that change a result, as they were typed, in the order in which they apply."""

    fps: float | None = None
    frames: str | None = None
    joins: list[str] | None = None
    tracks: list[int] | None = None
    rate: float | None = None
    in_place: bool = False

    def applied(self, result: "Result") -> "Result":
        from kinevox.formats.exports import selection
        from kinevox.formats.exports.resampling import resample

        if self.fps is not None:
            result = selection.at_rate(result, self.fps)
        if self.frames is not None:
            if self.frames.count(":") != 1:
                raise KinevoxError(
                    f"--frames {self.frames} is not a range. Write it as 100:200, 2s:6s or 2s:."
                )
            result = selection.trim(result, *self.frames.split(":"))
        for text in self.joins or ():
            if not all(part.strip().isdecimal() for part in text.split(",")):
                raise KinevoxError(f"--join {text} is not a list of tracks. Write it as 0,3.")
            result = selection.join_tracks(result, [*map(int, text.split(","))])
        if self.tracks:
            result = selection.only_tracks(result, self.tracks)
        if self.rate is not None:
            result = resample(result, self.rate)
        return selection.in_place(result) if self.in_place else result


def export(
    result: ResultArgument,
    output: Annotated[
        Path,
        Argument(
            help="A .c3d, .trc, .mot, .bvh, .glb, .fbx, .csv, .json or .npz file; a preview "
            "as .mp4, .jpg, .png or .rrd; joint angles as NAME-angles.csv or NAME-angles.png; "
            "strides as NAME-gait.csv; squats and jumps as NAME-repetitions.csv; "
            "or a report as .html."
        ),
    ],
    track: TrackOption = None,
    fps: TrueFpsOption = None,
    recording: FootageOption = None,
    overwrite: OverwriteOption = False,
    frames: Annotated[
        str | None,
        Option(metavar="A:B", help="From A up to, but without, B: frames, or seconds as in 2s:6s."),
    ] = None,
    join: Annotated[
        list[str] | None,
        Option(metavar="A,B", help="These tracks are one person, who keeps A. Repeat for others."),
    ] = None,
    rate: Annotated[float | None, Option(metavar="HZ", help="Resample to this rate.")] = None,
    in_place: Annotated[
        bool, Option("--in-place", help="Keep each person's hips above where they began.")
    ] = False,
    character: Annotated[
        Path | None,
        Option(metavar="FILE", help="Animate this rigged .glb or .vrm, in a .glb or .fbx."),
    ] = None,
) -> None:
    """Convert a result to the format that the output's name asks for."""
    edits = Edits(fps, frames, join, track, rate, in_place)
    convert(result, output, edits, recording, overwrite, character)
    console.print(f"Wrote {output}")


def convert(
    source: Path,
    output: Path,
    edits: Edits,
    footage: Path | None,
    overwrite: bool = False,
    character: Path | None = None,
) -> None:
    """The work of `export`, which `view` shares."""
    with importing():
        from kinevox.core.reliability import doubts
        from kinevox.formats.exports.origin import find_recording
        from kinevox.formats.exports.selection import require_valid
        from kinevox.formats.results.npz import read_npz
        from kinevox.outputs import save

    result = read_npz(source)
    require_valid(result, source)
    if output.exists() and output.samefile(source):
        raise KinevoxError(f"{output} is the result itself. Give the output another name.")
    result = edits.applied(result)
    recording = find_recording(result, footage) if footage else None
    with progress_bar(len(result.processed_frames), output.name) as progress:
        save(result, output, recording, progress, overwrite=overwrite, character=character)
    if doubtful := doubts([vars(result)]):
        console.print(doubtful)
