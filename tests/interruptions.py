"""Runs that are cut short, and what they leave."""

import json

import numpy as np

from kinevox.api import load, run_take
from kinevox.storage import checkpoint


def arrays(path):
    """With the sources as they are found, since results in two folders store them differently."""
    with np.load(path) as file:
        about = json.loads(file["metadata"].item()) | {"sources": load(path).metadata.sources}
        return {key: file[key].tobytes() for key in file} | {"metadata": about}


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def cut_short(take, monkeypatch, checkpoints):
    """Stop the take after that many checkpoints, of one a step. Its outcome, if it ends sooner."""
    save, left = checkpoint.Work.save, [checkpoints]

    def save_and_stop(self):
        if not left[0]:
            raise KeyboardInterrupt  # with the tables ahead of the checkpoint, as after a kill
        left[0] -= 1
        save(self)

    with monkeypatch.context() as patch:
        patch.setattr(checkpoint, "_CHECKPOINT_EVERY_S", 0)
        patch.setattr(checkpoint.Work, "save", save_and_stop)
        try:
            return run_take(take, say=lambda *_: None)
        except KeyboardInterrupt:
            return None


def in_stages(take, monkeypatch, checkpoints):
    """The outcome of a take that is cut short again and again, and how many runs it took."""
    for runs in range(1, 20):
        if outcome := cut_short(take, monkeypatch, checkpoints):
            return outcome, runs
    raise AssertionError("the runs make no headway")
