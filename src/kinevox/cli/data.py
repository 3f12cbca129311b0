"""The data that `train` and `evaluate` take."""

from pathlib import Path
from typing import TYPE_CHECKING, Literal

from kinevox.cli.options import camera_names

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
