"""The data that `train` and `evaluate` take."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from kinevox.cli.options import camera_names
from kinevox.core.arrays import Image
from kinevox.core.errors import KinevoxError

if TYPE_CHECKING:
    from kinevox.datasets import Dataset
    from kinevox.training.motions import MotionBank


def open_data(
    path: Path, split: Literal["train", "val", "test"], cameras: str | None, recording: Path | None
) -> "MotionBank | Dataset":
    """A motion bank, a public data set, or a result with its footage. Only a bank has `val`."""
    from kinevox.training.motions import MotionBank

    if MotionBank.is_in(path):
        return MotionBank.load(path, split)
    from kinevox.datasets import open_dataset

    return open_dataset(
        path, "train" if split == "train" else "test", camera_names(cameras), recording=recording
    )


def open_photos(folder: Path) -> list[Callable[[], Image]]:
    """A reader for each image in a folder."""
    from kinevox.formats.footage import files_in
    from kinevox.formats.video.images import SUFFIXES, read_image

    if not (files := sorted(files_in(folder, SUFFIXES))):
        raise KinevoxError(f"{folder} holds no image. Name a folder of photos.")
    return [partial(read_image, file) for file in files]
