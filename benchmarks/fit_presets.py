"""Shows that each full-size preset trains, resumes, fits a few samples and runs from its export.

    python benchmarks/fit_presets.py MOTIONS [--folder runs/fit-presets]

Every step sees the same two samples. docs/untested.md has the outcome.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from kinevox.core.image_presets import BACKBONE_PRESETS, LIMB_PRESETS
from kinevox.core.preset import PRESETS
from kinevox.inference.runtime import Network
from kinevox.inference.weights import VOXEL, Weights
from kinevox.training.image_recipes import image_recipe
from kinevox.training.motions import MotionBank
from kinevox.training.scenes import Scenes
from kinevox.training.train import Plan, train
from kinevox.training.voxel_recipe import VoxelRecipe

SAMPLES = 2
# Steps and the learning rate. The voxel networks are small and start from nothing.
BUDGETS = {"limb-depth": (50, 1e-3), "backbone": (50, 1e-3), "voxel": (120, 5e-3)}


class Repeating:
    """A training recipe whose batches are all the same."""

    def __init__(self, recipe):
        self.recipe, self.batches = recipe, {}

    def __getattr__(self, name):
        return getattr(self.recipe, name)

    def tasks(self, start):
        for task in self.recipe.tasks(start):
            batch = task.batch(np.random.default_rng(1), SAMPLES)
            self.batches[task.name] = task, task.prepare(batch, torch.device("cpu"))
            yield replace(task, batch=lambda *_, batch=batch: batch)


def main(motions, folder, only):
    bank = MotionBank.load(motions, "train")
    # The networks are at full size, but see only a part of the backbone's image, to save time.
    backbone = replace(BACKBONE_PRESETS["paper"], window=(256, 256))
    recipes = {
        "`limb-depth`, `paper`": image_recipe(LIMB_PRESETS["paper"], [bank], lambda _: bank),
        "`limb-depth`, `paper-hrnet`": image_recipe(
            LIMB_PRESETS["paper-hrnet"], [bank], lambda _: bank, pretrained=False
        ),
        "`backbone`, `paper`": image_recipe(backbone, [bank], lambda _: bank),
        "`voxel`, `paper`": VoxelRecipe(PRESETS["paper"], Scenes(bank)),
    }
    print("| Model, preset | Network | Loss at first | After training, from the export |")
    print("| --- " * 4 + "|")
    for index, (label, recipe) in enumerate(recipes.items()):
        if only not in (None, recipe.kind.name):
            continue
        recipe, first, (count, rate) = Repeating(recipe), {}, BUDGETS[recipe.kind.name]
        start = Weights.open().model(VOXEL) if recipe.kind is VOXEL else None
        steps = {name: count * (name != "depth") for name in recipe.kind.networks}
        plan = Plan(recipe, steps, start, batch_size=SAMPLES, learning_rate=rate)
        for minutes in (0, None):  # stop after one step, and resume
            model = train(
                plan,
                folder / str(index),
                minutes=minutes,
                report=lambda at, first=first: first.setdefault(at.network, at.loss),
            )
        for name, before in first.items():
            task, (inputs, *targets) = recipe.batches[name]
            shape = inputs.shape[1:] if recipe.kind.name == "backbone" else None
            outputs = Network(model.path(name), shape=shape)(inputs.numpy())
            after = task.loss(*map(torch.from_numpy, outputs), *targets)
            print(f"| {label} | {name} | {before:.3g} | {after:.3g} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("motions", type=Path)
    parser.add_argument("--folder", type=Path, default=Path("runs/fit-presets"))
    parser.add_argument("--only", choices=BUDGETS)
    main(**vars(parser.parse_args()))
