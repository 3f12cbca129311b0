"""Labelled images for the image networks. A new data set is a module here and in `_FORMATS`."""

from collections.abc import Sequence
from pathlib import Path

from kinevox.core.errors import KinevoxError
from kinevox.datasets import coco, human36m, mpi_inf_3dhp, mpii, panoptic
from kinevox.datasets.dataset import Dataset, Split

__all__ = ["Dataset", "Split", "open_dataset"]

_FORMATS = (panoptic.FORMAT, human36m.FORMAT, mpi_inf_3dhp.FORMAT, mpii.FORMAT, coco.FORMAT)


def open_dataset(
    path: Path,
    split: Split,
    cameras: Sequence[str] | None = None,
    *,
    recording: Path | None = None,
) -> Dataset:
    """A public data set as its publisher ships it, or a result (.npz) with its own footage.

    `cameras` replaces the usual views, in a set that has any. A result has no splits, and
    `recording` says where its footage is, if not where the result has it.
    """
    if not path.exists():
        raise KinevoxError(f"{path} does not exist. Give a data set's folder, or a result (.npz).")
    if path.suffix.lower() == ".npz":
        from kinevox.datasets.own_footage import open_own_footage

        return open_own_footage(path, cameras, recording)
    found = next((layout for layout in _FORMATS if layout.recognises(path)), None)
    if found is None:
        raise KinevoxError(
            f"{path} holds no labels of a known data set. Give a result (.npz) of `kinevox run`, "
            f"or the unpacked folder of {', '.join(layout.description for layout in _FORMATS)}."
        )
    dataset = found.open(path, split, cameras)
    if not dataset.images:
        raise KinevoxError(
            f"{path} is {dataset.name}, but no image in its {split} split shows a labelled "
            "person. Download it again, or choose other cameras."
        )
    return dataset
