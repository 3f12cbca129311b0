"""Turns a user's inputs and outputs into takes, and refuses at once what would fail them all."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from kinevox.core.errors import KinevoxError
from kinevox.formats.calibrations import read_calibration
from kinevox.formats.names import words
from kinevox.inference.weights import Weights
from kinevox.outputs import check_output
from kinevox.runner.batch.inputs import folded, names_for, takes_among
from kinevox.runner.batch.naming import RESULT, Naming
from kinevox.runner.options import Take


def plan(
    inputs: Sequence[Path],
    outputs: Sequence[Path | str],
    template: Take,
    *,
    with_results: bool = False,
) -> list[Take]:
    """A take like the `template` for each input, whose own path and outputs are replaced.

    Each of several has a result among its outputs, and so has a lone one `with_results`.
    """
    naming, opener = Naming.read(outputs), template.opener
    calibration = read_calibration(opener.calibration) if opener.calibration else None
    paths = takes_among(inputs, calibration, naming.homes())
    if not paths:
        raise KinevoxError("There is no take to run. Give recordings' folders, videos or photos.")
    if len(paths) > 1:
        naming.require_own_files()
    if len(paths) > 1 or with_results:
        naming = naming.with_result()
    # Several takes in one folder are run by as many commands, which must not share a name.
    ending = "".join(f"-{word}" for word in words(opener.take or ""))
    takes = [
        replace(
            template,
            opener=replace(opener, path=path),
            outputs=naming.files(name + ending) or (Path(name + ending + RESULT),),
            named=bool(naming.patterns),
            derived=naming.derived(name + ending),
        )
        for path, name in zip(paths, names_for(paths), strict=True)
    ]
    if len(takes) > 1:
        _check_together(takes)
    return takes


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
        # A file in the way fails only its own take.
        check_output(path, None, overwrite=True, like=takes[0].derived.get(path))
