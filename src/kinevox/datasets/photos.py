"""Image files whose labels are given in pixels."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from kinevox.core.arrays import Floats, Ints
from kinevox.core.labelled import LabelledImage
from kinevox.datasets.dataset import LazyImages
from kinevox.datasets.files import present
from kinevox.formats.video.images import read_image


@dataclass(frozen=True, eq=False)
class Photos(LazyImages):
    """A row is one person. Those of image n run from `starts[n]` to `starts[n + 1]`."""

    folder: Path
    files: NDArray[np.str_]  # (N,)
    starts: Ints  # (N + 1,)
    keypoints: Floats  # (rows, 23, 2)
    boxes: Floats  # (rows, 4)
    joints: Floats | None = None  # (rows, 23, 3)
    matrix: Floats | None = None
    actions: NDArray[np.str_] | None = None  # (N,)

    @classmethod
    def of_people(cls, folder: Path, people: Mapping[str, list[tuple[Floats, Floats]]]) -> Self:
        """From the keypoints and box of each person, by file. An image needs a labelled one."""
        labelled = {
            folder / name: name
            for name, rows in people.items()
            if any(np.isfinite(keypoints).any() for keypoints, _ in rows)
        }
        files = [labelled[path] for path in present(folder, list(labelled), "labelled images")]
        rows = [row for name in files for row in people[name]]
        return cls(
            folder.absolute(),
            np.array(files),
            np.cumsum([0, *(len(people[name]) for name in files)]),
            np.array([keypoints for keypoints, _ in rows], np.float32),
            np.array([box for _, box in rows], np.float32),
        )

    def __len__(self) -> int:
        return len(self.files)

    def image(self, index: int) -> LabelledImage:
        # Indexing by an array copies, so that augmenting a sample cannot change the data set.
        rows = np.arange(*self.starts[index : index + 2])
        return LabelledImage(
            partial(read_image, self.folder / self.files[index]),
            self.keypoints[rows],
            self.boxes[rows],
            None if self.joints is None else self.joints[rows],
            None if self.matrix is None else self.matrix.copy(),
            "" if self.actions is None else str(self.actions[index]),
        )
