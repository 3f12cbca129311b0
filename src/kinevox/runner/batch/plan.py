"""Turns a user's inputs and outputs into takes, and refuses at once what would fail them all."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from kinevox.core.errors import KinevoxError
from kinevox.formats.calibrations import read_calibration
from kinevox.formats.names import words
from kinevox.formats.results.npz import is_result, read_npz
from kinevox.inference.weights import Weights
from kinevox.outputs import check_output
from kinevox.runner.batch.inputs import folded, names_for, takes_among
from kinevox.runner.batch.naming import RESULT, Naming
from kinevox.runner.take import Take


@dataclass(frozen=True)
class Planned:
    """A take, and those of its outputs that are only named after it."""

    take: Take
    derived: tuple[Path, ...]

    def check_place(self) -> None:
        """Refuse to replace the result of a namesake that an earlier command ran."""
        own = self.take.opener.path
        for path in () if self.take.redo or self.take.overwrite else self.derived:
            if not (is_result(path) and path.is_file()):
                continue
            try:
                sources = map(Path, read_npz(path, mapped=True).metadata.sources.values())
            except KinevoxError:  # a damaged result is made again
                continue
            if others := [s for s in sources if s.exists() and not _lies_in(s, own)]:
                raise KinevoxError(
                    f"{path} is the result of other footage, {others[0]}. Give {own} another "
                    "folder for its results, or replace this one with --redo."
                )


def plan(inputs: Sequence[Path], outputs: Sequence[Path | str], model: Take) -> list[Planned]:
    """A take like the `model` for each input, whose own path and outputs are replaced."""
    naming, opener = Naming.read(outputs), model.opener
    calibration = read_calibration(opener.calibration) if opener.calibration else None
    paths = takes_among(inputs, calibration, naming.homes())
    if not paths:
        raise KinevoxError("There is no take to run. Give recordings' folders, videos or photos.")
    if len(paths) > 1:
        naming = naming.for_many()
    # Several takes in one folder are run by as many commands, which must not share a name.
    ending = "".join(f"-{word}" for word in words(opener.take or ""))
    planned = [
        Planned(
            replace(
                model,
                opener=replace(opener, path=path),
                outputs=naming.files(name + ending) or (Path(name + ending + RESULT),),
                named=bool(naming.patterns),
            ),
            naming.derived(name + ending),
        )
        for path, name in zip(paths, names_for(paths), strict=True)
    ]
    if len(planned) > 1:
        _check_together([each.take for each in planned])
    return planned


def _check_together(takes: Sequence[Take]) -> None:
    Weights.open(takes[0].weights, takes[0].device)
    owners = {folded(str(take.opener.path.resolve())): take for take in takes}
    for take in takes:
        for path in take.outputs:
            owner = owners.setdefault(folded(str(path.resolve())), take)
            if owner is not take:
                raise KinevoxError(
                    f"{path} would be written for {take.opener.path}, but belongs to the take "
                    f"{owner.opener.path}. Give the outputs a folder of their own."
                )
    for path in takes[0].outputs:
        check_output(path, None, overwrite=True)  # a file in the way fails only its own take


def _lies_in(source: Path, take: Path) -> bool:
    """Footage may be a link to elsewhere, and so may the take's folder."""
    return any(place.resolve() == take.resolve() for place in (source, *source.parents))
