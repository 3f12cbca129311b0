"""Redoes FasterVoxelPose+'s Tables 2 to 4 on synthetic scenes, and prints them as Markdown.

    python benchmarks/paper_tables.py MOTIONS [--folder runs/tables] [--scale 1]

It trains 13 sets of weights, and resumes if it is stopped. docs/paper-tables.md has the method.
"""

import argparse
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from kinevox.core.preset import EDN_ROWS, PRESETS, with_decay, with_edn
from kinevox.core.rig import Rig
from kinevox.core.settings import Settings
from kinevox.evaluation.precision import score_precision
from kinevox.evaluation.synthetic import compare, on_body
from kinevox.evaluation.synthetic_takes import make_take
from kinevox.inference.weights import VOXEL, Weights
from kinevox.training.motions import MotionBank
from kinevox.training.rigs import ring_rig
from kinevox.training.scenes import Scenes
from kinevox.training.train import Plan, train
from kinevox.training.voxel_recipe import VoxelRecipe

STEPS = {"depth": 3000, "detection": 500, "localisation": 1000}
TAKES, EVERY_NTH_FRAME = 20, 15
OWN_RIG, OTHER_RIG = (ring_rig(np.random.default_rng(seed), 5, r) for seed, r in ((0, 2), (1, 6)))

# The default preset with a finer cube, as the tables score the networks without refinement.
SETTLED = replace(PRESETS["default"], cube_voxels=32)
PAPER = replace(SETTLED, decay=PRESETS["paper"].decay, settle=False)
MODELS = {
    "root": PAPER,
    "none-a": with_edn(with_decay(PAPER, "none"), "a"),
    "none": with_decay(PAPER, "none"),
    "joint": replace(PAPER, decay=PRESETS["default"].decay),
    "settled": SETTLED,
    "own-rig": PAPER,
    **{f"root-{mm}": with_decay(PAPER, "root", mm / 1000) for mm in (100, 300)},
    **{f"root-{row}": with_edn(PAPER, row) for row in EDN_ROWS if row != "e"},
}
DECAYS = {
    "No decay, EDN (a)": "none-a",
    "No decay": "none",
    "Root decay": "root",
    "Per-joint decay": "joint",
    "Per-joint decay, second pass": "settled",
}


def train_all(bank, folder, scale):
    """The first model trains the depth network, and the others share it."""
    steps, depth = {name: round(count * scale) for name, count in STEPS.items()}, None
    for name, preset in MODELS.items():
        if not VOXEL.index(folder / name).exists():
            print(f"Training {name}", flush=True)
            rig = OWN_RIG if name == "own-rig" else None
            train(Plan(VoxelRecipe(preset, Scenes(bank, rig)), steps, depth), folder / name)
        if depth is None:
            first = Weights.open(folder / name).model(VOXEL)
            depth = replace(first, training={"depth": first.training["depth"]})
            steps = steps | {"depth": 0}


def print_tables(bank, folder):
    @cache
    def takes(rig, views):
        # Every other camera of the ring first, so that a few views still surround the people.
        cameras = Rig(tuple(rig.cameras[view] for view in (0, 2, 4, 1, 3)[:views]))
        made = (make_take(bank, "room", cameras, seed) for seed in range(TAKES))
        return [take.thinned(EVERY_NTH_FRAME) for take in made]

    @cache
    def cells(model, views=5, rig=OWN_RIG):
        run = compare(takes(rig, views), Settings(raw=True), folder / model)
        scores = score_precision(*on_body(run), run.confidence)
        numbers = (*scores.ap.values(), scores.recall_500mm, scores.mpjpe_mm)
        return " | ".join(f"{number:.1f}" for number in numbers)

    def table(title, heading, rows):
        print(
            f"\n## {title}\n\n| {heading} | Views | AP25 | AP50 | AP100 | AP150 | Recall | MPJPE |"
        )
        print("| --- " * 8 + "|")
        for label, model, views, *rig in rows:
            print(f"| {label} | {views} | {cells(model, views, *rig)} |", flush=True)

    table("Table 2", "Decay", [(k, m, v) for v in range(5, 0, -1) for k, m in DECAYS.items()])
    sigmas = {"100 mm": "root-100", "200 mm": "root", "300 mm": "root-300"}
    table("Table 3", "Sigma", [(k, m, 5) for k, m in sigmas.items()])
    table("Table 4", "EDN", [(f"({r})", "root" if r == "e" else f"root-{r}", 5) for r in EDN_ROWS])
    trained = {"one rig": "own-rig", "any rig": "root"}
    tested = {"that rig": OWN_RIG, "another": OTHER_RIG}
    rows = [(f"{a}; {b}", m, 5, rig) for b, rig in tested.items() for a, m in trained.items()]
    table("One rig or any", "Trained on; tested on", rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("motions", type=Path)
    parser.add_argument("--folder", type=Path, default=Path("runs/tables"))
    parser.add_argument("--scale", type=float, default=1, help="times the training budget")
    arguments = parser.parse_args()
    train_all(MotionBank.load(arguments.motions, "train"), arguments.folder, arguments.scale)
    print_tables(MotionBank.load(arguments.motions, "test"), arguments.folder)
