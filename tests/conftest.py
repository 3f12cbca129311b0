import json
import os
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import settings
from studio import walk

from kinevox.core.skeleton import JOINT_NAMES
from kinevox.inference.weights import Weights
from kinevox.voxel.networks import Networks

os.environ["TRITON_INTERPRET"] = "1"  # the GPU kernel runs in Triton's interpreter
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
# The networks are tiny, and on a busy machine threads that wait for each other cost tenfold.
torch.set_num_threads(1)


@pytest.fixture(scope="session")
def data():
    """The folder of real recordings, which is not part of the repository."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip(f"needs the real data in {folder}")
    return folder


@pytest.fixture(scope="session")
def motions(tmp_path_factory):
    """A small motion bank of walkers, two of whom are a couple, in each split."""
    folder = tmp_path_factory.mktemp("motions")
    clips, listed = [], []
    for split in ("train", "val", "test"):
        first = len(clips)
        for index, (x, heading) in enumerate([(0, 0), (0.7, 0), (0, 1), (0, 2)]):
            clips.append(walk(130, start=(x, 0), heading=heading, speed=0.15 * (1 + index // 2)))
            listed.append({"split": split, "partner": first + 1 - index if index < 2 else None})
    np.savez(
        folder / "motions.npz",
        joints_mm=np.round(1000 * np.concatenate(clips)).astype(np.int16),
        clip=np.repeat(np.arange(len(clips)), 130),
        joint_names=JOINT_NAMES,
    )
    (folder / "clips.json").write_text(json.dumps(listed))
    return folder


@pytest.fixture(scope="session")
def networks():
    return Networks(Weights.open())
