"""Redoes the limb depth paper's Tables 1 and 2 on renders, and prints them as Markdown.

    python benchmarks/limb_tables.py MOTIONS [--folder runs/limb-tables] [--steps 1000] [--seeds 3]

It trains four models for each seed, and resumes if it is stopped. docs/paper-tables.md has the
method.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from accuracy import heading, row
from spread import spread
from torch import nn

from kinevox.core.image_presets import LIMB_PRESETS
from kinevox.core.skeleton import BODY
from kinevox.evaluation.lifting import lift_all
from kinevox.evaluation.monocular import score_poses
from kinevox.evaluation.rendered import rendered_images
from kinevox.inference.weights import LIMB_DEPTH, Model, Weights
from kinevox.training.export import save_onnx
from kinevox.training.image_recipes import image_recipe
from kinevox.training.loop import Machines, fit
from kinevox.training.motions import MotionBank

RENDERS = 1000
PRESET = replace(LIMB_PRESETS["default"], crop=(128, 192))
MODELS = {
    "a": replace(PRESET, depth_maps="none", heatmaps=False),
    "b": replace(PRESET, depth_maps="none"),
    "c": PRESET,
    "joint": replace(PRESET, depth_maps="joint"),
}
# Each row's model, and the paper's figures on Human3.6M.
TABLE_1 = {
    "Joint depth maps": ("joint", (37.9, 50.2, 41.0)),
    "Limb depth maps": ("c", (36.3, 49.3, 39.3)),
}
TABLE_2 = {
    "(a) Direct regression": ("a", (30.1, 37.5, 52.9)),
    "(b) With heatmaps": ("b", (27.7, 37.9, 51.7)),
    "(c) With heatmaps and limb depth maps": ("c", (25.9, 36.3, 48.8)),
}
COLUMNS = {
    "mpjpe_xy_mm": "MPJPE (X, Y)",
    "mpjpe_z_mm": "MPJPE (Z)",
    "mpjpe_mm": "MPJPE",
    "p_mpjpe_mm": "P-MPJPE",
}


class Features(nn.Module):
    """Stands in for a trunk, with what the trunk last gave."""

    def forward(self, _):
        return self.latest


class SideBySide(nn.Module):
    """Networks with one frozen trunk, which learn from the same crops and share only its work."""

    def __init__(self, networks):
        super().__init__()
        self.trunk, self.features = networks[0].extractor.trunk, Features()
        self.networks = nn.ModuleList(networks)
        self.give_each(self.features)

    def give_each(self, trunk):
        for network in self.networks:
            network.extractor.trunk = trunk

    def forward(self, crops):
        self.features.latest = self.trunk(crops)
        return [output for network in self.networks for output in network(crops)]


def train_all(motions, folder, steps, seed):
    """All four start from the same weights, so they differ by their losses alone."""
    training, held_out = (MotionBank.load(motions, split) for split in ("train", "val"))
    recipes = [image_recipe(preset, [training], lambda _: held_out) for preset in MODELS.values()]
    tasks = []
    for recipe in recipes:
        torch.manual_seed(seed)
        tasks += recipe.tasks(None)

    def loss(*tensors):
        truth = tensors[3 * len(tasks) :]
        return sum(task.loss(*tensors[3 * i : 3 * i + 3], *truth) for i, task in enumerate(tasks))

    together = SideBySide([task.network for task in tasks])
    schedule = replace(tasks[0].hyperparameters, steps=steps)
    fit(
        replace(tasks[0], network=together, hyperparameters=schedule, loss=loss),
        seed,
        folder,
        machines=Machines(),
        seconds=None,
        report=lambda progress: progress.step % 200 or print(progress, flush=True),
    )
    together.give_each(together.trunk)
    for name, recipe, network in zip(MODELS, recipes, together.networks, strict=True):
        validation = recipe.validate([network.cpu().eval()])
        model = Model(LIMB_DEPTH, folder / name, recipe.preset, validation=validation)
        save_onnx(network, model.path(LIMB_DEPTH.name))
        LIMB_DEPTH.index(model.folder).write_text(model.index(), encoding="utf-8")


def print_table(title, rows, columns, runs, poses):
    """The last row is the paper's claim: its method less the row above, seed by seed."""
    heading(title, *(part for column in columns for part in (COLUMNS[column], "Paper")))
    table = []
    for label, (model, papers) in rows.items():
        scores = [score_poses(getattr(run, poses), run.truth, BODY) for run in runs[model]]
        ours = np.array([[getattr(each, column) for each in scores] for column in columns])
        table.append((label, ours, np.array(papers)))
    (_, *before), (_, *after) = table[-2:]
    table.append(("The difference", *(a - b for a, b in zip(after, before, strict=True))))
    for label, ours, papers in table:
        cells = ((spread(a), f"{b:.1f}") for a, b in zip(ours, papers, strict=True))
        print(row(label, *(part for pair in cells for part in pair)))


def main(motions, folder, steps, seeds):
    folders = [folder / f"seed-{seed}" for seed in range(seeds)]
    for seed, own in enumerate(folders):
        if not all(LIMB_DEPTH.index(own / name).exists() for name in MODELS):
            train_all(motions, own, steps, seed)
    images = list(rendered_images(MotionBank.load(motions, "test"), RENDERS))
    runs = {
        name: [lift_all(Weights.open(own / name).model(LIMB_DEPTH), images) for own in folders]
        for name in MODELS
    }
    print_table("Table 1", TABLE_1, list(COLUMNS)[1:], runs, "along_rays")
    print_table("Table 2", TABLE_2, list(COLUMNS)[:3], runs, "lifted")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("motions", type=Path)
    parser.add_argument("--folder", type=Path, default=Path("runs/limb-tables"))
    parser.add_argument("--steps", type=int, default=1000, help="for each model")
    parser.add_argument("--seeds", type=int, default=3)
    main(**vars(parser.parse_args()))
